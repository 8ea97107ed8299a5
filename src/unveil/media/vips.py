"""libvips, set up once, and its pictures as Rasters and arrays."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from pyvips import Error, Image

from unveil.media.bands import BAND_BYTES, Reel, is_small, plain, rows_in
from unveil.raster import Pixels, Raster

__all__ = ["BLOB", "Error", "Image", "animation", "array", "image", "load", "raster"]

pyvips.cache_set_max(0)  # or a rewritten file gives its old pixels

BLOB = pyvips.GValue.blob_type


def load(format: str, source: Path | bytes, **options: Any) -> Image:
    """A picture whose rows must be read from the top down."""
    options = {"access": "sequential", "fail_on": "truncated"} | options
    if isinstance(source, bytes):
        return getattr(Image, f"{format}load_buffer")(source, **options)
    # As bytes, the name is taken as it is, even if it is not UTF-8.
    opened = pyvips.Source.new_from_file(os.fsencode(source))
    return getattr(Image, f"{format}load_source")(opened, **options)


def rows(image: Image, step: int) -> Iterator[Pixels]:
    """A uint8 or uint16 picture in bands of `step` rows."""
    region = pyvips.Region.new(image)
    for top in range(0, image.height, step):
        data = region.fetch(0, top, image.width, min(step, image.height - top))
        yield np.frombuffer(data, _dtype(image)).reshape(-1, image.width, image.bands)


def raster(open_image: Callable[[], Image]) -> Raster:
    """A Raster that opens its picture anew for each pass."""
    image = open_image()
    shape = plain(image.height, image.width, image.bands, _dtype(image), lambda: iter(()))
    step = rows_in(shape, BAND_BYTES // 8 if is_small(shape) else BAND_BYTES)
    return replace(shape, bands=lambda: rows(open_image(), step))


def animation(format: str, path: Path) -> list[Raster]:
    """The frames of a GIF or a WebP as they are shown."""
    strip = load(format, path, n=-1)
    height = strip.get_page_height()
    reel = Reel(lambda: rows(load(format, path, n=-1), height))
    return [
        plain(height, strip.width, strip.bands, np.uint8, partial(reel.bands, index))
        for index in range(strip.height // height)
    ]


def image(pixels: Pixels, interpretation: str | None = None) -> Image:
    """H×W×C pixels, not copied if they are contiguous: by default grey or RGB, then any alpha."""
    height, width, channels = pixels.shape
    kinds = {"uint8": "uchar", "uint16": "ushort", "float32": "float"}
    usual = [["b-w", "grey16"], ["srgb", "rgb16"]][channels > 2][pixels.dtype == np.uint16]
    data = np.ascontiguousarray(pixels).data
    made = Image.new_from_memory(data, width, height, channels, kinds[pixels.dtype.name])
    return made.copy(interpretation=interpretation or usual)


def array(image: Image) -> Pixels:
    """A uint8 or uint16 picture as H×W×C."""
    data = np.frombuffer(image.write_to_memory(), _dtype(image))
    return data.reshape(image.height, image.width, image.bands)


def _dtype(image: Image) -> type[np.unsignedinteger]:
    return np.uint16 if image.format == "ushort" else np.uint8
