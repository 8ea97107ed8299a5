"""TIFF and GeoTIFF. tifffile decodes strips and tiles; `tiff_writer` writes."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, FILETYPE, PHOTOMETRIC, TiffPage

from unveil.errors import UnveilError
from unveil.media import colour, directory, exif, geo, photoshop
from unveil.media.bands import BAND_BYTES, changed, row_bytes, rows_in, strips
from unveil.media.codecs.tiff_writer import ICC, IPTC, PHOTOSHOP, XMP, write
from unveil.media.directory import Tags
from unveil.media.exif import Exif
from unveil.media.limits import MAX_FRAMES, check_enough, check_size
from unveil.media.metadata import Frame, Metadata, Samples
from unveil.raster import Pixels, Raster

__all__ = ["read", "write"]

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # or it prints its warnings

_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)
_INKS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.PALETTE: 1}
_INKS |= dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, *_LAB), 3) | {PHOTOMETRIC.SEPARATED: 4}
_JPEG = (6, 7)
_DESCRIPTION, _LAYERS = 270, 37724
_OTHER_TAGS = {ICC, IPTC, PHOTOSHOP, XMP, geo.NODATA, exif.ORIENTATION, exif.UNIT}
_WANTED = exif.DESCRIPTIVE | geo.TAGS | _OTHER_TAGS | {exif.X_RESOLUTION, exif.Y_RESOLUTION}
_MAX_SEGMENT_BYTES = 4 * 2**30


def read(path: Path) -> list[Frame]:
    frames = []
    with path.open("rb") as file, tifffile.TiffFile(file, name="picture") as tiff:
        reader = directory.Reader(file)
        pages = [page.aspage() for page, _ in zip(tiff.pages, range(MAX_FRAMES + 1), strict=False)]
        file.seek(tiff.pages.next_page_offset)
        if len(pages) <= MAX_FRAMES:  # tifffile stops quietly at a page that is cut off
            check_enough(reader.size, reader.pointer.unpack(file.read(reader.pointer.size))[0] + 8)
        extra = FILETYPE.REDUCEDIMAGE | FILETYPE.MASK
        pictures = [index for index, page in enumerate(pages) if not page.subfiletype & extra]
        for index, end in zip(pictures or [0], [*pictures[1:], len(pages)], strict=True):
            page, others = pages[index], pages[index + 1 : end]
            masks = [other for other in others if other.subfiletype & extra == FILETYPE.MASK]
            mask = _stored(path, masks[0], reader.size) if masks else None
            tags = reader.read(page.offset, _WANTED)
            metadata = _metadata(page, tags, reader.order)
            stored = _stored(path, page, reader.size)
            frames.append(_interpreted(page, stored, mask, metadata, _nodata(tags, stored.dtype)))
    return frames


def _metadata(page: TiffPage, tags: Tags, order: str) -> Metadata:
    def block(code: int) -> bytes:
        tag = tags.get(code, directory.Tag(directory.BYTES, b""))
        if isinstance(tag.values, bytes):
            return tag.values
        return np.array(tag.values, order + "u4").tobytes()  # IPTC is often stored as numbers

    resources = photoshop.parse(block(PHOTOSHOP))
    if iptc := block(IPTC):
        resources[photoshop.IPTC] = b"", iptc
    described = {code: tag for code, tag in tags.items() if code in exif.DESCRIPTIVE}
    if page.is_shaped or page.is_ome:  # these descriptions state the old size
        described.pop(_DESCRIPTION, None)
    notes = {"the OME description": page.is_ome, "Photoshop's layering": _LAYERS in page.tags}
    return Metadata(
        icc=block(ICC),
        exif=Exif(described, order) if described else None,
        xmp=block(XMP),
        photoshop=resources,
        dpi=exif.dpi(tags),
        geo=geo.without_statistics({code: tags[code] for code in geo.TAGS & tags.keys()}),
        # Maps are placed by their own tags, and GDAL ignores this one.
        orientation=1 if geo.KEYS in tags else Exif(tags).orientation,
        lossless=page.compression not in _JPEG,
        notes=tuple(f"{name} was left out" for name, present in notes.items() if present),
    )


def _nodata(tags: Tags, dtype: np.dtype) -> float | None:
    """None too if no pixel can have the value."""
    if geo.NODATA not in tags:
        return None
    value = float(tags[geo.NODATA].values.strip(b"\0").replace(b",", b"."))
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(value))
    return (
        value
        if value.is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
        else None
    )


def _stored(path: Path, page: TiffPage, file_size: int) -> Raster:
    """A page's samples as they are, once its header has been checked against the file."""
    height, width = page.imagelength, page.imagewidth
    check_size(path, height, width)
    if page.dtype is None or page.dtype.kind not in "buif" or page.imagedepth > 1:
        raise UnveilError(f"{path} holds complex or 3-D samples; convert it to a plain TIFF")
    spans = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    check_enough(len(spans), math.prod(page.chunked))
    check_enough(file_size, max(offset + size for offset, size in spans))
    segment = math.prod(page.chunks) * page.dtype.itemsize
    if page.compression == 1 and all(size for _, size in spans):
        check_enough(file_size, height * width * page.samplesperpixel * page.bitspersample / 8)
    elif segment > _MAX_SEGMENT_BYTES:
        raise UnveilError(f"{path} claims a strip or tile of over 4 GB; save it with small tiles")
    dtype = np.dtype(np.uint8 if page.dtype == bool else page.dtype)
    raster = Raster(height, width, page.samplesperpixel, dtype, lambda: iter(()))
    return replace(raster, bands=partial(_bands, path, page.index, raster))


