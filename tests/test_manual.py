"""Follows the manual as a new user would. Blocks marked `console` need more than a test has."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("samples/*.md")])


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def folder(tmp_path, thumbnail):
    (tmp_path / "photos").mkdir()
    for name, sample in {"photo": "palace", "hazy": "hazy", "rainy": "rainy"}.items():
        for place in (tmp_path, tmp_path / "photos"):
            Image.fromarray(thumbnail(sample, 72, 96)).save(place / f"{name}.jpg")
    with av.open(tmp_path / "clip.mp4", "w") as clip:
        track = clip.add_stream("h264", rate=10, width=64, height=48)
        for _ in range(4):
            clip.mux(track.encode(av.VideoFrame.from_ndarray(thumbnail("hazy"))))
        clip.mux(track.encode())
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    skipped = False
    for language, code in examples(page):
        if language == "sh" and "ffmpeg " in code and not shutil.which("ffmpeg"):
            skipped = True
            continue
        runner = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
        ran = subprocess.run(
            [*runner, "-c", code],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert ran.returncode == 0, f"{code}\n{ran.stderr}"
    if skipped:
        pytest.skip("all examples ran but FFmpeg's, which is not installed")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
