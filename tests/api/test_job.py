import threading

import pytest
from PIL import Image

from unveil.api.job import restore_file, result_suffix
from unveil.errors import Cancelled, UnveilError
from unveil.settings import Settings


@pytest.fixture
def source(tmp_path, thumbnail):
    Image.fromarray(thumbnail(height=200, width=16)).save(tmp_path / "in.jpg")
    return tmp_path / "in.jpg"


def test_a_job_cancelled_half_way_leaves_nothing(source, tmp_path):
    cancel, shares = threading.Event(), []

    def progress(share):
        shares.append(share)
        if share > 0.2:
            cancel.set()

    with pytest.raises(Cancelled):
        restore_file(Settings.of("derain", tile=32), source, tmp_path / "out.png", progress, cancel)
    assert max(shares) < 1
    assert list(tmp_path.iterdir()) == [source]


def test_progress_runs_across_frames(tmp_path, thumbnail):
    first, second = (Image.fromarray(thumbnail(name)) for name in ("bay", "dry"))
    first.save(tmp_path / "in.png", save_all=True, append_images=[second])
    shares = []
    restore_file(Settings.of("dehaze"), tmp_path / "in.png", tmp_path / "out.png", shares.append)
    assert shares == sorted(shares) and 0.5 in shares and shares[-1] == 1


def test_a_picture_that_is_large_enough_is_copied_unless_it_is_damaged(source, tmp_path):
    settings, target = Settings.of("upscale", long_side=200), tmp_path / "out.jpg"
    restore_file(settings, source, target)
    assert target.read_bytes() == source.read_bytes()
    source.write_bytes(source.read_bytes()[:-200])
    with pytest.raises(UnveilError, match="cut off"):
        restore_file(settings, source, target)


@pytest.mark.parametrize(
    ("name", "format", "suffix"),
    [
        ("a.JPEG", None, ".JPEG"),
        ("a.png", None, ".jpg"),
        ("a", None, ".jpg"),
        ("a.jpg", "PNG", ".png"),
        ("a.jpg", "mkv", ".jpg"),
    ],
)
def test_the_suffix_follows_the_content(source, name, format, suffix):
    renamed = source.rename(source.with_name(name))
    assert result_suffix(Settings.of("dehaze", format=format), renamed) == suffix
