"""Keeps our networks' small errors out of smooth areas, where the eye would see them.

A network has nothing to add to a flat colour or an even ramp, yet it leaves a level or two of
pattern there, and more beside its zero padding. So its change is faded out where the input does
not bend. Training runs without this, and the papers' own networks never use it.
"""

import torch.nn.functional as F
from torch import Tensor

LEVEL = 1 / 255


def neighbours(x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The pixels above, below, to the left and to the right. A border pixel is its own."""
    around = F.pad(x, (1, 1, 1, 1), mode="replicate")
    middle, centre = around[:, :, 1:-1], around[:, :, :, 1:-1]
    return centre[:, :, :-2], centre[:, :, 2:], middle[:, :, :, :-2], middle[:, :, :, 2:]


def ramp(x: Tensor, low: float, high: float) -> Tensor:
    """0 up to `low` 8-bit levels, and 1 from `high`."""
    return ((x / LEVEL - low) / (high - low)).clamp(0, 1)


def bend(x: Tensor) -> Tensor:
    """N×3×H×W → N×1×H×W: the second differences, to which rounding adds up to 2 levels."""
    up, down, left, right = neighbours(x)
    return ((up + down - 2 * x).abs() + (left + right - 2 * x).abs()).mean(1, keepdim=True)
