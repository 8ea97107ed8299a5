"""Steps that several degradations share. Pictures are N×C×H×W floats in [0, 1]."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from unveil.degrade.dice import Dice
from unveil.degrade.resample import matrix


def quantise(x: Tensor) -> Tensor:
    """Round to the levels of an 8-bit file."""
    return (x.clamp(0, 1) * 255 + 0.5001).floor() / 255  # halves go up, whatever float32 did


def luma(x: Tensor) -> Tensor:
    return 0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]


def coordinates(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's place down (H×1) and across (1×W) the picture, from 0 to 1."""
    down, across = (torch.linspace(0, 1, side, device=x.device) for side in x.shape[2:])
    return down[:, None], across[None]


@lru_cache(maxsize=16)
def _matrix(source: int, target: int, kernel: str, device: torch.device) -> Tensor:
    return torch.from_numpy(matrix(source, target, kernel)).float().to(device)


def resize(x: Tensor, height: int, width: int, kernel: str = "bicubic") -> Tensor:
    if height != x.shape[2]:
        x = _matrix(x.shape[2], height, kernel, x.device) @ x
    return x if width == x.shape[3] else x @ _matrix(x.shape[3], width, kernel, x.device).T


def rotate(down: Tensor, across: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    """Coordinates along, and square to, a line that leans `angle` radians from the vertical."""
    cos, sin = angle.cos(), angle.sin()
    return down * cos + across * sin, across * cos - down * sin


def blur(x: Tensor, sigma: Tensor, dice: Dice) -> Tensor:
    """A Gaussian blur of up to `sigma` pixels, somewhat weaker in one random direction."""
    pad = 12
    padded = F.pad(x, (pad,) * 4, mode="replicate")
    down = torch.fft.fftfreq(padded.shape[2], device=x.device)[:, None]
    across = torch.fft.rfftfreq(padded.shape[3], device=x.device)
    u, v = rotate(down, across, dice.uniform(0, torch.pi))
    gain = torch.exp(-2 * (torch.pi * sigma) ** 2 * (u**2 + (v * dice.uniform(0.6, 1)) ** 2))
    blurred = torch.fft.irfft2(torch.fft.rfft2(padded) * gain, padded.shape[2:])
    return blurred[:, :, pad:-pad, pad:-pad]


def noise(x: Tensor, level: Tensor, dice: Dice) -> Tensor:
    """Sensor noise of spread `level`: grey or coloured, fine or clumped, even or photon-like."""
    grain = dice.normal(tuple(x.shape[1:]))
    clumps = F.avg_pool2d(grain, 3, stride=1, padding=1) * 3
    grain = torch.lerp(grain, clumps, dice.uniform(0, 0.7) * dice.chance(0.4))
    grey = dice.chance(0.3) | (x.amax(1, True) == x.amin(1, True)).all((2, 3), keepdim=True)
    grain = torch.lerp(grain, grain[:, :1], torch.where(grey, 1, dice.uniform(0, 0.6)))
    photons = (2 * luma(x).clamp(min=0)).sqrt()
    return x + level * grain * torch.where(dice.chance(0.4), photons, 1)
