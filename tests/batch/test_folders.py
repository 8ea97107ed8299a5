"""Which files a job takes, where their results go, and what stops it."""

import json
import os
import sys
from pathlib import Path

import pytest
from PIL import Image

from unveil.files import partial_path

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names or devices")


@pytest.mark.parametrize(
    ("line", "results"),
    [
        ("dehaze in/a.jpg", ["in/a_dehaze.jpg"]),
        ("dehaze in/a.jpg in/a.jpg -o out", ["out/a.jpg"]),
        ("dehaze in/a.jpg -o new/b.png", ["new/b.png"]),
        ("dehaze in/a.jpg -o b.jpeg --format jpg", ["b.jpeg"]),
        ("dehaze in/a.jpg in/sub/b.png -o out.png", ["out.png/a.jpg", "out.png/b.png"]),
        ("dehaze in/", ["in_dehaze/a.jpg", "in_dehaze/sub/b.png"]),
        ("dehaze in/sub/..", ["in_dehaze/a.jpg", "in_dehaze/sub/b.png"]),
        ("dehaze in -o out --format png", ["out/a.png", "out/sub/b.png"]),
        ("restore in/a.jpg --task derain --task dehaze", ["in/a_derain_dehaze.jpg"]),
        (
            "restore --network GCANet --task dehaze --indir in --outdir out --gpu_id -1",
            ["out/a_dehaze.png", "out/sub/b_dehaze.png"],
        ),
    ],
)
def test_where_results_go(line, results, pictures, unveil, contents):
    pictures("in/a.jpg", "in/sub/b.png")
    before = contents()
    assert unveil(line)[0] == 0
    assert sorted(contents().keys() - before.keys()) == results
    assert contents().items() >= before.items()
    for result in results:
        with Image.open(result) as image:
            assert image.format == ("PNG" if result.endswith("png") else "JPEG")


def test_content_decides_and_the_rest_is_counted(pictures, unveil, contents):
    pictures("in/scan.001", "in/a.jpg", "in/.hidden.png", "in/@eaDir/a.png", format="png")
    pictures("in/map.tif.ovr", "in/shot.NEF", format="tiff")
    for name in ("a.txt", "b.TXT", "Thumbs.db", "._a.jpg"):
        Path("in", name).write_text("words")
    status, errors = unveil("dehaze in -o out")
    assert (status, sorted(contents("out"))) == (0, ["a.png", "scan.001.png"])
    assert all(count in errors for count in ("2 .txt", "1 .ovr", "1 .nef"))
    assert ".db" not in errors


@linux
def test_any_name_works_and_stays_text(pictures, unveil, contents):
    names = ["[bold]é 雪.png", "-x\n\x1b[31m.png", os.fsdecode(b"\xff.png"), "n" * 251 + ".png"]
    pictures(*(f"in/{name}" for name in names), format="png")
    Path("in", os.fsdecode(b"[red]\x1b[2J\xfe.png")).touch()
    status, errors = unveil("dehaze in -o out --json")
    assert (status, sorted(contents("out"))) == (1, sorted(names))
    assert r"[red]\x1b[2J" in errors and "\x1b" not in errors
    listed = [file["output"] for file in json.loads(unveil.printed)["files"] if file["output"]]
    assert sorted(listed) == sorted(f"out/{name}" for name in names)


@linux
def test_links_are_followed_but_not_in_circles_and_pipes_are_not_read(pictures, unveil, contents):
    pictures("in/a.png", "elsewhere/b.png")
    Path("in/linked").symlink_to("../elsewhere")
    Path("in/again").symlink_to(".")
    os.mkfifo("in/pipe")
    assert unveil("dehaze in -o out")[0] == 0
    assert sorted(contents("out")) == ["a.png", "linked/b.png"]


def test_an_output_inside_the_input_is_not_read_back(pictures, unveil, contents):
    pictures("in/a.png")
    assert unveil("dehaze in -o in/out")[0] == unveil("dehaze in -o in/out --overwrite")[0] == 0
    assert sorted(contents("in")) == ["a.png", "out/a.png"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("dehaze in --format png", ["in/a.jpg", "in/a.png", "both"]),
        ("dehaze in old -o out", ["in/a.png", "old/a.png", "both"]),
        ("dehaze in -o old", ["old/a.png", "--overwrite", "--resume"]),
        ("dehaze in -o in --overwrite", ["replace the input"]),
        ("dehaze in -o in --resume", ["replace the input"]),
        ("dehaze in/a.png -o old/../in/a.png --overwrite", ["replace the input"]),
        ("dehaze in -o old/a.png", ["must be a folder"]),
        ("dehaze in/a.png -o b.png --format jpeg", ["--format"]),
        ("dehaze in --format mp4", ["mp4"]),
        ("dehaze in --overwrite --resume", ["only one"]),
    ],
)
def test_a_job_that_would_go_wrong_does_nothing(line, words, pictures, unveil, contents):
    pictures("in/a.jpg", "in/a.png", "in/z.png", "old/a.png")
    before = contents()
    status, errors = unveil(line)
    assert (status, errors.count("\n")) == (2, 1)
    assert all(word in errors for word in words)
    assert contents() == before


def test_a_bad_file_costs_only_itself(pictures, unveil, contents):
    pictures("in/a.png", "in/cut.png", "in/z.png")
    Path("in/cut.png").write_bytes(Path("in/cut.png").read_bytes()[:-90])
    Path("in/text.jpg").write_text("words")
    status, errors = unveil("dehaze in gone.png -o out")
    assert (status, sorted(contents("out"))) == (1, ["a.png", "z.png"])
    summary = errors.splitlines()[-1]
    assert all(word in summary for word in ("3 failed", "cut.png", "text.jpg", "gone.png"))


@linux
def test_a_full_disk_leaves_the_old_result_until_the_job_is_resumed(pictures, unveil, contents):
    pictures("in/a.png", "in/b.png", "out/a.png")
    old = contents("out")["a.png"]
    os.utime("out/a.png", (1e9, 1e9))
    partial_path(Path("out/a.png")).symlink_to("/dev/full")
    status, errors = unveil("dehaze in -o out --overwrite")
    assert status == 1 and "No space" in errors
    assert not list(Path("out").glob(".*.part")) and contents("out")["a.png"] == old
    assert unveil("dehaze in -o out --resume")[0] == unveil("dehaze in -o fresh")[0] == 0
    assert contents("out") == contents("fresh")


def test_the_summary_says_what_was_not_carried_over(unveil, thumbnail):
    Path("in").mkdir()
    for name in "ab":
        Image.fromarray(thumbnail()).convert("RGBA").rotate(30).save(f"in/{name}.png")
    status, errors = unveil("dehaze in --format jpeg")
    assert status == 0 and "Note: in/" in errors and "and 1 more" in errors


def test_a_dry_run_lists_sizes_and_writes_nothing(pictures, unveil):
    pictures("in/a.png")
    assert unveil("upscale in --scale 2.5 --dry-run")[0] == 0
    assert unveil.printed == "in/a.png -> in_upscale/a.png  40x30\n"
    assert not Path("in_upscale").exists()


def test_json_and_quiet(pictures, unveil):
    pictures("a.png")
    assert unveil("dehaze a.png --json --quiet") == (0, "")
    report = json.loads(unveil.printed)
    assert report["files"] == [
        {"input": "a.png", "output": "a_dehaze.png", "error": None, "notes": []}
    ]
    assert (report["version"], report["done"], report["failed"]) == (1, 1, 0)
