"""Any part of any picture as a PNG that a browser can show, made band by band."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from unveil.engine.bands import BAND_PIXELS
from unveil.engine.holes import colourless
from unveil.engine.levels import Levels, measure_levels, whole_range
from unveil.errors import UsageError
from unveil.media.bands import strips
from unveil.media.picture import Picture
from unveil.raster import Pixels, Raster
from unveil.web.schema import Region

BYTE = np.dtype(np.uint8)


class _Ranges(NamedTuple):
    colours: Levels
    opacity: Levels


def render(path: Path, source: Path, region: Region) -> bytes:
    """`path` is `source` or its result. Both are shown in the source's range of values."""
    view = Picture.open(path).first().map(lambda raster: _view(raster, _ranges(source), region))
    with TemporaryDirectory(prefix="unveil-") as folder:
        view.save(png := Path(folder, "view.png"), strip=True)
        return png.read_bytes()


@lru_cache(maxsize=64)
def _ranges(source: Path) -> _Ranges:
    raster = Picture.open(source).frames[0]
    opacity = whole_range(raster.dtype)
    if raster.dtype == BYTE:
        return _Ranges(opacity, opacity)
    # Mapping tools write an opacity of 255 whatever the type.
    if raster.alpha and max(band[..., raster.colours].max() for band in raster.bands()) == 255:
        opacity = whole_range(BYTE)
    return _Ranges(measure_levels(raster), opacity)


def _view(raster: Raster, ranges: _Ranges, region: Region) -> Raster:
    left, top = region.left, region.top
    right = min(left + (region.width or raster.width), raster.width)
    bottom = min(top + (region.height or raster.height), raster.height)
    if left >= right or top >= bottom:
        raise UsageError(f"That part lies outside {raster.width}×{raster.height}; ask for another.")
    shrink = -(-max(right - left, bottom - top) // region.size)
    alpha = raster.alpha or raster.nodata is not None or raster.dtype.kind == "f"

    def part() -> Iterator[Pixels]:
        row = 0
        for band in raster.bands():
            yield band[max(top - row, 0) : bottom - row, left:right]
            if (row := row + len(band)) >= bottom:
                return

    def bands() -> Iterator[Pixels]:
        rows = shrink * max(BAND_PIXELS // ((right - left) * shrink), 1)
        for pixels in strips(replace(raster, bands=part), rows):
            yield _shrunk(_as_bytes(pixels, raster, ranges, alpha), shrink)

    height, width = -(-(bottom - top) // shrink), -(-(right - left) // shrink)
    return Raster(height, width, raster.colours + alpha, BYTE, bands, raster.colours, alpha)


def _as_bytes(pixels: Pixels, raster: Raster, ranges: _Ranges, alpha: bool) -> Pixels:
    """The colours, and if `alpha` then an opacity in which no-data is clear."""
    colours = raster.colours
    if raster.dtype == BYTE and raster.nodata is None:
        return pixels[..., : colours + alpha]
    holes = colourless(pixels, raster)
    unit = ranges.colours.to_unit(np.where(holes, 0, pixels[..., :colours]))
    if alpha:
        opacity = ranges.opacity.to_unit(pixels[..., colours]) if raster.alpha else 1
        unit = np.dstack([unit, np.where(holes.all(2), np.float32(0), opacity)])
    return (unit.clip(0, 1) * 255 + 0.5).astype(BYTE)


def _shrunk(pixels: Pixels, shrink: int) -> Pixels:
    if shrink == 1:
        return pixels
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return np.atleast_3d(np.asarray(image.reduce(shrink)))
