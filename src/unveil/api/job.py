"""One file in, one file out: the function that the command, the page and a cluster all call."""

import shutil
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from unveil.engine.chain import Chain
from unveil.errors import Cancelled, UsageError
from unveil.files import whole_file
from unveil.media.formats import FORMATS, format_named, sniff
from unveil.media.picture import Picture
from unveil.media.video.kinds import CONTAINERS
from unveil.raster import Raster
from unveil.settings import Settings

Progress = Callable[[float], None]


def restore_file(
    settings: Settings,
    source: Path,
    target: Path,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> list[str]:
    """Write `target`, in its suffix's format, whole or not at all.

    Gives notes on what was not carried over. `progress` is told the share that is done, from 0
    to 1. Raises Cancelled soon after `cancel` is set.
    """

    def watch(share: float) -> None:
        if cancel and cancel.is_set():
            raise Cancelled
        if progress:
            progress(share)

    watch(0)
    if sniff(source) == "video":
        from unveil.api.video import restore_video, video_size

        same_kind = target.suffix.lower() == source.suffix.lower() and not settings.codec
        if same_kind and _only_copies(settings, lambda: [video_size(source)]):
            return _copy(source, target)
        return restore_video(replace(settings, format=None), source, target, progress, cancel)

    picture = Picture.open(source)
    same_kind = target.suffix.lower() == source.suffix.lower()
    if same_kind and _only_copies(settings, lambda: _sizes(picture)):
        for frame in picture.frames:  # a damaged file must not pass for a result
            for _ in frame.bands():
                watch(0)
        return _copy(source, target)
    restored = restore_picture(settings, picture, watch)
    return restored.save(target, None, settings.quality, settings.strip, settings.threads)


def restore_picture(settings: Settings, picture: Picture, watch: Progress | None = None) -> Picture:
    """The lazy result, frame for frame."""
    chain, count = Chain(settings), len(picture.frames)
    places = iter(range(count))

    def restore(frame: Raster) -> Raster:
        place = next(places)
        return chain.apply(frame, watch=watch and (lambda share: watch((place + share) / count)))

    return picture.map(restore)


def result_suffix(settings: Settings, source: Path) -> str:
    """The suffix of `source`'s result. A format that is asked for applies to its own kind."""
    kind = sniff(source)
    if settings.format:
        asked = format_suffix(settings.format)
        if (asked[1:] in CONTAINERS) == (kind == "video"):
            return asked
    if kind == "video":
        return source.suffix if source.suffix[1:].lower() in CONTAINERS else ".mp4"
    if kind not in ("heic", "ppm") and source.suffix.lower() in FORMATS[kind].suffixes:
        return source.suffix  # the usual case, for which a plan need not read the headers
    picture = Picture.open(source)
    copied = kind == "heic" and _only_copies(settings, lambda: _sizes(picture))
    return source.suffix if copied else picture.suffix


def result_size(settings: Settings, source: Path) -> tuple[int, int]:
    """The height and width of `source`'s result, from its headers."""
    if sniff(source) == "video":
        from unveil.api.video import video_size

        return settings.result_size(*video_size(source))
    return settings.result_size(*_sizes(Picture.open(source))[0])


def format_suffix(name: str) -> str:
    """The suffix for a format of pictures or of video that can be written."""
    key = name.lower().removeprefix(".")
    if key in CONTAINERS:
        return f".{key}"
    try:
        format = format_named(key)
    except UsageError:
        known = ", ".join([*FORMATS, *CONTAINERS])
        raise UsageError(f"Results cannot be written as {name!r}; choose from {known}.") from None
    return ".jpg" if key == format == "jpeg" else f".{key}"


def _sizes(picture: Picture) -> list[tuple[int, int]]:
    return [(frame.height, frame.width) for frame in picture.frames]


def _only_copies(settings: Settings, sizes: Callable[[], list[tuple[int, int]]]) -> bool:
    """Whether the file is large enough already, and nothing else is asked for."""
    alone = settings.tasks == ("upscale",) and not (settings.strip or settings.quality)
    return alone and bool(settings.long_side) and not any(settings.enlarges(*s) for s in sizes())


def _copy(source: Path, target: Path) -> list[str]:
    with whole_file(target) as partial:
        shutil.copyfile(source, partial)
    return []
