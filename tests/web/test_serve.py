import os
import signal
import subprocess
import sys

import httpx
import pytest

from unveil.cli.app import main


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_ends_the_server_and_leaves_no_files(tmp_path, photo, ending):
    number = getattr(signal, ending)
    with subprocess.Popen(
        [sys.executable, "-m", "unveil", "serve", "--port", "0"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a background job ignores some
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            content = photo(size=(400, 300))
            httpx.post(f"{address}api/jobs", content=content, timeout=120, trust_env=False)
            assert any(path.is_file() for path in tmp_path.glob("unveil-*/*/*"))
            server.send_signal(number)
            errors = server.communicate(timeout=120)[1]
        finally:
            server.kill()
    assert (server.returncode, len(errors.splitlines())) == (0, 1)
    assert not any(tmp_path.iterdir())


def test_a_port_in_use_is_one_line(client, capsys):
    assert main(["serve", "--port", str(client.base_url.port)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "--port" in line


@pytest.mark.parametrize("option", ["--token=short", "--threads=0", "--model=absent"])
def test_a_wrong_option_stops_the_server_from_starting(option):
    assert main(["serve", "--port=0", option]) == 2
