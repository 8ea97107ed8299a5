"""Pixels that arrive in bands of rows, so that no step needs a whole picture in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""H×W×C, in native byte order, with any strides. Whoever receives them must not change them."""


@dataclass(frozen=True)
class Raster:
    """One upright picture or frame. Its channels are the colours, any alpha, then any others.

    Each call of `bands` starts again from the top, and yields bands of any height.
    """

    height: int
    width: int
    channels: int
    dtype: np.dtype[Any]
    bands: Callable[[], Iterator[Pixels]]
    colours: int = 3
    """1 for grey, or 3 for RGB."""
    alpha: bool = False
    """Whether straight, not premultiplied, opacity follows the colours."""
    nodata: float | None = None
    """The value, possibly NaN, of a map's pixels that hold no measurement."""

    @classmethod
    def of(cls, pixels: Pixels) -> Raster:
        """H×W×C pixels, where 2 or 4 channels end in alpha."""
        height, width, channels = pixels.shape
        colours, alpha = 1 if channels < 3 else 3, channels in (2, 4)
        return cls(height, width, channels, pixels.dtype, lambda: iter([pixels]), colours, alpha)

    def array(self) -> Pixels:
        """All the rows as one array, which is not a copy if they came as one band."""
        whole, top = np.empty((self.height, self.width, self.channels), self.dtype), 0
        for band in self.bands():
            if len(band) == self.height:
                whole = band
            else:
                whole[top : top + len(band)] = band
            top += len(band)
        return whole
