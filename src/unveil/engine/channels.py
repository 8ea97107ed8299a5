"""Between a picture of any kind and the RGB that a network takes and gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unveil.engine.bands import runs
from unveil.engine.holes import avoid, colourless, filled, missing
from unveil.engine.levels import Levels, whole_range
from unveil.engine.resize import REACH, Strip, Strips, rounded
from unveil.engine.tiles import Rows
from unveil.raster import Pixels, Raster

BLEED = 12
"""How far colours are grown into holes. Beyond it, a network barely sees them."""
FLOAT = np.dtype(np.float32)


@dataclass(frozen=True)
class Channels:
    """Takes `source` apart for a network, and puts the network's result together again."""

    source: Raster
    levels: Levels

    @property
    def _native(self) -> bool:
        """Whether a network reads the values as they are."""
        dtype = self.source.dtype
        return dtype in (np.uint8, np.uint16, FLOAT) and self.levels == whole_range(dtype)

    @property
    def _holed(self) -> bool:
        return self.source.alpha or self.source.nodata is not None or self.levels.gaps

    @property
    def plain(self) -> bool:
        """Whether the source is what a network takes, so that there is nothing to do."""
        return self._native and not self._holed and self.source.channels == self.source.colours == 3

    def visible(self) -> Raster:
        """RGB to measure, with holes as no-data."""
        if not self._holed:
            return self.rgb()
        source = self.source

        def bands() -> Iterator[Pixels]:
            rows = Rows(source)
            for top, bottom in runs(source.height, source.width):
                pixels = rows.take(top, bottom)
                holes = colourless(pixels, source)
                colours = self._unit(pixels, holes)
                colours[holes.all(2)] = np.nan
                yield _three(colours)
            rows.finish()

        return Raster(source.height, source.width, 3, FLOAT, bands, nodata=math.nan)

    def rgb(self) -> Raster:
        """RGB to restore, with holes filled."""
        source = self.source
        if self.plain:
            return source
        dtype = source.dtype if self._native else FLOAT

        def bands() -> Iterator[Pixels]:
            rows, margin = Rows(source), BLEED * self._holed
            for top, bottom in runs(source.height, source.width, least=4 * BLEED):
                first = max(top - margin, 0)
                pixels = rows.take(first, min(bottom + margin, source.height))
                holes = colourless(pixels, source)
                colours = (
                    pixels[..., : source.colours] if self._native else self._unit(pixels, holes)
                )
                colours = filled(colours, holes, BLEED, whole_range(dtype).white / 2)
                yield _three(colours[top - first : bottom - first])
            rows.finish()

        return Raster(source.height, source.width, 3, dtype, bands)

    def joined(self, rgb: Raster) -> Raster:
        """The source's kind of picture, with these colours and at their size."""
        if self.plain:
            return rgb

        def bands() -> Iterator[Pixels]:
            rows, strips = Rows(rgb), Strips(self.source, rgb.height, rgb.width)
            for top, bottom in runs(rgb.height, rgb.width, least=32):
                yield self._join(rows.take(top, bottom), strips.behind(top, bottom))
            rows.finish()

        return replace(self.source, height=rgb.height, width=rgb.width, bands=bands)

    def _unit(self, pixels: Pixels, holes: Pixels) -> Pixels:
        colours = np.where(holes, 0, pixels[..., : self.source.colours])
        return self.levels.to_unit(colours).clip(0, 1)

    def _join(self, rgb: Pixels, strip: Strip) -> Pixels:
        source, pixels = self.source, strip.pixels
        colours, others = source.colours, source.colours + source.alpha
        band = np.empty((strip.height, strip.width, source.channels), source.dtype)
        band[..., :colours] = self._colours(rgb, strip)
        absent = missing(pixels, source.nodata)
        absent[..., colours:others] = False  # opacity is never no-data
        if source.channels > others:
            # Bilinear, because a measurement must not ring beyond its neighbours' values.
            planes = filled(pixels[..., others:], absent[..., others:], REACH, 0)
            band[..., others:] = strip.smooth(planes, "BILINEAR")
        if source.nodata is not None:
            avoid(band[..., :colours], source.nodata)
            avoid(band[..., others:], source.nodata)
        if absent.any():
            np.copyto(band, strip.nearest(pixels), where=strip.nearest(absent))
        if source.alpha:
            given = pixels[..., colours:others]
            alpha = strip.smooth(given, "BICUBIC")
            if source.dtype != np.uint8:  # opaque may be 1.0, or 255 in a map of 16 bits
                alpha = alpha.clip(0, given.max())
            band[..., colours:others] = alpha
            if (hidden := alpha == 0).any():
                np.copyto(band[..., :colours], strip.nearest(pixels[..., :colours]), where=hidden)
        return band

    def _colours(self, rgb: Pixels, strip: Strip) -> Pixels:
        source, levels = self.source, self.levels
        if source.colours == 1:
            rgb = (rgb[..., :1].astype(FLOAT) + rgb[..., 1:2] + rgb[..., 2:]) / 3
        elif self._native:
            return rgb
        values = rgb if self._native else levels.from_unit(rgb, source.dtype)
        if levels.outliers:  # what lay beyond the network's range goes around it
            given = strip.pixels[..., : source.colours].astype(values.dtype)
            excess = given - given.clip(levels.black, levels.white)
            excess[colourless(strip.pixels, source)] = 0
            values = values + strip.smooth(excess, "BILINEAR")
        return rounded(values, source.dtype)


def _three(colours: Pixels) -> Pixels:
    return colours if colours.shape[2] == 3 else np.concatenate([colours] * 3, 2)
