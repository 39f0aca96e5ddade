"""Start a DenseNet-169 from a trained DenseNet-121, with the very same answers."""

import torch

from dermtriage.train.networks.densenet import DenseNet121, DenseNet169


@torch.no_grad()
def deepen(network: DenseNet169, source: DenseNet121) -> None:
    """The added layers keep their random weights, and are read with zero weight at first."""
    narrow, wide = (each.encoder.transition3.conv.out_channels for each in (source, network))
    network.prune_like(source.state_dict())
    weights = network.state_dict()
    for name, known in source.state_dict().items():
        target = weights[name]
        if target.shape == known.shape:
            target.copy_(known)
            continue
        places = torch.arange(known.shape[0 if known.ndim == 1 else 1])
        if "transition3" not in name:  # That transition's added outputs come before block 4's own.
            places[narrow:] += wide - narrow
        if known.ndim > 1:
            target[: len(known)] = 0
            target[: len(known), places] = known
        else:
            if name.endswith("weight"):  # Louder than the rest, a new channel would upset them.
                target.fill_(known.abs().median())
            target[places] = known
