"""What to do to a picture, as one plain value that the command, the page and a cluster share."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from unveil.errors import UsageError

Task = Literal["upscale", "dehaze", "derain"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float32", "bfloat16", "int8"]
ModelName = str | os.PathLike[str]

TASKS: tuple[str, ...] = get_args(Task)
DEFAULT_SCALE = 4
MAX_SCALE = 16

_SIZES = ("scale", "width", "height", "long_side")
_NUMBERS: dict[str, tuple[type, int, int]] = {
    "scale": (float, 1, MAX_SCALE),
    "width": (int, 1, 2**31 - 1),
    "height": (int, 1, 2**31 - 1),
    "long_side": (int, 1, 2**31 - 1),
    "strength": (float, 0, 2),
    "quality": (int, 1, 100),
    "threads": (int, 1, 4096),
    "tile": (int, 1, 2**31 - 1),
}


@dataclass(frozen=True)
class Settings:
    """One job. Wrong values raise UsageError; `Settings(**json_object)` undoes `asdict`."""

    tasks: tuple[str, ...]
    """In the order that they run."""
    models: tuple[str, ...] = ()
    """Names or files, each used for its own task. The other tasks take their defaults."""
    scale: float | None = None
    width: int | None = None
    height: int | None = None
    long_side: int | None = None
    strength: float = 1.0
    format: str | None = None
    quality: int | None = None
    codec: str | None = None
    strip: bool = False
    device: str = "auto"
    precision: str = "auto"
    threads: int | None = None
    tile: int | None = None

    @classmethod
    def of(
        cls,
        task: str | Sequence[str],
        model: ModelName | Sequence[ModelName] | None = None,
        **rest: Any,
    ) -> Settings:
        """Settings from one task or several, and one model or several."""
        tasks = [task] if isinstance(task, str) else task
        models = [model] if isinstance(model, str | os.PathLike) else model or []
        return cls(tuple(tasks), tuple(os.fspath(name) for name in models), **rest)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tasks", tuple(self.tasks))
        object.__setattr__(self, "models", tuple(self.models))
        for name, limits in _NUMBERS.items():
            if (value := getattr(self, name)) is not None or name == "strength":
                object.__setattr__(self, name, _number(name, value, *limits))
        _choice("device", self.device, get_args(Device))
        _choice("precision", self.precision, get_args(Precision))
        for task in self.tasks:
            _choice("task", task, TASKS)
        if not self.tasks or len(set(self.tasks)) < len(self.tasks):
            raise UsageError(f"Give at least one task, and each only once: {', '.join(TASKS)}.")
        sizes = [name.replace("_", " ") for name in _SIZES if getattr(self, name) is not None]
        if len(sizes) > 1:
            raise UsageError(f"The {' and the '.join(sizes)} each set the size; give only one.")
        if sizes and "upscale" not in self.tasks:
            raise UsageError(f"The {sizes[0]} is for upscaling; leave it out, or add that task.")
        if self.strength != 1 and self.tasks == ("upscale",):
            raise UsageError("The strength is for haze and rain; leave it out when upscaling.")

    def enlarges(self, height: int, width: int) -> bool:
        """Whether a picture of this size goes through the upscaler."""
        large_enough = self.long_side is not None and max(height, width) >= self.long_side
        return "upscale" in self.tasks and not large_enough

    def result_size(self, height: int, width: int) -> tuple[int, int]:
        """The result's height and width. Refuses a picture that would need a scale out of range."""
        if not self.enlarges(height, width):
            return height, width
        if self.width:
            scale = self.width / width
        elif self.height:
            scale = self.height / height
        elif self.long_side:
            scale = self.long_side / max(height, width)
        else:
            scale = self.scale or DEFAULT_SCALE
        if not 1 <= scale <= MAX_SCALE:
            remedy = "a larger size, or use --long-side" if scale < 1 else "a smaller size"
            raise UsageError(
                f"A picture of {width}×{height} would need a scale of {scale:.4g}, and the range "
                f"is 1 to {MAX_SCALE}; ask for {remedy}."
            )
        return int(height * scale + 0.5), int(width * scale + 0.5)


def _number(name: str, value: Any, kind: type, least: int, most: int) -> Any:
    if not isinstance(value, Integral if kind is int else Real) or not least <= kind(value) <= most:
        what = "a whole number" if kind is int else "a number"
        raise UsageError(
            f"The {name.replace('_', ' ')} cannot be {value!r}; give {what} from {least} to {most}."
        )
    return kind(value)


def _choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"There is no {name} {value!r}; choose from {', '.join(choices)}.")
