"""Separable resampling as MATLAB's `imresize` does it, as matrices for NumPy or torch."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _cubic(x: Floats) -> Floats:
    inner, outer = (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2
    return np.where(x <= 1, inner, np.where(x < 2, outer, 0))


KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "bicubic": _cubic,
    "box": lambda x: (x <= 0.5) * 1.0,
    "bilinear": lambda x: np.maximum(1 - x, 0),
    "lanczos": lambda x: np.sinc(x) * np.sinc(x / 3) * (x < 3),
}


@lru_cache(maxsize=16)
def matrix(source: int, target: int, kernel: str = "bicubic") -> Floats:
    """The target×source matrix that resizes one axis, antialiased, with mirrored borders."""
    stretch = max(source / target, 1)
    centres = (np.arange(target)[:, None] + 0.5) * source / target - 0.5
    reach = int(3 * stretch) + 1
    taps = np.floor(centres).astype(int) + np.arange(-reach, reach + 1)
    weights = KERNELS[kernel](np.abs(taps - centres) / stretch)
    taps %= 2 * source
    result = np.zeros((target, source))
    where = np.arange(target)[:, None], np.minimum(taps, 2 * source - 1 - taps)
    np.add.at(result, where, weights / weights.sum(1, keepdims=True))
    return result


def bicubic(pixels: NDArray[np.uint8], height: int, width: int) -> NDArray[np.uint8]:
    """Resize 8-bit H×W×C pixels, rounding after each axis as MATLAB does."""
    for length in (height, width):
        # Not a matrix product: that is nearly all zeros, and its threads crawl on a busy machine.
        rows = [np.einsum("i,ijk", w[w != 0], pixels[w != 0]) for w in matrix(len(pixels), length)]
        pixels = (np.array(rows) + 0.5).clip(0, 255).astype(np.uint8).transpose(1, 0, 2).copy()
    return pixels
