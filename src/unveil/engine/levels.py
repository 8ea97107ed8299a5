"""Which of a picture's values the network sees as black and as white."""

import math
from dataclasses import dataclass

import numpy as np

from unveil.engine.holes import colourless
from unveil.raster import Pixels, Raster

PHOTO_SPAN, MAP_SPAN = 2**12, 2**14
"""16-bit values that span less are a sensor's counts. A map is no dark photo, so it gets more."""
OUTLIERS = 0.5
"""The percentage of floats at each end, such as the sun, that must not dim all the others."""
SLACK = 0.1
"""Floats that pass 0–1 by less are a photo that some filter has made overshoot."""
SAMPLES = 2**17


@dataclass(frozen=True)
class Levels:
    black: float
    white: float
    outliers: bool = False
    """Whether some values lie beyond those two."""
    gaps: bool = False
    """Whether some values are NaN or infinite."""

    def to_unit(self, samples: Pixels) -> Pixels:
        """New float32 samples, in 0–1 but for the outliers."""
        return ((_floats(samples) - self.black) / (self.white - self.black)).astype(np.float32)

    def from_unit(self, samples: Pixels, dtype: np.dtype) -> Pixels:
        """Floats that are precise enough to be rounded to `dtype`."""
        precise = samples.astype(np.result_type(dtype, np.float32), copy=False)
        return precise * (self.white - self.black) + self.black


def whole_range(dtype: np.dtype) -> Levels:
    """The levels of an ordinary picture."""
    return Levels(0, 1 if dtype.kind == "f" else int(np.iinfo(dtype).max))


def measure_levels(raster: Raster) -> Levels:
    """The whole range for a photo, however dark, and the used range for other data."""
    least, most, eight_bit, gaps, samples = math.inf, -math.inf, True, False, []
    counts, floats = raster.dtype == np.uint16, raster.dtype.kind == "f"
    stride = raster.height * raster.width // SAMPLES * 6 + 1  # never a multiple of 3
    for band in raster.bands():
        values = band[..., : raster.colours]
        gaps = gaps or (floats and not np.isfinite(values).all())
        if gaps or raster.alpha or raster.nodata is not None:
            values = values[~colourless(band, raster)]
        if values.size:
            least, most = min(least, values.min().item()), max(most, values.max().item())
            if counts:
                eight_bit = eight_bit and not (values % 257).any()
            else:
                samples.append(values.flat[::stride])

    if counts:
        is_map = raster.nodata is not None or raster.channels > raster.colours + raster.alpha
        photo = eight_bit or most - least >= (MAP_SPAN if is_map else PHOTO_SPAN)
        return whole_range(raster.dtype) if photo else Levels(*_fit(least, most))
    black, white = 0.0, 1.0
    if samples and not (floats and least >= 0 and most <= 1):
        ends = np.percentile(np.concatenate(samples).astype(float), [OUTLIERS, 100 - OUTLIERS])
        low, high = ends.tolist()
        if not (floats and low > -SLACK and high < 1 + SLACK):
            black, white = _fit(*_with_tails(least, low, high, most))
    return Levels(black, white, least < black or most > white, gaps)


def _with_tails(least: float, low: float, high: float, most: float) -> tuple[float, float]:
    """The extremes where they are near the bulk of the values, and else the bulk's ends."""
    if not (span := high - low):
        return least, most
    return least if low - least < span else low, most if most - high < span else high


def _fit(low: float, high: float) -> tuple[float, float]:
    span = high - low or abs(high) or 1
    if low < 0:
        return low, low + span
    if 4 * span < high:  # a thermal camera's counts, or heights: zero means nothing
        return low - span / 2, high + span / 2
    full = 2 ** math.ceil(high).bit_length() - 1  # as 4095 is for a 12-bit sensor
    return 0, full if high > 0.75 * full else high or 1


def _floats(samples: Pixels) -> Pixels:
    return samples.astype(np.result_type(samples.dtype, np.float32), copy=False)
