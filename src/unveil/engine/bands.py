"""Cutting a raster into bands to work on, and keeping it for more than one pass."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unveil.raster import Pixels, Raster

KEPT_BYTES = 2**27
"""A raster up to this size is held in memory between passes."""
BAND_PIXELS = 2**19


def runs(height: int, width: int, least: int = 1) -> Iterator[tuple[int, int]]:
    """The top and bottom rows of bands that are small enough to work on."""
    step = max(BAND_PIXELS // width, least)
    return ((top, min(top + step, height)) for top in range(0, height, step))


def kept(raster: Raster) -> Raster:
    """The same pixels, computed now: in memory, or if they are many in a temporary file."""
    if raster.height * raster.width * raster.channels * raster.dtype.itemsize <= KEPT_BYTES:
        bands = list(raster.bands())
        return replace(raster, bands=lambda: iter(bands))
    return replace(raster, bands=_Spool(raster).bands)


class _Spool:
    def __init__(self, raster: Raster) -> None:
        self._height, self._row = raster.height, (raster.width, raster.channels)
        self._dtype, self._lock = raster.dtype, threading.Lock()
        # It has no name, so not even a killed process leaves it behind.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for band in raster.bands():
            self._file.write(np.ascontiguousarray(band).data)

    def bands(self) -> Iterator[Pixels]:
        for top, bottom in runs(self._height, self._row[0]):
            band = np.empty((bottom - top, *self._row), self._dtype)
            with self._lock:
                self._file.seek(top * band[0].nbytes)
                self._file.readinto(band.data)
            yield band
