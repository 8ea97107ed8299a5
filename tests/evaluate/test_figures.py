import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from unveil.evaluate.compare import compare
from unveil.evaluate.features import heatmaps
from unveil.evaluate.methods import Method, baseline
from unveil.evaluate.metrics import score
from unveil.evaluate.sheet import GAP, Box, Panel, busiest, sheet
from unveil.models import catalogue

NEAREST = Method("nearest", lambda x: x.repeat(2, 0).repeat(2, 1))


def test_a_row_shows_the_same_place_in_each_result(photo):
    source, box = photo[::2, ::2], Box(5, 3, 10, 8)
    [row] = compare([baseline("upscale", 2), NEAREST], source, photo, "upscale", 2, [box])
    assert [panel.title for panel in row] == ["whole input", "bicubic", "nearest", "truth"]
    assert np.array_equal(row[2].pixels[::2, ::2], source[3:11, 5:15])
    assert np.array_equal(row[3].pixels, photo[6:22, 10:30])
    assert row[2].note == str(score(NEAREST.restore(source), photo, "upscale", 2))


@pytest.mark.parametrize("box", [Box(0, 0, 9, 9), Box(200, 295, 30, 5), Box(391, 100, 9, 20)])
def test_a_crop_restored_alone_equals_that_of_the_whole(box):
    source = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    bicubic = baseline("upscale", 2)
    [[_, panel]] = compare([bicubic], source, None, "upscale", 2, [box])
    assert np.array_equal(panel.pixels, box.times(2).of(bicubic.restore(source)))


def test_the_busiest_square_fits_and_finds_the_action():
    dice = np.random.default_rng(0)
    for height, width, side in dice.integers(1, 150, (300, 3)).tolist():
        box = busiest(values := dice.random((height, width)), side)
        assert box.of(values).shape == (min(side, height), min(side, width))
    values = np.zeros((100, 200))
    values[40:72, 120:152] = 1
    assert busiest(values, 32) == Box(120, 40, 32, 32)


def test_enlarging_a_crop_only_repeats_its_pixels(photo):
    drawn = np.asarray(sheet([[Panel(photo, "any\nname \udcff")]], side=200))
    assert np.array_equal(Box(GAP, GAP, 240, 192).of(drawn), photo.repeat(3, 0).repeat(3, 1))


@pytest.mark.parametrize(
    "words",
    [
        "upscale a.png --model fast",
        "upscale a.png --model fast --shrink --crop 8,8,32,32 --crop 0,0,1,1",
        "dehaze a.png",
        "derain a.png --truth a.png",
    ],
)
def test_compare_writes_a_sheet_once(unveil, put, words):
    put("a.png")
    assert unveil("compare", *words.split())[0] == 0
    assert Image.open("a_compare.png").width > 400
    status, _, errors = unveil("compare", *words.split())
    assert status == 1 and "--overwrite" in errors


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("compare derain a.png -o a.png --overwrite", 2, "never replaced"),
        ("compare derain a.png --truth b.png -o b.png --overwrite", 2, "never replaced"),
        ("compare derain a.png --truth b.png", 1, "sizes do not match"),
        ("compare derain a.png --crop 70,0,20,20", 2, "outside the picture"),
        ("compare derain a.png --crop 1,2,0,4", 2, "not a crop"),
        ("compare derain a.png --shrink", 2, "--shrink"),
        ("compare derain a.png -o a.txt", 2, ".png or .jpg"),
        ("compare derain missing.png", 1, "missing.png"),
        ("inspect aidn -o c.png", 2, "PICTURE"),
        ("inspect aidn --scale 5", 2, "scale 5"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(unveil, put, photo, words, status, cause):
    before = {path: path.read_bytes() for path in (put("a.png"), put("b.png", photo[1:]))}
    found, _, errors = unveil(*words.split())
    assert (found, errors.count("\n")) == (status, 1) and cause in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_inspect_counts_as_the_paper_does(unveil, put):
    found = json.loads(unveil("inspect", "aidn", put("a.png"), "--scale", 2, "--json")[1])
    # For each input pixel. In a block, RAM's two 3×3 layers see a quarter and a 36th of them.
    block = 9 * (64 * 64 + 2 * 48 * 64 + 48 * 16) + 64 * 64 + 2 * 64 * 16 + 256 + 576 + 64
    due = 640 * 360 * (9 * 3 * 64 + 6 * block + 384 * 64 + 9 * 64 * 64 + 9 * 64 * 12)
    assert found["multiply_adds"] == pytest.approx(due, rel=1e-4)
    assert found["parameters"] == 734_028
    assert Path("a_inspect.png").exists()


@pytest.mark.parametrize(
    ("name", "word", "count"),
    [
        ("aidn", "attention", 6),
        ("aidn", "after", 6),
        ("gcanet-derain", "gate", 3),
        ("gcanet-dehaze", "gate", 3),
    ],
)
def test_each_map_is_its_own(photo, name, word, count):
    panels = [p for row in heatmaps(catalogue.load(name), photo) for p in row if word in p.title]
    assert len({panel.pixels.tobytes() for panel in panels}) == count
