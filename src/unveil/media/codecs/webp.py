"""WebP, still or animated.

Frames are encoded one at a time and put in the container here, because libwebp's animation
encoder holds them all and merges those that are alike.
"""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from unveil.media import vips
from unveil.media.bands import encoded
from unveil.media.exif import Exif
from unveil.media.limits import check_enough, check_size
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.raster import Pixels

_QUALITY = 95
_MAX_LOSSY_PIXELS = 150 * 10**6
"""The modes of a lossy frame's blocks, about 6.3 bits each, must fit in 512 kB."""
_PIXELS = (b"ALPH", b"VP8 ", b"VP8L")
_ICC, _ALPHA, _EXIF, _XMP, _ANIMATED = 32, 16, 8, 4, 2
_NO_BLENDING = b"\2"


def _chunks(data: bytes | memoryview, at: int) -> Iterator[tuple[bytes, memoryview]]:
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def read(path: Path) -> list[Frame]:
    data = path.read_bytes()
    check_enough(len(data), size := 8 + int.from_bytes(data[4:8], "little"))
    chunks = list(_chunks(memoryview(data)[:size], 12))
    found = {kind: bytes(body) for kind, body in chunks if kind not in (*_PIXELS, b"ANMF")}
    frames = [body for kind, body in chunks if kind == b"ANMF"]
    kinds = {kind for kind, _ in chunks} | {k for frame in frames for k, _ in _chunks(frame, 16)}
    exif = Exif.parse(found.get(b"EXIF"))
    metadata = Metadata(
        icc=found.get(b"ICCP", b""),
        exif=exif,
        xmp=found.get(b"XMP ", b""),
        orientation=exif.orientation if exif else 1,
        plays=int.from_bytes(found.get(b"ANIM", b"")[4:6], "little"),
        lossless=b"VP8 " not in kinds,
    )
    raster = vips.raster(lambda: vips.load("webp", path))
    check_size(path, raster.height, raster.width, whole=True)
    if len(frames) < 2:
        return [Frame(raster, metadata)]
    return [
        Frame(raster, replace(metadata, delay=int.from_bytes(frame[12:15], "little")))
        for frame, raster in zip(frames, vips.animation("webp", path), strict=True)
    ]


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    first, metadata = frames[0]
    lossless, animated = metadata.lossless and encoding.quality is None, len(frames) > 1
    if not lossless and first.height * first.width > _MAX_LOSSY_PIXELS:
        raise ValueError(f"lossy WebP holds {_MAX_LOSSY_PIXELS // 10**6} megapixels at most")
    exif = metadata.exif.to_bytes() if metadata.exif else b""

    def encode(pixels: Pixels) -> bytes:
        effort = 25 if lossless else encoding.quality or _QUALITY
        pixels = np.ascontiguousarray(pixels)
        still = imagecodecs.webp_encode(pixels, effort, lossless=lossless, method=2)
        return b"".join(
            _chunk(*chunk) for chunk in _chunks(bytes(still), 12) if chunk[0] in _PIXELS
        )

    parts = {_ICC: metadata.icc, _ALPHA: first.alpha, _EXIF: exif, _XMP: metadata.xmp}
    flags = sum(flag for flag, part in parts.items() if part) + _ANIMATED * animated
    size = _triple(first.width - 1) + _triple(first.height - 1)
    file.write(b"RIFF\0\0\0\0WEBP")
    if flags:
        file.write(_chunk(b"VP8X", flags.to_bytes(4, "little") + size))
    file.write(_chunk(b"ICCP", metadata.icc))
    if animated:
        file.write(_chunk(b"ANIM", struct.pack("<IH", 0, min(metadata.plays, 65535))))
    stills = encoded((frame.raster.array() for frame in frames), encode, encoding.threads)
    for frame, data in zip(frames, stills, strict=True):
        if animated:
            delay = _triple(min(round(frame.metadata.delay or 0), 2**24 - 1))
            data = _chunk(b"ANMF", bytes(6) + size + delay + _NO_BLENDING + data)
        file.write(data)
    file.write(_chunk(b"EXIF", exif) + _chunk(b"XMP ", metadata.xmp))
    end = file.tell()
    if end >= 2**32:
        raise ValueError("WebP holds 4 GB at most")
    file.seek(4)
    file.write((end - 8).to_bytes(4, "little"))


def _chunk(kind: bytes, data: bytes | memoryview) -> bytes:
    """Nothing if there is no data."""
    size = len(data)
    return b"".join([kind, size.to_bytes(4, "little"), data, bytes(size % 2)]) if size else b""


def _triple(value: int) -> bytes:
    return value.to_bytes(3, "little")
