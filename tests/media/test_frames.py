"""Animations, pages and stereo pairs."""

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from unveil.errors import UnveilError
from unveil.media.picture import Picture

ANIMATED = [".gif", ".png", ".webp", ".avif"]
DELAYS = [40, 250, 1000]


def animation(path, scene, plays):
    """A square that moves over a transparent ground. `plays` is 0 for ever."""
    frames = np.zeros((3, 24, 40, 4), np.uint8)
    for index, frame in enumerate(frames):
        area = np.s_[4:16, 10 * index : 10 * index + 12]
        frame[area] = np.dstack([scene(), np.full((24, 40), 255)])[area]
    first, *rest = map(Image.fromarray, frames)
    options = {"loop": plays}
    if path.suffix == ".gif":
        options = {"disposal": 2} | ({} if plays == 1 else {"loop": max(plays - 1, 0)})
    first.save(path, save_all=True, append_images=rest, duration=DELAYS, lossless=True, **options)
    return frames


def played(path):
    image, frames, delays = Image.open(path), [], []
    for frame in ImageSequence.Iterator(image):
        frames.append(np.asarray(frame.convert("RGBA")))
        delays.append(frame.info["duration"])
    loop = image.info.get("loop")
    plays = loop if path.suffix != ".gif" else 1 if loop is None else loop and loop + 1
    return np.array(frames), delays, plays


def seen(frames):
    return frames[..., :3] * (frames[..., 3:] / 255)


@pytest.mark.parametrize("source", ANIMATED)
@pytest.mark.parametrize("target", ANIMATED)
def test_animations_keep_frames_delays_and_transparency(tmp_path, scene, enlarge, source, target):
    expected = animation(tmp_path / f"a{source}", scene, 0).repeat(2, 1).repeat(2, 2)
    path, notes = enlarge(tmp_path / f"a{source}", target)
    frames, delays, plays = played(path)
    assert (delays, notes) == (DELAYS, []) and not plays
    assert np.abs(frames[..., 3] - expected[..., 3].astype(int)).mean() < 1
    assert np.abs(seen(frames) - seen(expected)).mean() < 2


@pytest.mark.parametrize("plays", [0, 1, 3])
@pytest.mark.parametrize("source", [".gif", ".png", ".webp"])
def test_the_number_of_plays_survives_every_format(tmp_path, scene, enlarge, source, plays):
    animation(path := tmp_path / f"a{source}", scene, plays)
    for suffix in ".avif", ".gif", ".webp", ".png":
        path, _ = enlarge(path, suffix, scale=1)
        assert suffix == ".avif" or played(path)[2] == plays


@pytest.mark.parametrize("suffix", ANIMATED)
def test_frames_that_become_alike_are_not_merged(tmp_path, scene, suffix):
    animation(tmp_path / "a.png", scene, 0)
    picture = Picture.open(tmp_path / "a.png")
    picture.map(lambda _: picture.frames[0]).save(tmp_path / f"b{suffix}")
    assert played(tmp_path / f"b{suffix}")[1] == DELAYS


@pytest.mark.parametrize("suffix", ANIMATED)
def test_frames_can_be_read_in_any_order(tmp_path, scene, suffix):
    expected = animation(tmp_path / f"a{suffix}", scene, 0)
    frames = Picture.open(tmp_path / f"a{suffix}").frames
    for index in 2, 0, 0, 1, 2, 1:
        assert np.abs(seen(frames[index].array()) - seen(expected[index])).mean() < 2


@pytest.mark.parametrize("disposal", [0, 1, 2])
@pytest.mark.parametrize("blend", [0, 1])
def test_apng_is_composed_as_ffmpeg_does(tmp_path, scene, disposal, blend):
    frames = [scene(channels=4) for _ in range(3)]
    frames[1][4:9, 5:20], frames[2][8:20, 10:30] = (200, 0, 0, 90), (0, 0, 200, 160)
    first, *rest = map(Image.fromarray, frames)
    first.save(
        tmp_path / "a.png", save_all=True, append_images=rest, disposal=disposal, blend=blend
    )
    with av.open(str(tmp_path / "a.png"), format="apng") as video:
        expected = np.array([frame.to_ndarray(format="rgba") for frame in video.decode()])
    result = np.array([frame.array() for frame in Picture.open(tmp_path / "a.png").frames])
    assert np.abs(seen(result) - seen(expected)).max() < 3


