"""Messages and progress, on standard error. Users' text always stays text."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from time import monotonic
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rich.console import Console

LOG_SECONDS = 10
"""How often progress is printed where there is no terminal."""


class Update(Protocol):
    def __call__(self, done: float, label: str | None = None) -> None:
        """Say how much of the total is done, and perhaps change the label."""


def printable(text: object) -> str:
    """`text` with its control characters and undecodable bytes spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(text: object) -> None:
    """Print one line, above the progress bar if there is one."""
    print(printable(text), file=sys.stderr, flush=True)


@cache
def console() -> Console:
    """The Rich console on standard error, which reads no markup."""
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def bar(label: str, total: float = 1, quiet: bool = False) -> Iterator[Update]:
    """Show progress and the time left: as a bar on a terminal, and as a line at times in a log."""
    if quiet:
        yield lambda done, label=None: None
    elif not sys.stderr.isatty():
        yield _Log(label, total)
    else:
        from rich import progress

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            "left",
            console=console(),
            transient=True,
            redirect_stdout=False,
        ) as shown:
            task = shown.add_task(printable(label), total=total)
            yield lambda done, label=None: shown.update(
                task, completed=done, description=label and printable(label)
            )


class _Log:
    def __init__(self, label: str, total: float) -> None:
        self.label, self.total = label, total
        self.printed = monotonic()
        self.first: tuple[float, float] | None = None  # a resumed job does not start from nothing

    def __call__(self, done: float, label: str | None = None) -> None:
        now, self.label = monotonic(), label or self.label
        since, base = self.first = self.first or (now, done)
        if now - self.printed >= LOG_SECONDS and done > base:
            self.printed = now
            left = timedelta(seconds=round((now - since) * (self.total - done) / (done - base)))
            say(f"{self.label}: {done / self.total:.0%}, {left} left")
