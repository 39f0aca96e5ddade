"""Monte Carlo passes in PyTorch, with the masks that `runtime` draws."""

from collections.abc import Sequence

import torch

from dermtriage.runtime.errors import InputError
from dermtriage.runtime.metadata import Site
from dermtriage.runtime.run.masks import draw_masks
from dermtriage.train.networks import dropout_rates
from dermtriage.train.networks.base import BayesianNetwork, Masks
from dermtriage.train.recipe import Network


def sampled_sites(spec: Network) -> list[str]:
    """The names of the sites that the exported model keeps."""
    trained, sampled = (
        dropout_rates(spec.architecture, placement, spec.rate)
        for placement in (spec.placement, spec.sampled or spec.placement)
    )
    if not sampled.keys() <= trained.keys():
        raise InputError(f"network.sampled has sites that the placement {spec.placement} lacks")
    return list(sampled)


@torch.no_grad()
def find_sites(network: BayesianNetwork, size: int) -> tuple[Site, ...]:
    """The sites that drop anything, with their shapes, in the order that an image meets them."""
    found: list[Site] = []
    hooks = [
        module.register_forward_hook(
            lambda site, _, output: found.append(Site(site.name, site.rate, (*output.shape[1:],)))
        )
        for module in network.sites.values()
    ]
    device = network.classifier.weight.device
    network(torch.zeros(1, size, size, 3, dtype=torch.uint8, device=device))
    for hook in hooks:
        hook.remove()
    return tuple(site for site in found if site.rate)


def torch_masks(sites: Sequence[Site], passes: int, seed: int, device: object = "cpu") -> Masks:
    """Given these and one image, a network runs its prefix once and returns `passes` rows."""
    drawn = draw_masks(sites, passes, seed).values()
    pairs = zip(sites, drawn, strict=True)
    return {site.name: torch.tensor(mask, device=str(device)) for site, mask in pairs}
