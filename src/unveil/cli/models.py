"""The commands that list and export models."""

import json as jsonlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unveil.cli import options
from unveil.cli.progress import printable, say
from unveil.errors import UsageError

Name = Argument(metavar="MODEL", help="A name from `unveil models`, or a model's file.")


def models(name: Annotated[str | None, Name] = None, json: options.Json = False) -> None:
    """List the built-in models, or show one model's card."""
    from unveil.models import catalogue

    found = catalogue.shipped() if name is None else catalogue.family(name)
    if json:
        keys = ("name", "task", "scale", "network", "card")
        print(jsonlib.dumps({"models": [{key: getattr(m, key) for key in keys} for m in found]}))
    elif name is None:
        print(f"{'model':15}{'task':19}{'scales':9}for")
        for model in {model.name: model for model in found}.values():
            task = model.task + " (default)" * (catalogue.DEFAULTS[model.task] == model.name)
            scales = " ".join(f"{scale}" for scale in catalogue.scales(model.name) if scale > 1)
            print(f"{model.name:15}{task:19}{scales:9}{model.card.get('summary', '')}")
    else:
        for model in found:
            facts = {"task": model.task, "scale": model.scale, "network": model.network}
            _show({model.name: facts | model.card})


def _show(facts: dict[str, object], indent: str = "") -> None:
    for key, value in facts.items():
        if isinstance(value, dict):
            print(printable(f"{indent}{key}:"))
            _show(value, indent + "  ")
        else:
            shown = ", ".join(map(str, value)) if isinstance(value, list) else value
            print(printable(f"{indent}{key}: {shown}"))


def export(
    name: Annotated[str, Name],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx", help="The result.")],
    scale: Annotated[int | None, Option(help="One of its scales. [default: the largest]")] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a model as one ONNX file, for OpenCV, chaiNNer and ONNX Runtime."""
    from unveil.models import catalogue
    from unveil.models.export import export as write

    if output.suffix.lower() != ".onnx" or output.is_dir():
        raise UsageError(f"{output} cannot be the result; give a file name that ends in .onnx")
    if output.exists() and not overwrite:
        raise UsageError(f"{output} already exists; give --overwrite or another name")
    model = catalogue.load(name, scale=scale)
    if output.exists() and output.samefile(model.path):
        raise UsageError(f"{output} is the model itself; give another name")
    write(model, output)
    if not quiet:
        say(f"Wrote {output}")
