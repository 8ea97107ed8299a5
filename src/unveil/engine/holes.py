"""Samples that hold no colour: a map's no-data, and whatever lies under full transparency."""

import numpy as np

from unveil.raster import Pixels, Raster


def missing(samples: Pixels, nodata: float | None) -> Pixels:
    """Which samples are no measurement. As in GDAL, each band has its own."""
    found = ~np.isfinite(samples) if samples.dtype.kind == "f" else np.zeros(samples.shape, bool)
    return found if nodata is None else found | (samples == nodata)


def colourless(pixels: Pixels, raster: Raster) -> Pixels:
    """Which of the colour samples in some of `raster`'s rows must not be looked at."""
    found = missing(pixels[..., : raster.colours], raster.nodata)
    return found | (pixels[..., raster.colours, None] == 0) if raster.alpha else found


def filled(samples: Pixels, holes: Pixels, reach: int, rest: float) -> Pixels:
    """H×W×C `samples`, grown `reach` pixels into their `holes`, with `rest` beyond that.

    A filter that meets the edge of a hole then finds more of the same, and draws no fringe.
    """
    if not holes.any():
        return samples
    border = ((1, 1), (1, 1), (0, 0))
    grown, known = np.pad(np.where(holes, 0, samples), border), np.pad(~holes, border)
    inside, flat, flat_known = known[1:-1, 1:-1], grown.reshape(-1), known.reshape(-1)
    down, across = grown[0].size, grown.shape[2]
    front = np.zeros_like(known)
    for _ in range(reach):
        beside = known[:-2, 1:-1] | known[2:, 1:-1] | known[1:-1, :-2] | known[1:-1, 2:]
        front[1:-1, 1:-1] = beside & ~inside
        places = np.flatnonzero(front)
        if not places.size:
            break
        around = places + np.array([[-down], [down], [-across], [across]])
        flat[places] = flat[around].sum(0, np.float64) / flat_known[around].sum(0)
        flat_known[places] = True
    return np.where(inside, grown[1:-1, 1:-1], samples.dtype.type(rest))


def avoid(samples: Pixels, nodata: float) -> None:
    """Move the samples that came out as `nodata` one step off it, in place."""
    hit = samples == nodata
    if not hit.any():
        return
    value = samples.dtype.type(nodata)
    if samples.dtype.kind == "f":
        # GDAL takes floats within a few steps of no-data for it, and 0–1 must stay 0–1.
        samples[hit] = value * (1 - 8 * np.finfo(np.float32).eps) if value else 1e-7
    else:
        samples[hit] = value - 1 if value == np.iinfo(samples.dtype).max else value + 1
