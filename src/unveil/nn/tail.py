"""The last layer of an upscaler."""

from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unveil.nn.calm import bend, neighbours, ramp
from unveil.nn.network import Network, Survey, each_picture

LANES = 16
"""A CPU works on whole vectors of channels several times as fast as on a remainder."""


class Tail(nn.Conv2d):
    """A 3×3 convolution and a pixel shuffle, optionally on top of the enlarged input."""

    def __init__(self, width: int, scale: int, skip: bool) -> None:
        if scale not in (2, 3, 4):
            raise ValueError(f"the scale must be 2, 3 or 4, not {scale!r}")
        super().__init__(width, 3 * scale**2, 3, padding=1)
        self.scale, self.skip = scale, skip
        if skip:
            # Training then starts close to nearest-neighbour enlargement.
            with torch.no_grad():
                for parameter in self.parameters():
                    parameter.mul_(0.1)

    def enlarge(self, features: Tensor, picture: Tensor) -> Tensor:
        """N×width×H×W features of an N×3×H×W picture → N×3×(H·scale)×(W·scale)."""
        detail = self(features).float()
        if self.skip and self.training:
            nearest = F.interpolate(picture, scale_factor=float(self.scale))
            return F.pixel_shuffle(detail, self.scale) + nearest
        order = torch.arange(self.out_channels)
        return F.pixel_shuffle(self._on_input(detail, picture, order), self.scale)

    def cells(self, features: Tensor, picture: Tensor) -> Tensor:
        """The same values before the shuffle, as N×(scale·scale·3 + spare)×H×W.

        A back end can then finish and round them while they are small, and copy whole runs.
        """
        used = [colour * self.scale**2 + at for at in range(self.scale**2) for colour in range(3)]
        order = torch.tensor(used + [0] * (-len(used) % LANES))
        weight, bias = (parameter[order] for parameter in self.parameters())
        return self._on_input(F.conv2d(features, weight, bias, padding=1).float(), picture, order)

    def _on_input(self, detail: Tensor, picture: Tensor, order: Tensor) -> Tensor:
        """Add the skip. In a smooth area, the input's own slopes replace `detail`: see `calm`."""
        if not self.skip:
            return detail
        busy = ramp(F.avg_pool2d(bend(picture), 3, 1, 1), 1.5, 6)
        up, down, left, right = neighbours(picture)
        planes = torch.cat([picture, (down - up) * (1 - busy), (right - left) * (1 - busy)], 1)
        with torch.autocast(picture.device.type, enabled=False):
            base = F.conv2d(planes, _plane_fit(self.scale)[order].to(picture))
        # The clamp also stops OpenVINO from merging the sum into that layer, which is slower.
        return detail * busy + base.clamp(0, 1)


def _plane_fit(scale: int) -> Tensor:
    """A 1×1 kernel from a pixel and its central differences, down and across, to its cell."""
    offsets = [((index + 0.5) / scale - 0.5) / 2 for index in range(scale)]
    rows = [
        [share * (colour == source) for share in (1, down, across) for source in range(3)]
        for colour, down, across in product(range(3), offsets, offsets)
    ]
    return torch.tensor(rows)[:, :, None, None]


class Upscaler(Network):
    """A network that ends in a `Tail`. Subclasses write `features`."""

    tail: Tail

    def features(self, x: Tensor, survey: Survey) -> Tensor:
        raise NotImplementedError

    def run(self, x: Tensor, survey: Survey = each_picture) -> Tensor:
        return self.tail.enlarge(self.features(x, survey), x)

    def _cells(self, tile: Tensor, survey: Survey) -> Tensor:
        return self.tail.cells(self.features(tile, survey), tile)
