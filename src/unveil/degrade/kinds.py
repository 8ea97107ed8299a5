"""The degradations by name."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from unveil.degrade.camera import Bicubic, Camera
from unveil.degrade.dice import Dice
from unveil.degrade.haze import Haze
from unveil.degrade.rain import Rain
from unveil.errors import UsageError

Degradation = Callable[[Tensor, Dice], tuple[Tensor, Tensor]]
"""Clean N×3×H×W pictures in [0, 1] → an input and its target, both on 8-bit levels."""


def degradation(config: Mapping[str, Any], scale: int) -> Degradation:
    """Make the degradation that `config` describes: its `name`, and its class's arguments."""
    classes: dict[str, Callable[..., Degradation]]
    classes = {"haze": Haze, "rain": Rain} if scale == 1 else {"bicubic": Bicubic, "camera": Camera}
    arguments = dict(config) | ({} if scale == 1 else {"scale": scale})
    name = arguments.pop("name", None)
    if name not in classes:
        raise UsageError(f"the degradation {name!r} does not fit; use {' or '.join(classes)}")
    try:
        return classes[name](**arguments)
    except TypeError as error:
        raise UsageError(f"wrong settings for the degradation {name}: {error}") from error
