"""The things that get scored and compared: models, and doing nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unveil.degrade.resample import bicubic
from unveil.engine.chain import Chain
from unveil.evaluate.layouts import Pair, Rgb, size
from unveil.models import catalogue
from unveil.models.model import GRAPH, RANGE, Model
from unveil.raster import Raster
from unveil.settings import DEFAULT_SCALE, Settings

BASELINES = {"upscale": "bicubic", "dehaze": "input", "derain": "input"}
_NOT_LEARNED = ("running_mean", "running_var", "num_batches_tracked")


@dataclass(frozen=True)
class Method:
    name: str
    restore: Callable[[Rgb], Rgb]
    precision: str | None = None
    parameters: int | None = None


def baseline(task: str, scale: int) -> Method:
    """MATLAB's bicubic enlargement, or the input as it is."""
    if task == "upscale":
        return Method(BASELINES[task], lambda x: bicubic(x, len(x) * scale, x.shape[1] * scale))
    return Method(BASELINES[task], lambda x: x)


def method(task: str, name: str, scale: int, **options: Any) -> Method:
    """A model, run exactly as the restoring commands run it. `options` are further Settings."""
    settings = Settings.of(task, name, scale=scale if task == "upscale" else None, **options)
    chain = Chain(settings)
    # A strength of 0 needs no runner, but its row still names one.
    runner = Chain(replace(settings, strength=1)).runners(1, 1, np.dtype(np.uint8))[0]
    return Method(
        runner.model.name,
        lambda x: chain.apply(Raster.of(x)).array(),
        runner.precision,
        parameters(runner.model),
    )


def lineup(task: str, names: Sequence[str], scale: int, **options: Any) -> list[Method]:
    """The baseline, which may also be named, and then each model once."""
    paths = [name for name in dict.fromkeys(names) if name != BASELINES[task]]
    models = [method(task, path, scale, **options) for path in paths]
    if len({model.name for model in models}) < len(models):
        models = [replace(model, name=path) for model, path in zip(models, paths, strict=True)]
    return [baseline(task, scale), *models]


def parameters(model: Model) -> int | None:
    """How many numbers were learned, or None for another maker's graph."""
    if not model.network:
        return None
    return sum(
        tensor.size
        for name, tensor in model.tensors().items()
        if not name.startswith((GRAPH, RANGE)) and not name.endswith(_NOT_LEARNED)
    )


def choose_scale(task: str, asked: int | None, names: Sequence[str], pair: Pair | None) -> int:
    """The scale that was asked for, else the one that `pair` shows, else the first model's."""
    if task != "upscale":
        Settings.of(task, scale=asked)  # refuses a scale
        return 1
    if asked:
        return asked
    if pair and pair.input:
        return max(2, size(pair.target)[0] // size(pair.input)[0])
    models = [name for name in names if name != BASELINES[task]]
    return catalogue.load(models[0], task).scale if models else DEFAULT_SCALE
