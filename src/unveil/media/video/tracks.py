"""Carries sound, subtitles, covers and attachments into the result, as they are if possible."""

import io
import mimetypes
from collections.abc import Callable, Iterator

import av
from av.container import OutputContainer
from av.stream import Stream
from av.subtitles.stream import SubtitleStream

from unveil.media.video.kinds import Container
from unveil.media.video.source import is_cover

_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
_SOUND_RATE = 48000
_BITS_PER_CHANNEL = 96000
_NOUNS = {"audio": "Sound", "subtitle": "Subtitle"}


class Copy:
    """A track whose packets pass unchanged."""

    def __init__(self, track: Stream, output: OutputContainer, kind: Container) -> None:
        self.stream = output.add_stream_from_template(track, opaque=True)

    def carry(self, packet: av.Packet | None) -> Iterator[av.Packet]:
        """The packets to write for this one. None marks the end."""
        if packet is not None:
            packet.stream = self.stream
            yield packet


class Broadcast(Copy):
    """AAC that repeats its settings in every packet, for a stream that needs them at its start."""

    def __init__(self, track: Stream, output: OutputContainer, kind: Container) -> None:
        assert isinstance(track, av.AudioStream)
        if track.cctx.profile != "LC":
            raise ValueError("FFmpeg's encoder, which spells the settings, has no other profile")
        speller = av.CodecContext.create("aac", "w")
        speller.rate, speller.layout, speller.format = track.cctx.rate, track.cctx.layout, "fltp"
        speller.open()
        self.stream = output.add_stream_from_template(track, opaque=True)
        self.stream.cctx.extradata = speller.extradata

    def carry(self, packet: av.Packet | None) -> Iterator[av.Packet]:
        if packet is not None and packet.size > 9:
            data = bytes(packet)
            bare = av.Packet(data[7 if data[1] & 1 else 9 :])  # the longer header has a checksum
            bare.is_keyframe = True
            yield _timed(bare, self.stream, packet)


class Sound:
    """Sound in a codec that the container refuses."""

    def __init__(self, track: Stream, output: OutputContainer, kind: Container) -> None:
        assert isinstance(track, av.AudioStream)
        channels = min(track.cctx.layout.nb_channels, len(_LAYOUTS))
        stream = output.add_stream(kind.sound, _SOUND_RATE, layout=_LAYOUTS[channels - 1])
        assert isinstance(stream, av.AudioStream)
        stream.cctx.bit_rate = _BITS_PER_CHANNEL * channels
        self.stream = stream
        self._heard: tuple[object, ...] = ()

    def carry(self, packet: av.Packet | None) -> Iterator[av.Packet]:
        if packet is None:
            yield from self.stream.encode(None)
            return
        for frame in packet.decode():
            # A broadcast changes its channels between programmes, and a resampler cannot.
            if self._heard != (heard := (frame.format.name, frame.layout.name, frame.rate)):
                context, self._heard = self.stream.cctx, heard
                self._resampler = av.AudioResampler(context.format, context.layout, _SOUND_RATE)
            for resampled in self._resampler.resample(frame):
                yield from self.stream.encode(resampled)


class Text:
    """Text subtitles in a format that the container refuses."""

    def __init__(self, track: Stream, output: OutputContainer, kind: Container) -> None:
        assert isinstance(track, SubtitleStream)
        track.cctx.open(strict=False)
        stream = output.add_stream(kind.subtitles)
        assert isinstance(stream, SubtitleStream)
        stream.cctx.subtitle_header = track.cctx.subtitle_header
        stream.time_base = stream.cctx.time_base = track.time_base
        self.stream, self._decoder = stream, track.cctx

    def carry(self, packet: av.Packet | None) -> Iterator[av.Packet]:
        if packet is None or not (cue := self._decoder.decode2(packet)):
            return
        yield _timed(self.stream.cctx.encode_subtitle(cue), self.stream, packet)


Carrier = Copy | Sound | Text


def carrier_for(
    track: Stream, output: OutputContainer, kind: Container, live: bool, note: Callable[[str], None]
) -> Carrier | None:
    """Add the track to `output` in the best way that the container allows, and note any loss."""
    name = describe(track)
    # A file's muxer goes back to put the settings in its header, which a stream's cannot.
    late = live and track.cctx and track.name == "aac" and not track.cctx.extradata
    copy = Broadcast if late else Copy
    if _fits(copy, track, kind):
        if track.type == "video" and not is_cover(track):
            note(f"{name} was copied, not restored.")
        return copy(track, output, kind)
    convert = Sound if track.type == "audio" else Text if _is_text(track) else None
    if convert and track.cctx and _fits(convert, track, kind):
        carrier = convert(track, output, kind)
        note(
            f"{name} was converted to {_format(carrier.stream)}, since {kind.name} cannot hold it."
        )
        return carrier
    note(f"{name} was left out, since it cannot be written to {kind.name}.")
    return None


def describe(track: Stream) -> str:
    """As in "Sound track 1 (aac)"."""
    noun = "Cover" if is_cover(track) else _NOUNS.get(track.type, track.type.capitalize())
    return f"{noun} track {track.index} ({_format(track)})"


def _format(track: Stream) -> str:
    return track.cctx.codec.canonical_name if track.cctx else track.name or "unknown format"


def attach_cover(track: Stream, picture: bytes, output: OutputContainer) -> None:
    """Matroska keeps a cover as an attached file, where other containers have a track."""
    suffix = "jpg" if track.name == "mjpeg" else track.name
    name = track.metadata.get("filename", f"cover-{track.index}.{suffix}")
    mime = track.metadata.get("mimetype") or mimetypes.types_map.get(f".{suffix}", "image/png")
    output.add_attachment(name, mime, picture)


def _timed(packet: av.Packet, stream: Stream, like: av.Packet) -> av.Packet:
    packet.stream, packet.time_base, packet.duration = stream, like.time_base, like.duration
    packet.pts = packet.dts = like.pts
    return packet


def _is_text(track: Stream) -> bool:
    return isinstance(track, SubtitleStream) and bool(track.cctx and track.cctx.codec.text_sub)


def _fits(carrier: type[Carrier], track: Stream, kind: Container) -> bool:
    """Ask the muxer, whose lists of codecs are not the whole of its rules."""
    # These are accepted at first, and then silently left out.
    if is_cover(track) and kind.muxer != "mp4":
        return False
    if track.type == "attachment" and kind.muxer != "matroska":
        return False
    if track.type == "data" and not track.name:
        return False
    try:
        with av.open(io.BytesIO(), "w", kind.muxer) as trial:
            carrier(track, trial, kind)
            trial.start_encoding()
    except av.FFmpegError, ValueError:
        return False
    return True
