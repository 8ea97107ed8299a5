"""Holding a command to --threads."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """On Linux, confine the threads that start within to this many cores.

    Decoders, the engine and encoders each keep their own threads, and run at the same time.
    """
    if threads is None or sys.platform != "linux":
        yield
        return
    allowed = sorted(os.sched_getaffinity(0))
    # The kernel starts a process on an idle core, so jobs side by side mostly get different groups.
    first = allowed.index(ctypes.CDLL(None).sched_getcpu()) // threads * threads
    os.sched_setaffinity(0, allowed[: first + threads][-threads:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
