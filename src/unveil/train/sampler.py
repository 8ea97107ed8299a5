"""Turns photos into batches of inputs and targets. A batch depends only on its seed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from unveil.degrade.dice import Dice
from unveil.degrade.filters import luma, quantise
from unveil.degrade.kinds import degradation
from unveil.errors import UnveilError
from unveil.nn import Network
from unveil.train.patches import Shelf
from unveil.train.patterns import draw
from unveil.train.recipe import Recipe

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Example:
    """A clean H×W×3 photo and, if the user brought pairs, the input that goes with it."""

    name: str
    target: Pixels
    input: Pixels | None = None


def _resized(picture: Tensor, height: int, width: int) -> Tensor:
    if picture.shape[:2] == (height, width):
        return picture
    planes = picture.permute(2, 0, 1)[None].float()
    planes = F.interpolate(planes, (height, width), mode="bicubic", antialias=True)
    return planes[0].permute(1, 2, 0).round().clamp(0, 255).byte()


def _recolour(x: Tensor, share: float, natural: bool, dice: Dice) -> Tensor:
    """Vary tone and colour. Also make some patches grey or flat, which networks must leave so."""
    varied = torch.lerp(luma(x), x, dice.uniform(0.5, 1.2)).clamp(0, 1) ** dice.spread(0.75, 1.35)
    varied = varied * dice.uniform(0.8, 1.2) * (1 + 0.03 * dice.normal((3, 1, 1)))
    if not natural:
        order = dice.uniform(shape=(3, 1, 1)).argsort(1)
        varied = varied.take_along_dim(order, 1) * dice.uniform(1, 1.2) - dice.uniform(0, 0.1)
    x = torch.where(dice.chance(share), varied, x)
    flat = dice.uniform(-0.2, 1.2) + 0.2 * dice.normal((3, 1, 1)) * dice.chance(0.5)
    x = torch.where(dice.chance(share / 30), flat, x)
    return quantise(torch.where(dice.chance(share / 10), luma(x), x))


class Sampler:
    """Cuts, turns, recolours and degrades patches, all on `device`."""

    def __init__(
        self, examples: Sequence[Example], recipe: Recipe, network: Network, device: torch.device
    ) -> None:
        self.recipe, self.device, self.scale = recipe, device, network.scale
        self.side = recipe.patch * network.scale
        self.whole = bool(network.overview)
        pictures = [copy for example in examples for copy in self._copies(example.target, example)]
        if not pictures:
            raise UnveilError(
                f"no photo is as large as a patch of {self.side}×{self.side} pixels;"
                " bring larger ones, or lower --patch"
            )
        # The root lets a large photo count for more than a small one, but not drown it.
        odds = torch.tensor([picture.numel() ** 0.5 for picture in pictures])
        self.inputs = None
        if inputs := [self._copies(e.input, e) for e in examples if e.input is not None]:
            self.inputs = Shelf([copy for copies in inputs for copy in copies])
        else:
            self.degrade = degradation(recipe.degradation, network.scale)
            drawn = self._patterns(examples) if recipe.patterns else []
            shares = torch.full((len(drawn),), recipe.patterns) / len(drawn)
            odds = torch.cat([odds / odds.sum() * (1 - recipe.patterns), shares])
            pictures += drawn
        self.targets, self.odds = Shelf(pictures), odds.to(device)

    def _copies(self, pixels: Pixels, example: Example) -> list[Tensor]:
        picture = torch.tensor(pixels, device=self.device)
        if self.whole:
            # The network sees whole pictures squeezed square, so a patch is most of a photo.
            return [_resized(picture, *[round(self.side / s)] * 2) for s in self.recipe.shrinks]
        if example.input is not None:
            return [picture] if min(example.target.shape[:2]) >= self.side else []
        sizes = [[round(s * side) for side in pixels.shape[:2]] for s in self.recipe.shrinks]
        return [_resized(picture, *size) for size in sizes if min(size) >= self.side]

    def _patterns(self, examples: Sequence[Example]) -> list[Tensor]:
        def one(index: int) -> Tensor:
            photo = examples[index % len(examples)].target
            return torch.tensor(draw(self.recipe.seed << 20 | index, self.side + 64, photo))

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return [drawn.to(self.device) for drawn in pool.map(one, range(len(examples)))]

    def batch(self, seed: str, count: int) -> tuple[Tensor, Tensor]:
        """`count` inputs and their targets, as N×3×H×W floats."""
        dice, shelf = Dice(seed, count, self.device), self.targets
        choose = shelf.detailed_corners if self.recipe.prefer_detail else shelf.corners
        corners = choose(self.odds, self.side, dice)
        turns = dice.uniform(shape=(3,)) < 0.5
        if self.recipe.task != "upscale":
            turns[:, 1:] = False  # rain falls, and the sky is up
        if self.inputs is not None:
            small = torch.cat([corners[:, :1], corners[:, 1:] // self.scale], 1)
            corners[:, 1:] = small[:, 1:] * self.scale
            inputs = self.inputs.cut(small, self.recipe.patch, turns)
            return inputs, shelf.cut(corners, self.side, turns)
        clean = shelf.cut(corners, self.side, turns)
        if self.recipe.recolour:
            clean = _recolour(clean, self.recipe.recolour, self.whole, dice)
        return self.degrade(clean, dice)
