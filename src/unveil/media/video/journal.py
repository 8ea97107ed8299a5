"""Keeps a job's encoded frames on disk, so that the next try goes on where a killed one stopped.

The file is a version line, a digest of all that the frames depend on, and then one record for each
frame in decoding order. A record that is torn or fails its checksum ends it.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from unveil.media.video.encoder import Coded

_VERSION = b"unveil video journal 1\n"
_FRAMING = struct.Struct("<II")  # the length and CRC-32 of what follows
_TIMES = struct.Struct("<qq??")


class Journal:
    """What an earlier try with the same `identity` left at `path`. Anything else is discarded."""

    def __init__(self, path: Path, identity: bytes) -> None:
        self.path, self._header = path, _VERSION + identity
        self.last: int | None = None
        """The time of the last frame that need not be made again."""
        self._end = 0
        if path.is_file():
            with path.open("rb") as file:
                latest = None
                for coded in self._records(file):
                    latest = coded.pts if latest is None else max(latest, coded.pts)
                    if coded.settled:
                        self.last, self._end = latest, file.tell()

    def extended_by(self, fresh: Iterable[Coded]) -> Iterator[Coded]:
        """The kept frames, and then the fresh ones, which are kept in turn."""
        with self.path.open("a+b") as file:
            file.truncate(self._end)
            file.seek(0)
            yield from self._records(file)
            if not self._end:
                file.write(self._header)
            for coded in fresh:
                body = _TIMES.pack(*coded[1:]) + coded.data
                file.write(_FRAMING.pack(len(body), zlib.crc32(body)) + body)
                file.flush()
                yield coded

    def _records(self, file: BinaryIO) -> Iterator[Coded]:
        if file.read(len(self._header)) != self._header:
            return
        while len(framing := file.read(_FRAMING.size)) == _FRAMING.size:
            length, checksum = _FRAMING.unpack(framing)
            body = file.read(length)
            if len(body) < _TIMES.size or zlib.crc32(body) != checksum:
                return
            yield Coded(body[_TIMES.size :], *_TIMES.unpack_from(body))
