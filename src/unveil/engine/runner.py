"""Runs one model on RGB rasters of any size, in two steps: measure, then apply."""

import os
import platform
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unveil.engine import samples
from unveil.engine.tiles import Span, grid, tiled
from unveil.machine import cores
from unveil.models.model import Model
from unveil.raster import Pixels, Raster

State = NDArray[np.float32]
PATCHES = 16


class Backend(Protocol):
    model: Model
    precision: str
    stateless: bool
    """Whether it has a state built in, so that there is nothing to measure."""
    threads: int
    tile: int
    """The side of a tile that suits it."""

    def run(
        self,
        step: str,
        pixels: Pixels,
        others: dict[str, Pixels],
        wanted: np.dtype[Any] | None,
        urgent: bool = False,
    ) -> AbstractContextManager[Pixels]:
        """Lend the result of the `step` "measure" or "apply" on N×H×W×3 `pixels`.

        That is the state, or 1×H×W×C cells of the type `wanted`: see `nn.Network.restore`.
        An `urgent` call has no others beside it, so it may take all the threads.
        """


class Runner:
    """A model that is ready to run. Any number of threads may use it at once."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.model, self.precision = backend, backend.model, backend.precision
        geometry = self.model.geometry
        self.measures = bool(geometry.overview or geometry.patches) and not backend.stateless
        """Whether `measure` gives a state."""

    def measure(self, rgb: Raster, urgent: bool = False) -> State | None:
        """What all tiles of the picture share, or None if they need nothing. See `Backend.run`."""
        geometry = self.model.geometry
        if not self.measures:
            return None
        if geometry.overview:
            sample = samples.overview(rgb, geometry.overview)
        else:
            sample = samples.patches(rgb, geometry.patches, PATCHES)
        with self._backend.run("measure", sample, {}, None, urgent) as state:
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
        backend, geometry, scale = self._backend, self.model.geometry, self.model.scale
        wanted: np.dtype[Any] = np.dtype(dtype or rgb.dtype)
        shared = {} if state is None else {"state": np.asarray(state, np.float32)}
        if scale == 1:
            shared["strength"] = np.array([strength], np.float32)

        def restore(pixels: Pixels, row: Span, column: Span, target: Pixels) -> None:
            others, (height, width, _) = dict(shared), pixels.shape
            if geometry.overview:
                others["rows"] = _centres(row.read, rgb.height)
                others["columns"] = _centres(column.read, rgb.width)
            if (size := geometry.padded(height, width)) != (height, width):
                extra = ((0, size[0] - height), (0, size[1] - width), (0, 0))
                pixels = np.pad(pixels, extra, "symmetric")
            with backend.run("apply", pixels[None], others, wanted) as cells:
                _place(cells[0, row.within, column.within, : 3 * scale**2], target, scale)
            # Where a state sets the picture's colours, a grey tile must follow its neighbours.
            if (scale > 1 or state is None) and _is_grey(pixels):
                _drop_colour(target)

        down, across = grid(rgb.height, rgb.width, scale, geometry, tile, backend.tile)
        pool, ahead = _pool(backend.threads), backend.threads
        return Raster(
            rgb.height * scale,
            rgb.width * scale,
            3,
            wanted,
            lambda: tiled(rgb, down, across, scale, wanted, restore, pool, ahead),
        )


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """All models share it, so that a chain or a batch keeps to its number of threads."""
    return ThreadPoolExecutor(threads, "unveil-tile")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its threads


def _place(cells: Pixels, target: Pixels, scale: int) -> None:
    """Copy H×W×(scale·scale·3) cells to the (H·scale)×(W·scale)×3 pixels that they are."""
    if scale == 1:
        target[:] = cells
        return
    run = np.dtype((np.void, 3 * scale * cells.itemsize))  # a cell's row, moved as one item
    height, width, _ = cells.shape
    target.reshape(height, scale, width, -1).view(run)[..., 0] = cells.view(run).swapaxes(1, 2)


def _is_grey(pixels: Pixels) -> bool:
    """A few pixels are tried first, since most tiles have colour."""
    return all((part[..., 1:] == part[..., :1]).all() for part in (pixels[::16, ::16], pixels))


def _drop_colour(pixels: Pixels) -> None:
    """Any colour that a network gives to grey is an error."""
    red, green, blue = (pixels[..., channel] for channel in range(3))
    grey = (np.add(red, green, dtype=np.float32) + blue) / 3
    red[:] = green[:] = blue[:] = np.rint(grey) if pixels.dtype.kind == "u" else grey


def _centres(pixels: slice, length: int) -> NDArray[np.float32]:
    return ((np.arange(pixels.start, pixels.stop) + 0.5) / length).astype(np.float32)


@cache
def _gpu() -> str | None:
    """Importing torch takes seconds, so first look for a sign of a GPU that costs nothing."""
    apple = sys.platform == "darwin" and platform.machine() == "arm64"
    if not (apple or shutil.which("nvidia-smi")) or not find_spec("torch"):
        return None
    from unveil.engine.gpu import available

    return next(filter(available, ["mps" if apple else "cuda"]), None)


@lru_cache(maxsize=16)
def _open(model: Model, device: str, precision: str, threads: int, deep: bool) -> Runner:
    if device == "auto":
        device = (_gpu() if model.network and precision != "int8" else None) or "cpu"
    if device == "cpu":
        from unveil.engine.cpu import OpenVino

        return Runner(OpenVino(model, precision, threads, deep))
    from unveil.engine.gpu import Torch

    return Runner(Torch(model, device, precision, deep))


_opening = threading.Lock()
_cores = cache(cores)


def open_runner(
    model: Model,
    device: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    deep: bool = False,
) -> Runner:
    """The one runner for these settings. `deep` says that the picture has more than 8 bits."""
    with _opening:
        return _open(model, device, precision, min(threads or _cores(), _cores()), deep)
