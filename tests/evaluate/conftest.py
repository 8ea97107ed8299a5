from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture(scope="session")
def photo():
    return np.asarray(Image.open(SAMPLES / "small.jpg"))[70:134, 60:140]


@pytest.fixture
def put(tmp_path, monkeypatch, photo):
    """Save pixels, by default the photo's, under a name in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def put(name, pixels=photo):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name)
        return Path(name)

    return put


@pytest.fixture
def unveil(capsys):
    """Run a command line, and give its status, output and errors."""
    from unveil.cli.app import main

    return lambda *words: (main([str(word) for word in words]), *capsys.readouterr())
