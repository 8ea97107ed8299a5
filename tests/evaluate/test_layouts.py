from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from unveil.errors import UnveilError
from unveil.evaluate import benchmark
from unveil.evaluate.layouts import check_sizes, pairs, read_pair, read_rgb
from unveil.evaluate.methods import baseline
from unveil.evaluate.published import benchmark_named

HERE = Path()


@pytest.mark.parametrize(
    "names",
    [
        {
            "a.jpg": "a.png",
            "trip/a.png": "trip/a.png",
            "a_1.png": "a_1.png",
            "v1.2.png": "v1.2.jpg",
        },
        {"babyx4.png": "baby.png", "boxx4.png": "box.png"},
        {"rain-001.png": "norain-001.png"},
        {"0001_0.8_0.2.jpg": "0001.png", "14_1.png": "14.png", "14_2.png": "14.png"},
        {"35_outdoor_hazy.jpg": "35_outdoor_GT.jpg"},
    ],
)
def test_each_naming_pairs(put, names):
    due = {(a, put(f"input/{a}"), put(f"target/{b}")) for a, b in names.items()}
    put("input/.thumbnails/a.png")
    Path("target/notes.txt").touch()
    assert set(pairs(HERE)) == due


def test_lone_files_are_named_and_never_given_a_neighbours_target(put):
    for name in ("input/1", "input/2", "input/1_2", "target/1", "target/2", "target/3"):
        put(f"{name}.png")
    with pytest.raises(
        UnveilError, match=r"no target for input.1_2.png.*no input for target.3.png"
    ):
        pairs(HERE)


def test_two_targets_for_one_input_are_refused(put):
    for name in ("input/a.png", "target/a.png", "target/a.jpg"):
        put(name)
    with pytest.raises(UnveilError, match=r"a.jpg and .*a.png"):
        pairs(HERE)


def test_small_files_are_used_only_at_their_scale(put):
    large, small = put("HR/a.png"), put("LR_bicubic/X2/ax2.png")
    assert pairs(HERE, 2) == [("ax2.png", small, large)]
    assert pairs(HERE, 3) == pairs(HERE) == [("a.png", None, large)]


def test_every_wrong_size_is_named(put, photo):
    for name, source in (("fits", photo[:21, :26]), ("short", photo[:20, :26]), ("same", photo)):
        put(f"input/{name}.png", source), put(f"target/{name}.png")
    with pytest.raises(UnveilError, match=r"in same.png \(80×64 .*short.png \(26×20 "):
        check_sizes(pairs(HERE), 3)
    assert np.array_equal(read_pair(pairs(HERE)[0], 3)[1], photo[:63, :78])


def test_any_photo_is_read_as_upright_8_bit_rgb(put, photo):
    grey = photo[..., 1]
    for pixels in (grey, grey * np.uint16(257), np.dstack([grey, grey])):
        assert np.array_equal(read_rgb(put("a.png", pixels)), np.dstack([grey] * 3))
    tifffile.imwrite("a.tif", photo / np.float32(255), photometric="rgb")
    assert np.array_equal(read_rgb(Path("a.tif")), photo)
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(photo)).save("turned.png", exif=exif)
    assert np.array_equal(read_rgb(Path("turned.png")), photo)


def test_sensor_counts_are_not_scored_as_a_black_picture(put, photo):
    with pytest.raises(UnveilError, match="raw measurements"):
        read_rgb(put("a.png", photo[..., 1] * np.uint16(8)))


@pytest.mark.parametrize(
    ("folder", "task", "name"),
    [
        ("x/set5/HR", "upscale", "Set5"),
        ("SOTS_outdoor-21", "dehaze", "SOTS-outdoor"),
        ("Set50", "upscale", None),
        ("Rain100L", "dehaze", None),
    ],
)
def test_a_benchmark_is_known_by_its_name(folder, task, name):
    assert benchmark_named(Path(folder), task) == name


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_shrinking_gives_the_fields_own_files(shared, scale):
    for pair in pairs(shared / "upscale/Set5", scale):
        _, shrunk, _ = benchmark.case(pair._replace(input=None), scale)
        assert np.array_equal(shrunk, read_rgb(pair.input))


@pytest.mark.parametrize(
    ("folder", "task", "scale", "count", "known"),
    [
        ("upscale/Set5", "upscale", 4, 5, 28.42),
        ("upscale/BSD100", "upscale", 4, 100, 25.96),
        ("haze/SOTS-outdoor-21", "dehaze", 1, 21, 16.62),
        ("haze/SOTS-indoor-4", "dehaze", 1, 4, 15.77),
        ("rain/Rain100L", "derain", 1, 100, 26.90),
    ],
)
def test_doing_nothing_gets_its_known_score(shared, folder, task, scale, count, known):
    found = pairs(shared / folder, scale)
    benchmark.check(found, task, scale)
    cases = (benchmark.case(pair, scale) for pair in found)
    [row] = benchmark.run([baseline(task, scale)], cases, task, scale)
    assert (len(row.scores), round(row.mean.psnr, 2)) == (count, known)
