"""Enlarge pictures and video, and clear them of haze and rain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unveil.errors import UnveilError, UsageError

if TYPE_CHECKING:
    from unveil.api.functions import dehaze, derain, restore, upscale
    from unveil.api.stream import stream
    from unveil.media.picture import Picture

__version__ = "0.1.0"
__all__ = [
    "Picture",
    "UnveilError",
    "UsageError",
    "dehaze",
    "derain",
    "restore",
    "stream",
    "upscale",
]

# Loaded on first use, so that `unveil --help` and `unveil.nn` do not pay for the engine.
_HOMES = dict.fromkeys(("upscale", "dehaze", "derain", "restore"), "api.functions") | {
    "stream": "api.stream",
    "Picture": "media.picture",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unveil' has no attribute {name!r}")
    return getattr(import_module(f"unveil.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
