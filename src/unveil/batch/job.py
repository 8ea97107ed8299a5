"""A job over files and folders, from its plan to its last result."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from unveil.api.job import format_suffix
from unveil.batch.layout import Layout
from unveil.batch.plan import Plan
from unveil.batch.record import Record
from unveil.batch.workers import Outcome, Threads, Workers, run
from unveil.engine.chain import Chain
from unveil.errors import UnveilError, UsageError
from unveil.machine import cores
from unveil.media.formats import FORMATS
from unveil.models import catalogue
from unveil.settings import Settings


class Job:
    """Making one plans and checks it, and writes nothing."""

    def __init__(
        self, settings: Settings, layout: Layout, overwrite: bool = False, resume: bool = False
    ) -> None:
        if overwrite and resume:
            raise UsageError("--overwrite starts again and --resume goes on; give only one.")
        _check_format(settings, layout)
        self._chain = Chain(settings)  # refuses a wrong model once, and not for every file
        self.settings = replace(settings, models=tuple(map(_anywhere, settings.models)))
        self._layout, self.overwrite, self._resume = layout, overwrite, resume
        self._record = Record(self.settings, layout)
        stale_before = self._record.resume() if resume else 0
        self.plan = Plan(self.settings, layout)
        if settings.format and self.plan.totals()[0]:
            suffix = format_suffix(settings.format)
            if not (layout.one_file or any(item.target.suffix == suffix for item in self.plan)):
                raise UsageError(
                    f"No input is of the kind that {settings.format} holds; give another format."
                )
        self.plan.check(overwrite, resume, stale_before)

    def run(
        self, progress: Callable[[float], None], cluster: str | None = None
    ) -> Generator[Outcome]:
        """Yield each file's outcome. `progress` is told the share of the job that is done."""
        count, weight = self.plan.totals()
        workers: Workers = Threads(self.settings, self.settings.threads or cores())
        old_remain = False
        with ExitStack() as stack:
            if count and cluster is not None:
                workers = self._begin_on(cluster, stack)
            elif count:
                self._chain.check()
                self._begin()
            outcomes = run(self.plan, workers, lambda done: progress(done / max(weight, 1)))
            for outcome in stack.enter_context(closing(outcomes)):
                item = outcome.item
                old_remain |= bool(outcome.error and not item.error and item.target.exists())
                yield outcome
        # Without the record, --resume would take an old result among new ones for a new one.
        if (count or self._resume) and not (old_remain and count + self.plan.finished > 1):
            self._record.end()

    def _begin(self) -> None:
        if not (self._resume and self._record.path.exists()):
            self._record.begin(self.overwrite)

    def _begin_on(self, address: str, stack: ExitStack) -> Workers:
        from unveil.batch.cluster import connect

        cluster = stack.enter_context(connect(address, self.settings, self._record.path))
        begun = self._record.path.exists()
        self._begin()
        files = [*self._layout.inputs, *filter(Path.is_absolute, map(Path, self.settings.models))]
        try:
            cluster.check([path for path in files if path.exists()])
        except UnveilError:
            if not begun:
                self._record.end()
            raise
        return cluster


def _check_format(settings: Settings, layout: Layout) -> None:
    asked = {format_suffix(settings.format)} if settings.format else set()
    if layout.output and layout.one_file:
        asked.add(format_suffix(layout.output.suffix))
    if len(asked) > 1 and not any(asked <= set(format.suffixes) for format in FORMATS.values()):
        raise UsageError(f"{layout.output} is not named as {settings.format}; leave out --format.")


def _anywhere(name: str) -> str:
    """A model's name that means the same from any folder."""
    path = catalogue.load(name).path
    return name if path.parent == catalogue.SHIPPED and path.name != name else str(path)
