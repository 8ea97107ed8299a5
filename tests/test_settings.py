import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from unveil.errors import UsageError
from unveil.settings import Settings


@pytest.mark.parametrize(
    ("asked", "size"),
    [
        ({}, (120, 404)),
        ({"scale": 1.5}, (45, 152)),
        ({"width": 333}, (99, 333)),
        ({"height": 100}, (100, 337)),
        ({"long_side": 202}, (60, 202)),
        ({"long_side": 64}, (30, 101)),
    ],
)
def test_result_size(asked, size):
    assert Settings.of("upscale", **asked).result_size(30, 101) == size


@pytest.mark.parametrize("width", [100, 1617])
def test_a_size_that_needs_a_scale_out_of_range_is_refused(width):
    with pytest.raises(UsageError, match="1 to 16"):
        Settings.of("upscale", width=width).result_size(30, 101)


@pytest.mark.parametrize(
    ("task", "wrong"),
    [
        *(("upscale", {"scale": s}) for s in (0, 0.99, 16.1, float("nan"), "4")),
        ("upscale", {"width": 10.5}),
        ("upscale", {"scale": 2, "width": 100}),
        ("upscale", {"strength": 0.5}),
        ("dehaze", {"scale": 2}),
        ("dehaze", {"strength": 2.1}),
        ("dehaze", {"strength": None}),
        ("dehaze", {"threads": 0}),
        ("dehaze", {"precision": "half"}),
        ("denoise", {}),
        ([], {}),
        (["dehaze", "dehaze"], {}),
    ],
)
def test_wrong_settings_are_refused(task, wrong):
    with pytest.raises(UsageError):
        Settings.of(task, **wrong)


def test_settings_survive_json():
    settings = Settings.of(["derain", "upscale"], Path("run"), scale=np.int64(2), tile=np.int32(64))
    assert Settings(**json.loads(json.dumps(asdict(settings)))) == settings
