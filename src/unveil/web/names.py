"""Users' file names, which stay text, and the command line that does what a job did."""

import os
import re
import shlex
from dataclasses import fields

from unveil.settings import Settings

# Separators, control characters, line breaks, and marks that reverse the text after them.
_UNFIT = re.compile(r"[/\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain_name(name: str) -> str:
    """`name` as one line that cannot be taken for a path."""
    return _UNFIT.sub("_", name) if name.strip(".") else "picture"


def command_line(settings: Settings, name: str, powershell: bool = os.name == "nt") -> str:
    """The command that writes the same result from the file `name`, quoted for the shell."""
    tasks = settings.tasks
    words = ["unveil", "restore" if len(tasks) > 1 else tasks[0]]
    words.append(f"./{name}" if name.startswith("-") else name)
    options: list[tuple[str, object]] = [("task", task) for task in tasks if len(tasks) > 1]
    options += [("model", model) for model in settings.models]
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.name not in ("tasks", "models") and value != field.default:
            options.append((field.name.replace("_", "-"), value))
    for option, value in options:
        words.append(f"--{option}")
        if value is not True:
            words.append(str(value).removesuffix(".0") if isinstance(value, float) else str(value))
    return " ".join(map(_for_powershell if powershell else shlex.quote, words))


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"(--)?[a-z]+|[a-z][\w.-]*|\d(\.\d*[1-9])?", word, re.ASCII | re.IGNORECASE):
        return word
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"  # curly quotes end a string too
