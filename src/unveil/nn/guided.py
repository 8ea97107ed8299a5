"""Dehazing at any size for the price of a thumbnail."""

import torch
import torch.nn.functional as F
from torch import Tensor

from unveil.nn.calm import ramp
from unveil.nn.gcanet import GCANet
from unveil.nn.network import Survey, each_picture

SUBSAMPLES = 4
RADIUS = 2
FLATNESS = 1e-4
"""Where a window's variance is below this, as in a sky, its noise is not amplified."""


def _box(x: Tensor) -> Tensor:
    return F.avg_pool2d(F.pad(x, (RADIUS,) * 4, mode="replicate"), 2 * RADIUS + 1, stride=1)


def _tent(places: Tensor, cells: Tensor) -> Tensor:
    """The matrix that interpolates linearly from `cells` to `places`."""
    return F.relu(1 - (places[:, None] - cells).abs())


def _within_reason(change: Tensor, x: Tensor) -> Tensor:
    """A picture with no colour takes no tint, and one with no contrast has no haze to see."""
    colour = (x - x.mean(1, keepdim=True)).abs().mean((1, 2, 3), keepdim=True)
    contrast = (x - x.mean((2, 3), keepdim=True)).abs().mean((1, 2, 3), keepdim=True)
    grey = change.mean(1, keepdim=True)
    return (grey + (change - grey) * ramp(colour, 0.1, 1)) * ramp(contrast, 0.5, 3)


class GuidedGCANet(GCANet):
    """GCANet on a `side`×`side` copy, carried to full size by a guided filter.

    The scattering equation makes the correction locally linear: J − I = a·I + b. The filter fits
    a and b on the copy. The three colours share a, as they share a transmission.
    """

    margin = 0
    alignment = 1

    def __init__(self, side: int = 128) -> None:
        super().__init__(norm="batch")
        self.side, self.overview = side, SUBSAMPLES * side

    def measure(self, sample: Tensor) -> Tensor:
        """N×3×overview×overview → N×4×side×side: a, then b for each colour."""
        small = F.avg_pool2d(sample, SUBSAMPLES)
        change = self.predict(small)
        if not self.training:
            change = _within_reason(change, small)
        mean, mean_change = _box(small), _box(change)
        variance = (_box(small * small) - mean * mean).mean(1, keepdim=True)
        covariance = (_box(small * change) - mean * mean_change).mean(1, keepdim=True)
        # Haze never adds contrast. Where a near thing meets haze, a free fit would smudge both.
        gain = F.relu(covariance / (variance + FLATNESS))
        return _box(torch.cat([gain, mean_change - gain * mean], 1))

    def run(self, x: Tensor, survey: Survey = each_picture) -> Tensor:
        state = self.measure(F.interpolate(x, size=(self.overview, self.overview)))
        return self._correct(x, F.interpolate(state, size=x.shape[2:], mode="bilinear"))

    def _run_tile(
        self, tile: Tensor, state: Tensor | None, rows: Tensor | None, columns: Tensor | None
    ) -> Tensor:
        assert state is not None and rows is not None and columns is not None
        down, across = ((at * self.side - 0.5).clamp(0, self.side - 1) for at in (rows, columns))
        cells = torch.arange(self.side).to(tile)
        near = slice(down[0].long(), down[-1].long() + 2)  # the other rows would get no weight
        stretched = state[:, :, near] @ _tent(across, cells).transpose(0, 1)
        return self._correct(tile, _tent(down, cells[near]) @ stretched)

    @staticmethod
    def _correct(x: Tensor, line: Tensor) -> Tensor:
        return x + line[:, :1] * x + line[:, 1:]
