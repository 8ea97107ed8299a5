"""Listens, serves, and leaves nothing behind."""

import re
import secrets
import signal
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvicorn

from unveil.errors import UnveilError, UsageError
from unveil.web.app import create_app
from unveil.web.desk import Desk
from unveil.web.guard import is_loopback
from unveil.web.jobs import Jobs
from unveil.web.limits import Limits


class Server(uvicorn.Server):
    def __init__(self, desk: Desk, listener: socket.socket, token: str | None) -> None:
        app = create_app(desk, token)
        config = uvicorn.Config(app, ws="none", log_level="error", timeout_graceful_shutdown=2)
        super().__init__(config)
        self.jobs, self.listener = desk.jobs, listener
        host, port = listener.getsockname()[:2]
        host = socket.gethostname() if host in ("0.0.0.0", "::") else host
        self.address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        self.address += f"?token={token}" if token else ""

    def stop_on_signals(self) -> None:
        """Have an interrupt, a kill or a closed terminal end `serve_forever` in good order."""
        for number in signal.Signals:
            ending = number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
            if ending and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self.handle_exit)

    def serve_forever(self) -> None:
        self.run([self.listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self.jobs.close()  # first, since requests may be waiting for them
        await super().shutdown(sockets)


@contextmanager
def open_server(
    host: str,
    port: int,
    token: str | None,
    models: Sequence[str],
    machine: Mapping[str, Any],
    limits: Limits,
) -> Iterator[Server]:
    """Take the port and a temporary folder. Beyond loopback, a missing token is made up."""
    if token is not None and not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise UsageError("The token is not fit; give 16 or more letters, digits, - or _.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UnveilError(
            f"Cannot listen on {host}, port {port} ({cause}); choose another --port or --host."
        ) from error
    with listener, tempfile.TemporaryDirectory(prefix="unveil-") as folder:
        if token is None and not is_loopback(listener.getsockname()[0]):
            token = secrets.token_urlsafe(18)
        yield Server(Desk(Jobs(Path(folder), limits), models, machine), listener, token)
