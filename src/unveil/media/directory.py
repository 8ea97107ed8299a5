"""The directories of tags that TIFF, EXIF and MPO share.

Values keep their stored types and bytes. Pillow would turn UTF-8 text into question marks and
move the maker note, whose own offsets then point astray, and tifffile cannot write EXIF.
"""

import math
import os
import struct
from collections.abc import Container
from typing import Any, BinaryIO, NamedTuple

BYTE, TEXT, SHORT, LONG, RATIONAL, BYTES, DOUBLE, LONG8 = 1, 2, 3, 4, 5, 7, 12, 16
SUB_PICTURES, EXIF, GPS, INTEROP, MAKER_NOTE = 330, 34665, 34853, 40965, 37500

_CODES = dict(zip((*range(1, 14), 16, 17, 18, 129), "ssHIIbshiifdIQqQs", strict=True))
_PAIRS = (RATIONAL, 10)
_JPEG_SEGMENT = 65500


class Tag(NamedTuple):
    kind: int
    values: Any
    """Bytes, a tuple of numbers (two for each rational), or the Tags that it points to."""
    offset: int = 0
    """Where the values were found."""


Tags = dict[int, Tag]


def text(value: str) -> Tag:
    return Tag(TEXT, value.encode() + b"\0")


def rational(value: float) -> Tag:
    denominator = 1 if value == round(value) or value > 400_000 else 10_000
    return Tag(RATIONAL, (min(round(value * denominator), 2**32 - 1), denominator))


def number(tags: Tags, code: int) -> float:
    """A tag's first value, or 0 if it has none."""
    tag = tags.get(code)
    if not tag or not tag.values:
        return 0
    if tag.kind in _PAIRS:
        return tag.values[1] and tag.values[0] / tag.values[1]
    return tag.values[0] if math.isfinite(tag.values[0]) else 0


def _formats(order: str, big: bool) -> tuple[struct.Struct, struct.Struct, struct.Struct]:
    """How a count of entries, an entry and an offset are stored."""
    count, entry, offset = ("Q", "HHQ8s", "Q") if big else ("H", "HHI4s", "I")
    return struct.Struct(order + count), struct.Struct(order + entry), struct.Struct(order + offset)


class Reader:
    """Reads a file that starts with a TIFF header. Tags that point outside it are left out."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, file.seek(0, os.SEEK_END)
        header = self._bytes(0, 16)
        self.order = "<" if header.startswith(b"II") else ">"
        big = b"+" in header[2:4]
        self.count, self.entry, self.pointer = _formats(self.order, big)
        (self.first,) = self.pointer.unpack_from(header, 8 if big else 4)

    def read(
        self, offset: int, only: Container[int] | None = None, follow: tuple[int, ...] = (EXIF, GPS)
    ) -> Tags:
        """The directory at `offset`, with those that the tags in `follow` point to."""
        if offset + self.count.size > self.size:
            return {}
        (entries,) = self.count.unpack(self._bytes(offset, self.count.size))
        table = self.file.read(min(entries, 4096) * self.entry.size)
        table = table[: len(table) - len(table) % self.entry.size]
        tags, room = {}, self.size  # together they cannot be larger than the file
        for code, kind, count, data in self.entry.iter_unpack(table):
            if kind not in _CODES or (only is not None and code not in only):
                continue
            count *= 2 if kind in _PAIRS else 1
            size, at = count * struct.calcsize("<" + _CODES[kind]), 0
            if size > len(data):
                (at,) = self.pointer.unpack(data)
                if at + size > self.size or size > room:
                    continue
                data, room = self._bytes(at, size), room - size
            values = struct.unpack_from(f"{self.order}{count}{_CODES[kind]}", data)
            if code not in (EXIF, GPS, INTEROP):
                tags[code] = Tag(kind, values[0] if _CODES[kind] == "s" else values, at)
            elif code in follow and _CODES[kind] in "IQ" and values:
                inner = self.read(values[0], follow=(INTEROP,) if code == EXIF else ())
                tags |= {code: Tag(LONG, inner)} if inner else {}
        return tags

    def _bytes(self, offset: int, size: int) -> bytes:
        self.file.seek(offset)
        return self.file.read(size)


def header(first: int, order: str = "<", big: bool = False) -> bytes:
    """The start of a TIFF file whose first directory is at `first`."""
    fields = ("HHHQ", 43, 8, 0, first) if big else ("HI", 42, first)
    return (b"II" if order == "<" else b"MM") + struct.pack(order + fields[0], *fields[1:])


def pack(pages: list[Tags], start: int, order: str = "<", big: bool = False) -> bytes:
    """A chain of directories with their values, to be put at the even offset `start`."""
    count, entry, pointer = _formats(order, big)
    out = bytearray()
    # A maker note's contents count from the TIFF header, so it stays where it was if it can.
    note = pages[0][EXIF].values.get(MAKER_NOTE) if EXIF in pages[0] else None
    reserved = range(0)
    if note and isinstance(note.values, bytes):
        reserved = range(note.offset - start, note.offset - start + len(note.values))
    if reserved.start < _table(pages[0], big) or reserved.stop > _JPEG_SEGMENT:
        note, reserved = None, range(0)

    def put(at: int, data: bytes) -> int:
        out.extend(bytes(max(0, at + len(data) - len(out))))
        out[at : at + len(data)] = data
        return start + at

    free = 0

    def allot(size: int) -> int:
        nonlocal free
        if free < reserved.stop and free + size > reserved.start:
            free = reserved.stop + reserved.stop % 2
        free += size + size % 2
        return free - size - size % 2

    def field(code: int, tag: Tag) -> bytes:
        if isinstance(tag.values, dict):
            return entry.pack(code, LONG8 if big else LONG, 1, pointer.pack(table(tag.values)))
        data, length = tag.values, len(tag.values) // (2 if tag.kind in _PAIRS else 1)
        if not isinstance(data, bytes):
            data = struct.pack(f"{order}{len(data)}{_CODES[tag.kind]}", *data)
        if len(data) > pointer.size:
            data = pointer.pack(put(reserved.start if tag is note else allot(len(data)), data))
        return entry.pack(code, tag.kind, length, data)

    def table(tags: Tags) -> int:
        at = allot(_table(tags, big))
        fields = b"".join(field(code, tag) for code, tag in sorted(tags.items()))
        return put(at, count.pack(len(tags)) + fields + pointer.pack(0))

    offsets = [table(tags) for tags in pages]
    for tags, offset, following in zip(pages, offsets, offsets[1:], strict=False):
        put(offset - start + _table(tags, big) - pointer.size, pointer.pack(following))
    return bytes(out)


def _table(tags: Tags, big: bool) -> int:
    return 16 + 20 * len(tags) if big else 6 + 12 * len(tags)
