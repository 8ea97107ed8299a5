"""A TIFF page's samples as they are stored, a few rows at a time."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, TiffPage

from unveil.errors import UnveilError
from unveil.media import geo
from unveil.media.bands import BAND_BYTES, row_bytes, rows_in
from unveil.media.directory import Tags
from unveil.media.limits import check_enough, check_size
from unveil.raster import Pixels, Raster

_MAX_SEGMENT_BYTES = 4 * 2**30


def stored(path: Path, page: TiffPage, tags: Tags) -> Raster:
    """The samples, once the page's header has been checked against the file."""
    height, width, channels = page.imagelength, page.imagewidth, page.samplesperpixel
    check_size(path, height, width)
    if page.dtype is None or page.dtype.kind not in "buif" or page.imagedepth > 1:
        raise UnveilError(f"{path} holds complex or 3-D samples; convert it to a plain TIFF")
    spans = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    file_size = page.parent.filehandle.size
    check_enough(len(spans), math.prod(page.chunked))
    check_enough(file_size, max(offset + size for offset, size in spans))
    if page.compression == 1 and all(size for _, size in spans):
        check_enough(file_size, height * width * channels * page.bitspersample / 8)
    elif math.prod(page.chunks) * page.dtype.itemsize > _MAX_SEGMENT_BYTES:
        raise UnveilError(f"{path} claims a strip or tile of over 4 GB; save it with small tiles")
    # Getting the decoder needs the file to be open.
    decode: Callable[..., Any] = partial(page.decode, jpegtables=page.jpegtables)
    if page.compression == COMPRESSION.JPEG and page.shaped[0] > 1:
        decode = partial(_jpeg_plane, page.jpegtables)
    rows = _plain_rows if page.is_final else partial(_decoded_rows, decode=decode)

    def bands() -> Iterator[Pixels]:
        with path.open("rb") as file:
            yield from rows(file, page, raster)

    dtype = np.dtype(np.uint8 if page.dtype == bool else page.dtype)
    raster = Raster(height, width, channels, dtype, bands, nodata=_nodata(tags, dtype))
    return raster


def _nodata(tags: Tags, dtype: np.dtype[Any]) -> float | None:
    """None too if no pixel can have the value."""
    if geo.NODATA not in tags:
        return None
    value = float(tags[geo.NODATA].values.strip(b"\0").replace(b",", b"."))
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(value))
    possible = value.is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    return value if possible else None


def _jpeg_plane(tables: bytes | None, data: bytes, index: int) -> tuple[Pixels]:
    """tifffile would take one plane's JPEG for RGB, and fail."""
    return (imagecodecs.jpeg8_decode(data, tables=tables)[None, ..., None],)


def _plain_rows(file: BinaryIO, page: TiffPage, raster: Raster) -> Iterator[Pixels]:
    """Uncompressed rows, which are often stored as one strip however large."""
    planes, dtype = page.shaped[0], raster.dtype.newbyteorder(page.parent.byteorder)
    stride, step = row_bytes(raster) // planes, rows_in(raster, BAND_BYTES)
    for top in range(0, raster.height, step):
        count, parts = min(step, raster.height - top), []
        for plane in range(planes):
            file.seek(page.dataoffsets[0] + (plane * raster.height + top) * stride)
            values = np.frombuffer(file.read(count * stride), dtype)
            parts.append(values.reshape(count, raster.width, -1))
        yield (np.dstack(parts) if planes > 1 else parts[0]).astype(raster.dtype, copy=False)


def _decoded_rows(
    file: BinaryIO, page: TiffPage, raster: Raster, decode: Callable[..., Any]
) -> Iterator[Pixels]:
    """Whole rows of strips or tiles, from every plane."""
    planes, high, wide = page.shaped[0], page.rowsperstrip, raster.width
    if page.is_tiled:
        high, wide = page.tilelength, page.tilewidth
    down, across = -(-raster.height // high), -(-raster.width // wide)
    step = max(1, rows_in(raster, BAND_BYTES) // high)
    for first in range(0, down, step):
        top, last = first * high, min(first + step, down)
        shape = min(last * high, raster.height) - top, raster.width, raster.channels
        band = np.full(shape, raster.nodata or 0, raster.dtype)  # GDAL leaves empty tiles out
        for plane in range(planes):
            channels = np.s_[plane : plane + 1] if planes > 1 else np.s_[:]
            for index in range((plane * down + first) * across, (plane * down + last) * across):
                file.seek(page.dataoffsets[index])
                if data := file.read(page.databytecounts[index]):
                    y, x = index // across % down * high - top, index % across * wide
                    area = band[y : y + high, x : x + wide, channels]
                    area[:] = decode(data, index)[0][0, : len(area), : area.shape[1]]
        yield band
