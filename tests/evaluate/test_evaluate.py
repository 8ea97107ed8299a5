import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from unveil.evaluate.layouts import read_rgb
from unveil.evaluate.metrics import score


@pytest.mark.parametrize(("task", "scale"), [("upscale", 2), ("dehaze", 1), ("derain", 1)])
def test_the_score_is_that_of_the_commands_own_result(unveil, put, photo, task, scale):
    source = put("set/input/a.png", photo[::scale, ::scale] // 2 + 100)
    put("set/target/a.png")
    status, out, _ = unveil("evaluate", task, "set", "--json")
    assert unveil(task, source, "-o", "b.png", *["--scale", scale] * (scale > 1))[0] == status == 0
    found, due = json.loads(out), score(read_rgb(Path("b.png")), photo, task, scale)
    assert (found["psnr"], found["ssim"]) == (due.psnr, due.ssim)
    assert (found["pictures"], found["scale"]) == (1, scale)


def test_the_table_names_each_model_and_its_precision(unveil, put):
    put("a.png")
    _, out, _ = unveil("evaluate", "upscale", ".", "--model", "fast", "--precision", "float32")
    rows = [line.split()[:2] for line in out.splitlines()[2:]]
    assert rows == [["bicubic", "-"], ["fast", "float32"]]


def test_the_baseline_can_be_the_model(unveil, shared):
    _, out, _ = unveil("evaluate", "upscale", shared / "upscale/Set5", "--model=bicubic", "--json")
    assert (round(json.loads(out)["psnr"], 2), json.loads(out)["pictures"]) == (28.42, 5)


def test_no_strength_scores_as_the_input_does(unveil, put, photo):
    put("input/a.png", photo // 2), put("target/a.png")
    found = json.loads(unveil("evaluate", "dehaze", ".", "--strength", 0, "--json")[1])
    assert found["psnr"] == found["baseline"]["psnr"]


def test_scoring_and_its_report_need_no_torch(put):
    put("a.png")
    script = (
        "import sys; sys.modules['torch'] = None; from unveil.cli.app import main;"
        "sys.exit(main('evaluate upscale . --model fast --report a.html'.split()))"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=300).returncode == 0


def test_the_report_stands_alone_and_keeps_names_as_text(unveil, put, photo):
    for n in range(5):
        put(f"Set14 <i>/<b>{n}&.png", photo // (n + 1))
    words = "evaluate", "upscale", "Set14 <i>", "--model", "fast", "--report", "a.html", "--json"
    each = json.loads(unveil(*words)[1])["each"]
    page = Path("a.html").read_text("utf-8")
    assert "<b>" not in page and "<i>" not in page and "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    assert re.search(r"AIDN<td>published.*28\.61<td>0\.7806", page)
    assert "this folder has 5" in page and page.count("<svg") == 2
    worst = sorted(each, key=lambda name: each[name]["psnr"])[:4]
    assert re.findall(r"<figcaption>&lt;b&gt;(\d)", page) == [name[3] for name in worst]
    assert unveil(*words)[0] == 1 and unveil(*words, "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("upscale missing", 1, "missing is not a folder"),
        ("upscale empty", 1, "no pictures in empty"),
        ("upscale tiny", 1, "take out a.png"),
        ("upscale broken", 1, "b.png"),
        ("dehaze good", 1, "unveil degrade dehaze"),
        ("dehaze good --scale 2", 2, "for upscaling"),
        ("upscale good --scale 1", 2, "--scale"),
        ("upscale good --model gcanet-derain", 2, "gcanet-derain"),
        ("upscale good --report good/a.png --overwrite", 2, ".html"),
    ],
)
def test_bad_input_gets_one_line(unveil, put, words, status, cause):
    put("good/a.png"), put("tiny/a.png", np.zeros((19, 40), np.uint8)), put("broken/a.png")
    Path("broken/b.png").write_bytes(Path("good/a.png").read_bytes()[:500])
    Path("empty").mkdir()
    found, out, errors = unveil("evaluate", *words.split())
    assert (found, out, errors.count("\n")) == (status, "", 1)
    assert cause in errors


def test_an_odd_size_costs_the_authors_dehazer_nothing(unveil, put, shared):
    folder = shared / "haze/SOTS-outdoor-21"
    hazy, clear = map(read_rgb, (folder / "input/0010_0.95_0.16.jpg", folder / "target/0010.png"))
    for name, part in (("even", np.s_[:408:3, :546:3]), ("odd", np.s_[:405:3, :543:3])):
        put(f"input/{name}.png", hazy[part]), put(f"target/{name}.png", clear[part])
    model = shared / "checkpoints/wacv_gcanet_dehaze.pth"
    each = json.loads(unveil("evaluate", "dehaze", ".", "--model", model, "--json")[1])["each"]
    assert each["odd.png"]["psnr"] == pytest.approx(each["even.png"]["psnr"], abs=0.5)
