"""Times, colours and geometry."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from av.sidedata.sidedata import Type

from unveil import UnveilError, UsageError
from unveil.api.video import video_size

CONTAINERS = ["mp4", "mov", "mkv", "webm"]
X265 = {"x265-params": "log-level=none:pools=1:cutree=0", "preset": "ultrafast", "crf": "8"}


@pytest.mark.parametrize("source", CONTAINERS)
@pytest.mark.parametrize("target", CONTAINERS)
def test_uneven_times_survive_between_all_containers(clips, source, target):
    gaps = np.random.default_rng(list((source + target).encode())).integers(5, 300, 14)
    given = clips.read(clips.make(f"in.{source}", (1000 + gaps.cumsum()).tolist(), sounds=[True]))
    result = clips.restore(given.path, f"out.{target}", quality=100)
    assert result.times == given.times and given.times[0] > 1
    assert result.codec == ("vp9" if target == "webm" else "h264")
    for number in (0, 7, 13):
        assert abs(result.quarters(number) - given.quarters(number)).max() < 5
    assert len(result.sounds) == 1
    assert clips.left() == [f"out.{target}"]


@pytest.mark.parametrize("codec", ["h264", "hevc", "vp9", "av1", "ffv1"])
@pytest.mark.parametrize("count", [1, 2, 12])
def test_every_codec_keeps_short_clips_whole_and_prints_nothing(clips, capfd, codec, count):
    given = clips.read(clips.make(times=range(0, 40 * count, 40)))
    result = clips.restore(given.path, "out.mkv" if codec == "ffv1" else "out.mp4", codec=codec)
    assert (result.codec, result.times) == (codec, given.times)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("matrix", [1, 5, 9])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_matrix_range_and_depth_are_kept(clips, matrix, full, pixels):
    source = clips.make("in.mkv", [0], codec="ffv1", pixels=pixels, matrix=matrix, full=full)
    given, result = clips.read(source), clips.restore(source, "out.mkv", codec="ffv1")
    before, after = given.frames[0], result.frames[0]
    assert after.format.name == pixels
    assert (after.colorspace, after.color_range) == (before.colorspace, before.color_range)
    assert np.array_equal(result.quarters(), given.quarters())


def test_ten_bits_keep_their_fine_steps(clips):
    ramp = np.linspace(100, 108, 64)[None, :, None].repeat(32, 0).repeat(3, 2) * 257
    frame = av.VideoFrame.from_ndarray(ramp.astype(np.uint16), "gbrp16le")
    with av.open(path := clips.folder / "ramp.mkv", "w") as output:
        video = output.add_stream("ffv1", 25, width=64, height=32, pix_fmt="yuv420p10le")
        output.mux(video.encode(frame) + video.encode(None))
    before = clips.read(path).frames[0].to_ndarray(format="gray10le")
    after = clips.restore(path, "out.mkv", codec="ffv1").frames[0].to_ndarray(format="gray10le")
    assert len(np.unique(before)) > 24 and np.array_equal(before, after)


def test_an_untagged_small_clip_is_tagged_so_that_enlarging_keeps_its_colours(clips):
    result = clips.restore(clips.make(times=[0]), task="upscale", scale=2)
    assert result.frames[0].colorspace == 6 and result.rgb().shape == (64, 96, 3)
    assert abs(result.quarters() - clips.corners).max() < 8


def test_an_untagged_large_clip_stays_untagged(clips):
    source = clips.make(times=[0], picture=lambda number: clips.picture(0, 32, 1280))
    result = clips.restore(source, "out.mkv", codec="ffv1")
    assert result.frames[0].colorspace == 2
    assert abs(result.quarters() - clips.read(source).quarters()).max() < 3


@pytest.mark.parametrize("pixels", ["rgb24", "rgba", "gray"])
def test_rgb_and_grey_sources(clips, pixels):
    source = clips.make("in.mov", [0], codec="png", pixels=pixels, full=True)
    result = clips.restore(source)
    assert abs(result.quarters() - clips.read(source).quarters()).max() < 4
    assert any("Transparency" in note for note in result.notes) == (pixels == "rgba")


@pytest.mark.parametrize("name", ["out.mp4", "out.webm"])
def test_hdr_stays_hdr(clips, name):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    extra = f":master-display={display}:max-cll=1000,400"

    def setup(output, video):
        video.cctx.color_primaries, video.cctx.color_trc = 9, 16

    options = X265 | {"x265-params": X265["x265-params"] + extra}
    source = clips.make(
        codec="libx265", options=options, pixels="yuv420p10le", matrix=9, setup=setup
    )
    given, result = clips.read(source), clips.restore(source, name)
    frame = result.frames[0]
    assert result.codec == {"out.mp4": "hevc", "out.webm": "av1"}[name]
    assert (frame.format.name, frame.color_primaries, frame.color_trc) == ("yuv420p10le", 9, 16)

    def mastering(clip):
        data = bytes(clip.frames[0].side_data[Type.MASTERING_DISPLAY_METADATA])
        return np.divide(*np.frombuffer(data, "i", 20).reshape(10, 2).T)

    assert mastering(result) == pytest.approx(mastering(given), abs=1e-4)
    assert struct.unpack("2I", bytes(frame.side_data[Type.CONTENT_LIGHT_LEVEL])) == (1000, 400)
    assert (b"hvc1" in result.path.read_bytes()) == (name == "out.mp4")


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_turned_and_mirrored_clips_come_out_upright(clips, turns, mirrored):
    def setup(output, video):
        video.set_display_rotation(90 * turns, hflip=mirrored)
        video.cctx.sample_aspect_ratio = Fraction(4, 3)

    source = clips.make(times=[0], setup=setup)
    result, shown = clips.restore(source), np.rot90(clips.corners, turns)
    assert abs(result.quarters() - (shown[:, ::-1] if mirrored else shown)).max() < 6
    assert Type.DISPLAYMATRIX not in result.frames[0].side_data
    assert video_size(source) == result.rgb().shape[:2] == ((48, 32) if turns % 2 else (32, 48))
    assert result.aspect == (Fraction(3, 4) if turns % 2 else Fraction(4, 3))


def test_a_slight_tilt_is_left_to_the_player(clips):
    source = clips.make(times=[0], setup=lambda output, video: video.set_display_rotation(30))
    assert clips.restore(source).frames[0].rotation == clips.read(source).frames[0].rotation != 0


@pytest.mark.parametrize("target", CONTAINERS)
def test_pixel_aspect_survives_enlarging(clips, target):
    def setup(output, video):
        video.cctx.sample_aspect_ratio = Fraction(32, 27)

    result = clips.restore(clips.make(times=[0], setup=setup), f"out.{target}", "upscale", scale=2)
    assert 96 * float(result.aspect) == pytest.approx(96 * 32 / 27, abs=0.5)  # WebM rounds this


@pytest.mark.parametrize(("name", "shape"), [("out.mp4", (34, 48)), ("out.webm", (33, 47))])
def test_odd_sides_are_padded_only_where_the_codec_needs_it(clips, name, shape):
    source = clips.make("in.webm", picture=lambda number: clips.picture(0, 33, 47))
    result = clips.restore(source, name)
    assert result.rgb().shape[:2] == shape
    assert abs(result.rgb()[-1, -1] - clips.corners[1, 1]).max() < 5
    assert any("padded" in note for note in result.notes) == (name == "out.mp4")


def test_interlaced_frames_lose_their_combs(clips):
    def fields(number):
        pixels = np.full((64, 96, 3), 40, np.uint8)
        for field in (0, 1):
            left = 8 * number + 4 * field
            pixels[field::2, left : left + 20] = 220
        return pixels

    options = {"crf": "4", "flags": "+ildct+ilme", "x264-params": "tff=1"}
    given = clips.read(clips.make(times=range(0, 280, 40), picture=fields, options=options))
    result = clips.restore(given.path)

    def combs(clip):
        return abs(np.diff(clip.rgb(3), axis=0)).mean()

    assert given.frames[0].interlaced_frame and not result.frames[0].interlaced_frame
    assert combs(result) < combs(given) / 10
    assert result.times == given.times


def test_joined_broadcasts_of_two_sizes_play_on_in_step(clips):
    times = range(0, 800, 40)
    small = clips.make("a.ts", times, sounds=[True])
    large = clips.make("b.ts", times, lambda number: clips.picture(0, 64, 96), sounds=[True])
    (joined := clips.folder / "in.ts").write_bytes(small.read_bytes() + large.read_bytes())
    result = clips.restore(joined)
    assert len(result.frames) == 40 and 1.5 < result.times[-1] - result.times[0] < 1.8
    assert abs(result.quarters(30) - clips.corners).max() < 6
    sound = [time for time, _ in result.sounds[0]]
    lead = result.times[0] - sound[0]
    assert result.times[20] - sound[len(sound) // 2] == pytest.approx(lead, abs=0.001)
    assert any("Jumps" in note for note in result.notes)
    assert any("another size" in note for note in result.notes)


@pytest.mark.parametrize("name", ["in.h264", "in.avi"])
def test_frames_without_their_own_times_keep_their_order(clips, name):
    result = clips.restore(clips.make(name, picture=lambda number: clips.picture(5 * number)))
    assert set(np.diff(result.times)) == {Fraction(1, 25)} and len(result.times) == 10
    assert (np.diff([result.rgb(number).mean() for number in range(10)]) > 2).all()


def test_quality_trades_size(clips):
    noise = np.random.default_rng(0).integers(0, 256, (10, 32, 48, 3), np.uint8)
    source = clips.make(picture=noise.__getitem__)
    low, high = (clips.restore(source, f"{q}.mp4", quality=q).path.stat().st_size for q in (10, 95))
    assert high > 2 * low


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("out.webm", "h264", "yuv420p"),
        ("out.webm", "vp9", "yuv420p10le"),
        ("out.mp4", "divx", "yuv420p"),
        ("out.png", None, "yuv420p"),
    ],
)
def test_what_cannot_be_written_is_refused_with_the_choices(clips, name, codec, pixels):
    with pytest.raises(UsageError, match="choose"):
        clips.restore(clips.make(times=[0], pixels=pixels), name, codec=codec)
    assert clips.left() == []


def test_frames_beyond_every_codec_are_refused(clips):
    source = clips.make(times=[0], picture=lambda number: clips.picture(0, 16, 2400))
    with pytest.raises(UnveilError, match="9600×64"):
        clips.restore(source, task="upscale")
    assert clips.left() == []
