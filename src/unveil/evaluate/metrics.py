"""PSNR and SSIM as the field's MATLAB scripts compute them, and a measure of haze."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unveil.degrade.resample import Floats, bicubic
from unveil.raster import Pixels

IDENTICAL = 100.0
"""The PSNR of equal pictures. Infinity would swamp a mean, and JSON cannot hold it."""
WINDOW = 11
_GAUSSIAN = np.exp(-((np.arange(WINDOW) - WINDOW // 2) ** 2) / (2 * 1.5**2))
_GAUSSIAN /= _GAUSSIAN.sum()
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_STRIP = 64


@dataclass(frozen=True)
class Score:
    psnr: float
    ssim: float

    def __str__(self) -> str:
        return f"{self.psnr:.2f} / {self.ssim:.4f}"


def luma(rgb: Pixels) -> Pixels:
    """8-bit H×W×3 → 8-bit H×W×1: the Y of BT.601, from 16 to 235, rounded as MATLAB does."""
    return (rgb @ (np.array([65.481, 128.553, 24.966]) / 255) + 16.5).astype(np.uint8)[..., None]


def psnr(result: Pixels, truth: Pixels) -> float:
    """In dB, for two arrays of one shape on a scale of 0 to 255."""
    error = np.subtract(result, truth, dtype=np.float64)
    mean_square = max(np.square(error, out=error).mean(), 255**2 / 10 ** (IDENTICAL / 10))
    return float(10 * np.log10(255**2 / mean_square))


def _local_mean(plane: Floats) -> Floats:
    """The Gaussian mean of every whole window, transposed."""
    for_columns = sliding_window_view(plane, WINDOW, axis=0) @ _GAUSSIAN
    # BLAS takes a window that slides down the rows, but not one that slides along them.
    return sliding_window_view(for_columns.T.copy(), WINDOW, axis=0) @ _GAUSSIAN


def ssim(result: Pixels, truth: Pixels) -> float:
    """Wang's index, averaged over the channels, for H×W×C arrays of 0 to 255, H and W ≥ 11."""
    height, width, channels = truth.shape
    rows, total = height - WINDOW + 1, 0.0
    for top in range(0, rows, _STRIP):  # strips stay in the cache
        for channel in range(channels):
            part = np.s_[top : top + _STRIP + WINDOW - 1, :, channel]
            x, y = result[part].astype(np.float64), truth[part].astype(np.float64)
            mean_x, mean_y = _local_mean(x), _local_mean(y)
            product, squares = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
            covariance = _local_mean(x * y) - product
            variances = _local_mean(x * x + y * y) - squares
            agreement = (2 * product + _C1) * (2 * covariance + _C2)
            total += (agreement / ((squares + _C1) * (variances + _C2))).sum()
    return float(total / (rows * (width - WINDOW + 1) * channels))


def border(scale: int) -> int:
    """The pixels on each side that are left out of a score."""
    return scale if scale > 1 else 0


def score(result: Pixels, truth: Pixels, task: str, scale: int = 1) -> Score:
    """Score 8-bit H×W×3 pictures: dehazing on RGB, the rest on Y, without the border."""
    edge = border(scale)
    inside = np.s_[edge : truth.shape[0] - edge, edge : truth.shape[1] - edge]
    x, y = (rgb[inside] if task == "dehaze" else luma(rgb[inside]) for rgb in (result, truth))
    return Score(psnr(x, y), ssim(x, y))


def haze_left(rgb: Pixels) -> float:
    """The mean dark channel of 8-bit H×W×3 pixels, from 0 to 1. It needs no truth.

    On a copy of at most 400 pixels a side, it averages the least value of each 15×15 block.
    """
    shrink = min(1, 400 / max(rgb.shape[:2]))
    darkest = bicubic(rgb, *(round(side * shrink) for side in rgb.shape[:2])).min(2)
    blocks = sliding_window_view(darkest, (15, 15))[::15, ::15]
    return float(blocks.min((2, 3)).mean() / 255)


def protocol(count: int, task: str, scale: int) -> str:
    """What `score` did to `count` pictures, in words."""
    shaved = f", without a border of {border(scale)} pixels" if border(scale) else ""
    pictures = f"{count} picture{'s' * (count != 1)}"
    return f"{pictures}, scored on {'RGB' if task == 'dehaze' else 'Y'}{shaved}"
