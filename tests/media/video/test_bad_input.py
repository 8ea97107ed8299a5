"""Files that are cut off, damaged, or not what their names say."""

import numpy as np
import pytest

from unveil import UnveilError
from unveil.media.video.extent import Extent


@pytest.fixture
def noisy(clips):
    noise = np.random.default_rng(0).integers(0, 256, (20, 32, 48, 3), np.uint8)
    return lambda name, **more: clips.make(name, range(0, 800, 40), noise.__getitem__, **more)


def streamable(output, video):
    output.container_options.update(movflags="faststart")


def live(output, video):
    output.container_options.update(live="1", cluster_time_limit="100")


def fragmented(output, video):
    output.container_options.update(movflags="frag_every_frame+empty_moov")


LAYOUTS = [
    ("in.mp4", None),
    ("in.mp4", streamable),
    ("in.mp4", fragmented),
    ("in.mov", None),
    ("in.mkv", None),
    ("in.mkv", live),
    ("in.webm", None),
    ("in.avi", None),
]


@pytest.mark.parametrize(("name", "setup"), LAYOUTS)
def test_a_cut_off_file_is_refused_before_any_work(clips, noisy, name, setup):
    source = noisy(name, setup=setup)
    whole = source.read_bytes()
    assert len(clips.restore(source).frames) == 20
    for share in (0.31, 0.62, 0.93):
        source.write_bytes(whole[: int(len(whole) * share)])
        with pytest.raises(UnveilError, match="cut off"):
            clips.restore(source, "cut.mp4", progress=pytest.fail)
    assert clips.left() == ["out.mp4"]


@pytest.mark.parametrize(("name", "setup"), LAYOUTS)
def test_a_stream_is_judged_as_its_file_is_however_it_arrives(noisy, name, setup):
    source, dice = noisy(name, setup=setup), np.random.default_rng(1)
    whole = source.read_bytes()
    for length in (len(whole), len(whole) // 2):
        extent, start = Extent(), 0
        while start < length:
            end = min(start + int(dice.integers(1, 40)), length)
            extent.feed(whole[start:end])
            start = end
        assert extent.cut_off == (length < len(whole))


def test_a_cut_off_broadcast_is_reported(clips, noisy):
    source = noisy("in.ts")
    source.write_bytes(source.read_bytes()[:-1000])
    with pytest.raises(UnveilError, match="cut off"):
        clips.restore(source)
    assert clips.left() == []


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_a_maker_s_trailer_is_not_mistaken_for_a_cut(clips, name):
    source = clips.make(name)
    source.write_bytes(source.read_bytes() + b"SEFH\x01\x02 a phone's own data SEFT")
    assert len(clips.restore(source).frames) == 10


def test_damage_inside_a_file_is_named(clips, noisy):
    source = noisy("in.mp4")
    data = bytearray(source.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    source.write_bytes(data)
    result = clips.restore(source)
    assert len(result.frames) > 10 and any("amaged" in note for note in result.notes)


@pytest.mark.parametrize("seed", range(12))
def test_random_damage_gives_a_result_or_a_plain_error(clips, seed):
    source, dice = clips.make(f"in.{('mp4', 'mkv', 'ts')[seed % 3]}", sounds=[True]), np.random
    data, dice = np.fromfile(source, np.uint8), dice.default_rng(seed)
    data[dice.integers(0, len(data), 12)] = dice.integers(0, 256, 12)
    data.tofile(source)
    try:
        assert clips.restore(source, "out.mkv").frames
    except UnveilError as error:
        assert "\n" not in str(error) and clips.left() == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile 'other.ts'\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"),
        ("empty.mp4", ""),
    ],
)
def test_a_playlist_cannot_bring_in_another_file(clips, name, text):
    clips.make("other.ts")
    (source := clips.folder / name).write_text(text)
    with pytest.raises(UnveilError, match="cannot be read"):
        clips.restore(source)


@pytest.mark.parametrize("name", ["concat:a|b.mp4", "frame%03d.mp4", "caf\udce9.mp4"])
def test_a_name_is_only_a_name(clips, monkeypatch, name):
    source = clips.make().rename(clips.folder / name)
    monkeypatch.chdir(clips.folder)
    assert len(clips.restore(source.relative_to(clips.folder), name).frames) == 10