def _bands(path: Path, index: int, raster: Raster) -> Iterator[Pixels]:
    with path.open("rb") as file, tifffile.TiffFile(file, name="picture") as tiff:
        page = tiff.pages[index].aspage()
        yield from (_plain_rows if page.is_final else _decoded_rows)(page, raster)


def _plain_rows(page: TiffPage, raster: Raster) -> Iterator[Pixels]:
    """Uncompressed rows, which are often stored as one strip however large."""
    planes, file = page.shaped[0], page.parent.filehandle
    stride, step = row_bytes(raster) // planes, rows_in(raster, BAND_BYTES)
    stored = raster.dtype.newbyteorder(page.parent.byteorder)
    for top in range(0, raster.height, step):
        count, parts = min(step, raster.height - top), []
        for plane in range(planes):
            file.seek(page.dataoffsets[0] + (plane * raster.height + top) * stride)
            parts.append(
                np.frombuffer(file.read(count * stride), stored).reshape(count, raster.width, -1)
            )
        yield (np.dstack(parts) if planes > 1 else parts[0]).astype(raster.dtype, copy=False)


def _decoded_rows(page: TiffPage, raster: Raster) -> Iterator[Pixels]:
    """Whole rows of strips or tiles, from every plane."""
    planes, file = page.shaped[0], page.parent.filehandle
    high, wide = (
        (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, raster.width)
    )
    down, across = -(-raster.height // high), -(-raster.width // wide)
    step = max(1, rows_in(raster, BAND_BYTES) // high)
    for first in range(0, down, step):
        top, last = first * high, min(first + step, down)
        shape = min(last * high, raster.height) - top, raster.width, raster.channels
        band = np.empty(shape, raster.dtype)
        for plane in range(planes):
            channels = np.s_[plane : plane + 1] if planes > 1 else np.s_[:]
            for index in range((plane * down + first) * across, (plane * down + last) * across):
                file.seek(page.dataoffsets[index])
                data = file.read(page.databytecounts[index]) or None  # GDAL skips empty tiles
                segment, (_, _, y, x, _), _ = page.decode(
                    data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader
                )
                area = band[y - top : y - top + high, x : x + wide, channels]
                area[:] = (
                    page.nodata if segment is None else segment[0, : len(area), : area.shape[1]]
                )
        yield band


def _interpreted(
    page: TiffPage, raster: Raster, mask: Raster | None, metadata: Metadata, nodata: float | None
) -> Frame:
    """With the channels in a Raster's order, and the colours as grey or RGB."""
    model, top = page.photometric, 2**page.bitspersample - 1
    if _INKS.get(model, math.inf) > raster.channels:
        raise ValueError("its colour model is not grey, RGB, CMYK or Lab")
    extras = list(page.extrasamples)
    if not extras and model == PHOTOMETRIC.RGB and raster.channels == 4 and not metadata.geo:
        extras = [EXTRASAMPLE.UNASSALPHA]  # as other readers take it
    labels = dict(enumerate(extras, raster.channels - len(extras)))
    alpha = next((band for band, label in labels.items() if label and band >= _INKS[model]), None)
    order, colours = _order(model, raster.channels, alpha, metadata)
    raster = replace(raster, colours=colours, alpha=alpha is not None, nodata=nodata)
    if order != sorted(order):
        raster = changed(raster, lambda band: band.take(order, axis=2))

    if model == PHOTOMETRIC.PALETTE:
        if nodata is not None and not mask:
            mask = changed(raster, lambda band: band[..., :1] != nodata)
        raster = _from_palette(raster, page.colormap)
    elif raster.dtype.kind == "u" and top not in (255, 65535) and top < 65535 and not metadata.geo:
        raster = changed(raster, partial(colour.widened, top=top))
    if model == PHOTOMETRIC.MINISWHITE and raster.dtype.kind == "u":
        raster = changed(raster, lambda band: np.dstack([~band[..., :1], band[..., 1:]]))
    if model == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        raster = changed(raster, colour.from_ycbcr)
    if alpha is not None and labels[alpha] == EXTRASAMPLE.ASSOCALPHA:
        raster = changed(raster, partial(colour.straightened, colours=raster.colours))
    if model == PHOTOMETRIC.SEPARATED:
        raster, metadata = colour.from_cmyk(Frame(raster, metadata))
    elif model in _LAB:
        raster, metadata = colour.from_lab(Frame(raster, metadata), model == PHOTOMETRIC.CIELAB)

    order = order if raster.channels == len(order) else list(range(raster.channels))
    rgb = raster.colours == 3 and model != PHOTOMETRIC.MINISBLACK
    samples = Samples(tuple(order), rgb, masked=bool(mask and not raster.alpha))
    return Frame(_masked(raster, mask) if mask else raster, replace(metadata, samples=samples))


def _order(model: int, count: int, alpha: int | None, metadata: Metadata) -> tuple[list[int], int]:
    """The samples in a Raster's order, and how many of them are colours."""
    others, roles = [band for band in range(count) if band != alpha], geo.band_roles(metadata.geo)
    colours = others[: _INKS[model]]
    if model == PHOTOMETRIC.MINISBLACK and len(others) >= 3:
        # GDAL calls most pictures that are not 8-bit grey, whatever their bands show.
        named = [roles.get(name, -1) for name in ("red", "green", "blue")]
        colours = named if len(set(named) & set(others)) == 3 else others[:3]
    rest = [band for band in others if band not in colours]
    return [*colours, *([] if alpha is None else [alpha]), *rest], len(colours)


def _from_palette(raster: Raster, colormap: Pixels) -> Raster:
    table = (colormap.T >> 8 if colormap.max() > 255 else colormap.T).astype(np.uint8)

    def look_up(band: Pixels) -> Pixels:
        return np.dstack([table[band[..., 0]], band[..., 1:].astype(np.uint8)])

    layout = {"channels": raster.channels + 2, "colours": 3, "dtype": table.dtype}
    return changed(raster, look_up, nodata=None, **layout)


def _masked(raster: Raster, mask: Raster) -> Raster:
    """With the mask as its alpha, or cut out of the alpha that it has."""
    at, rows = raster.colours, rows_in(raster, BAND_BYTES)
    opaque = raster.dtype.type(1 if raster.dtype.kind == "f" else np.iinfo(raster.dtype).max)

    def bands() -> Iterator[Pixels]:
        for band, valid in zip(strips(raster, rows), strips(mask, rows), strict=True):
            alpha = (valid[..., :1] > 0) * (band[..., at : at + 1] if raster.alpha else opaque)
            yield np.dstack([band[..., :at], alpha, band[..., at + raster.alpha :]])

    return replace(raster, bands=bands, alpha=True, channels=raster.channels + (not raster.alpha))
