"""Running a plan's files side by side, through one loop for threads and for a cluster."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Protocol

from unveil.api.job import restore_file
from unveil.batch.plan import Item
from unveil.errors import explain
from unveil.files import partial_path
from unveil.settings import Settings

TICK_SECONDS = 0.2
GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Outcome:
    item: Item
    notes: tuple[str, ...] = ()
    """What could not be carried over."""
    error: str | None = None


class WorkerLost(Exception):
    """The file's worker died, perhaps through another file's fault."""


class Workers(Protocol):
    def room(self, item: Item) -> int:
        """How many files may be under way with this one."""

    def submit(self, item: Item) -> Future[Any]: ...

    def result(self, future: Future[Any], item: Item) -> Outcome:
        """A finished future's outcome. Raises WorkerLost."""

    def share(self, item: Item) -> float:
        """How much of a file that is under way is done, from 0 to 1."""

    def stop(self, running: dict[Future[Any], Item]) -> None:
        """Give up these files promptly."""


def attempt(
    settings: Settings,
    item: Item,
    progress: Callable[[float], None] | None = None,
    cancel: threading.Event | None = None,
) -> Outcome:
    """Restore one file. Whatever goes wrong with it costs only itself."""
    try:
        notes = restore_file(settings, item.source, item.target, progress, cancel)
    except Exception as error:
        return Outcome(item, error=explain(error))
    return Outcome(item, tuple(notes))


def run(
    items: Iterable[Item], workers: Workers, progress: Callable[[float], None]
) -> Generator[Outcome]:
    """Yield outcomes as files finish. `progress` is told the total weight that is done."""
    running: dict[Future[Any], Item] = {}
    suspects: list[Item] = []
    done = 0

    def drain(most: int, alone: bool = False) -> Iterator[Outcome]:
        nonlocal done
        while len(running) > most:
            for future in wait(running, TICK_SECONDS, FIRST_COMPLETED).done:
                item = running.pop(future)
                try:
                    outcome = workers.result(future, item)
                except WorkerLost:
                    if not alone:
                        suspects.append(item)
                        continue
                    partial_path(item.target).unlink(missing_ok=True)
                    outcome = Outcome(
                        item, error="It killed its worker every time; try it with more memory."
                    )
                done += item.weight
                yield outcome
            progress(done + sum(item.weight * workers.share(item) for item in running.values()))

    try:
        for item in items:
            if item.error:
                yield Outcome(item, error=item.error)
                continue
            yield from drain(workers.room(item) - 1)
            running[workers.submit(item)] = item
        yield from drain(0)
        for item in suspects:
            running[workers.submit(item)] = item
            yield from drain(0, alone=True)
    finally:
        workers.stop(running)


class Threads:
    """This machine. While one file is decoded or encoded, the engine works on another."""

    def __init__(self, settings: Settings, cores: int) -> None:
        self._settings, self._files = settings, cores + 1
        self._pool = ThreadPoolExecutor(self._files, "unveil-file")
        self._cancel = threading.Event()
        self._shares: dict[Item, float] = {}

    def room(self, item: Item) -> int:
        return 1 if item.video else self._files  # a video's codecs fill the cores by themselves

    def submit(self, item: Item) -> Future[Any]:
        def progress(share: float) -> None:
            self._shares[item] = share

        return self._pool.submit(attempt, self._settings, item, progress, self._cancel)

    def result(self, future: Future[Any], item: Item) -> Outcome:
        self._shares.pop(item, None)
        return future.result()

    def share(self, item: Item) -> float:
        return self._shares.get(item, 0)

    def stop(self, running: dict[Future[Any], Item]) -> None:
        self._cancel.set()
        self._pool.shutdown(wait=False)
        try:
            wait(running, GRACE_SECONDS)  # some encoders cannot be interrupted
        finally:
            for item in running.values():
                partial_path(item.target).unlink(missing_ok=True)
