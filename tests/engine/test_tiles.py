from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unveil.engine import samples
from unveil.engine.tiles import BAND_PIXELS, Rows, grid, spans
from unveil.models.model import Geometry
from unveil.raster import Raster

quick = settings(derandomize=True, deadline=None, max_examples=200)


def in_bands(pixels, rows):
    bands = [pixels[top : top + rows] for top in range(0, len(pixels), rows)]
    return replace(Raster.of(pixels), bands=lambda: iter(bands))


def numbered(height, width):
    return np.arange(height * width * 3, dtype=np.float32).reshape(height, width, 3)


@quick
@given(st.integers(1, 3000), st.integers(1, 500), st.integers(0, 40), st.sampled_from([1, 2, 6]))
def test_spans_keep_every_pixel_once_with_its_margin(length, most, margin, alignment):
    found = spans(length, most, margin, alignment)
    assert [n for span in found for n in range(length)[span.kept]] == list(range(length))
    assert len({span.read.stop - span.read.start for span in found}) == 1
    for span in found:
        assert span.kept.start < span.kept.stop
        assert span.read.start % alignment == 0
        assert 0 <= span.read.start <= max(0, span.kept.start - margin)
        assert length >= span.read.stop >= min(length, span.kept.stop + margin)
        assert span.read.stop - span.read.start < most + 2 * (margin + alignment)


@quick
@given(st.integers(1, 400), st.integers(1, 400))
def test_tiles_fit_a_graph_of_a_fixed_size(height, width):
    axes = grid(height, width, 2, Geometry(4, 1, fixed=(32, 48)), 1000, 384)
    for found, most in zip(axes, (32, 48), strict=True):
        assert all(span.read.stop - span.read.start <= most for span in found)


def test_a_very_wide_picture_gets_low_bands():
    down, _ = grid(30_000, 30_000, 4, Geometry(12, 6), None, 384)
    assert max(s.kept.stop - s.kept.start for s in down) * 30_000 * 16 < 1.3 * BAND_PIXELS


@quick
@given(st.integers(1, 9), st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), max_size=6))
def test_rows_gives_overlapping_windows_of_any_bands(band, moves):
    pixels = numbered(50, 2)
    rows, start, stop = Rows(in_bands(pixels, band)), 0, 0
    for step, height in moves:
        start += step
        stop = max(stop, start + height)
        assert np.array_equal(rows.take(start, stop), pixels[start:stop])


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 3), (131, 257)])
def test_samples_do_not_depend_on_the_bands(size):
    pixels = numbered(*size)
    for sample in (lambda r: samples.overview(r, 16), lambda r: samples.patches(r, 8, 4)):
        assert np.array_equal(sample(in_bands(pixels, 7)), sample(Raster.of(pixels)))


@pytest.mark.parametrize("nodata", [np.nan, -1.0])
@pytest.mark.parametrize("side", [12, 200])
def test_no_data_stays_out_of_samples(nodata, side):
    pixels = np.full((side, side, 3), nodata, np.float32)
    pixels[side // 2 : -2, side // 3 : -1] = 0.25
    raster = replace(Raster.of(pixels), nodata=nodata)
    assert np.all(samples.overview(raster, 16) == 0.25)
    assert np.all(samples.patches(raster, 8, 4) == 0.25)


def test_a_picture_of_nothing_but_no_data_gives_finite_samples():
    raster = replace(Raster.of(np.full((40, 40, 3), np.nan, np.float32)), nodata=np.nan)
    assert np.isfinite(samples.overview(raster, 16)).all()
    assert np.isfinite(samples.patches(raster, 8, 4)).all()
