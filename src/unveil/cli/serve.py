"""`unveil serve`."""

from typing import Annotated

from typer import Option, launch

from unveil.cli import options
from unveil.cli.progress import say


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, Option(help="0.0.0.0 lets in other computers, if they have the token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(envvar="UNVEIL_TOKEN", help="What visitors must know. [default: made up if needed]"),
    ] = None,
    browse: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
    model: Annotated[
        list[str] | None, Option(metavar="FILE", help="Offer this model too. May be repeated.")
    ] = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    tile: options.Tile = None,
) -> None:
    """Serve a web page to drop pictures on, compare them and download the results."""
    from unveil.web.limits import Limits
    from unveil.web.server import open_server

    machine = {"device": device, "precision": precision, "threads": threads, "tile": tile}
    with open_server(host, port, token, model or [], machine, Limits()) as server:
        server.stop_on_signals()
        say("Open this address in a browser. Ctrl+C stops unveil and deletes the uploads.")
        print(server.address, flush=True)
        if browse:
            launch(server.address)
        server.serve_forever()
