import importlib
import json
from pathlib import Path

import pytest

from unveil.models import catalogue

ROOT = Path(__file__).parents[2]


@pytest.fixture
def report(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "training")
    return importlib.import_module("report")


def test_our_scores_stand_beside_the_papers(report):
    def on_every_set(psnr):
        return {name: {"psnr": psnr, "ssim": 0.9} for name in [*report.UPSCALE_SETS, report.JPEG]}

    runs = {key: {"Set5": {"psnr": 30.0 + n, "ssim": 0.8}} for n, key in enumerate(report.VARIANTS)}
    page = report.results(
        {
            "precision": {"aidn-x4": "int8"},
            "aidn-x4": on_every_set(32.0),
            "ablation": {"budget": "9 steps"} | runs,
        }
    )
    assert "| **`aidn`** | int8 | 32.00 / 0.9000 |" in page
    assert "| AIDN | published | 32.17 / 0.8939 |" in page and "-0.17 on Set5" in page
    assert "| yes | no | 31.00 / 0.8000 | 37.81 |" in page and "9 steps" in page


def test_the_committed_page_is_that_of_the_committed_scores(report):
    scores = json.loads(report.SCORES.read_text())
    if not any(model.path.stem in scores for model in catalogue.shipped()):
        pytest.skip("no shipped model has been scored; run training/score.py")
    assert (ROOT / "docs/results.md").read_text("utf-8") == report.results(scores)
