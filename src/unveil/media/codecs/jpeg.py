"""JPEG, and MPO: several JPEGs in one file."""

import io
import itertools
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from unveil.errors import UnveilError
from unveil.media import colour, directory, exif, photoshop, vips
from unveil.media.bands import encoded, strips
from unveil.media.directory import BYTES, LONG, Tag
from unveil.media.exif import Exif
from unveil.media.limits import check_enough, check_size
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.raster import Pixels, Raster

_QUALITY = 95
_START, _END = b"\xff\xd8", b"\xff\xd9"
_BASELINE, _SCAN, _RESTARTS, _COMMENT = 0xC0, 0xDA, 0xDD, 0xFE
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# Each kind of metadata has a marker and a prefix.
_JFIF, _EXIF, _PHOTOSHOP = (0xE0, b"JFIF\0"), (0xE1, exif.PREFIX), (0xED, photoshop.PREFIX)
_XMP = 0xE1, b"http://ns.adobe.com/xap/1.0/\0"
_MORE_XMP = 0xE1, b"http://ns.adobe.com/xmp/extension/\0"
_GAIN_MAP = 0xE2, b"urn:iso:std:iso:ts:21496"
_ICC, _MPF, _MPF_ENTRIES = (0xE2, b"ICC_PROFILE\0"), (0xE2, b"MPF\0"), 0xB002
_SEGMENT_BYTES = 65533
_STRIP_ROWS = 64  # the most that a restart interval can span at the greatest width


class _Header:
    """The segments before a JPEG's first scan."""

    def __init__(self, file: BinaryIO, start: int = 0) -> None:
        self.segments: list[tuple[int, int, bytes]] = []  # marker, offset of the data, data
        file.seek(start + len(_START))
        marker = previous = steps = 0
        while marker != _SCAN:
            if (steps := steps + 1) > 10**6:
                raise ValueError("its header has no end")
            check_enough(len(byte := file.read(1)), 1)
            if previous == 0xFF and byte not in b"\0\xff":  # stray bytes may come in between
                marker, size = byte[0], max(int.from_bytes(file.read(2)) - 2, 0)
                self.segments.append((marker, file.tell(), file.read(size)))
            previous = byte[0]
        self.scan = file.tell()
        self.frame = next(data for kind, _, data in self.segments if kind in _FRAMES)
        self.bits, self.height, self.width = struct.unpack_from(">BHH", self.frame)

    def all(self, marker: int, prefix: bytes = b"") -> list[bytes]:
        found = (data for kind, _, data in self.segments if kind == marker)
        return [data[len(prefix) :] for data in found if data.startswith(prefix)]

    def first(self, marker: int, prefix: bytes) -> bytes:
        return next(iter(self.all(marker, prefix)), b"")

    def has_gain_map(self) -> bool:
        return bool(self.all(*_GAIN_MAP) or re.search(b"hdrgm:|HDRGainMap", self.first(*_XMP)))


def read(path: Path) -> list[Frame]:
    with path.open("rb") as file:
        header = _Header(file)
        if header.bits in (12, 16):
            raise UnveilError(f"{path} is a JPEG of {header.bits} bits; convert it to a 16-bit PNG")
        # The simplest block of 8×8 pixels still takes a bit.
        check_enough(path.stat().st_size - header.scan, header.height * header.width / 512)
        frames, notes = [_frame(header, path)], []
        for kind, start, size in _further_pictures(header):
            file.seek(start)
            if file.read(2) != _START:  # editors often keep the index and drop the pictures
                continue
            other = _Header(file, start)
            alike = (other.height, other.width) == (header.height, header.width)
            if other.has_gain_map():
                notes.append("the HDR gain map was left out")
            elif kind >> 16 == 2 or (kind == 0 and alike):  # another view, as for stereo
                check_size(path, other.height, other.width, whole=True)
                file.seek(start)
                frames.append(_frame(other, file.read(size)))
            elif kind >> 16 != 1:  # previews go without saying
                notes.append("an embedded extra picture was left out")
    if header.has_gain_map():
        notes.append("the HDR gain map was left out")
    if re.search(b"MotionPhoto|MicroVideo", header.first(*_XMP)):
        notes.append("the motion photo's video was left out")
    if header.all(*_MORE_XMP):
        notes.append("the extended XMP, such as a depth map, was left out")
    return [frames[0].noting(*notes), *frames[1:]]


def _further_pictures(header: _Header) -> Iterator[tuple[int, int, int]]:
    """The type, offset and size of each picture after the first in an MPO's index."""
    for marker, offset, data in header.segments:
        if (marker, data[:4]) == _MPF and len(data) > 20:
            reader = directory.Reader(io.BytesIO(data[4:]))
            entries = reader.read(reader.first).get(_MPF_ENTRIES, Tag(BYTES, b"")).values
            for at in range(16, len(entries) - 15, 16):
                flags, size, start = struct.unpack_from(reader.order + "III", entries, at)
                yield flags & 0xFFFFFF, offset + 4 + start, size


