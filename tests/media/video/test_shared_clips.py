import av
import numpy as np
import pytest
from av.sidedata.sidedata import Type

# How each is stored, as the turn and then the mirroring that show it upright.
UPRIGHT = {
    "fog.mp4": lambda pixels: pixels,
    "hlg10-color-test.mp4": lambda pixels: pixels,
    "portrait_4k60.mp4": lambda pixels: np.rot90(pixels, -1),
    "rain-yard.mp4": lambda pixels: np.rot90(pixels, -1),
    "sample_rotate_and_reflect.mp4": lambda pixels: np.rot90(pixels, -1)[:, ::-1],
    "sample_with_chapters.mp4": lambda pixels: pixels,
}


def opening(source, target, count):
    """A copy of the clip that ends after `count` packets of video."""
    with av.open(source) as whole, av.open(target, "w") as part:
        tracks = {s.index: part.add_stream_from_template(s, opaque=True) for s in whole.streams}
        for packet in whole.demux():
            if packet.size and (count := count - (packet.stream.type == "video")) >= 0:
                packet.stream = tracks[packet.stream_index]
                part.mux(packet)
    return target


@pytest.mark.parametrize("name", UPRIGHT)
def test_a_pass_at_strength_0_changes_nothing(clips, shared, name):
    source = shared / "video" / name
    if name == "portrait_4k60.mp4":
        source = opening(source, clips.folder / name, 2)
    given, result = clips.read(source), clips.restore(source)
    assert result.notes == []
    assert (result.times, result.sounds) == (given.times, given.sounds)
    assert result.chapters == given.chapters
    assert Type.DISPLAYMATRIX not in result.frames[0].side_data
    for number in (0, -1):
        before, after = UPRIGHT[name](given.rgb(number))[::3, ::3], result.rgb(number)[::3, ::3]
        assert abs((after - before).mean((0, 1), float)).max() < 1
        assert abs(after - before).mean() < 4


def test_dehazed_fog_does_not_flicker(clips, shared):
    def flicker(clip):
        greys = [frame.to_ndarray(format="gray")[::2, ::2] for frame in clip.frames]
        means, spreads = [grey.mean() for grey in greys], [grey.std() for grey in greys]
        return abs(np.diff(means, 2)).mean() / np.mean(spreads)

    source = shared / "video" / "fog.mp4"
    assert flicker(clips.restore(source, strength=1)) <= 1.5 * flicker(clips.read(source))
