"""AVIF, still or animated.

No one library has all of it: Pillow knows metadata and animations but only 8 bits, imagecodecs
has more bits but no metadata, and neither streams. So stills are put together from coded cells.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from unveil.errors import UnveilError
from unveil.media import colour, exif
from unveil.media.bands import Reel, encoded, plain, tiles
from unveil.media.codecs.avif_boxes import boxes, write_still
from unveil.media.exif import Exif
from unveil.media.limits import MAX_FRAMES, MAX_WHOLE_PIXELS, check_size
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.raster import Pixels

_QUALITY = 90
_SPEED = 9
_PILLOW: dict[str, Any] = {"speed": _SPEED, "max_threads": 2}  # fixed, so that the bytes are too
_WHOLE_PIXELS = 13 * 10**6
"""A larger still becomes a grid of cells, as phones write them, to bound the encoder's memory."""
_CELL = 1024
_FOR_EVER = 2**64 - 1


def read(path: Path) -> list[Frame]:
    data = memoryview(path.read_bytes())
    image = AvifImageFile(io.BytesIO(data))  # Image.open would refuse large pictures
    (width, height), channels, count = image.size, len(image.mode), image.n_frames
    check_size(path, height, width, count, whole=True)
    codings = [box[2] for box in boxes(data, b"av1C")]
    bits = 8 if not codings[0] & 0x40 else 12 if codings[0] & 0x20 else 10
    if channels == 4 and all(coding & 0x10 for coding in codings):  # Pillow has no grey with alpha
        channels = 2
    nclx = (box for box in boxes(data, b"colr") if box[:4] == b"nclx")
    primaries, transfer, matrix = struct.unpack_from(">4x3H", next(nclx, b"nclx\0\2\0\2\0\2"))
    tags = Exif.parse(image.info.get("exif"))  # Pillow puts the container's turn in it
    gain_map = any(b"tmap" in bytes(box) for box in boxes(data, b"ftyp"))
    metadata = Metadata(
        icc=image.info.get("icc_profile", b""),
        cicp=colour.cicp(primaries, transfer),
        exif=tags and tags.without(exif.ORIENTATION),
        xmp=image.info.get("xmp", b""),
        orientation=tags.orientation if tags else 1,
        lossless=matrix == 0,  # only lossless encoders leave RGB as it is
        notes=("the HDR gain map was left out",) * gain_map,
    )

    def play_deep() -> Iterator[Pixels]:
        # All at once, because asking imagecodecs for one frame of several corrupts memory.
        pixels = imagecodecs.avif_decode(path.read_bytes())
        for frame in pixels.reshape(count, height, width, channels):
            yield colour.widened(frame, 2**bits - 1)

    def play() -> Iterator[Pixels]:
        opened = AvifImageFile(io.BytesIO(path.read_bytes()))
        for index in range(count):
            opened.seek(index)
            yield np.atleast_3d(np.asarray(opened.convert("LA") if channels == 2 else opened))

    if bits > 8 and count * height * width > MAX_WHOLE_PIXELS:
        raise UnveilError(f"{path} is too long for an AVIF of {bits} bits; convert it to a video")
    reel, dtype = (Reel(play), "u1") if bits == 8 else (Reel(play_deep), "u2")
    rasters = [plain(height, width, channels, dtype, partial(reel.bands, i)) for i in range(count)]
    if len(rasters) == 1:
        return [Frame(rasters[0], metadata)]
    plays = _plays(data)
    return [
        Frame(raster, replace(metadata, delay=delay, plays=plays))
        for raster, delay in zip(rasters, _delays(data), strict=False)
    ]


def _delays(data: memoryview) -> Iterator[float]:
    media, runs = next(boxes(data, b"mdhd")), next(boxes(data, b"stts"))
    (ticks,) = struct.unpack_from(">I", media, 20 if media[0] else 12)
    for count, length in struct.iter_unpack(">II", runs[8:]):
        yield from [1000 * length / ticks] * min(count, MAX_FRAMES)


