import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's test files, which is not part of the project."""
    folder = Path(os.environ.get("UNVEIL_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent; set UNVEIL_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def thumbnail():
    """Gives one of the sample photos, shrunk, as a new H×W×3 array of uint8."""
    import numpy as np
    from PIL import Image

    def shrunk(name="palace", height=48, width=64):
        with Image.open(ROOT / "samples" / f"{name}.jpg") as photo:
            return np.array(photo.resize((width, height), Image.Resampling.BOX))

    return shrunk
