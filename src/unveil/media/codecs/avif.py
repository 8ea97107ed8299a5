"""AVIF, still or animated.

No one library has all of it. Pillow knows metadata, grey and animations, but only 8 bits;
imagecodecs reads more bits and libvips writes them; HDR and looping are in the boxes.
"""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from unveil.media import colour, exif, vips
from unveil.media.bands import Reel, plain
from unveil.media.exif import Exif
from unveil.media.limits import MAX_FRAMES, check_enough, check_size
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.raster import Pixels

_QUALITY = 90
_SPEED = 8
# The boxes that hold others, and how many bytes come before those.
_NESTS = dict.fromkeys(b"iprp ipco moov trak edts mdia minf stbl".split(), 0)
_NESTS |= {b"meta": 4, b"stsd": 8, b"av01": 78}
_FOR_EVER = 2**64 - 1


def _boxes(data: memoryview, wanted: bytes) -> Iterator[memoryview]:
    """The contents of each box of one kind, at any depth."""
    while len(data) >= 8:
        size, kind = struct.unpack_from(">I4s", data)
        start = 16 if size == 1 else 8
        size = max(int.from_bytes(data[8:16]) if size == 1 else size or len(data), start)
        if kind == wanted:
            yield data[start:size]
        elif kind in _NESTS:
            yield from _boxes(data[start + _NESTS[kind] : size], wanted)
        elif kind == b"mdat":
            check_enough(len(data), size)
        data = data[size:]


def read(path: Path) -> list[Frame]:
    data = memoryview(path.read_bytes())
    image = AvifImageFile(io.BytesIO(data))  # Image.open would refuse large pictures
    (width, height), channels = image.size, len(image.mode)
    check_size(path, height, width, image.n_frames, whole=True)
    depth = next(_boxes(data, b"av1C"))[2]
    bits = 8 if not depth & 0x40 else 12 if depth & 0x20 else 10
    nclx = (box for box in _boxes(data, b"colr") if box[:4] == b"nclx")
    primaries, transfer, matrix = struct.unpack_from(">4x3H", next(nclx, b"nclx\0\2\0\2\0\2"))
    tags = Exif.parse(image.info.get("exif"))  # Pillow puts the container's turn in it
    gain_map = any(b"tmap" in bytes(box) for box in _boxes(data, b"ftyp"))
    metadata = Metadata(
        icc=image.info.get("icc_profile", b""),
        cicp=colour.cicp(primaries, transfer),
        exif=tags if tags and set(tags.tags) != {exif.ORIENTATION} else None,
        xmp=image.info.get("xmp", b""),
        orientation=tags.orientation if tags else 1,
        lossless=matrix == 0,  # only lossless encoders leave RGB as it is
        notes=("the HDR gain map was left out",) * gain_map,
    )

    def deep(index: int) -> Iterator[Pixels]:
        pixels = np.atleast_3d(imagecodecs.avif_decode(path.read_bytes(), index))
        pixels = pixels[..., [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels
        yield colour.widened(pixels, 2**bits - 1)

    def play() -> Iterator[Pixels]:
        opened = AvifImageFile(io.BytesIO(path.read_bytes()))
        for index in range(opened.n_frames):
            opened.seek(index)
            yield np.atleast_3d(np.asarray(opened))

    bands, dtype = (Reel(play).bands, "u1") if bits == 8 else (deep, "u2")
    rasters = [
        plain(height, width, channels, dtype, partial(bands, i)) for i in range(image.n_frames)
    ]
    if len(rasters) == 1:
        return [Frame(rasters[0], metadata)]
    plays = _plays(data)
    return [
        Frame(raster, replace(metadata, delay=delay, plays=plays))
        for raster, delay in zip(rasters, _delays(data), strict=False)
    ]


def _delays(data: memoryview) -> Iterator[float]:
    media, runs = next(_boxes(data, b"mdhd")), next(_boxes(data, b"stts"))
    (ticks,) = struct.unpack_from(">I", media, 20 if media[0] else 12)
    for count, length in struct.iter_unpack(">II", runs[8:]):
        yield from [1000 * length / ticks] * min(count, MAX_FRAMES)


def _plays(data: memoryview) -> int:
    """A track that repeats lasts as long as all its plays."""
    track, edit = next(_boxes(data, b"tkhd")), next(_boxes(data, b"elst"), None)
    if edit is None:
        return 0
    if not edit[3] & 1:
        return 1
    whole = track[28:36] if track[0] else track[20:24]
    once = int.from_bytes(edit[8:16] if edit[0] else edit[8:12])
    plays = -(-int.from_bytes(whole) // max(once, 1))
    return 0 if set(whole) == {255} or plays >= 2**31 else plays


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    first, metadata = frames[0]
    lossless = metadata.lossless and encoding.quality is None
    quality = 100 if lossless else encoding.quality or _QUALITY
    tags = exif.PREFIX + metadata.exif.to_bytes() if metadata.exif else b""
    if len(frames) == 1 and (first.dtype == np.uint16 or (lossless and first.channels > 1)):
        fields = {"icc-profile-data": metadata.icc, "exif-data": tags, "xmp-data": metadata.xmp}
        image = vips.attach(vips.image(first.array()), fields)
        keep = ["icc"] * bool(metadata.icc) + ["exif"] * bool(tags) + ["xmp"]
        data = image.heifsave_buffer(
            compression="av1", Q=quality, lossless=lossless, effort=9 - _SPEED, keep=",".join(keep)
        )
    else:
        buffer = io.BytesIO()
        _Frames(frames).save(
            buffer,
            "AVIF",
            save_all=True,
            duration=[max(round(frame.metadata.delay or 0), 1) for frame in frames],
            quality=quality,
            subsampling="4:0:0" if first.channels == 1 else "4:4:4",
            speed=_SPEED,
            max_threads=2,  # one thread would give other bytes than several do
            icc_profile=metadata.icc,
            exif=tags,
            xmp=metadata.xmp,
        )
        data = buffer.getvalue()
    file.write(_labelled(memoryview(bytearray(data)), metadata))


class _Frames(Image.Image):
    """An animation for Pillow, whose frames are made only when it turns to them."""

    def __init__(self, frames: list[Frame]) -> None:
        super().__init__()
        first = frames[0].raster
        self._mode = {1: "L", 3: "RGB", 4: "RGBA"}[first.channels]
        self._size, self._frames, self._index = (first.width, first.height), frames, 0
        self.n_frames, self.is_animated = len(frames), len(frames) > 1

    def seek(self, frame: int) -> None:
        if frame >= self.n_frames:
            raise EOFError
        self._index = frame

    def tell(self) -> int:
        return self._index

    def tobytes(self, encoder_name: str = "raw", *args: object) -> bytes:
        return self._frames[self._index].raster.array().tobytes()


def _labelled(data: memoryview, metadata: Metadata) -> memoryview:
    """Set the colours' codes and the number of plays, which the encoders have no option for."""
    for box in _boxes(data, b"colr"):
        if metadata.cicp and box[:4] == b"nclx":
            struct.pack_into(">HH", box, 4, *metadata.cicp)
    for track, edit in zip(_boxes(data, b"tkhd"), _boxes(data, b"elst"), strict=True):
        edit[3] = metadata.plays != 1
        struct.pack_into(">Q", track, 28, int.from_bytes(edit[8:16]) * metadata.plays or _FOR_EVER)
    return data