def test_apng_keeps_16_bits(tmp_path, scene, enlarge):
    frames = np.array([scene(dtype=np.uint16), 65535 - scene(dtype=np.uint16)])
    (tmp_path / "a.png").write_bytes(imagecodecs.apng_encode(frames))
    result = imagecodecs.apng_decode(enlarge(tmp_path / "a.png", scale=1)[0].read_bytes())
    np.testing.assert_array_equal(result, frames, strict=True)


def test_an_animation_in_a_still_format(tmp_path, scene, enlarge):
    animation(tmp_path / "a.gif", scene, 0)
    assert "only the first of 3 frames was kept" in enlarge(tmp_path / "a.gif", ".jpg")[1]
    path, notes = enlarge(tmp_path / "a.gif", ".tif")
    assert Image.open(path).n_frames == 3 and notes == ["the frames became pages, without timing"]


def test_pages_keep_their_own_size_kind_and_dpi(tmp_path, scene, enlarge):
    pages = [(scene(), 100), (scene(9, 7, 1, np.uint16)[..., 0], 200), (scene(5, 6, 4), 300)]
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for pixels, dpi in pages:
            writer.write(pixels, resolution=(dpi, dpi), resolutionunit="inch")
            writer.write(pixels[::2, ::2], subfiletype=1)
    with tifffile.TiffFile(enlarge(tmp_path / "a.tif")[0]) as tiff:
        for page, (pixels, dpi) in zip(tiff.pages, pages, strict=True):
            np.testing.assert_array_equal(
                page.asarray(), pixels.repeat(2, 0).repeat(2, 1), strict=True
            )
            assert page.resolution == (2 * dpi, 2 * dpi) and not page.description
    with pytest.raises(UnveilError, match="cannot hold 3 pages; save it as TIFF"):
        enlarge(tmp_path / "a.tif", ".png")


def test_a_stereo_pair_stays_a_pair(tmp_path, scene, enlarge):
    left, right = Image.fromarray(scene()), Image.fromarray(255 - scene())
    left.save(tmp_path / "a.mpo", save_all=True, append_images=[right], quality=95)
    result = Image.open(enlarge(tmp_path / "a.mpo", scale=1)[0])
    for view, expected in zip(ImageSequence.Iterator(result), (left, right), strict=True):
        assert np.abs(np.asarray(view).astype(int) - expected).mean() < 4


def test_a_poster_stays_outside_its_animation(tmp_path, scene, enlarge):
    poster, *rest = (Image.fromarray(scene() // n) for n in (1, 2, 3))
    poster.save(tmp_path / "a.png", append_images=rest, default_image=True, duration=[40, 250])
    result = Image.open(enlarge(tmp_path / "a.png", scale=1)[0])
    assert (result.default_image, result.n_frames) == (True, 3)
    np.testing.assert_array_equal(result, poster)
    path, notes = enlarge(tmp_path / "a.png", ".webp")
    assert (played(path)[1], notes) == ([40, 250], ["WebP has no place for the poster"])


def test_a_deep_animated_avif_is_read_at_its_depth(tmp_path, scene, enlarge):
    frames = np.array([scene(dtype=np.uint16) // n for n in (1, 2, 3)])
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(frames >> 6, 100, bitspersample=10))
    result = imagecodecs.apng_decode(enlarge(tmp_path / "a.avif", ".png", scale=1)[0].read_bytes())
    np.testing.assert_array_equal(result >> 6, frames >> 6)
    assert enlarge(tmp_path / "a.avif")[1] == [
        "an animated AVIF has no place for 16 bits a channel"
    ]


def test_a_grey_gif_stays_grey_and_keeps_its_comment(tmp_path, scene, enlarge):
    Image.fromarray(scene()[..., 0]).save(tmp_path / "a.gif", comment=b"caf\xe9")
    np.testing.assert_array_equal(Picture.open(tmp_path / "a.gif"), scene()[..., 0])
    assert Image.open(enlarge(tmp_path / "a.gif")[0]).info["comment"] == b"caf\xe9"
