"""What a backend is: a model and its masks, made resident once, and one method that runs them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from dermtriage.runtime.types import Floats, Pixels


class _Scores(NamedTuple):
    #: (T, classes)
    logits: Floats
    #: (1,)
    distance: Floats
    #: (classes, h, w): each cell's part in each class's logit, averaged over the passes.
    heat: Floats


class Outputs(_Scores):
    """The graph's outputs, under their names in it. It unpacks to the three that all files have."""

    #: (1,): a logit that no dermatoscope took the picture. None if the file has no such output.
    photograph: Floats | None = None

    def __new__(
        cls, logits: Floats, distance: Floats, heat: Floats, photograph: Floats | None = None
    ) -> "Outputs":
        outputs = super().__new__(cls, logits, distance, heat)
        outputs.photograph = photograph
        return outputs

    def _replace(self, **changes: Any) -> "Outputs":
        return Outputs(**{**self._asdict(), "photograph": self.photograph, **changes})


def output_names(tensors: Iterable[str]) -> list[str]:
    """Those of a graph's tensors that `Outputs` takes, in its order."""
    return [*Outputs._fields, *({"photograph"} & set(tensors))]


@dataclass(frozen=True)
class Settings:
    #: The most CPU threads to use. With None, the backend chooses.
    threads: int | None = None
    #: Where engines are kept. With None, in the user's cache folder.
    cache_dir: Path | None = None
    #: Told what a slow start is doing, and the share done where that is known.
    progress: Callable[[str, float | None], None] | None = None


class Backend(Protocol):
    """Built from `(model, masks, settings)`; raises `BackendError` if it cannot run here."""

    name: str
    #: What it computes in, but for the layers that an INT8 file quantises: f32, bf16 or f16.
    precision: str

    def run(self, image: Pixels) -> Outputs:
        """All passes for one contiguous image (size, size, 3). Safe from any thread."""

    def close(self) -> None:
        """Release everything. It may be called twice."""
