"""Dropout masks from a counter-based generator, SplitMix64, that any language can reproduce."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dermtriage.runtime.metadata import Site

#: Keep flags (T, ...) by the name of the graph's input.
Masks = dict[str, NDArray[np.uint8]]


def splitmix64(state: int, count: int, skip: int = 0) -> NDArray[np.uint64]:
    """`count` outputs of the generator that starts at `state`, after its first `skip`."""
    z: NDArray[np.uint64] = np.arange(skip + 1, skip + count + 1, dtype=np.uint64)
    z *= np.uint64(0x9E3779B97F4A7C15)
    z += np.uint64(state)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return z


def draw_masks(sites: Sequence[Site], passes: int, seed: int) -> Masks:
    """A pass's masks do not depend on how many passes there are."""
    masks = {}
    for site, state in zip(sites, splitmix64(seed, len(sites)).tolist(), strict=True):
        size = math.prod(site.shape)
        words = -(-size // 4)
        keep = np.empty((passes, size), np.uint8)
        for index in range(passes):
            # Each output gives four 16-bit draws, lowest first.
            draws = splitmix64(state, words, index * words).astype("<u8").view("<u2")
            keep[index] = draws[:size] >= int(site.rate * 65536)
        masks[f"mask_{site.name}"] = keep.reshape(passes, *site.shape)
    return masks
