import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for index in range(4):
        coarse = Image.fromarray(rng.integers(0, 256, (14, 16, 3), np.uint8))
        coarse.resize((70 + index, 61)).save(folder / f"{index}.png")
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A recipe's file for a network that takes milliseconds a step."""
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(
        'base = "fast"\nsteps = 30\nbatch = 4\npatch = 12\nwarmup = 3\n'
        "network = { scale = 2, width = 8, depth = 3 }\n"
    )
    return str(path)
