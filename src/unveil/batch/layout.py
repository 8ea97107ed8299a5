"""Where results go, and what they are called."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from unveil.errors import UsageError
from unveil.media.formats import PICTURE_SUFFIXES, VIDEO_SUFFIXES

MEDIA_SUFFIXES = frozenset({*PICTURE_SUFFIXES, *VIDEO_SUFFIXES})


@dataclass(frozen=True)
class Layout:
    inputs: Sequence[Path]
    output: Path | None
    label: str
    """The TASK of `NAME_TASK.ext` and `FOLDER_TASK`."""
    label_all: bool = False
    """Whether names in an output folder get the label too, as the GCANet script's do."""

    def __post_init__(self) -> None:
        if self.output and not self.one_file and self.output.is_file():
            raise UsageError(f"{self.output} is a file, but must be a folder; give another -o.")

    @cached_property
    def one_file(self) -> bool:
        """Whether the output names the only result, and not a folder."""
        return (
            self.output is not None
            and self.output.suffix.lower() in MEDIA_SUFFIXES
            and len(self.inputs) == 1
            and not (self.inputs[0].is_dir() or self.output.is_dir())
        )

    def folder(self, given: Path) -> Path:
        """The folder that receives the results of one of the inputs."""
        if self.output:
            return self.output.parent if self.one_file else self.output
        if not given.is_dir():
            return given.parent
        named = given if given.name not in ("", "..") else Path(os.path.abspath(given))  # noqa: PTH100
        return named.parent / f"{named.name}_{self.label}"

    def target(self, given: Path, source: Path, suffix: str) -> Path:
        """The result of `source`, which is the input `given` or lies within it."""
        if self.output and self.one_file:
            return self.output
        alone = source == given
        # In `scan.001` the ending is part of the name, and is all that tells it from `scan.002`.
        name = source.stem if source.suffix.lower() in MEDIA_SUFFIXES else source.name
        if self.label_all or (alone and not self.output):
            name += f"_{self.label}"
        inside = Path() if alone else source.parent.relative_to(given)
        return self.folder(given) / inside / (name + suffix)
