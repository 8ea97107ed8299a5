"""Plain resampling, band by band, with the result that the whole picture would give."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from unveil.engine.bands import runs
from unveil.engine.tiles import Rows
from unveil.raster import Pixels, Raster

Kernel = Literal["BILINEAR", "BICUBIC", "LANCZOS"]
REACH = 3
"""The radius of the widest kernel."""


def rounded(values: Pixels, dtype: np.dtype) -> Pixels:
    """Floats as the nearest values that `dtype` holds."""
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        exact = values if dtype.itemsize < 4 else values.astype(np.float64)
        values = np.rint(exact).clip(limits.min, limits.max)
    return values.astype(dtype, copy=False)


@dataclass(frozen=True)
class Strip:
    """The source's rows behind one band of a result, with enough around them for any kernel."""

    pixels: Pixels
    top: float
    bottom: float
    """Where the band's edges fall among those rows."""
    height: int
    width: int
    """The band's size."""

    def nearest(self, planes: Pixels) -> Pixels:
        """H×W×C `planes`, which lie over `pixels`, at the band's size. Invents no value."""
        step = (self.bottom - self.top) / self.height
        # The nudge settles a centre that lies on an edge the same way in every band.
        rows = (self.top + (np.arange(self.height) + 0.5) * step + 1e-7).astype(int)
        columns = (2 * np.arange(self.width) + 1) * planes.shape[1] // (2 * self.width)
        return planes.take(columns, 1).take(rows, 0)

    def smooth(self, planes: Pixels, kernel: Kernel) -> Pixels:
        """Like `nearest`, through a kernel. Keeps the type."""
        if (self.bottom - self.top, planes.shape[1]) == (self.height, self.width):
            return planes[int(self.top) : int(self.bottom)]
        if planes.dtype == np.uint8 and planes.shape[2] == 3:
            return self._resample(planes, kernel)
        floats = np.moveaxis(planes, 2, 0).astype(np.float32, order="C")
        return rounded(np.dstack([self._resample(plane, kernel) for plane in floats]), planes.dtype)

    def _resample(self, pixels: Pixels, kernel: Kernel) -> Pixels:
        from PIL import Image

        # One axis at a time, or Pillow picks their order by the band's shape, and rounds otherwise.
        wide = Image.fromarray(pixels).resize((self.width, len(pixels)), Image.Resampling[kernel])
        box = (0, self.top, self.width, self.bottom)
        return np.asarray(wide.resize((self.width, self.height), Image.Resampling[kernel], box))


class Strips:
    """One pass down a raster that is being brought to `height`×`width`."""

    def __init__(self, raster: Raster, height: int, width: int) -> None:
        self._rows, self._source_height = Rows(raster), raster.height
        self._height, self._width = height, width
        self._margin = math.ceil(REACH * max(raster.height / height, 1)) + 1

    def behind(self, top: int, bottom: int) -> Strip:
        """What the result's rows `top` to `bottom` are made from."""
        start, end = (
            top * self._source_height / self._height,
            bottom * self._source_height / self._height,
        )
        first = max(int(start) - self._margin, 0)
        pixels = self._rows.take(first, min(math.ceil(end) + self._margin, self._source_height))
        if bottom == self._height:
            self._rows.finish()
        return Strip(pixels, start - first, end - first, bottom - top, self._width)


def resized(raster: Raster, height: int, width: int) -> Raster:
    """`raster` at another size, by Lanczos's kernel. Floats are taken to lie in 0–1."""
    if (raster.height, raster.width) == (height, width):
        return raster

    def bands() -> Iterator[Pixels]:
        strips = Strips(raster, height, width)
        for top, bottom in runs(height, width, least=32):
            strip = strips.behind(top, bottom)
            band = strip.smooth(strip.pixels, "LANCZOS")
            yield band.clip(0, 1) if band.dtype.kind == "f" else band

    return replace(raster, height=height, width=width, bands=bands)
