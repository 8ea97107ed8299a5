"""Every input's result, decided and checked before any work starts."""

import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unveil.api.job import result_suffix
from unveil.batch.layout import MEDIA_SUFFIXES, Layout
from unveil.errors import UnveilError, UsageError, explain
from unveil.media.formats import RAW_SUFFIXES, VIDEO_SUFFIXES
from unveil.settings import Settings
from unveil.walk import identity, walk

COMPANIONS = frozenset({".ovr", ".msk", ".thm", ".lrv", ".m4a", *RAW_SUFFIXES})
"""Files that look like pictures or video inside, but lie in a folder as something else."""


@dataclass(frozen=True)
class Item:
    source: Path
    target: Path
    weight: int = 0
    """The source's bytes, which stand in for its share of the work."""
    error: str | None = None
    """Why the source cannot be restored, if that is known already."""

    @property
    def video(self) -> bool:
        return self.target.suffix.lower() in VIDEO_SUFFIXES


class Plan:
    """A job's items, in a temporary database, so that a million of them need little memory."""

    def __init__(self, settings: Settings, layout: Layout) -> None:
        self._settings, self._layout = settings, layout
        self.skipped: Counter[str] = Counter()
        """The files that are neither pictures nor video, by suffix."""
        self.finished = 0
        """How many results an earlier try has made."""
        self._db = sqlite3.connect("")
        self._db.execute(
            "CREATE TABLE items (source, target, weight, error, source_id, target_id, place, made,"
            " UNIQUE (place, source_id) ON CONFLICT IGNORE)"  # a file named twice is done once
        )
        self._db.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._rows())

    def close(self) -> None:
        self._db.close()

    def check(self, overwrite: bool, resume: bool, stale_before: int = 0) -> None:
        """Refuse a job that would lose a file. On `resume`, drop what is done."""
        if resume:  # as when the shell's *.jpg now finds the first try's results too
            self._db.execute(
                "DELETE FROM items WHERE source_id IN"
                " (SELECT target_id FROM items WHERE target_id != source_id)"
            )
        if found := self._paths(
            "SELECT target FROM items WHERE target_id IN (SELECT source_id FROM items)"
        ):
            raise UsageError(f"A result would replace the input {found[0]}; give another -o.")
        if found := self._paths(
            "SELECT min(source), max(source), target FROM items WHERE error IS NULL"
            " GROUP BY place HAVING count(*) > 1"
        ):
            raise UsageError(
                "{} and {} would both become {}; rename one, or run them apart.".format(*found)
            )
        if resume:
            dropped = self._db.execute("DELETE FROM items WHERE made >= ?", [stale_before])
            self.finished = dropped.rowcount
        elif not overwrite and (
            found := self._paths("SELECT target FROM items WHERE made NOT NULL")
        ):
            raise UsageError(
                f"{found[0]} already exists; add --overwrite to replace results, "
                "or --resume to do only what is missing."
            )

    def totals(self) -> tuple[int, int]:
        """How many files are still to be tried, and their weight."""
        query = "SELECT count(*), total(weight) FROM items WHERE error IS NULL"
        count, weight = self._db.execute(query).fetchone()
        return count, int(weight)

    def __iter__(self) -> Iterator[Item]:
        query = "SELECT source, target, weight, error FROM items ORDER BY source"
        for source, target, weight, error in self._db.execute(query):
            yield Item(_path(source), _path(target), weight, error and os.fsdecode(error))

    def _paths(self, query: str) -> list[Path]:
        return [_path(value) for value in self._db.execute(f"{query} LIMIT 1").fetchone() or ()]

    def _rows(self) -> Iterator[tuple[object, ...]]:
        for item in self._items():
            # As bytes, since a name need not be valid text.
            paths = os.fsencode(item.source), os.fsencode(item.target)
            error = item.error and os.fsencode(item.error)
            result = None if error else identity(item.target)
            made = item.target.stat().st_mtime_ns if result else None
            place = _place(item.target)
            yield *paths, item.weight, error, identity(item.source), result, place, made

    def _items(self) -> Iterator[Item]:
        layout = self._layout
        outputs = frozenset(identity(layout.folder(one)) for one in layout.inputs if one.is_dir())
        for given in layout.inputs:
            if not given.is_dir():
                yield self._item(given, given)
                continue
            for source, error in walk(given, outputs):
                suffix = source.suffix.lower()
                if error:
                    yield Item(source, source, error=explain(error))
                    continue
                item = None if suffix in COMPANIONS else self._item(given, source)
                if item and (suffix in MEDIA_SUFFIXES or not item.error):
                    yield item
                else:
                    self.skipped[suffix] += 1

    def _item(self, given: Path, source: Path) -> Item:
        try:
            target = self._layout.target(given, source, result_suffix(self._settings, source))
            if target.is_dir():
                raise UnveilError(f"A folder has the result's name, {target}; give another -o.")
            return Item(source, target, source.stat().st_size)
        except (UnveilError, OSError) as error:
            return Item(source, source, error=explain(error))


def _place(target: Path) -> bytes:
    """What two spellings of one result's path share."""
    place = os.path.realpath(target.parent) + os.sep + target.name
    return os.fsencode(place.casefold() if sys.platform in ("darwin", "win32") else place)


def _path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))
