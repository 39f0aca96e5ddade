"""Mixed images with mixed labels, so that a network cannot learn a small set by heart.

A patch of another image is laid over each one. Patches run from small and opaque (CutMix; Yun et
al., 2019) to whole and faint (mixup; Zhang et al., 2018).
"""

import torch
from torch import Tensor


def mix(images: Tensor, targets: Tensor, chance: float) -> tuple[Tensor, Tensor]:
    """Mix square uint8 images, and rows of class shares alike. Each stays at least half itself."""
    count, size = images.shape[:2]
    share = torch.rand(count) / 2 * (torch.rand(count) < chance)
    side = (size * share ** (torch.rand(count) / 2)).ceil().clamp(min=1)
    start = (torch.rand(2, count) * (size - side + 1)).floor()
    offsets = torch.arange(size) - start[..., None]
    rows, columns = (offsets >= 0) & (offsets < side[:, None])
    opacity = share * (size / side) ** 2
    rows, columns, opacity, share = (x.to(images.device) for x in (rows, columns, opacity, share))
    cover = (rows[:, :, None] & columns[:, None]) * opacity[:, None, None]
    mixed = images.float().lerp(images.roll(1, 0).float(), cover[..., None])
    return mixed.round().byte(), targets.lerp(targets.roll(1, 0), share[:, None])
