import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from PIL import Image

from unveil.cli import progress
from unveil.cli.app import main
from unveil.cli.cores import limited


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, thumbnail):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(thumbnail()).save("a.jpg")
    Path("cut.jpg").write_bytes(Path("a.jpg").read_bytes()[:-300])
    Path("empty.png").touch()
    Path("text.png").write_text("words")
    Path("bare").mkdir()


def python(code, **environment):
    """What a fresh interpreter prints. Nothing in its environment turns off usage reports."""
    kept = {k: v for k, v in os.environ.items() if k != "CI" and "TELEMETRY" not in k}
    line = [sys.executable, "-c", f"import sys\n{code}"]
    return subprocess.check_output(line, text=True, env=kept | environment)


@pytest.mark.parametrize(
    ("line", "status", "word"),
    [
        ("upscale gone/a.jpg", 1, "does not exist"),
        ("upscale empty.png", 1, "empty"),
        ("dehaze cut.jpg", 1, "cut off"),
        ("upscale text.png", 1, "not a picture"),
        ("upscale bare", 1, "no picture"),
        ("upscale a.jpg --width 10", 1, "--long-side"),
        ("upscale a.jpg -o a.jpg/b.png", 1, "a.jpg"),
        ("upscale a.jpg --model text.png", 1, "text.png"),
        ("upscale a.jpg --model best", 2, "photo"),
        ("upscale a.jpg --model gcanet-derain", 2, "derain"),
        ("upscale a.jpg --scale 17", 2, "1 to 16"),
        ("upscale a.jpg --scale big", 2, "--scale"),
        ("upscale a.jpg --scale 2 --width 99", 2, "only one"),
        ("upscale a.jpg --format doc", 2, "png"),
        ("upscale a.jpg -o b.heic", 2, "png"),
        ("dehaze a.jpg --scale 2", 2, "--scale"),
        ("dehaze a.jpg --strength 3", 2, "0 to 2"),
        ("dehaze - a.jpg", 2, "pipe"),
        ("dehaze a.jpg -o -", 2, "only video"),
        ("restore a.jpg", 2, "task"),
        ("upscale", 2, "INPUT"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(line, status, word, capfd):
    before = sorted(Path().rglob("*"))
    assert main(line.split()) == status
    printed, errors = capfd.readouterr()
    assert (printed, errors.count("\n")) == ("", 1) and word in errors
    assert sorted(Path().rglob("*")) == before


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "unveil.batch.cluster", raising=False)
    assert main(["dehaze", "a.jpg", "--cluster", "nowhere"]) == 1
    assert "unveil[cluster]" in capsys.readouterr().err


def test_a_device_that_is_absent_is_refused_once(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "unveil.engine.gpu", raising=False)
    assert main(["dehaze", "a.jpg", "cut.jpg", "--device", "cuda"]) == 1
    assert capsys.readouterr().err.count("\n") == 1


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"unveil {version('unveil')}\n"


def test_the_shell_completes_options(monkeypatch, capsys):
    monkeypatch.setenv("_UNVEIL_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "unveil upscale --lo")
    monkeypatch.setenv("COMP_CWORD", "2")
    with pytest.raises(SystemExit):
        main([])
    assert capsys.readouterr().out.split() == ["--long-side"]


def test_help_imports_nothing_heavy():
    printed = python("from unveil.cli.app import main; main(['--help']); print(*sys.modules)")
    assert "upscale" in printed.split()
    assert not {"numpy", "openvino", "pyvips", "rich", "torch", "unveil.engine"} & {
        *printed.split()
    }


def test_restoring_opens_no_connection_and_needs_no_extra(tmp_path):
    code = """
def refuse(event, details):
    if event.startswith(("socket.connect", "socket.get", "socket.send", "urllib.")):
        open("attempts", "a").write(f"{event} {details}")
        raise OSError("no network")

sys.addaudithook(refuse)
sys.modules.update(dict.fromkeys(["torch", "onnx", "distributed", "fastapi"]))
from unveil.cli.app import main
sys.exit(main("restore a.jpg --task dehaze --task upscale --model fast -o b.png".split()))
"""
    python(code, HOME=str(tmp_path / "bare"))
    assert Path("b.png").exists() and not Path("attempts").exists()
    assert {path.name for path in Path("bare").iterdir()} <= {".cache", "Library"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can confine a process")
def test_threads_confines_the_command():
    allowed = os.sched_getaffinity(0)
    with limited(1):
        assert len(os.sched_getaffinity(0)) == 1
    with limited(4096):
        assert os.sched_getaffinity(0) == allowed


def test_a_log_shows_the_time_left(monkeypatch, capsys):
    clock = iter([0, 0, 5, 20])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with progress.bar("work", total=100) as update:
        for done in (0, 5, 20):
            update(done)
    assert capsys.readouterr().err == "work: 20%, 0:01:20 left\n"
