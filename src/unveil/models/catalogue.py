"""Finds a model by its name or its file."""

import os
from functools import lru_cache
from pathlib import Path

from unveil.errors import UnveilError, UsageError
from unveil.models.model import Model, read

SHIPPED = Path(__file__).with_name("shipped")
DEFAULTS = {"upscale": "photo", "dehaze": "gcanet-dehaze", "derain": "gcanet-derain"}
RUN_RESULT = "model.safetensors"
Name = str | os.PathLike[str]


def shipped() -> list[Model]:
    """The models inside the package. An upscaler is there once for each of its scales."""
    return [_open(path) for path in sorted(SHIPPED.glob("*.safetensors"))]


def scales(name: Name) -> tuple[int, ...]:
    """The scales that `name` was trained for, smallest first. They are (1,) for haze and rain."""
    return tuple(model.scale for model in family(name))


def load(name: Name, task: str | None = None, scale: int | None = None) -> Model:
    """Open a shipped model, a file or a training run's folder, by default at its largest scale."""
    models = family(name)
    if task not in (None, models[0].task):
        fitting = ", ".join(dict.fromkeys(m.name for m in shipped() if m.task == task))
        raise UsageError(f"{name} is a model to {models[0].task}, not to {task}; use {fitting}")
    for model in reversed(models):
        if scale in (None, model.scale):
            return model
    trained = " or ".join(str(model.scale) for model in models)
    raise UsageError(f"{name} has no weights for the scale {scale}; use {trained}")


def family(name: Name) -> list[Model]:
    """The model `name` at each of its scales, smallest first."""
    if models := _shipped_families().get(str(name)):
        return models
    path = Path(name).expanduser()
    if path.is_dir():
        path /= RUN_RESULT
    if not path.is_file():
        names = ", ".join(_shipped_families())
        raise UsageError(f"there is no model {name}; give a model's file, or one of {names}")
    return [_open(path)]


@lru_cache(maxsize=1)
def _shipped_families() -> dict[str, list[Model]]:
    models = shipped()
    return {model.name: [m for m in models if m.name == model.name] for model in models}


def _open(path: Path) -> Model:
    try:
        status = path.stat()
        return _open_version(path.absolute(), status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise UnveilError(f"cannot read the model {path} ({error}); check the file") from error


@lru_cache(maxsize=32)
def _open_version(path: Path, *version: int) -> Model:
    """`version` is only a key, so that a file that is trained again is read again."""
    if path.suffix.lower() == ".onnx":
        from unveil.models.foreign import read_onnx

        return read_onnx(path)
    if path.suffix.lower() in (".pth", ".pt"):
        from unveil.models.authors import read_checkpoint

        return read_checkpoint(path)
    if path.parent == SHIPPED:
        return read(path, path.stem.partition("-x")[0])
    return read(path, path.parent.name if path.name == RUN_RESULT else path.stem)
