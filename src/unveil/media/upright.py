"""Turning a frame the right way up, at any size."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unveil.errors import UnveilError
from unveil.media.bands import BAND_BYTES, is_small, rows_in, strips
from unveil.media.metadata import Frame
from unveil.raster import Pixels, Raster

_BLOCK_BYTES = 32 * 2**20
_LAST_ROW_FIRST = (3, 4, 6, 7)


def upright(frame: Frame) -> Frame:
    stored, metadata = frame
    orientation, raster = metadata.orientation, stored

    def bands() -> Iterator[Pixels]:
        if is_small(stored):
            yield _turned(stored.array(), orientation)
        else:
            yield from _turned_on_disk(stored, raster, orientation)

    if orientation > 4:
        raster = replace(stored, height=stored.width, width=stored.height, bands=bands)
    elif orientation > 1:
        raster = replace(stored, bands=bands)
    return Frame(raster, metadata.upright(raster.height, raster.width))


def _turned(pixels: Pixels, orientation: int) -> Pixels:
    # Moving each pixel as one item is much quicker than moving its channels.
    items = np.ascontiguousarray(pixels).view(f"V{pixels.shape[2] * pixels.itemsize}")
    if orientation in _LAST_ROW_FIRST:
        items = items[::-1]
    if orientation in (2, 3, 7, 8):
        items = items[:, ::-1]
    if orientation > 4:
        items = items.swapaxes(0, 1)
    return np.ascontiguousarray(items).view(pixels.dtype)


def _turned_on_disk(stored: Raster, shown: Raster, orientation: int) -> Iterator[Pixels]:
    """Turn one block of stored rows at a time, then read the shown rows from all the blocks."""
    with tempfile.TemporaryFile() as file:
        blocks = []
        for strip in strips(stored, rows_in(stored, _BLOCK_BYTES)):
            block = _turned(strip, orientation)
            blocks.append((file.tell(), *block.shape[:2]))
            try:
                file.write(block.data)
                file.flush()
            except OSError as error:
                raise UnveilError(
                    f"cannot turn a large picture upright in {tempfile.gettempdir()}: "
                    f"{error.strerror}; set TMPDIR to a folder with room for it"
                ) from error
        if orientation in _LAST_ROW_FIRST:
            blocks.reverse()

        def rows(top: int, start: int, height: int, width: int) -> Pixels:
            size = width * stored.channels * stored.dtype.itemsize
            file.seek(start + top * size)
            data = file.read(min(step, height - top) * size)
            return np.frombuffer(data, stored.dtype).reshape(-1, width, stored.channels)

        step = rows_in(shown, BAND_BYTES)
        for side_by_side in [blocks] if orientation > 4 else [[block] for block in blocks]:
            for top in range(0, side_by_side[0][1], step):
                yield np.concatenate([rows(top, *block) for block in side_by_side], axis=1)
