"""Colour constancy: shades of grey (Finlayson and Trezzi, 2004).

Each channel is scaled so that the sixth root of its mean sixth power, which is close to the skin's
level, is that of a usual picture. Exposure and white balance then change no answer.
"""

from torch import Tensor

POWER = 6
#: The median over HAM10000's training images, from 0 to 1.
USUAL_LIGHT = (0.79, 0.575, 0.625)
#: Added under the root, so that a black channel is not scaled without end.
FLOOR = 0.1**POWER


def relight(x: Tensor) -> Tensor:
    """RGB from 0 to 1, (N, H, W, 3)."""
    light = (x.pow(POWER).mean((1, 2), keepdim=True) + FLOOR).pow(1 / POWER)
    return x * (x.new_tensor(USUAL_LIGHT) / light)
