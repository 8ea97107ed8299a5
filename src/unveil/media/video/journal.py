"""Keeps a job's encoded frames on disk, so that the next try goes on where a killed one stopped.

The file is a version line, a digest of all that the frames depend on, and then one record for each
frame in decoding order. A record that is torn or fails its checksum ends it.
"""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Self

from unveil.errors import UnveilError
from unveil.media.video.encoder import Coded

_VERSION = b"unveil video journal 1\n"
_FRAMING = struct.Struct("<II")  # the length and CRC-32 of what follows
_TIMES = struct.Struct("<qq??")


class Journal:
    """As a context, it removes its file unless another try could use it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self.last: int | None = None
        """The time of the last frame that need not be made again."""
        self.discarded = False
        """Whether the frames that were there belonged to another job."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._file is None:
            return
        empty = self._file.tell() <= len(self._header) and self.last is None
        self._file.close()
        # After an UnveilError, the same job would only fail again.
        if empty or error is None or isinstance(error, UnveilError):
            self._path.unlink(missing_ok=True)

    def open(self, identity: bytes) -> None:
        """Keep what a try with the same `identity` left, up to the last point to go on from."""
        self._header = _VERSION + identity
        file = self._file = self._path.open("a+b")
        end, latest = 0, None
        for coded in self._records(file):
            latest = coded.pts if latest is None else max(latest, coded.pts)
            if coded.settled:
                self.last, end = latest, file.tell()
        self.discarded = latest is None and file.seek(0, os.SEEK_END) > len(self._header)
        file.truncate(end)
        if not file.seek(end):
            file.write(self._header)

    def extended_by(self, fresh: Iterable[Coded]) -> Iterator[Coded]:
        """The kept frames, and then the fresh ones, which are kept in turn."""
        assert self._file is not None
        yield from self._records(self._file)
        for coded in fresh:
            body = _TIMES.pack(*coded[1:]) + coded.data
            self._file.write(_FRAMING.pack(len(body), zlib.crc32(body)) + body)
            self._file.flush()
            yield coded

    def _records(self, file: BinaryIO) -> Iterator[Coded]:
        file.seek(0)
        if file.read(len(self._header)) != self._header:
            return
        while len(framing := file.read(_FRAMING.size)) == _FRAMING.size:
            length, checksum = _FRAMING.unpack(framing)
            body = file.read(length)
            if len(body) < _TIMES.size or zlib.crc32(body) != checksum:
                return
            yield Coded(body[_TIMES.size :], *_TIMES.unpack_from(body))