def _plays(data: memoryview) -> int:
    """A track that repeats lasts as long as all its plays."""
    track, edit = next(boxes(data, b"tkhd")), next(boxes(data, b"elst"), None)
    if edit is None:
        return 0
    if not edit[3] & 1:
        return 1
    whole = track[28:36] if track[0] else track[20:24]
    once = int.from_bytes(edit[8:16] if edit[0] else edit[8:12])
    plays = -(-int.from_bytes(whole) // max(once, 1))
    return 0 if set(whole) == {255} or plays >= 2**31 else plays


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    raster, metadata = frames[0]
    quality = encoding.quality or (100 if metadata.lossless else _QUALITY)
    if len(frames) > 1:
        file.write(_animation(frames, quality))
        return

    def encode(cell: Pixels) -> list[bytes]:
        alpha = [_coded(cell[..., -1:], 100)] if raster.alpha else []
        return [_coded(cell[..., : raster.colours], quality), *alpha]

    if raster.height * raster.width <= _WHOLE_PIXELS:
        write_still(file, frames[0], [encode(raster.array())], 1)
    else:
        cells = list(encoded(tiles(raster, _CELL), encode, encoding.threads))
        write_still(file, frames[0], cells, -(-raster.width // _CELL))


def _coded(pixels: Pixels, quality: int) -> bytes:
    """An AVIF of grey or RGB pixels, where a quality of 100 is lossless."""
    if pixels.dtype == np.uint8 and pixels.shape[2] == 1 and quality < 100:
        buffer = io.BytesIO()  # imagecodecs would ignore the quality
        Image.fromarray(pixels[..., 0]).save(buffer, "AVIF", quality=quality, **_PILLOW)
        return buffer.getvalue()
    bits = 8 if pixels.dtype == np.uint8 else 12
    pixels = np.ascontiguousarray(pixels >> (8 * pixels.itemsize - bits))
    return bytes(
        imagecodecs.avif_encode(pixels, quality, speed=_SPEED, bitspersample=bits, numthreads=2)
    )


def _animation(frames: list[Frame], quality: int) -> memoryview:
    (first, metadata), buffer = frames[0], io.BytesIO()
    # Pillow would take this tag out itself, and spoil any text that is not ASCII in doing so.
    tags = metadata.exif and metadata.exif.without(exif.ORIENTATION)
    _Frames(frames).save(
        buffer,
        "AVIF",
        save_all=True,
        duration=[max(round(frame.metadata.delay or 0), 1) for frame in frames],
        quality=quality,
        subsampling="4:0:0" if first.colours == 1 else "4:4:4",
        icc_profile=metadata.icc,
        exif=tags.to_bytes() if tags else b"",
        xmp=metadata.xmp,
        **_PILLOW,
    )
    # The encoder has no option for the colours' codes or the number of plays.
    data = buffer.getbuffer()
    for box in boxes(data, b"colr"):
        if metadata.cicp and box[:4] == b"nclx":
            struct.pack_into(">HH", box, 4, *metadata.cicp)
    for track, edit in zip(boxes(data, b"tkhd"), boxes(data, b"elst"), strict=True):
        edit[3] = metadata.plays != 1
        struct.pack_into(">Q", track, 28, int.from_bytes(edit[8:16]) * metadata.plays or _FOR_EVER)
    return data


class _Frames(Image.Image):
    """An animation for Pillow, whose frames are made only when it turns to them."""

    def __init__(self, frames: list[Frame]) -> None:
        super().__init__()
        first = frames[0].raster
        self._mode = "RGBA" if first.alpha else "RGB" if first.colours == 3 else "L"
        self._size, self._frames, self._index = (first.width, first.height), frames, 0
        self.n_frames, self.is_animated = len(frames), len(frames) > 1

    def seek(self, frame: int) -> None:
        if frame >= self.n_frames:
            raise EOFError
        self._index = frame

    def tell(self) -> int:
        return self._index

    def tobytes(self, encoder_name: str = "raw", *args: object) -> bytes:
        pixels = self._frames[self._index].raster.array()
        return (pixels[..., [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels).tobytes()
