"""Moving bands of rows between codecs and Rasters in bounded memory."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from unveil.raster import Pixels, Raster

KEPT_BYTES = 128 * 2**20
"""A frame up to this size is decoded whole and once. A larger one is decoded for each pass."""
BAND_BYTES = 4 * 2**20
_WAITING_BYTES = 64 * 2**20


def plain(
    height: int, width: int, channels: int, dtype: DTypeLike, bands: Callable[[], Iterator[Pixels]]
) -> Raster:
    """Grey or RGB, where 2 or 4 channels end in alpha."""
    colours = 1 if channels < 3 else 3
    return Raster(height, width, channels, np.dtype(dtype), bands, colours, channels in (2, 4))


def changed(raster: Raster, change: Callable[[Pixels], Pixels], **fields: Any) -> Raster:
    """With `change` made to each band, in pieces small enough for it to work in floats."""

    def bands() -> Iterator[Pixels]:
        return map(change, strips(raster, rows_in(raster, BAND_BYTES)))

    return replace(raster, bands=bands, **fields)


def row_bytes(raster: Raster) -> int:
    return raster.width * raster.channels * raster.dtype.itemsize


def rows_in(raster: Raster, size: int) -> int:
    """How many rows make about `size` bytes."""
    return max(1, size // row_bytes(raster))


def is_small(raster: Raster) -> bool:
    return raster.height * row_bytes(raster) <= KEPT_BYTES


def strips(raster: Raster, rows: int) -> Iterator[Pixels]:
    """Bands of exactly `rows` rows, but for the last. Only those that span two are copies."""
    parts: list[Pixels] = []
    held = 0
    for band in raster.bands():
        while held + len(band) >= rows:
            head, band = band[: rows - held], band[rows - held :]
            yield np.concatenate([*parts, head]) if parts else head
            parts, held = [], 0
        if len(band):
            parts.append(band)
            held += len(band)
    if parts:
        yield np.concatenate(parts)


def tiles(raster: Raster, side: int) -> Iterator[Pixels]:
    """Squares, row by row. Those at the edges are filled out with the nearest pixels."""
    for strip in strips(raster, side):
        for left in range(0, raster.width, side):
            tile = strip[:, left : left + side]
            yield np.pad(tile, [(0, side - len(tile)), (0, side - tile.shape[1]), (0, 0)], "edge")


def encoded[Result](
    pieces: Iterable[Pixels], encode: Callable[[Pixels], Result], threads: int
) -> Iterator[Result]:
    """Each piece's encoding, in order. Other threads encode while this one makes the next."""
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, "unveil-encode")
    try:
        for piece in pieces:
            waiting.append(pool.submit(encode, piece))
            while waiting and (waiting[0].done() or len(waiting) * piece.nbytes > _WAITING_BYTES):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Reel:
    """Frames that can only be decoded in order, each drawn over those before it."""

    def __init__(self, play: Callable[[], Iterator[Pixels]]) -> None:
        self._play, self._lock = play, threading.Lock()
        self._playing: Iterator[tuple[int, Pixels]] | None = None
        self._next = 0

    def bands(self, index: int) -> Iterator[Pixels]:
        with self._lock:
            playing, self._playing = self._playing, None  # so that an error starts it afresh
            if playing is None or index < self._next:
                playing = enumerate(self._play())
            pixels = next(pixels for at, pixels in playing if at == index)
            self._playing, self._next = playing, index + 1
        yield pixels


class Keeper:
    """Holds the pixels of a picture's latest small frame, since each is read more than once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[Raster, Pixels] | None = None

    def keeping(self, raster: Raster) -> Raster:
        def bands() -> Iterator[Pixels]:
            with self._lock:
                if self._kept is None or self._kept[0] is not raster:
                    self._kept = raster, raster.array()
                pixels = self._kept[1]
            yield pixels

        return replace(raster, bands=bands) if is_small(raster) else raster
