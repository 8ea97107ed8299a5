"""Restores a video, from a file or standard input to a file or standard output."""

import hashlib
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import unveil
from unveil.api.ahead import Ahead
from unveil.api.steady import Steadier
from unveil.engine.chain import Chain
from unveil.errors import Cancelled, UnveilError, UsageError
from unveil.files import whole_file
from unveil.media.video.encoder import Coded
from unveil.media.video.journal import Journal
from unveil.media.video.kinds import container_named
from unveil.media.video.rgb import Frame
from unveil.media.video.sink import Sink, open_sink
from unveil.media.video.source import Source
from unveil.raster import Raster
from unveil.settings import Settings

Progress = Callable[[float], None]

PIPE_FORMAT = "mkv"
WARM_UP = 24
"""Frames that a resumed job looks at again, so that its smoothed state joins without a step."""


def video_size(source: Path) -> tuple[int, int]:
    """The height and width of the frames, once they are upright."""
    with closing(Source(source)) as video:
        return video.look.height, video.look.width


def restore_video(
    settings: Settings,
    source: Path | None,
    target: Path | None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> list[str]:
    """Write `target` whole or not at all, and give notes on what was not carried over.

    None means standard input or output. From file to file, an interrupted job leaves a hidden
    journal beside the target, and the same job goes on from there.
    """
    kind = container_named(target.suffix if target else settings.format or PIPE_FORMAT)
    if (source is None and sys.stdin.isatty()) or (target is None and sys.stdout.isatty()):
        raise UsageError("`-` stands for a pipe, but this is a terminal; pipe it, or name a file.")
    chain = Chain(settings, video=True)
    # Unbuffered, so that a frame is neither waited for nor left behind a lock at exit.
    origin = source or os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False)
    with closing(Source(origin, settings.threads)) as video:
        job = _Job(chain, video, progress, cancel)
        if target is None:
            with open_sink(sys.stdout.buffer, kind, video, settings) as sink:
                job.run(sink)
        else:
            with (
                whole_file(target) as unfinished,
                Journal(unfinished.with_suffix(".resume")) as journal,
                open_sink(unfinished, kind, video, settings) as sink,
            ):
                if source:
                    journal.open(job.identity(source, sink))
                if journal.discarded:
                    sink.notes.append(
                        "An unfinished try had other settings or input; it was not used."
                    )
                job.run(sink, journal if source else None)
        if video.ended_early:
            raise UnveilError(
                "Standard input was cut off, so the result is short; check its sender."
            )
    if progress:
        progress(1.0)
    return [*video.notes, *sink.notes]


pipe = restore_video
"""The name under which the command calls it for `-`."""


class _Job:
    """Decoding, restoring and encoding, each in a thread of its own."""

    def __init__(
        self, chain: Chain, video: Source, progress: Progress | None, cancel: threading.Event | None
    ) -> None:
        self._chain, self._video, self._progress = chain, video, progress
        self._cancel, self._stopped = cancel or threading.Event(), False

    def identity(self, source: Path, sink: Sink) -> bytes:
        """A digest of everything that decides the encoded frames."""
        look = self._video.look
        dtype = np.dtype(np.uint16 if look.deep else np.uint8)
        runners = self._chain.runners(look.height, look.width, dtype)
        facts = [
            unveil.__version__,
            asdict(replace(self._chain.settings, threads=None, models=())),
            [_digest(path) for path in (source, *(runner.model.path for runner in runners))],
            [runner.precision for runner in runners],
            sink.encoder.header.hex(),
        ]
        return hashlib.sha256(json.dumps(facts).encode()).digest()

    def run(self, sink: Sink, journal: Journal | None = None) -> None:
        done = journal.last if journal else None
        step = 1 / (self._video.rate * self._video.time_base)
        decoded = Ahead(self._video.frames(None if done is None else done - int(WARM_UP * step)), 1)
        restored = Ahead(self._restored(decoded, done), 1)
        try:
            coded: Iterable[Coded] = sink.encoder.encode(self._reported(restored))
            sink.write(journal.extended_by(coded) if journal else coded)
        finally:
            self._stopped = True
            decoded.close(None if self._video.path else 0.5)
            restored.close()

    def _restored(self, frames: Iterable[Frame], done: int | None) -> Iterator[Frame]:
        steadier = Steadier()
        for frame in frames:
            self._check()
            result = self._chain.apply(Raster.of(frame.pixels), steadier, self._check)
            if done is None or frame.pts > done:
                yield frame._replace(pixels=result.array())

    def _reported(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            yield frame
            if self._progress:
                self._progress(self._video.share(frame.pts))
            self._check()

    def _check(self, _share: float = 0) -> None:
        if self._stopped or self._cancel.is_set():
            raise Cancelled


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