def _frame(header: _Header, source: Path | bytes) -> Frame:
    tags, packet = Exif.parse(header.first(*_EXIF)), header.first(*_XMP)
    unit, across, down = struct.unpack_from(">BHH", header.first(*_JFIF).ljust(7, b"\0"), 2)
    dpi = exif.dpi(tags.tags) if tags else None
    if unit in (1, 2) and across and down:
        dpi = (across, down) if unit == 1 else (across * 2.54, down * 2.54)
    comment = b"\n".join(header.all(_COMMENT)).rstrip(b"\0").decode(errors="surrogateescape")
    metadata = Metadata(
        icc=b"".join(part[2:] for part in sorted(header.all(*_ICC))),
        exif=tags,
        xmp=packet,
        photoshop=photoshop.parse(b"".join(header.all(*_PHOTOSHOP))),
        text={"Comment": comment} if comment else {},
        dpi=dpi,
        aspect=(across, down) if not dpi and across and down and across != down else None,
        orientation=tags.orientation if tags else 1,
        lossless=False,
        subsampled=len(header.frame) > 9 and header.frame[7] == 0x22 != header.frame[10],
    )
    raster = _raster(source)
    if raster.channels == 4:
        return colour.from_cmyk(Frame(replace(raster, alpha=False), metadata))
    return Frame(raster, metadata)


def _raster(source: Path | bytes) -> Raster:
    lenient = vips.raster(lambda: vips.load("jpeg", source, unlimited=True))

    def bands() -> Iterator[Pixels]:
        # libjpeg only warns of missing pixels, but also of quirks that do no harm.
        done = 0
        try:
            strict = vips.raster(
                lambda: vips.load("jpeg", source, unlimited=True, fail_on="warning")
            )
            for band in strict.bands():
                yield band
                done += 1
        except vips.Error as error:
            if re.search("(?i)premature end|bad Huffman|instead of RST", str(error)):
                raise
            yield from itertools.islice(lenient.bands(), done, None)

    return replace(lenient, bands=bands)


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> list[str]:
    notes: list[str] = []
    starts, index_at = [], 0
    for number, frame in enumerate(frames):
        starts.append(file.tell())
        file.write(_START + b"".join(_segments(frame.metadata, notes)))
        if number == 0 and len(frames) > 1:
            index_at = file.tell()
            file.write(_index([0] * (len(frames) + 1), 0))
        _write_pixels(file, frame, encoding)
    if index_at:
        index = _index([*starts, file.tell()], index_at + 8)
        file.seek(index_at)
        file.write(index)
    return notes


def _segment(marker: int, prefix: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(prefix) + len(data) + 2) + prefix + data


def _parts(data: bytes, size: int) -> list[bytes]:
    return [data[at : at + size] for at in range(0, len(data), size)]


def _segments(metadata: Metadata, notes: list[str]) -> Iterator[bytes]:
    density = (min(max(round(d), 1), 65535) for d in metadata.dpi or metadata.aspect or (1, 1))
    yield _segment(*_JFIF, struct.pack(">BBBHHH", 1, 1, bool(metadata.dpi), *density, 0))
    blocks = {
        "EXIF": (_EXIF, metadata.exif.to_bytes() if metadata.exif else b""),
        "XMP": (_XMP, metadata.xmp),
    }
    for name, ((marker, prefix), data) in blocks.items():
        if len(prefix) + len(data) > _SEGMENT_BYTES:
            notes.append(f"JPEG has no place for more than 64 kB of {name}")
        elif data:
            yield _segment(marker, prefix, data)
    parts = _parts(metadata.icc, 65519)
    for number, part in enumerate(parts, 1):
        yield _segment(*_ICC, bytes([number, len(parts)]) + part)
    for part in _parts(photoshop.pack(metadata.photoshop), 65519):
        yield _segment(*_PHOTOSHOP, part)
    for part in _parts(metadata.comment(), _SEGMENT_BYTES):
        yield _segment(_COMMENT, part)


def _index(edges: list[int], base: int) -> bytes:
    """An MPO's index of the views that lie between `edges`, with offsets counted from `base`."""
    entries = b"".join(
        struct.pack("<IIII", 0x020002 | (not start) << 29, end - start, max(start - base, 0), 0)
        for start, end in itertools.pairwise(edges)
    )
    tags = {0xB000: Tag(BYTES, b"0100"), 0xB001: Tag(LONG, (len(edges) - 1,))}
    return _segment(*_MPF, Exif(tags | {_MPF_ENTRIES: Tag(BYTES, entries)}).to_bytes())


def _write_pixels(file: BinaryIO, frame: Frame, encoding: Encoding) -> None:
    """Encode strips as JPEGs of their own, in parallel, and join them with restart markers.

    They all use the standard tables, so the result decodes as if it had been encoded at once.
    """
    raster, quality = frame.raster, encoding.quality or _QUALITY
    halved = raster.channels == 3 and (frame.metadata.subsampled or quality < 90)
    block = 16 if halved else 8

    def encode(strip: Pixels) -> bytes:
        pixels, sampling = np.ascontiguousarray(strip), "420" if halved else "444"
        return bytes(
            imagecodecs.jpeg8_encode(pixels, quality, subsampling=sampling, optimize=False)
        )

    for number, data in enumerate(encoded(strips(raster, _STRIP_ROWS), encode, encoding.threads)):
        header = _Header(io.BytesIO(data))
        if number == 0:
            interval = -(-raster.width // block) * (_STRIP_ROWS // block)
            file.write(_segment(_RESTARTS, interval.to_bytes(2)))
            for marker, _, body in header.segments:
                if marker == _BASELINE:
                    body = body[:1] + raster.height.to_bytes(2) + body[3:]
                if marker != _JFIF[0]:
                    file.write(_segment(marker, body))
        else:
            file.write(bytes([0xFF, 0xD0 + (number - 1) % 8]))
        file.write(memoryview(data)[header.scan : -len(_END)])
    file.write(_END)
