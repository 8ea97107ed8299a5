"""PNG's chunks, and the metadata in them."""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from isal import isal_zlib

from unveil.media import colour, photoshop
from unveil.media.exif import Exif
from unveil.media.limits import check_enough
from unveil.media.metadata import Metadata

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI")
_XMP, _RAW = "XML:com.adobe.xmp", "Raw profile type "
_MAX_TEXT = 64 * 2**20
_INCH = 0.0254


class Chunk(NamedTuple):
    kind: bytes
    offset: int
    size: int
    data: bytes
    """Empty for the chunks that hold pixels."""


def scan(file: BinaryIO) -> list[Chunk]:
    """Every chunk up to the last, which a file that is cut off does not reach."""
    file.seek(len(SIGNATURE))
    chunks: list[Chunk] = []
    while True:
        check_enough(len(head := file.read(8)), 8)
        size, kind = struct.unpack(">I4s", head)
        if kind == b"IEND":
            return chunks
        offset = file.tell()
        check_enough(os.fstat(file.fileno()).st_size, offset + size)
        data = b"" if kind in (b"IDAT", b"fdAT") else file.read(size)
        chunks.append(Chunk(kind, offset, size, data))
        file.seek(offset + size + 4)


def pack(kind: bytes, data: bytes = b"") -> bytes:
    crc = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join([len(data).to_bytes(4), kind, data, crc.to_bytes(4)])


def read_metadata(chunks: list[Chunk]) -> Metadata:
    found = {chunk.kind: chunk.data for chunk in chunks}
    text = dict(_texts(chunks))
    # ImageMagick, GIMP and ExifTool store other formats' blocks as text, in hexadecimal.
    raw = {
        key.removeprefix(_RAW).lower(): _from_hex(text.pop(key))
        for key in list(text)
        if key.startswith(_RAW)
    }
    iptc = (raw.get("8bim") or raw.get("iptc", b"")).removeprefix(photoshop.PREFIX)
    exif = Exif.parse(found.get(b"eXIf") or raw.get("exif") or raw.get("app1"))
    across, down, metric = struct.unpack_from(">IIB", found.get(b"pHYs", b"").ljust(9, b"\0"))
    codes = found.get(b"cICP", b"")
    packet = text.pop(_XMP, "").encode(errors="surrogateescape") or raw.get("xmp", b"")
    return Metadata(
        icc=_inflated(found.get(b"iCCP", b"").partition(b"\0")[2][1:]),
        cicp=colour.cicp(*codes[:2]) if len(codes) == 4 else None,
        colour_chunks={kind: found[kind] for kind in _COLOUR if kind in found},
        exif=exif,
        xmp=packet,
        photoshop={photoshop.IPTC: (b"", iptc)} if iptc[:1] == b"\x1c" else photoshop.parse(iptc),
        # ImageMagick also repeats EXIF as text, with the old size and orientation.
        text={key: value for key, value in text.items() if not key.startswith("exif:")},
        dpi=(across * _INCH, down * _INCH) if metric and across and down else None,
        aspect=(across, down) if not metric and across and down and across != down else None,
        orientation=exif.orientation if exif else 1,
    )


def _texts(chunks: list[Chunk]) -> Iterator[tuple[str, str]]:
    room = _MAX_TEXT
    for chunk in chunks:
        key, _, data = chunk.data.partition(b"\0")
        if chunk.kind == b"zTXt":
            data = _inflated(data[1:], room)
        elif chunk.kind == b"iTXt":
            body = data[2:].split(b"\0", 2)[-1]
            data = _inflated(body, room) if data[:1] == b"\1" else body
        elif chunk.kind != b"tEXt":
            continue
        room = max(room - len(data), 1)
        code = "utf-8" if chunk.kind == b"iTXt" else "latin-1"
        yield key.decode("latin-1"), data.decode(code, "surrogateescape")


def _inflated(data: bytes, limit: int = _MAX_TEXT) -> bytes:
    try:
        return zlib.decompressobj().decompress(data, limit)
    except zlib.error:  # viewers show a picture whose metadata is damaged
        return b""


def _from_hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text.split(maxsplit=2)[-1])
    except ValueError, IndexError:
        return b""


def metadata_chunks(metadata: Metadata) -> Iterator[bytes]:
    if metadata.cicp:
        yield pack(b"cICP", bytes([*metadata.cicp, 0, 1]))
    if metadata.icc:
        yield pack(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc))
    for kind, data in metadata.colour_chunks.items():
        yield pack(kind, data)
    if metadata.dpi:
        density = (min(round(dots / _INCH), 2**31 - 1) for dots in metadata.dpi)
        yield pack(b"pHYs", struct.pack(">IIB", *density, 1))
    elif metadata.aspect:
        yield pack(b"pHYs", struct.pack(">IIB", *metadata.aspect, 0))
    if metadata.exif:
        yield pack(b"eXIf", metadata.exif.to_bytes())
    if metadata.xmp:
        yield pack(b"iTXt", _XMP.encode() + bytes(5) + metadata.xmp)
    text = metadata.text
    if blocks := photoshop.pack(metadata.photoshop):
        lines = blocks.hex("\n", -36)
        text = text | {_RAW + "iptc": f"\niptc\n{len(blocks):8}\n{lines}\n"}
    for key, value in text.items():
        name = key.encode("latin-1")
        if max(value, default="") <= "\xff":  # more programs read this older kind
            yield pack(b"tEXt", name + b"\0" + value.encode("latin-1"))
        else:
            yield pack(b"iTXt", name + bytes(5) + value.encode(errors="replace"))
