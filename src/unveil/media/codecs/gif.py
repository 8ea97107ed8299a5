"""GIF. Each frame gets a palette of its own and is written at once, so none has to be held."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from unveil.media import vips
from unveil.media.bands import changed, encoded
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
    comment, colours = _scan(data)
    image, rasters = vips.load("gif", path, n=-1), vips.animation("gif", path)
    check_size(path, rasters[0].height, rasters[0].width, whole=True)
    if colours[0::3] == colours[1::3] == colours[2::3]:
        rasters = [
            changed(raster, lambda band: band[..., 2:], channels=raster.channels - 2, colours=1)
            for raster in rasters
        ]
    text = {"Comment": comment.decode(errors="surrogateescape")} if comment else {}
    return [
        Frame(raster, Metadata(text=text, delay=delay, plays=image.get("loop")))
        for raster, delay in zip(rasters, image.get("delay"), strict=True)
    ]


def _scan(data: bytes) -> tuple[bytes, bytes]:
    """The comments and the palettes. libvips would quietly drop the frames that are cut off."""
    at = 13 + _palette_bytes(data[10])
    comments, palettes = [], [data[13:at]]
    while (start := data[at : at + 2]).startswith((b"!", b",")):
        if start.startswith(b","):
            check_enough(len(data), at := at + 10)
            palettes.append(data[at : at + _palette_bytes(data[at - 1])])
            at += len(palettes[-1]) + 1
        else:
            at += 2
        while at < len(data) and data[at]:
            if start == _COMMENT:
                comments.append(data[at + 1 : at + 1 + data[at]])
            at += 1 + data[at]
        check_enough(len(data), at := at + 1)
    return b"".join(comments), b"".join(palettes)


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
