"""The queue of jobs, their files, and the one thread that works through them."""

import asyncio
import os
import secrets
import shutil
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from unveil.api.job import restore_file, result_suffix
from unveil.batch.layout import Layout
from unveil.errors import explain
from unveil.media.formats import PICTURE_SUFFIXES, RAW_SUFFIXES, sniff
from unveil.media.picture import Picture
from unveil.settings import Settings
from unveil.web.limits import Limits, Refusal

State = Literal["waiting", "working", "done", "failed"]
GONE = "This result was cancelled, or has made room for newer ones; try again."


@dataclass(eq=False)
class Job:
    """One upload and its result. Of the user's `name`, only a known suffix reaches the disk."""

    name: str
    settings: Settings
    folder: Path
    state: State = "waiting"
    progress: float = 0
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    seconds: float = 0
    before: tuple[int, int] = (0, 0)
    """The picture's height and width."""
    suffix: str = ""
    """The result's."""
    upload_bytes: int = 0
    result_bytes: int = 0
    cancel: threading.Event = field(default_factory=threading.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    work: Future[None] | None = None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def source(self) -> Path:
        suffix = Path(self.name).suffix
        known = suffix.lower() in (*PICTURE_SUFFIXES, *RAW_SUFFIXES)
        return self.folder / f"upload-{self.id}{suffix if known else ''}"

    @property
    def target(self) -> Path:
        return self.folder / f"result-{self.id}{self.suffix}"

    @property
    def result_name(self) -> str:
        """As the command would call it."""
        name, label = Path(self.name), "_".join(self.settings.tasks)
        return Layout([name], None, label).target(name, name, self.suffix).name

    @property
    def finished(self) -> bool:
        return self.state in ("done", "failed")

    def examine(self, limits: Limits) -> None:
        """Read the upload's header, and refuse at once what cannot be done."""
        if sniff(self.source) == "video":
            raise Refusal(422, f"{self.name} is a video; use the unveil command for it.")
        picture = Picture.open(self.source)
        self.before = picture.height, picture.width
        height, width = self.settings.result_size(*self.before)
        limits.check_picture(self.name, picture, height * width / (picture.height * picture.width))
        self.suffix = result_suffix(self.settings, self.source)

    def run(self) -> None:
        self.state, start = "working", time.perf_counter()
        try:
            notes = restore_file(self.settings, self.source, self.target, self._report, self.cancel)
            self.notes = [self.in_own_names(note) for note in notes]
            self.result_bytes = self.target.stat().st_size
            self.seconds, self.progress, self.state = time.perf_counter() - start, 1, "done"
        except Exception as error:
            self.error, self.state = self.in_own_names(explain(error)), "failed"

    def _report(self, progress: float) -> None:
        self.progress = progress

    async def result(self) -> Path:
        """The result's file, when it is there."""
        await self.wait(None)
        if self.error:
            raise Refusal(422, self.error)
        return self.target

    async def wait(self, seconds: float | None) -> None:
        """Return when the job is finished, or after `seconds`."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ended.wait(), seconds)
        if self.cancel.is_set():
            raise Refusal(404, GONE)

    def in_own_names(self, message: str) -> str:
        """`message` with the user's file names in place of the server's paths."""
        message = message.replace(f"{self.folder}{os.sep}", "")
        message = message.replace(self.target.name, self.result_name)
        return message.replace(self.source.name, self.name)


class Jobs:
    """Use it from the event loop only. One job runs at a time, since each takes every core."""

    def __init__(self, folder: Path, limits: Limits) -> None:
        self.folder, self.limits = folder, limits
        self._jobs: dict[str, Job] = {}
        self._worker = ThreadPoolExecutor(1, "unveil-job")
        self._closed = False

    def __getitem__(self, id: str) -> Job:
        if id not in self._jobs:
            raise Refusal(404, GONE)
        return self._jobs[id]

    @contextmanager
    def admit(self, name: str, settings: Settings) -> Iterator[Job]:
        """Hold a place while the block fills the job's source, and queue the job if it succeeds."""
        unfinished = sum(not job.finished for job in self._jobs.values())
        if unfinished >= self.limits.queue or self._closed:
            raise Refusal(503, "The server is busy with other pictures; try again in a moment.")
        job = Job(name, settings, self.folder / secrets.token_hex(12))
        job.folder.mkdir()
        self._jobs[job.id] = job
        try:
            yield job
            if self._closed:
                raise Refusal(404, GONE)
        except BaseException:
            self.remove(job)
            raise
        loop = asyncio.get_running_loop()
        job.work = self._worker.submit(job.run)
        job.work.add_done_callback(lambda _: loop.call_soon_threadsafe(self._ended, job))

    def remove(self, job: Job) -> None:
        """Forget a job, stop it, and delete its files once it has let go of them."""
        self._jobs.pop(job.id, None)
        job.cancel.set()
        if job.work is None or job.work.cancel() or job.work.done():
            shutil.rmtree(job.folder, ignore_errors=True)

    async def close(self) -> None:
        self._closed = True
        for job in list(self._jobs.values()):
            self.remove(job)
        await asyncio.to_thread(self._worker.shutdown)

    def _ended(self, job: Job) -> None:
        job.ended.set()
        if job.cancel.is_set():
            self.remove(job)
        kept = [other for other in self._jobs.values() if other.finished]
        excess = sum(k.upload_bytes + k.result_bytes for k in kept) - self.limits.kept_bytes
        for index, old in enumerate(other for other in kept if other is not job):
            if excess > 0 or len(kept) - index > self.limits.kept_jobs:
                excess -= old.upload_bytes + old.result_bytes
                self.remove(old)
