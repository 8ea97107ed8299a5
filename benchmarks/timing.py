"""Stopwatches."""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

Table = Iterator[Sequence[str]]
"""A heading, and then rows."""
PATIENCE = 40
"""Seconds after which a race begins no further round."""

# A child's peak memory starts at its parent's, so a small process stands between us and it.
_WATCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(stopwatches: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Each contender's least time. They take turns, so that a slow spell hits them all."""
    laps: list[list[float]] = []
    while len(laps) < rounds and sum(map(sum, laps)) < PATIENCE:
        laps.append([stopwatch() for stopwatch in stopwatches])
    return [min(times) for times in zip(*laps, strict=True)]


def process(*command: object) -> Cost:
    """Run a command as a user would, with the allocator's own settings."""
    plain = {key: value for key, value in os.environ.items() if not key.startswith("MALLOC_")}
    line = [sys.executable, "-S", "-c", _WATCHER, *map(str, command)]
    seconds, cpu_seconds, peak = map(float, subprocess.check_output(line, env=plain).split())
    return Cost(seconds, cpu_seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def command(*arguments: object) -> Cost:
    return process(sys.executable, "-m", "unveil", *arguments, "--overwrite", "--quiet")


@contextmanager
def memory_kept() -> Iterator[None]:
    """Have glibc keep freed memory, without which page faults slow PyTorch several times."""
    if sys.platform != "linux":
        yield
        return
    mallopt, trim_threshold, mmap_max = ctypes.CDLL(None).mallopt, -1, -4
    mallopt(trim_threshold, 2**31 - 1)
    mallopt(mmap_max, 0)
    try:
        yield
    finally:
        mallopt(mmap_max, 65536)


def seconds(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"
