"""The boxes of an AVIF file: finding them, and putting a still together from coded cells."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from unveil.media.limits import check_enough
from unveil.media.metadata import Frame

# The boxes that hold others, and how many bytes come before those.
_NESTS = dict.fromkeys([b"iprp", b"ipco", b"moov", b"trak", b"edts", b"mdia", b"minf", b"stbl"], 0)
_NESTS |= {b"meta": 4, b"stsd": 8, b"av01": 78}
_ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0"
_ESSENTIAL = 0x80


def boxes(data: memoryview, wanted: bytes) -> Iterator[memoryview]:
    """The contents of each box of one kind, at any depth."""
    while len(data) >= 8:
        size, kind = struct.unpack_from(">I4s", data)
        start = 16 if size == 1 else 8
        size = max(int.from_bytes(data[8:16]) if size == 1 else size or len(data), start)
        check_enough(len(data), size)
        if kind == wanted:
            yield data[start:size]
        elif kind in _NESTS:
            yield from boxes(data[start + _NESTS[kind] : size], wanted)
        data = data[size:]


@dataclass(eq=False)
class _Item:
    kind: bytes
    data: bytes | memoryview
    properties: list[bytes] = field(default_factory=list)
    links: dict[bytes, list[_Item]] = field(default_factory=dict)
    hidden: bool = False


def write_still(file: BinaryIO, frame: Frame, cells: list[list[bytes]], columns: int) -> None:
    """Write one picture. Each cell, row by row, is an AVIF of its colours and one of any alpha."""
    raster, metadata = frame
    items = []
    for plane in zip(*cells, strict=True):
        parts = [_coded(memoryview(cell), hidden=len(plane) > 1) for cell in plane]
        if len(parts) > 1:
            shape = len(parts) // columns - 1, columns - 1, raster.width, raster.height
            size = _box(b"ispe", struct.pack(">4xII", raster.width, raster.height))
            properties = [size, parts[0].properties[1]]
            parts = [
                _Item(b"grid", struct.pack(">2xBBHH", *shape), properties, {b"dimg": parts}),
                *parts,
            ]
        items.append(parts)
    main, coding = items[0][0], next(boxes(memoryview(cells[0][0]), b"colr"))
    # With a profile, the codes must say "unspecified"; with neither, they say sRGB.
    codes = metadata.cicp or ((2, 2) if metadata.icc else (1, 13))
    for item in items[0]:
        item.properties.append(_box(b"colr", b"nclx", struct.pack(">HH", *codes), coding[8:]))
    if metadata.icc:
        main.properties.append(_box(b"colr", b"prof", metadata.icc))
    if raster.alpha:
        items[1][0].properties.append(_box(b"auxC", bytes(4), _ALPHA))
        items[1][0].links[b"auxl"] = [main]
    blocks = {b"Exif": metadata.exif and bytes(4) + metadata.exif.to_bytes(), b"mime": metadata.xmp}
    described = [
        _Item(kind, data, links={b"cdsc": [main]}) for kind, data in blocks.items() if data
    ]
    everything = [item for parts in [*items, described] for item in parts]

    start = _box(b"ftyp", b"avif", bytes(4), b"avifmif1miaf")
    first = len(start) + len(_meta(everything, 0)) + 8
    file.write(start + _meta(everything, first))
    file.write((8 + sum(len(item.data) for item in everything)).to_bytes(4) + b"mdat")
    file.writelines(item.data for item in everything)


def _coded(cell: memoryview, hidden: bool) -> _Item:
    properties = [_box(kind, next(boxes(cell, kind))) for kind in (b"ispe", b"pixi", b"av1C")]
    return _Item(b"av01", next(boxes(cell, b"mdat")), properties, hidden=hidden)


def _box(kind: bytes, *parts: bytes | memoryview) -> bytes:
    return b"".join([(8 + sum(map(len, parts))).to_bytes(4), kind, *parts])


def _meta(items: list[_Item], offset: int) -> bytes:
    """The index of items whose data follow one another from `offset`. The first is the picture."""
    numbers = {item: number.to_bytes(2) for number, item in enumerate(items, 1)}
    properties = list(dict.fromkeys(box for item in items for box in item.properties))
    places, names, links, uses = [], [], [], []
    for item, number in numbers.items():
        places.append(number + struct.pack(">2xHII", 1, offset, len(item.data)))
        offset += len(item.data)
        content = b"application/rdf+xml\0" if item.kind == b"mime" else b""
        flags = bytes([2, 0, 0, item.hidden])
        names.append(_box(b"infe", flags, number, bytes(2), item.kind, b"\0", content))
        for kind, others in item.links.items():
            links.append(_box(kind, number, len(others).to_bytes(2), *(numbers[o] for o in others)))
        used = [properties.index(p) + 1 + _ESSENTIAL * (p[4:8] == b"av1C") for p in item.properties]
        uses += [number + bytes([len(used), *used])] if used else []
    count = len(items).to_bytes(2)
    return _box(
        b"meta",
        bytes(4),
        _box(b"hdlr", bytes(8), b"pict", bytes(13)),
        _box(b"pitm", bytes(4), numbers[items[0]]),
        _box(b"iloc", bytes(4), b"\x44\0", count, *places),
        _box(b"iinf", bytes(4), count, *names),
        _box(b"iref", bytes(4), *links) if links else b"",
        _box(b"iprp", _box(b"ipco", *properties), _box(b"ipma", len(uses).to_bytes(8), *uses)),
    )
