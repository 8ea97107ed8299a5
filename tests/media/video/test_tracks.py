"""Everything in a video but its pictures."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

MILLISECOND = Fraction(1, 1000)
CUES = [(40, 100, "Grüße"), (200, 80, "two"), (200, 120, "at once")]


def packet_of(stream, data, start=0, duration=0):
    packet = av.Packet(data)
    packet.stream, packet.time_base = stream, MILLISECOND
    packet.pts, packet.dts, packet.duration = start, start, duration
    return packet


def chapters(*ends):
    return [
        {"id": n + 1, "start": start, "end": end, "time_base": MILLISECOND}
        | {"metadata": {"title": f"Part {n}"}}
        for n, (start, end) in enumerate(zip((0, *ends), ends, strict=False))
    ]


def jpeg():
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 16, 16, "yuvj420p"
    encoder.time_base = MILLISECOND
    return bytes(encoder.encode(av.VideoFrame.solid(16, 16, "red", "yuvj420p"))[0])


def furnish(output, video):
    output.metadata.update(title="A day", location="+51.5000-000.1000/")
    output.set_chapters(chapters(200, 400))
    output.streams.audio[1].metadata.update(language="deu", title="Zwei")
    output.streams.audio[1].disposition = Disposition.comment
    text = output.add_mux_stream("subrip", time_base=MILLISECOND)
    text.metadata["language"] = "fra"
    output.add_attachment("font.ttf", "font/ttf", b"glyphs")
    output.add_attachment("cover.jpg", "image/jpeg", jpeg())
    return [packet_of(text, words.encode(), start, length) for start, length, words in CUES]


@pytest.fixture
def furnished(clips):
    return clips.read(clips.make("in.mkv", sounds=["aac", "flac"], setup=furnish))


def cues(clip):
    with clip.opened() as file:
        return [
            (round(packet.pts * packet.time_base * 1000), cue.dialogue.decode())
            for packet in file.demux(file.streams.subtitles[0])
            for cue in (packet.decode() if packet.size else ())
        ]


def covers(clip):
    with clip.opened() as file:
        return [bytes(p) for p in file.demux() if p.size and p.stream.name == "mjpeg"]


def test_matroska_keeps_everything_as_it_is(clips, furnished):
    result = clips.restore(furnished.path, "out.mkv")
    assert result.notes == []
    assert (result.sounds, result.chapters) == (furnished.sounds, furnished.chapters)
    assert cues(result) == [(start, words) for start, _, words in CUES]
    assert covers(result) == [jpeg()]
    with result.opened() as file:
        assert [(a.name, a.data) for a in file.streams.attachments] == [("font.ttf", b"glyphs")]
        second = file.streams.audio[1]
        assert (second.metadata["title"], second.disposition) == ("Zwei", Disposition.comment)


@pytest.mark.parametrize(
    ("target", "converted", "lost"),
    [
        ("mp4", ["Subtitle"], ["Attachment"]),
        ("mov", ["Sound", "Subtitle"], ["Attachment", "Cover"]),
        ("webm", ["Sound", "Sound", "Subtitle"], ["Attachment", "Cover"]),
    ],
)
def test_other_containers_convert_or_name_what_they_refuse(
    clips, furnished, target, converted, lost
):
    result = clips.restore(furnished.path, f"out.{target}")
    assert [note.split()[0] for note in result.notes if "converted" in note] == converted
    assert [note.split()[0] for note in result.notes if "left out" in note] == lost
    assert result.chapters == furnished.chapters
    assert result.tags["title"] == "A day" and result.tags["location"].startswith("+51.5")
    assert [words for _, words in cues(result)] == [words for *_, words in CUES]
    assert cues(result)[:2] == [(40, "Grüße"), (200, "two")]
    assert covers(result) == ([] if "Cover" in lost else [jpeg()])
    with result.opened() as file:
        assert file.streams.audio[1].language == ("ger" if target == "mov" else "deu")
        assert file.streams.subtitles[0].language == "fra"


def test_a_cover_and_subtitles_come_back_from_mp4(clips, furnished):
    result = clips.restore(clips.restore(furnished.path).path, "back.mkv")
    assert covers(result) == [jpeg()] and result.chapters == furnished.chapters
    assert cues(result)[0] == (40, "Grüße")
    assert not any("left out" in note for note in result.notes)


@pytest.mark.parametrize(("sound", "target"), [("flac", "out.webm"), ("flac", "out.mov")])
def test_converted_sound_keeps_its_place_in_time(clips, sound, target):
    result = clips.restore(clips.make("in.mkv", range(500, 900, 40), sounds=[sound]), target)
    with result.opened() as file:
        frames = list(file.decode(audio=0))
    loud = abs(np.concatenate([frame.to_ndarray()[0] for frame in frames])) > 0.1
    start, end = frames[0].time + np.flatnonzero(loud)[[0, -1]] / 48000
    assert (start, end) == pytest.approx((0.5, 0.9), abs=0.003)


def test_long_chapters_fit_in_mp4(clips):
    def setup(output, video):
        output.set_chapters(chapters(200, 3_000_000))
        sound = output.add_stream("aac", 44100)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 2048), "f"), "fltp", "stereo")
        silence.rate, silence.pts = 44100, 0
        return sound.encode(silence) + sound.encode(None)

    given = clips.read(clips.make("in.mkv", setup=setup, sounds=[True]))
    result = clips.restore(given.path)
    assert result.chapters == given.chapters
    with result.opened() as file:  # Apple's players read only this copy of them
        assert [track.frames for track in file.streams.data] == [2]


def test_tags_with_any_name_reach_mp4(clips):
    tags = {"com.example.lens": "wide; 24 mm", "title": "caf\udce9"}
    source = clips.make("in.mkv", setup=lambda output, video: output.metadata.update(tags))
    assert clips.restore(source).tags.items() >= tags.items()


def test_a_tag_that_has_no_place_is_named(clips):
    def setup(output, video):
        video.metadata["mood"] = "calm"

    assert clips.restore(clips.make("in.mkv", setup=setup)).notes == [
        "These tags have no place in MP4: mood."
    ]


def test_strip_removes_tags_but_no_track(clips, furnished):
    result = clips.restore(furnished.path, "out.mkv", strip=True)
    assert not any(word in result.path.read_bytes() for word in (b"+51.5", b"A day", b"Zwei"))
    assert result.sounds == furnished.sounds
    with result.opened() as file:
        assert file.streams.audio[1].language == "deu"
