"""The hidden file that an unfinished job leaves, so that it is resumed as it was begun."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unveil.batch.layout import Layout
from unveil.errors import UnveilError, UsageError
from unveil.files import whole_file
from unveil.settings import DEFAULT_SCALE, Settings

VERSION = 1
FREE = ("threads", "tile", "device")
"""These may change between tries, as they must after running out of memory."""


class Record:
    """It lies among the results. Jobs that share a folder have one each."""

    def __init__(self, settings: Settings, layout: Layout) -> None:
        first = next((given for given in layout.inputs if given.exists()), layout.inputs[0])
        if layout.output and layout.one_file:
            job = layout.output.name
        else:
            job = first.resolve().name + ("" if layout.output else f"_{layout.label}")
        digest = hashlib.sha256(os.fsencode(job)).hexdigest()[:16]
        self.path: Path = layout.folder(first) / f".unveil-job-{digest}.json"
        self._settings = _binding(settings)

    def resume(self) -> int:
        """Refuse other settings. Gives the time, in ns, before which results are to be replaced."""
        if not self.path.exists():
            return 0
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] != VERSION:
                raise ValueError("another version")
            earlier, overwrite = dict(stored["settings"]), stored["overwrite"]
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{self.path} is damaged or from another version; start again with --overwrite."
            ) from error
        changes = [
            f"{name.replace('_', ' ')} {_shown(earlier.get(name))} (now {_shown(value)})"
            for name, value in self._settings.items()
            if earlier.get(name) != value
        ]
        if changes:
            raise UsageError(
                f"The unfinished job had other settings: {', '.join(changes)}; "
                "resume with those, or start again with --overwrite."
            )
        # The storage's own clock stamped both, so the workers' clocks do not matter.
        return self.path.stat().st_mtime_ns if overwrite else 0

    def begin(self, overwrite: bool) -> None:
        stored = {"version": VERSION, "settings": self._settings, "overwrite": overwrite}
        try:
            with whole_file(self.path) as partial:
                partial.write_text(json.dumps(stored))
        except OSError as error:
            raise UnveilError(
                f"Cannot write in {self.path.parent} ({error.strerror}); give another -o."
            ) from error

    def end(self) -> None:
        if self.path.exists():
            self.path.unlink(missing_ok=True)


def _binding(settings: Settings) -> dict[str, Any]:
    values = json.loads(json.dumps(asdict(settings)))
    if "upscale" in settings.tasks and not (
        settings.width or settings.height or settings.long_side
    ):
        values["scale"] = settings.scale or DEFAULT_SCALE
    return {name: value for name, value in values.items() if name not in FREE}


def _shown(value: Any) -> str:
    if isinstance(value, list):
        value = " and ".join(map(str, value)) or None
    return "unset" if value is None else str(value)
