"""Writing a file whole or not at all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def partial_path(target: Path) -> Path:
    """The hidden path at which `target` is written until it is whole."""
    # The name is fixed, so the next try replaces what a killed process left, and short, so it
    # fits wherever the target's does.
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.with_name(f".unveil-{digest}.part")


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which becomes `target` only if the block succeeds."""
    partial = partial_path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
