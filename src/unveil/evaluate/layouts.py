"""Finds the inputs and targets in a folder, laid out as the benchmarks are or as a user's own."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unveil.engine.levels import measure_levels, whole_range
from unveil.errors import UnveilError
from unveil.media.formats import PICTURE_SUFFIXES
from unveil.media.picture import Picture
from unveil.raster import Raster
from unveil.walk import walk

Rgb = NDArray[np.uint8]
"""Upright H×W×3."""

NAMINGS = (
    (r"(.+)", r"\1"),
    (r"(.+)x\d", r"\1"),  # babyx4, as in Set5 and DIV2K
    (r"rain-(\d+)", r"norain-\1"),  # Rain100L
    (r"(\d+)(_[\d.]+)+", r"\1"),  # 0001_0.8_0.2, as in RESIDE
    (r"(.+)_hazy", r"\1_GT"),  # O-HAZE
)
"""How an input's name gives its target's. One folder keeps to one of them."""
NAMED = 5
SOTS_INDOOR = (460, 620), (480, 640)
"""The one benchmark whose inputs are only the centres of their targets."""


class Pair(NamedTuple):
    name: str
    input: Path | None
    """None where the folder holds only clean pictures."""
    target: Path


def pairs(folder: Path, scale: int | None = None) -> list[Pair]:
    """The pairs of `input/` and `target/`, or of `HR/` and `LR_bicubic/X{scale}/`, by name.

    Any other folder holds targets alone. Subfolders count. Files that do not pair are an error.
    """
    if not folder.is_dir():
        raise UnveilError(f"{folder} is not a folder; give a folder of pictures")
    if (folder / "input").is_dir() or (folder / "target").is_dir():
        return _matched(folder / "input", folder / "target")
    if (folder / "HR").is_dir():
        small, folder = folder / "LR_bicubic" / f"X{scale}", folder / "HR"
        if small.is_dir():
            return _matched(small, folder)
    return [Pair(path.relative_to(folder).as_posix(), None, path) for path in pictures(folder)]


def pictures(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, in order, without hidden ones. There must be one."""
    found = []
    for path, error in walk(folder, frozenset()):
        if error and folder.is_dir():
            raise error
        if path.suffix.lower() in PICTURE_SUFFIXES:
            found.append(path)
    found.sort()
    if not found:
        raise UnveilError(f"there are no pictures in {folder}; put some there, or check the path")
    return found


def listing(items: Sequence[object]) -> str:
    """The first few items, for a message of one line."""
    more = f" and {len(items) - NAMED} more" if len(items) > NAMED else ""
    return ", ".join(map(str, items[:NAMED])) + more


def _matched(input_folder: Path, target_folder: Path) -> list[Pair]:
    inputs = [path.relative_to(input_folder) for path in pictures(input_folder)]
    targets: dict[tuple[Path, str], Path] = {}
    for path in pictures(target_folder):
        first = targets.setdefault((path.parent.relative_to(target_folder), path.stem), path)
        if first != path:
            raise UnveilError(f"{first} and {path} are targets for one input; remove one")

    def partners(pattern: str, template: str) -> dict[Path, Path]:
        matches = {name: re.fullmatch(pattern, name.stem, re.DOTALL) for name in inputs}
        keys = {name: (name.parent, m.expand(template)) for name, m in matches.items() if m}
        return {name: targets[key] for name, key in keys.items() if key in targets}

    found = max((partners(*naming) for naming in NAMINGS), key=len)
    lone_inputs = [input_folder / name for name in inputs if name not in found]
    lone_targets = sorted(set(targets.values()) - set(found.values()))
    faults = [
        f"no {missing} for {listing(paths)}"
        for missing, paths in (("target", lone_inputs), ("input", lone_targets))
        if paths
    ]
    if faults:
        raise UnveilError(f"there is {', and '.join(faults)}; give both of a pair the same name")
    return [Pair(name.as_posix(), input_folder / name, path) for name, path in found.items()]


def read_rgb(path: Path) -> Rgb:
    """A picture's first frame as upright 8-bit H×W×3, without any alpha or further bands."""
    raster = Picture.open(path).frames[0]
    pixels = raster.array()[..., : raster.colours]
    if pixels.dtype != np.uint8:
        levels = whole_range(raster.dtype)
        if replace(measure_levels(Raster.of(pixels)), outliers=False) != levels:
            raise UnveilError(f"{path} holds raw measurements; scale them to 8 bits first")
        pixels = np.rint(np.nan_to_num(levels.to_unit(pixels)).clip(0, 1) * 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (raster.height, raster.width, 3)))


def check_sizes(found: Sequence[Pair], scale: int) -> None:
    """Name every pair whose target is not `scale` times its input. Only headers are read."""
    faults = []
    for name, source, target in found:
        if source is not None:
            small, large = size(source), size(target)
            if small != (large[0] // scale, large[1] // scale) and (
                scale > 1 or (small, large) != SOTS_INDOOR
            ):
                faults.append(f"{name} ({small[1]}×{small[0]} against {large[1]}×{large[0]})")
    if faults:
        due = "its input's size" if scale == 1 else f"{scale} times its input's size"
        raise UnveilError(f"the sizes do not match in {listing(faults)}; a target must be {due}")


def size(path: Path) -> tuple[int, int]:
    """A picture's upright height and width."""
    picture = Picture.open(path)
    return picture.height, picture.width


def read_pair(pair: Pair, scale: int) -> tuple[Rgb | None, Rgb]:
    """A checked pair's input, and its target cropped to exactly `scale` times that size."""
    target = read_rgb(pair.target)
    source = None if pair.input is None else read_rgb(pair.input)
    if source is not None and (source.shape[:2], target.shape[:2]) == SOTS_INDOOR:
        target = target[10:-10, 10:-10]
    return source, target[: len(target) // scale * scale, : target.shape[1] // scale * scale]
