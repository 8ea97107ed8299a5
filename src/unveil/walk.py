"""Finding the files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

SYSTEM_NAMES = frozenset(
    {
        "$recycle.bin",
        "@eadir",
        "__macosx",
        "desktop.ini",
        "ehthumbs.db",
        "icon\r",
        "lost+found",
        "system volume information",
        "thumbs.db",
    }
)


def identity(path: Path) -> str | None:
    """What all names of one file or folder share, or None if there is nothing there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_dev}:{status.st_ino}"


def walk(folder: Path, avoided: frozenset[str | None]) -> Iterator[tuple[Path, OSError | None]]:
    """The visible files under `folder`, and with their errors the folders that cannot be read.

    Links are followed, except into the folders whose identities are `avoided`, or back up.
    """
    avoided |= {identity(folder)}
    try:
        with os.scandir(folder) as entries:  # not a list: a folder may hold a million
            for entry in entries:
                if entry.name.startswith(".") or entry.name.lower() in SYSTEM_NAMES:
                    continue
                path = folder / entry.name
                if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir may raise)
                    yield path, None
                elif identity(path) not in avoided:
                    yield from walk(path, avoided)
    except OSError as error:
        yield folder, error
