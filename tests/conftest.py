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
