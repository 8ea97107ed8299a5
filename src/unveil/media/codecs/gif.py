"""GIF. Each frame gets a palette of its own and is written at once, so none has to be held."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from unveil.media import vips
from unveil.media.bands import encoded
from unveil.media.limits import check_enough, check_size
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.raster import Pixels

_CONTROL, _LOOP, _COMMENT = b"!\xf9\4", b"!\xff\x0bNETSCAPE2.0\3\1", b"!\xfe"
_OPAQUE = np.array([0, 0, 0, 255], np.uint8)
_HAS_PALETTE, _KEEP, _CLEAR = 0x80, 1 << 2, 2 << 2


def read(path: Path) -> list[Frame]:
    data = path.read_bytes()
    width, height = struct.unpack_from("<HH", data, 6)
    check_size(path, height or 1, width or 1, whole=True)
    comment = b"".join(_comments(data)).decode(errors="surrogateescape")
    image, rasters = vips.load("gif", path, n=-1), vips.animation("gif", path)
    check_size(path, rasters[0].height, rasters[0].width, whole=True)
    text = {"Comment": comment} if comment else {}
    return [
        Frame(raster, Metadata(text=text, delay=delay, plays=image.get("loop")))
        for raster, delay in zip(rasters, image.get("delay"), strict=True)
    ]


def _comments(data: bytes) -> Iterator[bytes]:
    """Also checks every block: libvips would quietly drop the frames that are cut off."""
    at = 13 + _palette_bytes(data[10])
    while (start := data[at : at + 2]).startswith((b"!", b",")):
        extension = start.startswith(b"!")
        check_enough(len(data), at + (3 if extension else 12))
        at += 2 if extension else 11 + _palette_bytes(data[at + 9])
        while at < len(data) and data[at]:
            if start == _COMMENT:
                yield data[at + 1 : at + 1 + data[at]]
            at += 1 + data[at]
        check_enough(len(data), at := at + 1)


def _palette_bytes(flags: int) -> int:
    return 3 * (2 << (flags & 7)) if flags & _HAS_PALETTE else 0


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    first, metadata = frames[0]
    # Some readers want a palette for the whole file, so it has one of two colours.
    file.write(b"GIF89a" + struct.pack("<HHB8x", first.width, first.height, _HAS_PALETTE))
    if len(frames) > 1 and metadata.plays != 1:  # GIF counts the repeats
        file.write(_LOOP + struct.pack("<Hx", min(max(metadata.plays - 1, 0), 65535)))
    if comment := metadata.comment():
        parts = (comment[at : at + 255] for at in range(0, len(comment), 255))
        file.write(_COMMENT + b"".join(bytes([len(part)]) + part for part in parts) + b"\0")
    stills = encoded((frame.raster.array() for frame in frames), _encode, encoding.threads)
    elapsed = 0.0
    for frame, (clear_index, picture) in zip(frames, stills, strict=True):
        # Rounding the running time to hundredths keeps the animation's length.
        before, elapsed = elapsed, elapsed + (frame.metadata.delay or 0) / 10
        delay = min(round(elapsed) - round(before), 65535)
        flags = _CLEAR | 1 if first.alpha else _KEEP
        file.write(_CONTROL + struct.pack("<BHBx", flags, delay, clear_index) + picture)
    file.write(b";")


def _encode(pixels: Pixels) -> tuple[int, bytes]:
    """The index of the transparent colour, and a picture block with its own palette."""
    if pixels.shape[2] == 4:
        pixels = np.where(pixels[..., 3:] < 128, np.uint8(0), pixels | _OPAQUE)
    still = vips.image(pixels).gifsave_buffer(effort=4, keep="none")
    bits, end = still[10] & 7, 13 + _palette_bytes(still[10])
    control = still.index(_CONTROL, end)
    block = still[control + 8 : -1]
    return still[control + 6], block[:9] + bytes([_HAS_PALETTE | bits]) + still[13:end] + block[10:]
