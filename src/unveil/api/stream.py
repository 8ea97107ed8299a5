"""Restores a live feed of arrays."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from unveil.api.ahead import Ahead
from unveil.api.steady import Steadier
from unveil.engine.chain import Chain
from unveil.errors import UsageError
from unveil.media import arrays
from unveil.raster import Pixels
from unveil.settings import ModelName, Settings


def stream(
    frames: Iterable[Pixels],
    task: str | Sequence[str] = "dehaze",
    model: ModelName | Sequence[ModelName] | None = None,
    *,
    drop: bool = False,
    **settings: Any,
) -> Stream:
    """Restore each frame as `restore` would, but steadily from one to the next.

    Frames are H×W or H×W×C arrays of uint8, uint16 or floats, and may change size. Each result is
    given before the next frame is asked for. With `drop`, a thread reads the feed at its own pace,
    only the newest frame is restored, and `dropped` counts the others.
    """
    return Stream(Chain(Settings.of(task, model, **settings), video=True), iter(frames), drop)


class Stream(Iterator[Pixels]):
    """The restored frames. Leaving it, or `close`, stops the reading of the feed."""

    def __init__(self, chain: Chain, frames: Iterator[Pixels], drop: bool) -> None:
        self._readers: list[Ahead[Pixels]] = []
        # The generator does not refer to this object, so it ends as soon as this is let go.
        self._results = _restored(chain, frames, self._readers if drop else None)

    @property
    def dropped(self) -> int:
        """How many frames were passed over so far."""
        return sum(reader.dropped for reader in self._readers)

    def __next__(self) -> Pixels:
        return next(self._results)

    def close(self) -> None:
        self._results.close()


def _restored(
    chain: Chain, frames: Iterator[Pixels], readers: list[Ahead[Pixels]] | None
) -> Generator[Pixels]:
    frames, steadier = map(_checked, frames), Steadier(urgent=True)
    if readers is not None:
        # Copied, since a camera may fill the same array again while it is being restored.
        frames = Ahead((frame.copy() for frame in frames), 1, drop=True)
        readers.append(frames)
    try:
        for frame in frames:
            yield arrays.to_array(chain.apply(arrays.from_array(frame), steadier), frame)
    finally:
        for reader in readers or ():
            reader.close(patience=0)


def _checked(frame: object) -> Pixels:
    if not isinstance(frame, np.ndarray):
        raise UsageError(f"A frame is a {type(frame).__name__}; give NumPy arrays of RGB.")
    return frame
