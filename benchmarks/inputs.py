"""Pictures of any size, from the sample photos, which no training or calibration saw."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from unveil.degrade.dice import Dice
from unveil.degrade.kinds import degradation
from unveil.raster import Pixels

SAMPLES = Path(__file__).parents[1] / "samples"
CLEAN = ("palace", "bay", "dry", "osprey")
DAMAGE = {"upscale": "bicubic", "dehaze": "haze", "derain": "rain"}


@cache
def sample(name: str) -> Pixels:
    return np.asarray(Image.open(SAMPLES / f"{name}.jpg").convert("RGB"))


def photo(height: int, width: int, name: str = "palace") -> Pixels:
    """A sample, mirrored until it is large enough, so that every size has as much detail."""
    pixels = sample(name)[:height, :width]
    extra = ((0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0))
    return np.pad(pixels, extra, "symmetric")


def jpeg(pixels: Pixels, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, quality=90)
    return path


def planes(pixels: Pixels) -> Pixels:
    """8-bit H×W×3 → 1×3×H×W in 0-1."""
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / np.float32(255)


def rounded(batch: Pixels) -> Pixels:
    """The opposite of `planes`."""
    return (batch[0].transpose(1, 2, 0) * 255).round().clip(0, 255).astype(np.uint8)


def pair(clean: Pixels, task: str, scale: int, seed: int = 0) -> tuple[Pixels, Pixels]:
    """An input for `task`, and its truth."""
    height, width = (side - side % scale for side in clean.shape[:2])
    damage = degradation({"name": DAMAGE[task]}, scale)
    source, truth = damage(torch.from_numpy(planes(clean[:height, :width])), Dice(seed, 1))
    return rounded(source.numpy()), rounded(truth.numpy())
