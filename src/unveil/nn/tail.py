"""The last layer of an upscaler."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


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
