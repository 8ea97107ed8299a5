"""Runs one model on RGB rasters of any size, in two steps: measure, then apply."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unveil.engine import samples
from unveil.engine.cpu import OpenVino
from unveil.engine.tiles import Span, spans, tiled
from unveil.models.model import Model
from unveil.raster import Pixels, Raster

State = NDArray[np.float32]


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "unveil-tile")


class Runner:
    """A model that is ready to run. Any number of threads may use it at once."""

    def __init__(self, backend: OpenVino) -> None:
        self._backend, self.model, self.precision = backend, backend.model, backend.precision

    def measure(self, rgb: Raster) -> State | None:
        """What all tiles of the picture share, or None if the model looks only nearby."""
        geometry = self.model.geometry
        if geometry.overview:
            sample = samples.overview(rgb, geometry.overview)
        elif geometry.patches:
            sample = samples.patches(rgb, geometry.patches, 16)
        else:
            return None
        with self._backend.run("measure", sample, {}, None) as state:
            return state.copy()

    def apply(
        self,
        rgb: Raster,
        state: State | None,
        strength: float = 1.0,
        tile: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> Raster:
        """The lazy result for 3 channels of uint8, uint16, or float32 in 0-1."""
        geometry, scale = self.model.geometry, self.model.scale
        wanted: np.dtype[Any] = np.dtype(dtype or rgb.dtype)
        shared = {} if state is None else {"state": np.asarray(state, np.float32)}
        if scale == 1:
            shared["strength"] = np.array([strength], np.float32)

        def restore(pixels: Pixels, row: Span, column: Span, target: Pixels) -> None:
            others = dict(shared)
            if geometry.overview:
                others["rows"] = _centres(row.read, rgb.height)
                others["columns"] = _centres(column.read, rgb.width)
            with self._backend.run("apply", pixels[None], others, wanted) as cells:
                _place(cells[0, row.within, column.within], target, scale)

        down, across = (
            spans(length, tile or 320, geometry.margin, geometry.alignment)
            for length in (rgb.height, rgb.width)
        )
        threads = self._backend.threads
        return Raster(
            rgb.height * scale,
            rgb.width * scale,
            3,
            wanted,
            lambda: tiled(rgb, down, across, scale, wanted, restore, _pool(threads), threads),
        )


def _place(cells: Pixels, target: Pixels, scale: int) -> None:
    """Copy H×W×(scale·scale·3) cells to the (H·scale)×(W·scale)×3 pixels that they are."""
    run = np.dtype((np.void, 3 * scale * cells.itemsize))  # a cell's row, moved as one item
    height, width, _ = cells.shape
    target.reshape(height, scale, width, -1).view(run)[..., 0] = cells.view(run).swapaxes(1, 2)


def _centres(pixels: slice, length: int) -> NDArray[np.float32]:
    return ((np.arange(pixels.start, pixels.stop) + 0.5) / length).astype(np.float32)


@lru_cache(maxsize=16)
def open_runner(
    model: Model,
    device: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    deep: bool = False,
) -> Runner:
    """`deep` says that the picture has more than 8 bits."""
    if precision in ("auto", "int8"):
        precision = "float32" if deep else "bfloat16"
    return Runner(OpenVino(model, precision, threads or os.cpu_count() or 1))
