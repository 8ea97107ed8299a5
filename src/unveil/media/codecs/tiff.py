"""TIFF and GeoTIFF. What its pages, channels and tags mean."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, FILETYPE, PHOTOMETRIC, TiffPage

from unveil.media import colour, directory, exif, geo, photoshop
from unveil.media.bands import BAND_BYTES, changed, rows_in, strips
from unveil.media.codecs.tiff_samples import stored
from unveil.media.codecs.tiff_writer import ICC, IPTC, PHOTOSHOP, XMP, write
from unveil.media.directory import Tags
from unveil.media.exif import Exif
from unveil.media.limits import MAX_FRAMES, check_enough
from unveil.media.metadata import Frame, Metadata, Samples
from unveil.raster import Pixels, Raster

__all__ = ["read", "write"]

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # or it prints its warnings

_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)
_INKS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
}
_INKS |= dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, *_LAB), 3) | {PHOTOMETRIC.SEPARATED: 4}
_JPEG = (6, 7)
_DESCRIPTION, _LAYERS = 270, 37724
_OTHER_TAGS = {ICC, IPTC, PHOTOSHOP, XMP, geo.NODATA, exif.ORIENTATION, exif.UNIT}
_WANTED = exif.DESCRIPTIVE | geo.TAGS | _OTHER_TAGS | {exif.X_RESOLUTION, exif.Y_RESOLUTION}


def read(path: Path) -> list[Frame]:
    frames = []
    with path.open("rb") as file, tifffile.TiffFile(file, name="picture") as tiff:
        reader = directory.Reader(file)
        pages = [page.aspage() for page, _ in zip(tiff.pages, range(MAX_FRAMES + 1), strict=False)]
        file.seek(tiff.pages.next_page_offset or 0)
        if len(pages) <= MAX_FRAMES:  # tifffile stops quietly at a page that is cut off
            check_enough(reader.size, reader.pointer.unpack(file.read(reader.pointer.size))[0] + 8)
        extra = FILETYPE.REDUCEDIMAGE | FILETYPE.MASK
        pictures = [index for index, page in enumerate(pages) if not page.subfiletype & extra]
        for index, end in zip(pictures or [0], [*pictures[1:], len(pages)], strict=True):
            page, others = pages[index], pages[index + 1 : end]
            masks = [other for other in others if other.subfiletype & extra == FILETYPE.MASK]
            mask = stored(path, masks[0], {}) if masks else None
            tags = reader.read(page.offset, _WANTED)
            metadata = _metadata(page, tags, reader.order)
            frames.append(_interpreted(page, stored(path, page, tags), mask, metadata))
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


def _interpreted(page: TiffPage, raster: Raster, mask: Raster | None, metadata: Metadata) -> Frame:
    """With the channels in a Raster's order, and the colours as grey or RGB."""
    model, top, colormap = page.photometric, 2**page.bitspersample - 1, page.colormap
    if _INKS.get(model, math.inf) > raster.channels:
        raise ValueError("its colour model is not grey, RGB, CMYK or Lab")
    extras = list(page.extrasamples)
    if not extras and model == PHOTOMETRIC.RGB and raster.channels == 4 and not metadata.geo:
        extras = [EXTRASAMPLE.UNASSALPHA]  # as other readers take it
    labels = dict(enumerate(extras, raster.channels - len(extras)))
    alpha = next((band for band, label in labels.items() if label and band >= _INKS[model]), None)
    order, colours = _order(model, raster.channels, alpha, metadata)
    raster = replace(raster, colours=colours, alpha=alpha is not None)
    if order != sorted(order):
        raster = changed(raster, lambda band: band.take(order, axis=2))

    if model == PHOTOMETRIC.PALETTE and colormap is not None:
        if (nodata := raster.nodata) is not None and not mask:
            mask = changed(raster, lambda band: band[..., :1] != nodata)
        raster = _from_palette(raster, colormap)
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
