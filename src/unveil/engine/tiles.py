"""The one tiler: cuts a raster into overlapping tiles, and joins their results into bands."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any

import numpy as np

from unveil.models.model import Geometry
from unveil.raster import Pixels, Raster

BAND_PIXELS = 2**25
"""A very wide picture gets lower tiles, so that a band of its result holds about this many."""
BARE_BAND_PIXELS = 2**21
"""The same for tiles without a margin, which repeat no work by being low."""


@dataclass(frozen=True)
class Span:
    """Along one axis: the pixels that a tile reads, and those whose result it gives."""

    read: slice
    kept: slice

    @property
    def within(self) -> slice:
        """Where the kept pixels lie in the tile."""
        return slice(self.kept.start - self.read.start, self.kept.stop - self.read.start)


def spans(length: int, most: int, margin: int, alignment: int) -> list[Span]:
    """Cover `length` with the fewest spans that keep about `most` pixels each.

    They all read as many pixels, so that a back end prepares one shape. None reads past the
    picture, whose border thus meets the network's own padding.
    """
    count = -(-length // max(most, alignment))
    step = -(-(length - 2 * margin) // (count * alignment)) * alignment
    if count == 1 or step <= 0:
        return [Span(slice(0, length), slice(0, length))]
    size = step + 2 * margin
    size = min(length, size + (length - size) % alignment)
    starts = [*range(0, length - size, step), length - size]
    cuts = [0, *(start + margin for start in starts[1:]), length]
    return [
        Span(slice(start, start + size), slice(cuts[index], cuts[index + 1]))
        for index, start in enumerate(starts)
    ]


def grid(
    height: int, width: int, scale: int, geometry: Geometry, asked: int | None, usual: int
) -> tuple[list[Span], list[Span]]:
    """The spans down and across. They never depend on the threads, so neither does a result."""
    margin, alignment = geometry.margin, geometry.alignment
    if geometry.fixed:
        tall, wide = (side - 2 * margin for side in geometry.fixed)
    elif asked:
        tall = wide = asked
    else:
        wide, band = usual, BAND_PIXELS if margin else BARE_BAND_PIXELS
        tall = min(usual, max(4 * margin, 16, band // (width * scale**2)))
        if height <= tall and 8 * max(margin, 16) <= max(height, width) and width <= wide:
            # One tile would leave every core but one idle.
            tall, wide = (-(-height // 2), wide) if height > width else (tall, -(-width // 2))
    return spans(height, tall, margin, alignment), spans(width, wide, margin, alignment)


class Rows:
    """Reads a raster once, from the top, and holds only the rows that are still wanted."""

    def __init__(self, raster: Raster) -> None:
        self._bands = raster.bands()
        self._held: deque[tuple[int, Pixels]] = deque()
        self._end = 0

    def take(self, start: int, stop: int) -> Pixels:
        """The rows from `start` to `stop`. Neither may be less than it was in the last call."""
        while self._end < stop:
            band = next(self._bands)
            if self._end + len(band) > start:
                self._held.append((self._end, band))
            self._end += len(band)
        while self._held[0][0] + len(self._held[0][1]) <= start:
            self._held.popleft()
        parts = [band[max(start - top, 0) : stop - top] for top, band in self._held]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def finish(self) -> None:
        """Let the source reach its end, where it may check for damage or report progress."""
        deque(self._bands, maxlen=0)


Restore = Callable[[Pixels, Span, Span, Pixels], None]
"""Takes a tile, its place down and across, and the array to fill with what is kept."""


def tiled(
    source: Raster,
    down: list[Span],
    across: list[Span],
    scale: int,
    dtype: np.dtype[Any],
    restore: Restore,
    pool: Executor,
    ahead: int,
) -> Iterator[Pixels]:
    """Yield the result's bands. At least `ahead` tiles are at work while the caller has a band."""
    rows = Rows(source)
    waiting: deque[tuple[Pixels, list[Future[None]]]] = deque()

    def oldest() -> Pixels:
        band, jobs = waiting[0]
        for job in jobs:
            job.result()
        waiting.popleft()
        return band

    try:
        for row in down:
            strip = rows.take(row.read.start, row.read.stop)
            height = (row.kept.stop - row.kept.start) * scale
            band, jobs = np.empty((height, source.width * scale, 3), dtype), []
            for column in across:
                target = band[:, column.kept.start * scale : column.kept.stop * scale]
                jobs.append(pool.submit(restore, strip[:, column.read], row, column, target))
            waiting.append((band, jobs))
            if (len(waiting) - 1) * len(across) >= ahead:
                yield oldest()
        rows.finish()
        while waiting:
            yield oldest()
    finally:
        for _, jobs in waiting:
            for job in jobs:
                job.cancel()
