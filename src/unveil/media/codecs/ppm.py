"""Netpbm's PBM, PGM and PPM. Pillow would cut 16-bit colour to 8 bits."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from unveil.media.bands import BAND_BYTES, plain, rows_in, strips
from unveil.media.colour import widened
from unveil.media.limits import check_enough, check_size
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.raster import Pixels

_NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d+)"


def read(path: Path) -> list[Frame]:
    with path.open("rb") as file:
        start = file.read(65536)
    kind = int(start[1:2])
    bilevel, text, channels = kind in (1, 4), kind < 4, 3 if kind in (3, 6) else 1
    header = re.match(rb"P\d" + _NUMBER * (2 if bilevel else 3) + rb"\s", start)
    if not header or not (bilevel or 0 < int(header[3]) < 65536):
        raise ValueError("its header is wrong")
    width, height, top = int(header[1]), int(header[2]), 1 if bilevel else int(header[3])
    stored = np.dtype(">u2" if top > 255 else "u1")
    stride = (width + 7) // 8 if kind == 4 else width * channels * stored.itemsize
    check_size(path, height, width, whole=text)
    check_enough(path.stat().st_size - header.end(), height * stride)

    def values(file: BinaryIO) -> Iterator[Pixels]:
        if text:
            body = re.sub(rb"#.*", b"", file.read())
            body = re.sub(rb"([01])", rb"\1 ", body) if bilevel else body
            numbers = np.fromstring(body, np.uint16, sep=" ")
            check_enough(numbers.size, height * width * channels)
            yield numbers[: height * width * channels]
            return
        step = max(1, BAND_BYTES // stride)
        for row in range(0, height, step):
            count = min(step, height - row)
            rows = np.frombuffer(file.read(count * stride), stored).reshape(count, -1)
            yield np.unpackbits(rows, axis=1, count=width) if bilevel else rows

    def bands() -> Iterator[Pixels]:
        with path.open("rb") as file:
            file.seek(header.end())
            for band in values(file):
                yield widened(1 - band if bilevel else band, top).reshape(-1, width, channels)

    return [Frame(plain(height, width, channels, stored.newbyteorder("="), bands), Metadata())]


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    ((raster, _),) = frames
    kind, top = 5 if raster.channels == 1 else 6, np.iinfo(raster.dtype).max
    file.write(f"P{kind}\n{raster.width} {raster.height}\n{top}\n".encode())
    for strip in strips(raster, rows_in(raster, BAND_BYTES)):
        file.write(np.ascontiguousarray(strip, raster.dtype.newbyteorder(">")).data)
