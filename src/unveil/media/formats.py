"""The formats, what each can hold, and how to tell them apart. Imports no codec."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from unveil.errors import UnveilError, UsageError
from unveil.media import directory
from unveil.media.limits import MAX_SIDE, reading


@dataclass(frozen=True)
class Format:
    """What a format that can be written is able to hold."""

    title: str
    suffixes: tuple[str, ...]
    holds: set[str]
    """Those of the features that `fitting` asks about."""
    frames: Literal["animation", "pages", "views", None] = None
    side: int = MAX_SIDE


_COMMON = {"ICC profile", "EXIF", "XMP"}
_CLASSIC = _COMMON | {"IPTC", "DPI", "text", "grey"}
FORMATS = {
    "png": Format("PNG", (".png", ".apng"), _CLASSIC | {"alpha", "16 bits", "CICP"}, "animation"),
    "jpeg": Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), _CLASSIC, "views", 65500),
    "webp": Format("WebP", (".webp",), _COMMON | {"alpha"}, "animation", 16383),
    "tiff": Format("TIFF", (".tif", ".tiff"), _CLASSIC | {"alpha", "16 bits", "map"}, "pages"),
    "avif": Format(
        "AVIF",
        (".avif", ".avifs"),
        _COMMON | {"grey", "alpha", "16 bits", "CICP"},
        "animation",
        16384,
    ),
    "gif": Format("GIF", (".gif",), {"alpha", "text"}, "animation", 65535),
    "bmp": Format("BMP", (".bmp",), {"alpha", "grey", "DPI"}),
    "ppm": Format("PPM", (".ppm", ".pgm", ".pnm", ".pbm"), {"grey", "16 bits"}),
}
PICTURE_SUFFIXES = frozenset(
    [suffix for format in FORMATS.values() for suffix in format.suffixes]
    + [".heic", ".heif", ".hif"]
)
VIDEO_SUFFIXES = frozenset(
    ".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .webm .wmv .y4m".split()  # noqa: SIM905
)
RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .gpr .iiq .kdc .mef .mos .mrw .nef .nrw .orf "  # noqa: SIM905
    ".pef .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f".split()
)

# The first that matches wins.
_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "ppm": rb"P[1-6]\s+[\d#]",
    "raw": rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILM|FOVb|\0MRM|II....HEAPCCDR|....ftypcrx ",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "avif": rb"....ftyp(avi[fs]|m[is]f1....(....){0,5}avi[fs])",
    "heic": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "video": rb"....(ftyp|moov|mdat|wide|free|skip)|\x1aE\xdf\xa3|RIFF....AVI |FLV\x01|OggS"
    rb"|\0\0\x01[\xba\xb3]|0&\xb2u|YUV4MPEG2|\x06\x0e\+4|(G.{187}){3}|(....G.{187}){3}",
}
_PHOTOMETRIC, _DNG_VERSION, _SENSOR_LAYOUTS = 262, 50706, {32803, 34892}


def format_named(name: str) -> str:
    """The key in FORMATS for a name or a suffix, such as "JPG" or ".tif"."""
    suffix = "." + name.lower().removeprefix(".")
    for key, format in FORMATS.items():
        if suffix in format.suffixes:
            return key
    raise UsageError(f"cannot write pictures as {name!r}; choose from {', '.join(FORMATS)}")


def sniff(path: Path) -> str:
    """What a file holds: a key of FORMATS, "heic" or "video"."""
    with reading(path):
        if path.exists() and not path.is_file():  # opening a named pipe would wait for ever
            raise UnveilError(f"{path} is not a file; give a picture or a video")
        with path.open("rb") as file:
            start = file.read(1024)
            kind = next((k for k, sign in _SIGNATURES.items() if re.match(sign, start, re.S)), None)
            named_raw = kind in ("tiff", None) and path.suffix.lower() in RAW_SUFFIXES
            if not start:
                raise UnveilError(f"{path} is empty; copy or download it again")
            if kind == "raw" or named_raw or (kind == "tiff" and _holds_sensor_data(file)):
                raise UnveilError(
                    f"{path} is a camera RAW file; develop it to a 16-bit TIFF or a JPEG first"
                )
    if kind is None:
        known = ", ".join(format.title for format in FORMATS.values())
        raise UnveilError(f"{path} is not a picture or a video; convert it to {known} or HEIC")
    return kind


def _holds_sensor_data(file: BinaryIO) -> bool:
    """Whether a TIFF is a RAW file, whose first picture is then only a preview."""
    reader = directory.Reader(file)
    first = reader.read(reader.first, {_PHOTOMETRIC, _DNG_VERSION, directory.SUB_PICTURES})
    offsets = first[directory.SUB_PICTURES].values if directory.SUB_PICTURES in first else ()
    pictures = [first, *(reader.read(offset, {_PHOTOMETRIC}) for offset in offsets[:8])]
    layouts = {directory.number(tags, _PHOTOMETRIC) for tags in pictures}
    return _DNG_VERSION in first or bool(layouts & _SENSOR_LAYOUTS)
