import numpy as np
import pytest

from unveil.media.picture import Picture
from unveil.raster import Raster


@pytest.fixture(scope="session")
def scene():
    """Makes smooth H×W×C pixels, in which every turn, mirror and swap of channels shows."""

    def make(height=24, width=40, channels=3, dtype=np.uint8):
        y, x = np.mgrid[:height, :width] / max(height, width)
        waves = [np.sin((2 + c) * x + (4 - 2 * c) * y + c) for c in range(channels)]
        top = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
        return ((0.5 + 0.4 * np.dstack(waves)) * top).astype(dtype)

    return make


@pytest.fixture
def enlarge(tmp_path):
    """Repeats each pixel of a file, saves that under a new suffix, and gives path and notes."""

    def run(source, suffix=None, scale=2, **options):
        def repeat(raster):
            pixels = raster.array().repeat(scale, 0).repeat(scale, 1)
            bands = Raster.of(pixels).bands
            return Raster(
                **vars(raster) | {"height": len(pixels), "width": pixels.shape[1], "bands": bands}
            )

        picture = Picture.open(source)
        target = tmp_path / f"result{suffix or picture.suffix}"
        return target, picture.map(repeat).save(target, **options)

    return run
