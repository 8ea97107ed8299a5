"""A job's tasks, one after another, on a picture of any kind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations_with_replacement
from math import prod

import numpy as np

from unveil.engine.bands import kept
from unveil.engine.channels import Channels
from unveil.engine.levels import measure_levels, whole_range
from unveil.engine.resize import resized
from unveil.engine.runner import Runner, open_runner
from unveil.errors import UsageError
from unveil.models import catalogue
from unveil.raster import Pixels, Raster
from unveil.settings import Settings

Steady = Callable[[int, Runner, Raster], np.ndarray | None]
"""Stands in for `runner.measure`, given a step's index, its runner and its RGB input."""
Watch = Callable[[float], None]
"""Is told the share of the work that is done, at every band, and may raise to stop it."""

VIDEO_UPSCALER = "fast"
MOST_PASSES = 4


@dataclass(frozen=True)
class _Step:
    """One pass of a network, and the size that its result is brought to."""

    runner: Runner
    height: int
    width: int
    strength: float = 1.0


class Chain:
    """Runs the tasks of `settings`. It holds no picture's state, so threads may share it.

    Each step gives its input's kind of picture, so a chain equals its tasks run one at a time.
    """

    def __init__(self, settings: Settings, video: bool = False) -> None:
        self.settings, self._video = settings, video
        self._names = _choose_models(settings, video)

    def check(self) -> None:
        """Refuse a device that is absent, or that cannot run a model."""
        for task in self.settings.tasks:
            self._runner(task)

    def runners(self, height: int, width: int, dtype: np.dtype) -> list[Runner]:
        """The runners that a picture of this size and type passes through, in order."""
        return [step.runner for step in self._steps(height, width, np.dtype(dtype))]

    def apply(
        self, raster: Raster, steady: Steady | None = None, watch: Watch | None = None
    ) -> Raster:
        """The restored raster, with the same channels and type.

        Nothing is computed until its bands are pulled, except that `steady` is called at once.
        """
        steps = self._steps(raster.height, raster.width, raster.dtype)

        def build() -> Raster:
            meter = _Meter(watch, raster, steps)
            current = meter.count(raster, 0)
            for index, step in enumerate(steps):
                current = meter.count(self._run(index, step, current, steady), index + 1)
            return current

        if steady or not steps:
            return build()
        height, width = steps[-1].height, steps[-1].width
        return replace(raster, height=height, width=width, bands=lambda: build().bands())

    def _run(self, index: int, step: _Step, source: Raster, steady: Steady | None) -> Raster:
        # Whatever surveys an earlier step's result keeps it, so that it is not computed twice.
        keep = cache(lambda: kept(source))
        keeping = replace(source, bands=lambda: keep().bands()) if index else source
        fixed = source.dtype == np.uint8 or (self._video and source.dtype == np.uint16)
        levels = whole_range(source.dtype) if fixed else measure_levels(keeping)
        channels = Channels(keeping, levels)
        visible = channels.visible()
        state = steady(index, step.runner, visible) if steady else step.runner.measure(visible)
        if channels.plain and not keep.cache_info().currsize:
            channels = Channels(source, levels)  # its one pass can stream
        rgb = step.runner.apply(channels.rgb(), state, step.strength, self.settings.tile)
        return channels.joined(resized(rgb, step.height, step.width))

    def _runner(self, task: str, scale: int | None = None, deep: bool = False) -> Runner:
        model, settings = catalogue.load(self._names[task], task, scale), self.settings
        return open_runner(model, settings.device, settings.precision, settings.threads, deep)

    def _steps(self, height: int, width: int, dtype: np.dtype) -> list[_Step]:
        settings, steps = self.settings, []
        runner = partial(self._runner, deep=dtype.itemsize > 1)
        for task in settings.tasks:
            if task != "upscale":
                if settings.strength:
                    steps.append(_Step(runner(task), height, width, settings.strength))
            elif settings.enlarges(height, width):
                size = settings.result_size(height, width)
                needed = max(size[0] / height, size[1] / width)
                *first, last = passes(catalogue.scales(self._names[task]), needed)
                for scale in first:
                    height, width = height * scale, width * scale
                    steps.append(_Step(runner(task, scale), height, width))
                height, width = size
                steps.append(_Step(runner(task, last), height, width))
        return steps


@cache
def _products(scales: tuple[int, ...]) -> list[tuple[int, ...]]:
    counts = range(1, MOST_PASSES + 1)
    found = (run for n in counts for run in combinations_with_replacement(sorted(scales), n))
    return sorted(found, key=prod)


def passes(scales: tuple[int, ...], needed: float) -> tuple[int, ...]:
    """The native scales that reach `needed` with least to spare: few, and the cheap ones first."""
    # A model that keeps the size reaches nothing, so it runs once and resampling does the rest.
    return next((run for run in _products(scales) if prod(run) >= needed), (max(scales),))


def _choose_models(settings: Settings, video: bool) -> dict[str, str]:
    """Each task's model. A wrong one is refused here, before any picture is read."""
    chosen: dict[str, str] = {}
    only = settings.tasks[0] if len(settings.tasks) == 1 else None
    for name in settings.models:
        task = catalogue.load(name, only).task
        if task not in settings.tasks:
            raise UsageError(f"{name} is a model for {task}; add that task, or leave it out.")
        if task in chosen:
            raise UsageError(f"{chosen[task]} and {name} are both for {task}; give only one.")
        chosen[task] = name
    return catalogue.DEFAULTS | ({"upscale": VIDEO_UPSCALER} if video else {}) | chosen


class _Meter:
    """Follows the rows that leave each step, whose cost goes by the pixels that enter it."""

    def __init__(self, watch: Watch | None, source: Raster, steps: list[_Step]) -> None:
        sizes = [(source.height, source.width), *((step.height, step.width) for step in steps)]
        # Reading costs next to nothing, unless it is all that there is to do.
        self._costs = [0 if steps else 1, *map(prod, sizes[:-1])]
        self._done = [0.0] * len(self._costs)
        self._watch = watch

    def count(self, raster: Raster, index: int) -> Raster:
        if not (watch := self._watch):
            return raster

        def bands() -> Iterator[Pixels]:
            rows = 0
            for band in raster.bands():
                rows += len(band)
                self._done[index] = self._costs[index] * rows / raster.height
                watch(sum(self._done) / sum(self._costs))
                yield band

        return replace(raster, bands=bands)
