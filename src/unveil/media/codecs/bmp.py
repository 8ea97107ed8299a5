"""BMP."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile

from unveil.media.bands import BAND_BYTES, plain, rows_in, strips
from unveil.media.limits import check_enough, check_size
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.raster import Pixels

_INCH = 0.0254
_MASKS = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)


def read(path: Path) -> list[Frame]:
    with path.open("rb") as file:
        image = BmpImageFile(file)  # Image.open would refuse large pictures
        file.seek(14)
        info, icc = file.read(124), b""
        if info[0] == 124 and info[56:60] == b"DEBM":  # an embedded profile
            start, size = struct.unpack_from("<II", info, 112)
            check_enough(path.stat().st_size, start + size)
            file.seek(14 + start)
            icc = file.read(size)
    (width, height), (decoder, _, offset, layout) = image.size, image.tile[0]
    mode = {"1": "L", "P": "RGB"}.get(image.mode, image.mode)
    check_size(path, height, width, whole=decoder != "raw")
    assert isinstance(layout, tuple)
    if decoder == "raw":
        check_enough(path.stat().st_size, offset + height * layout[1] - 3)

    def bands() -> Iterator[Pixels]:
        with path.open("rb") as file:
            parts = rows(file) if decoder == "raw" else [BmpImageFile(file)]
            yield from (np.atleast_3d(np.asarray(part.convert(mode))) for part in parts)

    def rows(file: BinaryIO) -> Iterator[Image.Image]:
        _, stride, direction = layout
        step = max(1, BAND_BYTES // stride)
        for top in range(0, height, step):
            count = min(step, height - top)
            file.seek(offset + stride * (top if direction > 0 else height - top - count))
            data = file.read(count * stride).ljust(count * stride, b"\0")
            part = Image.frombytes(image.mode, (width, count), data, "raw", *layout)
            if image.mode == "P" and image.palette:
                part.putpalette(image.palette)
            yield part

    dpi = image.info.get("dpi", (0, 0))
    metadata = Metadata(icc=icc, dpi=dpi if min(dpi) > 0 else None)
    return [Frame(plain(height, width, len(mode), np.uint8, bands), metadata)]


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    ((raster, metadata),) = frames
    order = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[raster.channels]
    used = raster.width * len(order)
    stride = (used + 3) // 4 * 4
    # Only the longer header can say that the fourth byte is alpha.
    more = (_MASKS + b"BGRs").ljust(68, b"\0") if raster.alpha else b""
    palette = b"".join(bytes([v, v, v, 0]) for v in range(256)) if len(order) == 1 else b""
    start, size = 54 + len(more) + len(palette), stride * raster.height
    density = (min(round(dots / _INCH), 2**31 - 1) for dots in metadata.dpi or (0, 0))
    file.write(struct.pack("<2sI4xI", b"BM", start + size, start))
    file.write(struct.pack("<3I", 40 + len(more), raster.width, raster.height))
    file.write(struct.pack("<2H4I8x", 1, 8 * len(order), 3 if more else 0, size, *density))
    file.write(more + palette)
    end = start + size
    for strip in strips(raster, rows_in(raster, BAND_BYTES)):  # the last row comes first
        rows = np.zeros((len(strip), stride), np.uint8)
        rows[:, :used] = strip[::-1].take(order, axis=2).reshape(len(strip), used)
        end = file.seek(end - rows.size)
        file.write(rows.data)
