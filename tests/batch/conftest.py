import os
from pathlib import Path

import pytest
from PIL import Image

from unveil.cli.app import main


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pictures(thumbnail):
    """Writes a small picture, each with other pixels, under each name."""
    photo = thumbnail(height=256, width=256)

    def write(*names, format=None):
        for index, name in enumerate(names):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            top, left = divmod(index * 7, 240)
            with Path(name).open("wb") as file:
                Image.fromarray(photo[top : top + 12, left : left + 16]).save(file, format)

    return write


@pytest.fixture
def unveil(capsys):
    """Runs a command line, and gives its exit status and its standard error."""

    def run(line, *more):
        status = main([*line.split(), *more])
        run.printed, errors = capsys.readouterr()
        return status, errors

    return run


@pytest.fixture
def contents():
    """Every file under a folder, hidden ones too, with its bytes."""

    def read(folder="."):
        found = (Path(at, name) for at, _, names in os.walk(folder) for name in names)
        return {str(path.relative_to(folder)): path.read_bytes() for path in found}

    return read
