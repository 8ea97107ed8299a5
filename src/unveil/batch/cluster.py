"""Running files on a Dask scheduler's workers, which share this machine's storage."""

import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from unveil import __version__
from unveil.batch.plan import Item
from unveil.batch.workers import Outcome, WorkerLost, attempt
from unveil.errors import UnveilError, explain
from unveil.settings import Settings

CONNECT_SECONDS = 10
WORKER_SECONDS = 30
"""How long a job waits at its start for the cluster to have a worker."""
RECOUNT_SECONDS = 5
SCHEDULER_LOST = (CancelledError, ClosedClientError, CommClosedError)


def _fault(version: str, paths: Sequence[Path]) -> str | None:
    """On a worker: why it cannot do the job."""
    if version != __version__:
        return f"has unveil {__version__}, not {version}; install the same version everywhere"
    for path in paths:
        if not path.exists():
            return f"cannot see {path}; mount the storage at the same path everywhere"
    return None


def _restore(version: str, needed: Sequence[Path], settings: Settings, item: Item) -> Outcome:
    """On a worker, which may have joined since the job was checked."""
    if fault := _fault(version, needed):
        return Outcome(item, error=f"Its worker {fault}.")
    return attempt(settings, item)


class Cluster:
    """Workers for `batch.workers.run`. Each keeps its models loaded from file to file."""

    def __init__(self, client: Client, settings: Settings, record: Path) -> None:
        self._client, self._settings, self._record = client, settings, record.absolute()
        self._room, self._counted = 0, -float("inf")

    def check(self, paths: Sequence[Path]) -> None:
        """Refuse workers that have another version, or cannot see `paths` and the job's record."""
        needed = [*(path.absolute() for path in paths), self._record]
        try:
            faults = self._client.run(_fault, __version__, needed)
        except Exception as error:  # whatever importing unveil raised there
            raise UnveilError(
                f"A worker cannot run unveil ({explain(error)}); "
                f"install unveil {__version__} on every worker."
            ) from error
        for worker, fault in faults.items():
            if fault:
                raise UnveilError(f"The worker {worker} {fault}.")

    def room(self, item: Item) -> int:
        # Two files a thread keep it busy, and leave few to suspect when a worker dies.
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            self._room, self._counted = 2 * sum(self._client.nthreads().values()), time.monotonic()
        return max(self._room, 2)

    def submit(self, item: Item) -> Future[Any]:
        there = replace(item, source=item.source.absolute(), target=item.target.absolute())
        job = __version__, [self._record], self._settings, there
        # Not Dask's own executor, whose futures may never finish if the scheduler is lost.
        finished: Future[Any] = Future()
        self._client.submit(_restore, *job, pure=False).add_done_callback(finished.set_result)
        return finished

    def result(self, future: Future[Any], item: Item) -> Outcome:
        try:
            return replace(future.result().result(), item=item)
        except KilledWorker as error:
            raise WorkerLost from error
        except SCHEDULER_LOST:
            raise
        except Exception as error:  # such as a late worker's, which cannot import unveil
            return Outcome(item, error=f"Its worker failed ({explain(error)}); check that worker.")

    def share(self, item: Item) -> float:
        return 0

    def stop(self, running: dict[Future[Any], Item]) -> None:
        """Closing the client withdraws the files that no worker has begun."""


@contextmanager
def connect(address: str, settings: Settings, record: Path) -> Iterator[Cluster]:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs what it raises
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UnveilError(
            f"No Dask scheduler answers at {address}; start one, or check the address."
        ) from error
    try:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError as error:
            raise UnveilError(
                f"The scheduler at {address} has no workers; start some with `dask worker`."
            ) from error
        yield Cluster(client, settings, record)
    except SCHEDULER_LOST as error:
        raise UnveilError("The scheduler was lost; start it again, and add --resume.") from error
    finally:
        client.close()
