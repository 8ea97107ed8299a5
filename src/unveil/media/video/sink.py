"""Writes the result: the new video track, and all else that the source holds."""

import errno
import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import av
from av.container import OutputContainer
from av.stream import Stream

from unveil.errors import UnveilError, UsageError
from unveil.media.video import tags
from unveil.media.video.encoder import Coded, Encoder
from unveil.media.video.kinds import Container
from unveil.media.video.source import Source, is_cover
from unveil.media.video.tracks import Carrier, attach_cover, carrier_for, describe
from unveil.settings import Settings


@contextmanager
def open_sink(
    target: Path | BinaryIO, kind: Container, source: Source, settings: Settings
) -> Iterator[Sink]:
    """A file, or a stream that gets each frame as soon as it is ready."""
    live = not isinstance(target, Path)
    if live and kind.quicktime:
        raise UsageError(f"{kind.name} needs a file that can be rewound; pipe mkv or webm instead.")
    try:
        output = av.open(target, "w", kind.muxer)
        try:
            yield (sink := Sink(output, kind, source, settings, live))
        except BaseException:
            with suppress(av.FFmpegError, OSError):  # the first failure is the one to report
                output.close()
            raise
        meant = tags.every_tag(output)
        output.close()
        if isinstance(target, Path):
            with av.open(target) as written:
                if lost := ", ".join(tags.missing(meant, written)):
                    sink.notes.append(f"These tags have no place in {kind.name}: {lost}.")
    except av.FFmpegError as error:
        if isinstance(error, OSError) and error.errno != errno.EPERM:  # a muxer's plain −1
            raise
        raise UnveilError(
            f"The video cannot be written as {kind.name} ({error.strerror}); "
            "try another --format, --codec or size."
        ) from error


class Sink:
    """An output whose header is written, so that any refusal comes before the work."""

    def __init__(
        self,
        output: OutputContainer,
        kind: Container,
        source: Source,
        settings: Settings,
        live: bool,
    ) -> None:
        self.notes: list[str] = []
        self._output, self._source = output, source
        self._kept = partial(tags.kept, muxer=kind.muxer, strip=settings.strip)
        self._codec = kind.codec(settings.codec, source.look.deep)
        self._carriers: dict[int, Carrier] = {}
        self._others, self._reached = source.others(), -math.inf
        self._earliest: dict[int, int] = {}
        self._quicktime = kind.quicktime
        covers = []
        for track in source.container.streams:
            if track.index == source.stream.index:
                self.encoder = Encoder(output, source, self._codec, settings, live)
                self.notes += self.encoder.notes
                self._label(self.encoder.stream, track)
            elif is_cover(track) and kind.muxer == "matroska":
                covers.append(track)
            elif not self._is_made_again(track) and (
                carrier := carrier_for(track, output, kind, live, self.notes.append)
            ):
                self._carriers[track.index] = carrier
                self._label(carrier.stream, track)
        for track, packet in zip(covers, self._others, strict=False):  # covers are read first
            assert packet is not None
            attach_cover(track, bytes(packet), output)
        output.metadata.update(self._kept(source.container.metadata))
        output.set_chapters(source.container.chapters())
        output.container_options.update(self._options(kind, live))
        output.start_encoding()

    def write(self, video: Iterable[Coded]) -> None:
        """Write all of the video, with the other tracks in step."""
        time_base = self._source.time_base
        turns: list[int] = []
        for coded in video:
            # A packet is decoded at the time of the frame that is shown `reordering` before it.
            turns = turns or [
                coded.pts - early * coded.duration for early in range(self._codec.reordering, 0, -1)
            ]
            packet = av.Packet(coded.data)
            packet.stream, packet.time_base = self.encoder.stream, time_base
            packet.pts, packet.duration, packet.is_keyframe = coded.pts, coded.duration, coded.key
            packet.dts = heapq.heappushpop(turns, coded.pts)
            self._catch_up(float(packet.dts * time_base))
            self._output.mux_one(packet)
        self._catch_up(math.inf)
        for carrier in self._carriers.values():
            self._carry(carrier, None)

    def _catch_up(self, time: float) -> None:
        while self._reached <= time and (packet := next(self._others, None)) is not None:
            if packet.dts is not None:
                self._reached = float(packet.dts * packet.time_base)
            if carrier := self._carriers.get(packet.stream_index):
                try:
                    self._carry(carrier, packet)
                except av.InvalidDataError:
                    track = describe(self._source.container.streams[packet.stream_index])
                    if (
                        note := f"{track} has damaged parts, which were left out."
                    ) not in self.notes:
                        self.notes.append(note)

    def _carry(self, carrier: Carrier, packet: av.Packet | None) -> None:
        stream = carrier.stream
        for made in carrier.carry(packet):
            made.rescale_ts(stream.time_base)
            # A muxer refuses a packet that steps back, and MP4 one that stands still.
            least = self._earliest.get(stream.index)
            dts = next(time for time in (made.dts, made.pts, least, 0) if time is not None)
            made.dts = dts if least is None else max(dts, least)
            made.pts = made.dts if made.pts is None else max(made.pts, made.dts)
            self._earliest[stream.index] = made.dts + self._quicktime
            self._output.mux_one(made)

    def _is_made_again(self, track: Stream) -> bool:
        """QuickTime's chapter and timecode tracks, which a muxer writes from the metadata."""
        chapters = track.name == "bin_data" and track.frames == len(
            self._source.container.chapters()
        )
        return track.type == "data" and (chapters or "timecode" in track.metadata)

    def _label(self, stream: Stream, track: Stream) -> None:
        stream.disposition = track.disposition
        stream.metadata.clear()
        stream.metadata.update(self._kept(track.metadata))

    def _options(self, kind: Container, live: bool) -> dict[str, str]:
        # Packets arrive in order, so the muxer need not wait long for a silent track.
        options = {"max_interleave_delta": "500000", "flush_packets": str(int(live))}
        if not kind.quicktime:
            return options | ({"cluster_time_limit": "0"} if live else {})
        flags = ["faststart"]
        unusual = any(name.lower() not in kind.tags for name in self._output.metadata)
        if unusual and not any(map(is_cover, self._output.streams)):  # a cover excludes free names
            flags.append("use_metadata_tags")
        if chapters := self._source.container.chapters():
            # FFmpeg's own clock is so fine that a chapter of some minutes overflows its 31 bits.
            seconds = max(chapter["end"] * chapter["time_base"] for chapter in chapters)
            options["movie_timescale"] = "90000" if seconds * 90000 < 2**31 else "1000"
        ticks = self._source.time_base.denominator
        return options | {"movflags": "+".join(flags), "video_track_timescale": str(ticks)}
