import numpy as np
import pytest

from unveil.engine import cache
from unveil.engine.cpu import OpenVino
from unveil.engine.runner import Runner
from unveil.models import catalogue
from unveil.raster import Raster


@pytest.fixture
def fresh(tmp_path, monkeypatch, thumbnail):
    """Restores a picture as a new process would, with its cache in `tmp_path`."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model, source = catalogue.load("fast"), Raster.of(thumbnail())
    return lambda: Runner(OpenVino(model, "auto", 1, False)).apply(source, None).array()


def test_a_second_start_builds_no_graph(fresh, monkeypatch):
    first = fresh()
    monkeypatch.delattr(OpenVino, "_graph")
    assert np.array_equal(fresh(), first)


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-999], lambda d: d[:9000] + bytes(999) + d[9999:]]
)
def test_a_damaged_cache_is_mended(damage, fresh, tmp_path):
    first = fresh()
    (stored,) = (tmp_path / "unveil").iterdir()
    stored.write_bytes(damage(stored.read_bytes()))
    assert cache.fetch(stored.name) is None
    assert np.array_equal(fresh(), first)
    assert cache.fetch(stored.name)


def test_a_cache_that_cannot_be_written_does_no_harm(fresh, tmp_path):
    (tmp_path / "unveil").write_text("in the way")
    assert fresh().shape == (192, 256, 3)


def test_the_cache_does_not_grow_without_end(fresh, tmp_path):
    for index in range(cache.MOST_FILES + 5):
        cache.store(cache.name_for([bytes([index])]), b"graph")
    assert len(list((tmp_path / "unveil").iterdir())) == cache.MOST_FILES
