"""The last layer of an upscaler."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unveil.nn.network import Network, Survey, each_picture


def busy(x: Tensor) -> Tensor:
    high, low = x.amax(1, keepdim=True), x.amin(1, keepdim=True)
    return (high + low + 1).clamp(0, 1)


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
        detail = F.pixel_shuffle(self(features), self.scale).float()
        if self.skip:
            return detail + F.interpolate(picture, scale_factor=float(self.scale))
        return detail

    def cells(self, features: Tensor, picture: Tensor) -> Tensor:
        """The same values before the shuffle, as N×(scale·scale·3)×H×W.

        A back end can then finish and round them while they are small, and copy whole runs.
        """
        order = torch.arange(self.out_channels).view(3, -1).t().flatten()
        weight, bias = (parameter[order] for parameter in self.parameters())
        detail = F.conv2d(features, weight, bias, padding=1).float()
        if not self.skip:
            return detail
        copies = torch.eye(3, device=picture.device).repeat(self.scale**2, 1)
        with torch.autocast(picture.device.type, enabled=False):
            # The ReLU changes nothing, but stops OpenVINO from merging the sum into this layer.
            return detail * busy(picture) + F.relu(F.conv2d(picture, copies[:, :, None, None]))


class Upscaler(Network):
    """A network that ends in a `Tail`. Subclasses write `features`."""

    tail: Tail

    def features(self, x: Tensor, survey: Survey) -> Tensor:
        raise NotImplementedError

    def run(self, x: Tensor, survey: Survey = each_picture) -> Tensor:
        return self.tail.enlarge(self.features(x, survey), x)

    def _cells(self, tile: Tensor, survey: Survey) -> Tensor:
        return self.tail.cells(self.features(tile, survey), tile)
