import shlex
import subprocess
from pathlib import PurePosixPath

from hypothesis import given, settings
from hypothesis import strategies as st

from unveil.settings import Settings
from unveil.web.names import command_line, plain_name

UPSCALE = Settings.of("upscale")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text() | st.text("-./\\'\"$ \n\x1b"))
def test_any_name_is_one_line_and_one_word_and_no_path(text):
    name = plain_name(text)
    assert name.splitlines() == [name]
    assert PurePosixPath(name).name == name
    assert "\\" not in name
    *command, word = shlex.split(command_line(UPSCALE, name, powershell=False))
    assert command == ["unveil", "upscale"]
    assert word.removeprefix("./") == name
    assert not word.startswith("-")


def test_ordinary_names_are_untouched():
    for name in "<b>a.png", "Screenshot at 9.41\u202fAM.png", "霧.jpg":
        assert plain_name(name) == name


def test_a_shell_reads_the_name_as_text(tmp_path):
    name = "it's $(echo a) `echo b`; * > c.png"
    line = command_line(UPSCALE, name, powershell=False).replace("unveil upscale", "printf %s")
    assert subprocess.check_output(["sh", "-c", line], cwd=tmp_path, text=True) == name


def test_powershell_gets_its_own_quoting():
    line = command_line(Settings.of("dehaze", strength=0.5), "it's ’$a.png", powershell=True)
    assert line == "unveil dehaze 'it''s ’’$a.png' --strength 0.5"
