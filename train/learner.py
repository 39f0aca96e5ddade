"""One network with its loss and optimisers: what a training step changes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dermtriage.runtime.errors import BackendError, InputError, ModelError
from dermtriage.train.checkpoint import Checkpoint, Header
from dermtriage.train.lessons import Lesson, Lessons
from dermtriage.train.loss import Loss, Targets
from dermtriage.train.mixing import mix
from dermtriage.train.muon import Muon
from dermtriage.train.networks import BayesianNetwork
from dermtriage.train.start import load_teacher


def pick_device(name: str) -> torch.device:
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"device {name!r} is not auto, cpu, cuda or cuda:N")
    if name != "cpu" and not torch.cuda.is_available():
        raise BackendError("PyTorch finds no CUDA device")
    return torch.device(name)


def pick_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is mixed precision wherever the hardware has it."""
    if name == "auto" and device.type == "cuda":
        name = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    elif name == "auto":
        name = "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"
    return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[name]


class Learner:
    def __init__(
        self,
        network: BayesianNetwork,
        teacher: BayesianNetwork | None,
        header: Header,
        device: torch.device,
        precision: torch.dtype,
    ) -> None:
        self.header, self.device, self.precision = header, device, precision
        self.network, self.teacher, self.lessons = network, teacher, Lessons(header)
        for module in filter(None, (network, teacher)):
            module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._frozen = [self._freeze(name) for name in header.recipe.network.frozen]
        self._optimizers = self._build_optimizers()
        self._groups = [(g, g["lr"]) for each in self._optimizers for g in each.param_groups]
        self._scaler = torch.amp.GradScaler(device.type, enabled=precision == torch.float16)
        self._loss = Loss(header, device)

    def learn(
        self,
        images: Tensor,
        labels: Tensor,
        rate: float,
        offsets: Tensor | None = None,
        views: str = "",
    ) -> float:
        """Take one step, at `rate` times the learning rates. Returns the loss.

        `labels` are class indices, or (images, classes) flags of the classes that each may be.
        `views` is the name that a teacher's lesson for these images is kept under.
        """
        self.network.train()
        for part in self._frozen:
            part.eval()
        for group, base in self._groups:
            group["lr"] = base * rate
        if labels.ndim == 1:
            labels = functional.one_hot(labels, len(self.header.classes)).bool()
        images, shares = images.to(self.device), torch.eye(len(images), device=self.device)
        if chance := self.header.recipe.augmentation.mixing:
            images, shares = mix(images, shares, chance)
        offsets = torch.zeros(labels.shape) if offsets is None else offsets
        self.network.zero_grad()
        own = self._answer(self.network, images)
        targets = Targets(labels.to(self.device), offsets.to(self.device), shares)
        loss = self._loss.labels(own.logits, targets)
        if self.teacher or self.header.recipe.loss.teacher:
            lesson = self.lessons.get(views, lambda: self._ask(images))
            loss = self._loss.taught(loss, own, Lesson(*(x.to(self.device) for x in lesson)))
        if not loss.isfinite():
            raise ModelError("the loss is no longer a number; lower the learning rates")
        self._scaler.scale(loss).backward()
        for optimizer in self._optimizers:
            self._scaler.step(optimizer)
        self._scaler.update()
        return loss.item()

    @torch.no_grad()
    def predict(self, images: Tensor) -> Tensor:
        """Logits, with dropout off."""
        self.network.eval()
        return torch.cat([self._answer(self.network, x).logits.cpu() for x in images.split(16)])

    def checkpoint(self) -> Checkpoint:
        self.header.loss_scale = self._scaler.state_dict()
        state = {
            f"{which}/{parameter}/{name}": value
            for which, optimizer in enumerate(self._optimizers)
            for parameter, values in optimizer.state_dict()["state"].items()
            for name, value in values.items()
        }
        return Checkpoint(self.header, self.network.state_dict(), state)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Take up the optimisers' state."""
        states = [optimizer.state_dict() for optimizer in self._optimizers]
        for key, value in checkpoint.optimizer.items():
            which, parameter, name = key.split("/")
            states[int(which)]["state"].setdefault(int(parameter), {})[name] = value
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)
            for weights, values in optimizer.state.items():
                for name in [name for name in values if values[name].ndim]:
                    # A fused step takes it to be laid out as its parameter is.
                    values[name] = torch.empty_like(weights).copy_(values[name])
        self._groups = [(g, g["lr"]) for each in self._optimizers for g in each.param_groups]
        if checkpoint.header.loss_scale:
            self._scaler.load_state_dict(checkpoint.header.loss_scale)

    def _answer(self, network: BayesianNetwork, images: Tensor) -> Lesson:
        mixed = self.precision != torch.float32
        with torch.autocast(self.device.type, self.precision if mixed else None, mixed):
            features = network.pool(images.to(self.device))
            logits = network.head(features)
        return Lesson.of(logits, features)

    @torch.no_grad()
    def _ask(self, images: Tensor) -> Lesson:
        self.teacher = self.teacher or load_teacher(self.header)
        assert self.teacher is not None
        return self._answer(self.teacher.to(self.device), images)

    def _freeze(self, name: str) -> nn.Module:
        encoder = self.network.encoder
        if name not in dict(encoder.named_modules()):
            parts = ", ".join(dict(encoder.named_children()))
            raise InputError(f"network.frozen names {name}, which is not one of {parts}")
        return encoder.get_submodule(name).requires_grad_(False)

    def _build_optimizers(self) -> list[torch.optim.Optimizer]:
        settings, network = self.header.recipe.optimizer, self.network
        encoder = [p for p in network.encoder.parameters() if p.requires_grad]
        head = [*network.hidden.parameters(), *network.classifier.parameters()]
        optimizers: list[torch.optim.Optimizer] = []
        if settings.muon_rate and (kernels := [p for p in encoder if p.ndim == 4]):
            optimizers.append(Muon(kernels, settings.muon_rate, self.precision))
            encoder = [p for p in encoder if p.ndim < 4]
        groups = [
            {
                "params": [p for p in part if (p.ndim > 1) == decays],
                "lr": rate or settings.learning_rate,
                "weight_decay": settings.weight_decay * decays,
            }
            for part, rate in ((encoder, settings.encoder_rate), (head, None))
            for decays in (True, False)
        ]
        return [*optimizers, torch.optim.AdamW(groups, fused=True)]
