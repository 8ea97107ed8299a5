"""The `unveil` command, and the one place where an error becomes a line and an exit status."""

from collections.abc import Sequence
from typing import Annotated

import typer

from unveil import __version__
from unveil.cli import evaluate, figures, models, restore, serve, train
from unveil.cli.progress import say
from unveil.errors import UnveilError, UsageError, explain

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help takes a third of the time
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

# Commands, in the order that the help lists them.
app.command()(restore.upscale)
app.command()(restore.dehaze)
app.command()(restore.derain)
app.command()(restore.restore)
app.command()(serve.serve)
app.command()(evaluate.evaluate)
app.command()(figures.compare)
app.command()(figures.inspect)
app.command()(models.models)
app.command()(models.export)
app.command()(train.train)
app.command()(train.degrade)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"unveil {__version__}")
        raise typer.Exit


@app.callback()
def _unveil(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Enlarge pictures and video, and clear them of haze and rain."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line. Gives 0 when all is done, 1 after a failure, 2 for a wrong line."""
    try:
        return app(arguments, prog_name="unveil", standalone_mode=False) or 0
    except typer.TyperException as error:
        message = error.format_message()
        if message.startswith("Usage:"):
            typer.echo(message, err=True)
        else:
            say(f"unveil: {' '.join(message.split())} See --help.")
        return error.exit_code
    except (UnveilError, OSError, MemoryError, ModuleNotFoundError) as error:
        say(f"unveil: {explain(error)}")
        return 2 if isinstance(error, UsageError) else 1
