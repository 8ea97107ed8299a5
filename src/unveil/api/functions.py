"""The Python functions. They keep their models loaded, and any number of threads may call them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from unveil.api.job import restore_picture
from unveil.engine.chain import Chain
from unveil.errors import UsageError
from unveil.media import arrays
from unveil.media.picture import Picture
from unveil.settings import ModelName, Settings

if TYPE_CHECKING:
    from PIL.Image import Image

File = str | os.PathLike[str]
Models = ModelName | Sequence[ModelName] | None

LOADED_BYTES = 2**29
"""A file's result up to this size is computed at once. A larger one is streamed as it is saved."""


@dataclass(frozen=True)
class Restored(Picture):
    """A Picture whose `save` follows the settings that it was restored with."""

    _settings: Settings = field(kw_only=True, repr=False)

    def save(
        self,
        path: File,
        format: str | None = None,
        quality: int | None = None,
        strip: bool = False,
        threads: int | None = None,
    ) -> list[str]:
        asked = self._settings
        quality = asked.quality if quality is None else quality
        return super().save(
            path, format or asked.format, quality, strip or asked.strip, threads or asked.threads
        )


@overload
def restore(
    image: File, task: str | Sequence[str], model: Models = None, **settings: Any
) -> Picture: ...
@overload
def restore[Source: (np.ndarray, Image, Picture)](
    image: Source, task: str | Sequence[str], model: Models = None, **settings: Any
) -> Source: ...
def restore(image: Any, task: str | Sequence[str], model: Models = None, **settings: Any) -> Any:
    """Run one task, or several in turn, with the command's settings as keywords.

    An H×W or H×W×C array of uint8, uint16 or floats gives the same kind of array, and is never
    changed. A Pillow image gives a Pillow image. A path or a Picture gives a Picture.
    """
    asked = Settings.of(task, model, **settings)
    if isinstance(image, np.ndarray):
        return arrays.to_array(Chain(asked).apply(arrays.from_array(image)), image)
    if isinstance(image, str | os.PathLike | Picture):
        result = restore_picture(
            asked, image if isinstance(image, Picture) else Picture.open(image)
        )
        size = sum(f.height * f.width * f.channels * f.dtype.itemsize for f in result.frames)
        result = result.loaded() if size <= LOADED_BYTES else result
        parts: dict[str, Any] = vars(result) | {"_settings": asked}
        return Restored(**parts)

    from PIL.Image import Image

    if not isinstance(image, Image):
        raise UsageError(
            f"A {type(image).__name__} is no picture; give a NumPy array, a Pillow image or a path."
        )
    restored = arrays.to_pillow(Chain(asked).apply(arrays.from_pillow(image)), image)
    if asked.strip:
        restored.info = {k: v for k, v in restored.info.items() if k == "icc_profile"}
    return restored


@overload
def upscale(image: File, scale: float | None = None, **settings: Any) -> Picture: ...
@overload
def upscale[Source: (np.ndarray, Image, Picture)](
    image: Source, scale: float | None = None, **settings: Any
) -> Source: ...
def upscale(image: Any, scale: float | None = None, **settings: Any) -> Any:
    """Enlarge ×4, by a `scale` from 1 to 16, or to a `width`, `height` or `long_side`.

    It takes and gives what `restore` does.
    """
    return restore(image, "upscale", scale=scale, **settings)


@overload
def dehaze(image: File, strength: float = 1.0, **settings: Any) -> Picture: ...
@overload
def dehaze[Source: (np.ndarray, Image, Picture)](
    image: Source, strength: float = 1.0, **settings: Any
) -> Source: ...
def dehaze(image: Any, strength: float = 1.0, **settings: Any) -> Any:
    """Clear haze and fog, with a `strength` from 0 to 2. It takes and gives what `restore` does."""
    return restore(image, "dehaze", strength=strength, **settings)


@overload
def derain(image: File, strength: float = 1.0, **settings: Any) -> Picture: ...
@overload
def derain[Source: (np.ndarray, Image, Picture)](
    image: Source, strength: float = 1.0, **settings: Any
) -> Source: ...
def derain(image: Any, strength: float = 1.0, **settings: Any) -> Any:
    """Clear rain streaks, with a `strength` from 0 to 2. It takes and gives what `restore` does."""
    return restore(image, "derain", strength=strength, **settings)
