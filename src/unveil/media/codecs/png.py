"""PNG, still or animated, at 8 or 16 bits."""

import itertools
import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from unveil.media import vips
from unveil.media.bands import Reel, encoded, row_bytes, rows_in, strips
from unveil.media.codecs.png_chunks import (
    SIGNATURE,
    Chunk,
    metadata_chunks,
    pack,
    read_metadata,
    scan,
)
from unveil.media.limits import check_enough, check_size
from unveil.media.metadata import Encoding, Frame
from unveil.raster import Pixels, Raster

_HEADER = struct.Struct(">IIBBBBB")  # width, height, bits, colour type, 0, 0, interlaced
_CONTROL = struct.Struct(">IIIIIHHBB")  # number, width, height, x, y, delay (two), dispose, blend
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_BEST_DEFLATE = 1032
_SUB, _UP = 1, 2
_CLEAR, _RESTORE = 1, 2
_LEVEL = 2
_LAST_BLOCK = b"\3\0"


def read(path: Path) -> list[Frame]:
    with path.open("rb") as file:
        chunks = scan(file)
    width, height, bits, kind, _, _, interlaced = _HEADER.unpack(chunks[0].data)
    channels = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[kind]
    stored = sum(chunk.size for chunk in chunks if chunk.kind == b"IDAT")
    check_enough(stored * _BEST_DEFLATE, height * width * channels * bits / 8)
    animation = next((chunk.data for chunk in chunks if chunk.kind == b"acTL"), b"")
    controls = [_CONTROL.unpack(chunk.data) for chunk in chunks if chunk.kind == b"fcTL"]
    check_size(path, height, width, whole=bool(interlaced or animation))
    metadata = read_metadata(chunks)
    raster = vips.raster(lambda: vips.load("png", path, unlimited=True))
    if not (animation and controls):
        return [Frame(raster, metadata)]

    reel, plays = Reel(lambda: _play(path, chunks, raster)), int.from_bytes(animation[4:])
    kinds = [chunk.kind for chunk in chunks]
    poster = [Frame(raster, metadata)] if kinds.index(b"IDAT") < kinds.index(b"fcTL") else []
    return poster + [
        Frame(
            replace(raster, bands=partial(reel.bands, index)),
            replace(metadata, delay=1000 * control[5] / (control[6] or 100), plays=plays),
        )
        for index, control in enumerate(controls)
    ]


def _play(path: Path, chunks: list[Chunk], raster: Raster) -> Iterator[Pixels]:
    """An animation's frames as they are shown. Pillow would cut them to 8 bits."""
    canvas = np.zeros((raster.height, raster.width, raster.channels), raster.dtype)
    palette = b"".join(pack(c.kind, c.data) for c in chunks if c.kind in (b"PLTE", b"tRNS"))
    starts = [index for index, chunk in enumerate(chunks) if chunk.kind == b"fcTL"]
    for start, end in itertools.pairwise([*starts, len(chunks)]):
        _, width, height, x, y, _, _, dispose, blend = _CONTROL.unpack(chunks[start].data)
        if x + width > raster.width or y + height > raster.height:
            raise ValueError("a frame lies outside the picture")
        parts = [SIGNATURE, pack(b"IHDR", struct.pack(">II", width, height) + chunks[0].data[8:])]
        parts.append(palette)
        with path.open("rb") as file:
            for chunk in chunks[start:end]:
                if chunk.kind in (b"IDAT", b"fdAT"):
                    file.seek(chunk.offset)
                    parts.append(
                        pack(b"IDAT", file.read(chunk.size)[4 * (chunk.kind == b"fdAT") :])
                    )
        patch = vips.array(vips.load("png", b"".join([*parts, pack(b"IEND")])))
        area, shown = np.s_[y : y + height, x : x + width], canvas.copy()
        shown[area] = _over(patch, canvas[area]) if blend and raster.alpha else patch
        yield shown
        if dispose != _RESTORE:
            canvas[area] = 0 if dispose == _CLEAR else shown[area]


def _over(front: Pixels, back: Pixels) -> Pixels:
    top = np.iinfo(front.dtype).max
    near = front[..., -1:] / np.float32(top)
    far = back[..., -1:] / np.float32(top) * (1 - near)
    colours = (front[..., :-1] * near + back[..., :-1] * far) / np.maximum(near + far, 1e-9)
    return np.rint(np.dstack([colours, (near + far) * top])).astype(front.dtype)


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    (first, metadata), numbers = frames[0], itertools.count()
    layout = 8 * first.dtype.itemsize, _COLOUR_TYPES[first.channels], 0, 0, 0
    file.write(SIGNATURE + pack(b"IHDR", _HEADER.pack(first.width, first.height, *layout)))
    file.writelines(metadata_chunks(metadata))
    if len(frames) > 1:
        played = len(frames) - (metadata.delay is None)
        file.write(pack(b"acTL", struct.pack(">II", played, frames[-1].metadata.plays)))
    for index, (raster, metadata) in enumerate(frames):
        if len(frames) > 1 and metadata.delay is not None:
            seconds = Fraction(min(metadata.delay / 1000, 65535))
            delay = seconds.limit_denominator(
                65535 // max(math.ceil(seconds), 1)
            ).as_integer_ratio()
            control = _CONTROL.pack(next(numbers), raster.width, raster.height, 0, 0, *delay, 0, 0)
            file.write(pack(b"fcTL", control))
        for data in _deflated(raster, encoding.threads):
            file.write(
                pack(b"fdAT", next(numbers).to_bytes(4) + data) if index else pack(b"IDAT", data)
            )
    file.write(pack(b"IEND"))


def _deflated(raster: Raster, threads: int) -> Iterator[bytes]:
    """One zlib stream, made of strips that are compressed in parallel."""
    start, checksum, left = b"\x78\x01", 1, raster.height * (1 + row_bytes(raster))
    for data, rows in encoded(strips(raster, rows_in(raster, 2**20)), _deflate, threads):
        checksum, left = isal_zlib.adler32(rows, checksum), left - len(rows)
        # In a chunk of its own, the stream's end would make libpng lose its place in an animation.
        yield start + data + (b"" if left else _LAST_BLOCK + checksum.to_bytes(4))
        start = b""


def _deflate(strip: Pixels) -> tuple[bytes, memoryview]:
    """A strip's blocks, which end on a whole byte, and the filtered rows that they hold."""
    stored = np.ascontiguousarray(strip, strip.dtype.newbyteorder(">"))
    rows, pixel = stored.reshape(len(strip), -1).view(np.uint8), strip[0, 0].nbytes
    filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = _UP
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    filtered[0, 0], filtered[0, 1:] = _SUB, rows[0]  # the row above is another thread's
    filtered[0, 1 + pixel :] -= rows[0, :-pixel]
    packer, data = isal_zlib.compressobj(_LEVEL, wbits=-15), filtered.reshape(-1).data
    return packer.compress(data) + packer.flush(isal_zlib.Z_FULL_FLUSH), data
