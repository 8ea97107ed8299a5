"""Compiled graphs on disk. The cache only saves time, so no fault in it is an error."""

import hashlib
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from unveil.files import whole_file

MOST_FILES = 64
_CHECK = 4


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "unveil")


def name_for(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return f"{digest.hexdigest()[:32]}.graph"


def _check(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECK)


def fetch(name: str) -> bytes | None:
    """What was stored, if it is intact. OpenVINO would run damaged weights, or crash on them."""
    with suppress(OSError, RuntimeError):  # the latter, for a user without a home
        stored = (_folder() / name).read_bytes()
        if (data := stored[_CHECK:]) and stored[:_CHECK] == _check(data):
            return data
    return None


def store(name: str, data: bytes) -> None:
    with suppress(OSError, RuntimeError):
        with whole_file(_folder() / name) as partial:
            partial.write_bytes(_check(data) + data)
        for old in sorted(_folder().glob("*.graph"), key=os.path.getmtime)[:-MOST_FILES]:
            old.unlink()
