"""Writes TIFF: compressed pixels as they arrive, and then the directories.

By then the file's size is known, so it is a BigTIFF only if it has to be.
"""

from typing import BinaryIO

import imagecodecs
import numpy as np
from isal import isal_zlib

from unveil.media import directory, exif, geo, photoshop
from unveil.media.bands import encoded, rows_in, strips, tiles
from unveil.media.directory import BYTE, BYTES, LONG, LONG8, SHORT, Tag, Tags
from unveil.media.metadata import Encoding, Frame, Metadata, Samples
from unveil.raster import Pixels, Raster

XMP, IPTC, PHOTOSHOP, ICC = 700, 33723, 34377, 34675
CLASSIC_BYTES = 2**32

_SUBFILE, _BITS, _COMPRESSION, _PHOTOMETRIC, _DESCRIPTION, _SAMPLES = 254, 258, 259, 262, 270, 277
_PLANAR, _PREDICTOR, _EXTRAS, _FORMAT = 284, 317, 338, 339
_STRIP_OFFSETS, _STRIP_ROWS, _STRIP_SIZES = 273, 278, 279
_TILE_WIDTH, _TILE_HEIGHT, _TILE_OFFSETS, _TILE_SIZES = 322, 323, 324, 325
_GREY, _RGB, _MASK, _DEFLATE, _STRAIGHT_ALPHA = 1, 2, 4, 8, 2
_TILE = 256


def write(file: BinaryIO, frames: list[Frame], encoding: Encoding) -> None:
    file.write(bytes(16))
    pages = [page for frame in frames for page in _write_page(file, frame, encoding.threads)]
    file.write(bytes(file.tell() % 2))
    start = file.tell()
    big = start + len(tables := directory.pack(pages, start, big=True)) >= CLASSIC_BYTES
    if not big:
        narrow = [
            {c: Tag(LONG, t.values) if t.kind == LONG8 else t for c, t in p.items()} for p in pages
        ]
        tables = directory.pack(narrow, start)
    file.write(tables)
    file.seek(0)
    file.write(directory.header(start, big=big))


def _write_page(file: BinaryIO, frame: Frame, threads: int) -> list[Tags]:
    """Write a frame's pixels, and give the directories of it and of any mask."""
    raster, metadata = frame
    samples = metadata.samples
    if not samples or len(samples.order) + samples.masked != raster.channels:
        samples = Samples(tuple(range(raster.channels)), raster.colours == 3)
    kept = [c for c in range(raster.channels) if not (samples.masked and c == raster.colours)]
    order = [kept[channel] for channel in np.argsort(samples.order)]
    floats = raster.dtype.kind == "f"
    half = 0.5 if floats else np.iinfo(raster.dtype).max // 2

    def encode(piece: Pixels) -> list[bytes]:
        pixels = piece if order == list(range(raster.channels)) else piece.take(order, axis=2)
        planes = [_predicted(pixels)]
        if samples.masked:
            planes.append(np.packbits(piece[..., raster.colours] > half, axis=1).tobytes())
        return [isal_zlib.compress(plane, 2) for plane in planes]

    # Map programs read a part of a picture at a time, and photo programs all of it.
    tiled = bool(metadata.geo) and raster.width > _TILE
    rows = min(rows_in(raster, 2**18), raster.height)
    spans: list[list[tuple[int, int]]] = [[] for _ in range(1 + samples.masked)]
    for parts in encoded(tiles(raster, _TILE) if tiled else strips(raster, rows), encode, threads):
        for found, data in zip(spans, parts, strict=True):
            found.append((file.tell(), file.write(data)))

    layouts = [_layout(raster, found, None if tiled else rows) for found in spans]
    layouts[0] |= _sample_tags(raster, samples, order) | _metadata_tags(metadata, raster.nodata)
    for layout in layouts[1:]:
        layout |= {_SUBFILE: Tag(LONG, (_MASK,))} | _shorts(
            {_BITS: 1, _SAMPLES: 1, _PHOTOMETRIC: _MASK}
        )
    return layouts


def _predicted(pixels: Pixels) -> bytes:
    """Each sample less the one to its left, which compresses better."""
    pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<"))
    if pixels.dtype.kind == "f":
        return imagecodecs.floatpred_encode(pixels, axis=-2).tobytes()
    steps = np.empty_like(pixels)
    steps[:, 0] = pixels[:, 0]
    np.subtract(pixels[:, 1:], pixels[:, :-1], out=steps[:, 1:])
    return steps.tobytes()


def _shorts(values: dict[int, int]) -> Tags:
    return {code: Tag(SHORT, (value,)) for code, value in values.items()}


def _layout(raster: Raster, spans: list[tuple[int, int]], strip_rows: int | None) -> Tags:
    offsets, sizes = (Tag(LONG8, values) for values in zip(*spans, strict=True))
    tags = {exif.WIDTH: Tag(LONG, (raster.width,)), exif.HEIGHT: Tag(LONG, (raster.height,))}
    tags |= _shorts({_COMPRESSION: _DEFLATE, _PLANAR: 1})
    if strip_rows:
        return tags | {
            _STRIP_ROWS: Tag(LONG, (strip_rows,)),
            _STRIP_OFFSETS: offsets,
            _STRIP_SIZES: sizes,
        }
    tags |= _shorts({_TILE_WIDTH: _TILE, _TILE_HEIGHT: _TILE})
    return tags | {_TILE_OFFSETS: offsets, _TILE_SIZES: sizes}


def _sample_tags(raster: Raster, samples: Samples, order: list[int]) -> Tags:
    kind, count = raster.dtype.kind, len(order)
    tags = _shorts({_SAMPLES: count, _PHOTOMETRIC: _RGB if samples.rgb else _GREY})
    tags |= _shorts({_PREDICTOR: 3 if kind == "f" else 2})
    tags[_BITS] = Tag(SHORT, (8 * raster.dtype.itemsize,) * count)
    if kind != "u":
        tags[_FORMAT] = Tag(SHORT, (3 if kind == "f" else 2,) * count)
    if extras := order[3 if samples.rgb else 1 :]:
        alpha = raster.colours if raster.alpha else None
        tags[_EXTRAS] = Tag(
            SHORT, tuple(_STRAIGHT_ALPHA * (channel == alpha) for channel in extras)
        )
    return tags


def _metadata_tags(metadata: Metadata, nodata: float | None) -> Tags:
    tags = dict(metadata.geo)
    if metadata.text:
        tags[_DESCRIPTION] = Tag(directory.TEXT, metadata.comment() + b"\0")
    if metadata.exif:
        tags |= {code: tag for code, tag in metadata.exif.tags.items() if code in exif.DESCRIPTIVE}
    if density := metadata.dpi or metadata.aspect:
        tags[exif.X_RESOLUTION], tags[exif.Y_RESOLUTION] = map(directory.rational, density)
        tags |= _shorts({exif.UNIT: 2 if metadata.dpi else 1})
    if nodata is not None:
        tags[geo.NODATA] = directory.text(f"{nodata:.17g}")
    resources = dict(metadata.photoshop)
    _, iptc = resources.pop(photoshop.IPTC, (b"", b""))
    blocks = {
        ICC: Tag(BYTES, metadata.icc),
        XMP: Tag(BYTE, metadata.xmp),
        IPTC: Tag(BYTES, iptc),
        PHOTOSHOP: Tag(BYTE, photoshop.pack(resources)),
    }
    return tags | {code: tag for code, tag in blocks.items() if tag.values}
