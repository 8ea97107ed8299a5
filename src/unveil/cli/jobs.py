"""Shows a restoring job: its progress, its failures and its summary."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import typer

from unveil.api.job import result_size
from unveil.batch.job import Job
from unveil.batch.layout import Layout
from unveil.batch.workers import Outcome
from unveil.cli.progress import bar, printable, say
from unveil.errors import UnveilError, UsageError, explain
from unveil.media.formats import sniff
from unveil.settings import Settings

__all__ = ["Job", "Layout", "perform", "pipe", "rehearse"]

JSON_VERSION = 1
NAMED = 20
"""How many failed files, and how many kinds of note, the summary lists."""


def perform(job: Job, cluster: str | None, quiet: bool, as_json: bool) -> None:
    count, tasks = job.plan.totals()[0], ", ".join(job.settings.tasks)
    report = _Report(job, quiet, as_json)
    try:
        with (
            report.listing(),
            bar(tasks, quiet=quiet or (as_json and sys.stdout.isatty())) as update,
            closing(job.run(lambda done: update(done, label), cluster)) as outcomes,
        ):
            label = f"{tasks} 0/{count}"
            for outcome in outcomes:
                report.add(outcome)
                label = f"{tasks} {report.done}/{count}"
    except KeyboardInterrupt:
        how = "--resume in place of --overwrite" if job.overwrite else "--resume"
        say(f"Stopped after {report.done} of {count}; to go on, run the same command with {how}.")
        raise
    report.conclude("Restored")


def rehearse(job: Job, quiet: bool, as_json: bool) -> None:
    """List the results with their sizes, and write none."""
    report = _Report(job, quiet, as_json)
    with report.listing():
        for item in job.plan:
            try:
                if item.error:
                    raise UnveilError(item.error)
                height, width = result_size(job.settings, item.source)
            except (UnveilError, OSError) as error:
                report.add(Outcome(item, error=explain(error)))
                continue
            report.add(Outcome(item), width=width, height=height)
            if not as_json:
                print(printable(f"{item.source} -> {item.target}  {width}x{height}"))
    report.conclude("Would restore")


def pipe(
    settings: Settings, source: Path | None, target: Path | None, overwrite: bool, quiet: bool
) -> None:
    """Restore one video. None is standard input or output."""
    from unveil.api import video

    if source and sniff(source) != "video":
        raise UsageError(f"{source} is a picture, and only video can be piped; give -o a name.")
    if target and target.exists() and not overwrite:
        raise UsageError(f"{target} already exists; add --overwrite to replace it.")
    with bar(", ".join(settings.tasks), quiet=quiet or source is None) as update:
        notes = video.pipe(settings, source, target, update)
    for note in [] if quiet else notes:
        say(f"Note: {note}")


class _Report:
    """Keeps counts and a few names, and streams the rest, so that any number of files fits."""

    def __init__(self, job: Job, quiet: bool, as_json: bool) -> None:
        self._plan, self._quiet, self._json = job.plan, quiet, as_json
        self._started = time.monotonic()
        self.done = self._failed = 0
        self._last = Path()
        self._failures: list[str] = []
        self._notes: Counter[str] = Counter()
        self._noted: dict[str, Path] = {}

    @contextmanager
    def listing(self) -> Iterator[None]:
        """Within it, `add` may be called. The JSON object is whole however it ends."""
        self._write(f'{{"version": {JSON_VERSION}, "files": [\n')
        try:
            yield
        finally:
            totals = {
                "done": self.done,
                "failed": self._failed,
                "already_done": self._plan.finished,
                "skipped": self._plan.skipped,
                "seconds": round(time.monotonic() - self._started, 3),
            }
            self._write(f"], {json.dumps(totals)[1:]}\n")

    def add(self, outcome: Outcome, **more: Any) -> None:
        source, target = outcome.item.source, outcome.item.target
        entry = {
            "input": str(source),
            "output": None if outcome.error else str(target),
            "error": outcome.error,
            "notes": outcome.notes,
        }
        self._write(f"{',' if self.done + self._failed else ' '}{json.dumps(entry | more)}\n")
        if outcome.error:
            self._failed += 1
            if len(self._failures) < NAMED:
                self._failures.append(str(source))
            say(f"unveil: {_about(source, outcome.error)}")
            return
        self.done, self._last = self.done + 1, target
        for note in outcome.notes:
            if note in self._noted or len(self._noted) < NAMED:
                self._noted.setdefault(note, source)
                self._notes[note] += 1

    def conclude(self, verb: str) -> None:
        plan = self._plan
        if not (self.done or self._failed or plan.finished):
            raise UnveilError(f"There is no picture or video; check the folder.{self._skipped()}")
        # One bad file has had its line.
        if not self._quiet and (self.done or plan.finished or plan.skipped or self._failed > 1):
            for note, count in self._notes.items():
                others = f" and {count - 1} more" if count > 1 else ""
                say(f"Note: {self._noted[note]}{others}: {note}")
            what = f"1 file, as {self._last}," if self.done == 1 else f"{self.done} files"
            summary = f"{verb} {what} in {time.monotonic() - self._started:.1f} s."
            if verb != "Restored":
                summary = f"{verb} {self.done} of {self.done + self._failed}."
            if plan.finished:
                summary += f" Already done: {plan.finished}."
            say(summary + self._skipped())
            if self._failed:
                more = ", …" if self._failed > NAMED else ""
                say(f"{self._failed} failed: {', '.join(self._failures)}{more}")
        if self._failed:
            raise typer.Exit(1)

    def _skipped(self) -> str:
        kinds = [
            f"{n} {suffix or 'without a suffix'}"
            for suffix, n in self._plan.skipped.most_common(NAMED)
        ]
        return f" Skipped: {', '.join(kinds)}." if kinds else ""

    def _write(self, text: str) -> None:
        if self._json:
            sys.stdout.write(text)
            sys.stdout.flush()


def _about(source: Path, error: str) -> str:
    """The error, naming its file once."""
    return error if str(source) in error else f"{source}: {error}"
