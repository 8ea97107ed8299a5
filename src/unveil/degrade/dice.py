"""Seeded random draws, one for each picture of a batch."""

import math
import random

import torch
import torch.nn.functional as F
from torch import Tensor


class Dice:
    """Draws are N×1×1×1 unless said otherwise, so they broadcast over an N×C×H×W batch."""

    def __init__(self, seed: int | str, count: int, device: torch.device | str = "cpu") -> None:
        self.count, self.device = count, torch.device(device)
        self.host = random.Random(seed)
        """For choices that the whole batch shares."""
        self.generator = torch.Generator(device).manual_seed(self.host.getrandbits(63))

    def uniform(
        self, low: float = 0, high: float = 1, shape: tuple[int, ...] = (1, 1, 1)
    ) -> Tensor:
        unit = torch.rand(self.count, *shape, generator=self.generator, device=self.device)
        return low + (high - low) * unit

    def spread(self, low: float, high: float) -> Tensor:
        """Uniform on a logarithmic scale."""
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return torch.randn(self.count, *shape, generator=self.generator, device=self.device)

    def chance(self, probability: float) -> Tensor:
        return self.uniform() < probability

    def clouds(self, cells: int, height: int, width: int) -> Tensor:
        """N×1×height×width smooth noise of about unit spread, with `cells` bumps a side."""
        return F.interpolate(self.normal((1, cells, cells)), (height, width), mode="bicubic")
