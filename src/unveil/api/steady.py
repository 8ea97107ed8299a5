"""Keeps a model's whole-picture state from flickering between frames, yet follows cuts at once."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from unveil.engine import samples
from unveil.engine.runner import Runner, State
from unveil.raster import Raster

Thumbnail = NDArray[np.float32]
"""3×side×side, from 0 to 1."""
Cells = NDArray[np.float32]
"""side×side."""

EASE = 0.15
"""The share of the way to a new measurement that a state goes in one frame."""
TONE_EASE = 0.3
"""The same for the dehazer's overall brightness, colour and contrast, which are eased twice."""
BROAD = 0.08
"""Changes wider than this share of the frame are taken for flicker."""
STILL, MOVING = 0.012, 0.04
"""A cell that has changed by less than the first shows only noise; by the second, other things."""
CUT = 0.02
"""How far the mean change of a frame must exceed `SURGE` times the recent one to be a cut."""
SURGE = 2.5
SURE_CUT = 0.1
"""A mean change that is a cut even in the midst of fast motion."""
REFRESH = 8
"""The most frames that one measurement serves."""
_SIDE = 32


class Steadier:
    """A `Chain.apply` hook for the frames of one feed, in order.

    `urgent` lets a measurement take all the threads, which pays unless codecs are using them.
    """

    def __init__(self, urgent: bool = False) -> None:
        self._urgent = urgent
        self._steps: dict[int, tuple[object, _Gates]] = {}

    def __call__(self, index: int, runner: Runner, rgb: Raster) -> State | None:
        geometry = runner.model.geometry
        if not runner.measures:
            return None
        kind = (runner, rgb.height, rgb.width)
        if index not in self._steps or self._steps[index][0] != kind:
            follower = _Grid if geometry.overview else _Gates
            self._steps[index] = kind, follower(runner, rgb, self._urgent)
        return self._steps[index][1].follow(rgb)


class _Gates:
    """A state that has no place in the picture, and changes slowly within a shot."""

    def __init__(self, runner: Runner, rgb: Raster, urgent: bool) -> None:
        self._runner, self._urgent = runner, urgent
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
        measured = self._runner.measure(rgb, self._urgent)
        assert measured is not None
        self._measured, self._age = measured, 0

    def _is_cut(self, thumbnail: Thumbnail) -> bool:
        before, self._coarse = self._coarse, _shrunk(thumbnail, max(self._side // 16, 1))
        if before is None:
            return True
        change = float(np.abs(self._coarse - before).mean())
        cut = change > min(CUT + SURGE * self._motion, SURE_CUT)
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

    Averaging them over time would trail halos behind whatever moves. But the network's flicker is
    broad, and halos are narrow. So the broad part of each change is always eased, and the rest only
    in cells that still show the same thing. The whole frame's tone is eased once more.
    """

    def _is_stale(self, thumbnail: Thumbnail) -> bool:
        return float(np.abs(thumbnail - self._seen).max()) > MOVING

    def _ease(self, thumbnail: Thumbnail, cut: bool) -> State:
        if self._age == 1:
            self._seen = thumbnail
        # Haze is lit like the scene, so shifts must follow a fade or an exposure without delay.
        light = np.full((4, 1, 1), thumbnail.mean() + 0.01, np.float32)
        light[0] = 1
        measured, scene = self._measured[0] / light, thumbnail / light[1]
        near, whole = _blur(self._side, BROAD), _blur(self._side, math.inf)
        if cut:
            self._lines, self._scene = measured, scene
            self._tone = _fitted(measured, scene, whole)
            return self._measured
        change = np.abs(scene - self._scene).max(0) * light[1]
        weight = np.clip((_spread(change) - STILL) / (MOVING - STILL), EASE, 1)
        self._scene = self._scene + weight * (scene - self._scene)
        step = measured - self._lines
        # A cell that now shows something quite different says nothing about flicker.
        broad = _fitted(step, scene, near, 1 / (1 + (change / (2 * MOVING)) ** 4))
        self._lines = self._lines + EASE * broad + weight * (step - broad)
        tone = _fitted(self._lines, scene, whole)
        self._tone += TONE_EASE * (tone - self._tone)
        return ((self._lines + self._tone - tone) * light)[None]


def _fitted(lines: State, scene: Thumbnail, blur: Cells, trust: Cells | float = 1.0) -> State:
    """The smooth 4×side×side lines whose effect on `scene` is nearest to that of `lines`."""
    effect = lines[:1] * scene + lines[1:]
    products = [(scene * scene).mean(0), (scene * effect).mean(0), np.ones_like(scene[0])]
    sums = blur @ (np.stack([*scene, *effect, *products]) * trust) @ blur.T
    local = sums / sums[-1]
    mean, mean_effect = local[:3], local[3:6]
    gain = (local[7] - (mean * mean_effect).mean(0)) / (local[6] - (mean * mean).mean(0) + 1e-3)
    return blur @ np.stack([gain, *(mean_effect - gain * mean)]) @ blur.T


@cache
def _blur(side: int, width: float) -> Cells:
    """The matrix of a Gaussian blur, whose deviation is this share of the side."""
    places = np.arange(side, dtype=np.float32) / side
    weights = np.exp(-0.5 * ((places[:, None] - places) / width) ** 2)
    weights[weights < 1e-4] = 0  # their products would be subnormal numbers, which are slow
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _thumbnail(rgb: Raster, side: int) -> Thumbnail:
    sample = samples.overview(rgb, 2 * side)[0]
    white = np.iinfo(sample.dtype).max if sample.dtype.kind == "u" else 1
    return _shrunk(sample.transpose(2, 0, 1).astype(np.float32, order="C"), 2) / np.float32(white)


def _shrunk(planes: Thumbnail, factor: int) -> Thumbnail:
    for _ in range(2):
        end = planes.shape[1] // factor * factor
        planes = np.add.reduce([planes[:, i:end:factor] for i in range(factor)]).swapaxes(1, 2)
    return planes / np.float32(factor**2)


def _spread(cells: Cells, reach: int = 4) -> Cells:
    """The greatest value within `reach` cells, which is how far the guided filter carries one."""
    for _ in range(2):
        spread = cells.copy()
        for step in range(1, reach + 1):
            np.maximum(spread[step:], cells[:-step], out=spread[step:])
            np.maximum(spread[:-step], cells[step:], out=spread[:-step])
        cells = np.ascontiguousarray(spread.T)
    return cells
