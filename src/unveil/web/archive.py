"""Several results as one ZIP, made while it is sent, so that it takes no disk and little memory."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def drain(self) -> bytes:
        data, self.waiting = bytes(self.waiting), bytearray()
        return data


def zipped(files: Iterable[tuple[str, Path]]) -> Iterator[bytes]:
    """The archive of (name, path) pairs. A name that is taken gets a number."""
    pipe, taken = _Pipe(), set[str]()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, path in files:
            entry = zipfile.ZipInfo.from_file(path, _unique(name, taken))
            with path.open("rb") as source, archive.open(entry, "w") as target:
                while chunk := source.read(1 << 20):
                    target.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()


def _unique(name: str, taken: set[str]) -> str:
    wanted, numbers = Path(name), count(2)
    while name.casefold() in taken:  # many file systems ignore case
        name = f"{wanted.stem} ({next(numbers)}){wanted.suffix}"
    taken.add(name.casefold())
    return name
