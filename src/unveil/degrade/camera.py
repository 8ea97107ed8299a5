"""The two ways in which a picture gets smaller: the papers' and a camera's."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unveil.degrade.dice import Dice
from unveil.degrade.filters import blur, noise, quantise, resize
from unveil.degrade.jpeg import jpeg


@dataclass(frozen=True)
class Bicubic:
    """input = round(↓ target), where ↓ is MATLAB's antialiased bicubic.

    The target is the clean picture, cropped to a multiple of the scale.
    """

    scale: int = 4

    def __call__(self, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
        height, width = (side // self.scale for side in clean.shape[2:])
        target = clean[:, :, : height * self.scale, : width * self.scale]
        lower = quantise(resize(target, height, target.shape[3]))  # MATLAB rounds after each axis
        return quantise(resize(lower, height, width)), target


@dataclass(frozen=True)
class Camera:
    """input = JPEG(↓(target ∗ blur) + noise), where each step happens with its own chance.

    A share `untouched` of the pictures is only shrunk, as by `Bicubic`.
    """

    scale: int = 4
    untouched: float = 0.0
    blur: float = 0.3
    resampling: float = 0.3
    noise: float = 0.35
    jpeg: float = 0.8
    worst_quality: float = 30
    worst_noise: float = 16
    """In 8-bit levels."""

    def __call__(self, clean: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
        untouched, target = Bicubic(self.scale)(clean, dice)
        height, width = untouched.shape[2:]
        x = untouched
        for kernel in ("box", "bilinear", "lanczos"):
            chosen = dice.chance(self.resampling / 3)
            x = torch.where(chosen, resize(target, height, width, kernel), x)
        # A blur is band-limited, so it may as well follow the shrinking, where it costs less.
        x = torch.where(dice.chance(self.blur), blur(x, dice.spread(0.25, 1.0), dice), x)
        level = dice.spread(1, self.worst_noise) / 255
        x = quantise(noise(x, level * dice.chance(self.noise), dice))
        quality = 97 - (97 - self.worst_quality) * dice.uniform() * dice.uniform(0.4, 1)
        shift = dice.host.randrange(16), dice.host.randrange(16)
        saved = jpeg(x, quality.round(), dice.chance(0.8), shift)
        x = torch.where(dice.chance(self.jpeg), saved, x)
        return torch.where(dice.chance(self.untouched), untouched, x), target
