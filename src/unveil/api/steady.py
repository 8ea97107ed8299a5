"""Keeps a model's whole-picture state from flickering between frames, yet follows cuts at once."""

import numpy as np
from numpy.typing import NDArray

from unveil.engine import samples
from unveil.engine.runner import Runner, State
from unveil.raster import Raster

Thumbnail = NDArray[np.float32]
"""3×side×side, from 0 to 1."""

EASE = 0.15
"""The share of the way to a new measurement that a state goes in one frame."""
STILL, MOVING = 0.012, 0.04
"""A cell that has changed by less than the first shows only noise; by the second, other things."""
CUT = 0.02
"""How far the mean change of a frame must exceed `SURGE` times the recent one to be a cut."""
SURGE = 2.5
REFRESH = 8
"""The most frames that one measurement serves."""
_SIDE = 32


class Steadier:
    """A `Chain.apply` hook for the frames of one feed, in order."""

    def __init__(self) -> None:
        self._steps: dict[int, tuple[object, _Gates]] = {}

    def __call__(self, index: int, runner: Runner, rgb: Raster) -> State | None:
        geometry = runner.model.geometry
        if not runner.measures:
            return None
        kind = (runner, rgb.height, rgb.width)
        if index not in self._steps or self._steps[index][0] != kind:
            self._steps[index] = kind, (_Grid if geometry.overview else _Gates)(runner, rgb)
        return self._steps[index][1].follow(rgb)


class _Gates:
    """A state that has no place in the picture, and changes slowly within a shot."""

    def __init__(self, runner: Runner, rgb: Raster) -> None:
        self._runner = runner
        self._measure(rgb)
        self._side = self._measured.shape[-1] if runner.model.geometry.overview else _SIDE
        self._coarse: Thumbnail | None = None
        self._motion = 0.0

    def follow(self, rgb: Raster) -> State:
        thumbnail = _thumbnail(rgb, self._side)
        first = self._coarse is None
        cut = self._is_cut(thumbnail)
        if not first and (cut or self._age >= REFRESH or self._is_stale(thumbnail)):
            self._measure(rgb)
        self._age += 1
        return self._ease(thumbnail, cut)

    def _measure(self, rgb: Raster) -> None:
        measured = self._runner.measure(rgb)
        assert measured is not None
        self._measured, self._age = measured, 0

    def _is_cut(self, thumbnail: Thumbnail) -> bool:
        before, self._coarse = self._coarse, _shrunk(thumbnail, max(self._side // 16, 1))
        if before is None:
            return True
        change = float(np.abs(self._coarse - before).mean())
        cut = change > CUT + SURGE * self._motion
        # A cut counts only as much as ordinary motion may, so that a second one is seen too.
        self._motion += 0.5 * (min(change, CUT + self._motion) - self._motion)
        return cut

    def _is_stale(self, thumbnail: Thumbnail) -> bool:
        return False

    def _ease(self, thumbnail: Thumbnail, cut: bool) -> State:
        self._state: State = (
            self._measured if cut else self._state + EASE * (self._measured - self._state)
        )
        return self._state


class _Grid(_Gates):
    """The dehazer's 1×4×side×side gain and shifts, which belong to what each cell shows.

    Averaging them over time would trail halos behind whatever moves. So a cell is averaged only
    while it shows the same thing, and what flicker remains is taken out of the frame's overall
    brightness, colour and contrast, a correction that has no edges.
    """

    def _is_stale(self, thumbnail: Thumbnail) -> bool:
        return float(np.abs(thumbnail - self._seen).max()) > MOVING

    def _ease(self, thumbnail: Thumbnail, cut: bool) -> State:
        if self._age == 1:
            self._seen = thumbnail
        if cut:
            self._state, self._scene = self._measured, thumbnail
            self._tone = _tone(self._state, thumbnail)
            return self._state
        change = _spread(np.abs(thumbnail - self._scene).max(0))
        weight = np.clip((change - STILL) / (MOVING - STILL), EASE, 1)
        self._scene = self._scene + weight * (thumbnail - self._scene)
        self._state = self._state + weight * (self._measured - self._state)
        tone = _tone(self._state, thumbnail)
        self._tone += EASE * (tone - self._tone)
        excess = self._tone - tone
        excess[1:] -= excess[0] * thumbnail.mean((1, 2))
        return self._state + excess[:, None, None]


def _tone(state: State, thumbnail: Thumbnail) -> NDArray[np.float32]:
    """What the state adds to the whole frame's contrast, and to the mean of each colour."""
    change = state[0, :1] * thumbnail + state[0, 1:]
    centred = thumbnail - thumbnail.mean((1, 2), keepdims=True)
    gain = (centred * change).mean() / ((centred * centred).mean() + 1e-4)
    return np.array([gain, *change.mean((1, 2))], np.float32)


def _thumbnail(rgb: Raster, side: int) -> Thumbnail:
    sample = samples.overview(rgb, 2 * side)[0]
    white = np.iinfo(sample.dtype).max if sample.dtype.kind == "u" else 1
    return _shrunk(sample.transpose(2, 0, 1).astype(np.float32, order="C"), 2) / white


def _shrunk(planes: Thumbnail, factor: int) -> Thumbnail:
    for _ in range(2):
        end = planes.shape[1] // factor * factor
        planes = np.add.reduce([planes[:, i:end:factor] for i in range(factor)]).swapaxes(1, 2)
    return planes / factor**2


def _spread(cells: NDArray[np.float32], reach: int = 4) -> NDArray[np.float32]:
    """The greatest value within `reach` cells, which is how far the guided filter carries one."""
    for _ in range(2):
        spread = cells.copy()
        for step in range(1, reach + 1):
            np.maximum(spread[step:], cells[:-step], out=spread[step:])
            np.maximum(spread[:-step], cells[step:], out=spread[:-step])
        cells = np.ascontiguousarray(spread.T)
    return cells
