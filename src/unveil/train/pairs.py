"""Writes clean photos as pairs, in the layout that `train` and `evaluate` read."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image

from unveil.degrade.dice import Dice
from unveil.degrade.kinds import Degradation
from unveil.errors import UnveilError, UsageError
from unveil.evaluate import layouts
from unveil.files import whole_file

HALVES = ("input", "target")


def plan(inputs: Sequence[Path], out: Path, overwrite: bool) -> dict[Path, Path]:
    """Each pair's name inside `out`'s two folders, and the photo that it comes from."""
    folders = [(out / half).resolve() for half in HALVES]

    def is_result(path: Path) -> bool:
        return any(path.resolve().is_relative_to(folder) for folder in folders)

    planned: dict[Path, Path] = {}
    for given in inputs:
        if is_result(given):
            raise UsageError(f"{given} lies where the pairs would go; give another -o")
        for path in layouts.pictures(given) if given.is_dir() else [given]:
            if is_result(path):
                continue
            name = path.relative_to(given if given.is_dir() else path.parent).with_suffix(".png")
            if (first := planned.setdefault(name, path)) != path:
                raise UsageError(f"{first} and {path} would both become {name}; rename one")
            if not overwrite and any((folder / name).exists() for folder in folders):
                raise UsageError(f"{out} already has the pair {name}; give --overwrite")
    return planned


def write_pair(
    photo: Path, name: Path, out: Path, degrade: Degradation, scale: int, seed: int
) -> None:
    """The same `name` and `seed` always get the same damage."""
    clean = torch.tensor(layouts.read_rgb(photo)).permute(2, 0, 1)[None] / 255
    if min(clean.shape[2:]) < scale:
        raise UnveilError(f"{photo} is too small to shrink {scale} times; leave it out")
    pair = degrade(clean, Dice(f"{seed} {name.as_posix()!a}", 1))
    first, second = (whole_file(out / half / name) for half in HALVES)
    with first as input_path, second as target_path:
        for path, x in zip((input_path, target_path), pair, strict=True):
            pixels = (x[0].permute(1, 2, 0) * 255).round().byte().numpy()
            Image.fromarray(pixels).save(path, "PNG", compress_level=1)
