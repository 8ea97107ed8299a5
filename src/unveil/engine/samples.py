"""The small part of a picture on which a model measures its whole-picture state."""

import numpy as np
from numpy.typing import NDArray

from unveil.engine.tiles import Rows
from unveil.raster import Pixels, Raster


def _missing(pixels: Pixels, nodata: float) -> NDArray[np.bool_]:
    return np.asarray((np.isnan(pixels) if np.isnan(nodata) else pixels == nodata).all(-1))


def _filled(pixels: Pixels, missing: NDArray[np.bool_]) -> Pixels:
    """Replace the missing of H×W×3 pixels with those across the edge of their gap, mirrored."""
    pixels = np.where(missing[..., None], 0, pixels)
    for _ in range(2):
        for line, gaps in zip(pixels, missing, strict=True):
            if gaps.any() and len(known := np.flatnonzero(~gaps)):
                places = np.flatnonzero(gaps)
                edge = np.searchsorted(known, places).clip(max=len(known) - 1)
                mirrored = abs(edge + known[edge] - places).clip(max=len(known) - 1)
                line[places] = line[known[mirrored]]
        missing = np.broadcast_to(missing.all(1, keepdims=True), missing.shape).T
        pixels = pixels.swapaxes(0, 1)
    return pixels


def overview(rgb: Raster, side: int) -> Pixels:
    """1×side×side×3: the pixels that a nearest-neighbour resize would pick."""
    down, across = (np.arange(side) * length // side for length in (rgb.height, rgb.width))
    values = (across[:, None] * 3 + np.arange(3)).ravel()
    # Made at once: small arrays left between the freed bands would keep the heap from reusing them.
    pixels, top = np.empty((side, side, 3), rgb.dtype), 0
    for band in rgb.bands():
        wanted = (down >= top) & (down < top + len(band))
        rows = band[down[wanted] - top].reshape(-1, rgb.width * 3)
        pixels[wanted] = rows.take(values, 1).reshape(-1, side, 3)
        top += len(band)
    if rgb.nodata is not None:
        pixels = _filled(pixels, _missing(pixels, rgb.nodata))
    return pixels[None]


def patches(rgb: Raster, side: int, count: int) -> Pixels:
    """N×H×W×3: `count` squares spread over the picture, or all of a picture that is no larger."""
    height, width = min(side, rgb.height), min(side, rgb.width)
    tries = count if rgb.nodata is None else 16 * count
    if rgb.height * rgb.width <= count * side**2:
        found = rgb.array()[None]
    else:
        # A golden-ratio lattice gives every patch a row and a column of its own.
        steps, rows = np.arange(tries) + 0.5, Rows(rgb)
        tops = (steps / tries * (rgb.height - height + 1)).astype(int)
        lefts = (steps * 0.618034 % 1 * (rgb.width - width + 1)).astype(int)
        found = np.empty((tries, height, width, 3), rgb.dtype)
        for patch, top, left in zip(found, tops, lefts, strict=True):
            patch[:] = rows.take(top, top + height)[:, left : left + width]
        rows.finish()
    if rgb.nodata is None:
        return found
    missing = _missing(found, rgb.nodata)
    gaps = missing.sum((1, 2))
    best = np.flatnonzero(gaps == gaps.min())
    best = best[np.linspace(0, len(best) - 1, min(count, len(best))).astype(int)]
    return np.stack([_filled(found[index], missing[index]) for index in best])
