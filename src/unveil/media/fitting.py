"""Making frames fit a format: what is converted, what is left out, and what is refused."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from unveil.errors import UnveilError
from unveil.media import colour
from unveil.media.bands import changed
from unveil.media.formats import FORMATS, Format
from unveil.media.limits import MAX_PIXELS, MAX_WHOLE_PIXELS
from unveil.media.metadata import Frame, Metadata
from unveil.raster import Pixels, Raster


def fit(frames: Sequence[Frame], source: str, target: str, path: Path) -> list[Frame]:
    """Frames read as `source`, ready to be written as `target`, with notes on what is lost."""
    format = FORMATS[target]
    for frame in frames:
        if obstacle := next(_obstacles(frame, target), None):
            raise UnveilError(f"cannot write {path}: {obstacle}")

    timed = [frame for frame in frames if frame.metadata.delay is not None]
    kind = "animation" if timed else "views" if source == "jpeg" else "pages"
    if format.frames == kind == "animation" and target != "png" and len(timed) < len(frames):
        frames = [timed[0].noting(f"{format.title} has no place for the poster"), *timed[1:]]
    if len(frames) > 1 and kind != format.frames:
        if format.frames == "pages":
            note = "the frames became pages, without timing"
        elif kind == "pages":
            raise UnveilError(
                f"cannot write {path}: {format.title} cannot hold {len(frames)} pages; "
                "save it as TIFF"
            )
        else:
            note, frames = f"only the first of {len(frames)} frames was kept", frames[:1]
        frames = [frames[0].noting(note), *frames[1:]]
    return [_fitted(frame, format, len(frames)) for frame in frames]


def _obstacles(frame: Frame, target: str) -> Iterator[str]:
    (raster, metadata), format = frame, FORMATS[target]
    size, pixels = f"{raster.width}×{raster.height}", raster.width * raster.height
    smaller = "choose a smaller size"
    if pixels > MAX_PIXELS or max(raster.height, raster.width) > FORMATS["tiff"].side:
        most = f"{MAX_PIXELS // 10**9} gigapixels and {FORMATS['tiff'].side:,} a side"
        yield f"{size} is past the limit of {most}; {smaller}"
    if max(raster.height, raster.width) > format.side:
        yield f"{format.title} holds {format.side:,} pixels a side, not {size}; {smaller} or PNG"
    if target == "gif" and pixels > MAX_WHOLE_PIXELS:
        yield f"{size} is past GIF's limit of {MAX_WHOLE_PIXELS // 10**6} megapixels; {smaller}"
    if target == "bmp" and raster.height * (raster.width * raster.channels + 3) > 2**32 - 2048:
        yield f"BMP holds 4 GB, too little for {size}; {smaller} or PNG"
    if "map" not in format.holds and raster.dtype not in (np.uint8, np.uint16):
        yield f"{format.title} cannot hold {raster.dtype} values; save it as TIFF"
    if _is_hdr(metadata) and "CICP" not in format.holds:
        yield f"{format.title} cannot hold HDR colours; save it as PNG or AVIF"


def _is_hdr(metadata: Metadata) -> bool:
    return bool(metadata.cicp and metadata.cicp[1] in colour.HDR_CURVES)


def _fitted(frame: Frame, format: Format, frames: int) -> Frame:
    raster, metadata = frame
    holds, used = format.holds, raster.colours + raster.alpha
    title = format.title
    if title == "AVIF" and frames > 1:
        holds, title = holds - {"16 bits"}, "an animated AVIF"
    present = {
        "EXIF": ("EXIF", metadata.exif),
        "XMP": ("XMP", metadata.xmp),
        "IPTC": ("IPTC", metadata.photoshop),
        "the text": ("text", metadata.text),
        "the map position": ("map", metadata.geo),
        "the no-data value": ("map", raster.nodata is not None),
        "the bands beyond the colours": ("map", raster.channels > used),
        "16 bits a channel": ("16 bits", raster.dtype == np.uint16),
        "transparency, which became white": ("alpha", raster.alpha),
    }
    for name, (feature, value) in present.items():
        if value and feature not in holds:
            frame = frame.noting(f"{title} has no place for {name}")

    if raster.channels > used and "map" not in holds:
        raster = changed(raster, lambda band: band[..., :used], channels=used)
    frame = _with_colours_for(Frame(raster, frame.metadata), format)
    raster = frame.raster
    if raster.alpha and "alpha" not in holds:
        raster = changed(raster, _on_white, channels=raster.colours, alpha=False)
    if raster.dtype == np.uint16 and "16 bits" not in holds:
        raster = changed(raster, _eight_bits, dtype=np.dtype(np.uint8))
    return Frame(raster, frame.metadata)


def _with_colours_for(frame: Frame, format: Format) -> Frame:
    """Say what the colours mean in a way that the format has, or else convert them to sRGB."""
    raster, metadata = frame
    colours = raster.colours if "grey" in format.holds else 3
    # PNG's own chunks stay as they are. A profile joins CICP's codes, which few programs read.
    if not _is_hdr(metadata) and (format.title != "PNG" or metadata.cicp):
        icc = colour.profile(metadata, raster.colours)
        frame = Frame(raster, replace(metadata, icc=icc))
        if icc and ("ICC profile" not in format.holds or colours != raster.colours):
            return colour.to_srgb(frame, icc, colours)
    return Frame(raster if colours == raster.colours else _as_rgb(raster), frame.metadata)


def _as_rgb(grey: Raster) -> Raster:
    order = [0, 0, *range(grey.channels)]
    return changed(grey, lambda band: band[..., order], channels=len(order), colours=3)


def _on_white(band: Pixels) -> Pixels:
    top = np.iinfo(band.dtype).max
    ink = (top - band[..., :-1]).astype(np.uint32) * band[..., -1:]
    return (top - (ink + top // 2) // top).astype(band.dtype)


def _eight_bits(band: Pixels) -> Pixels:
    return ((band.astype(np.uint32) + 128) // 257).astype(np.uint8)
