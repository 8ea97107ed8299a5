"""A video file or stream, opened so that it cannot name anything else to open."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from typing import BinaryIO

import av
from av import VideoFrame
from av.container import InputContainer
from av.stream import Disposition

from unveil.errors import UnveilError
from unveil.media.video.clock import Clock
from unveil.media.video.extent import Extent
from unveil.media.video.look import Look, fraction
from unveil.media.video.losses import losses
from unveil.media.video.rgb import Frame, to_rgb

# Playlists, concat scripts and image sequences are absent: they open other files and addresses.
_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,nut,ivf,yuv4mpegpipe,h264,hevc"
_OPTIONS = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "file", "fflags": "-genpts"}


class _Pipe:
    def __init__(self, stream: BinaryIO) -> None:
        self._read, self.extent = stream.read, Extent()

    def read(self, size: int) -> bytes:
        data = self._read(size)
        self.extent.feed(data)
        return data


class Source:
    """One video. A file is read again as needed; a stream is read once, by `frames`."""

    def __init__(self, origin: Path | BinaryIO, threads: int | None = None) -> None:
        self.path = origin if isinstance(origin, Path) else None
        self.notes: dict[str, None] = {}
        """What was lost or changed so far, in order and without repeats."""
        self._origin = origin if isinstance(origin, Path) or origin.seekable() else _Pipe(origin)
        self._threads = threads or 0
        self._waiting: deque[av.Packet] = deque()
        if not isinstance(self._origin, _Pipe):
            with origin.open("rb") if isinstance(origin, Path) else nullcontext(origin) as file:
                if Extent.of(file).cut_off:
                    raise _cut_off()
        with self._reading():
            self.container = self._open()
            films = [s for s in self.container.streams.video if not is_cover(s)]
            if not films or not films[0].cctx:
                raise UnveilError("There is no video that can be decoded; give another file.")
            self.stream = max(films, key=lambda s: s.cctx.width * s.cctx.height if s.cctx else 0)
            self.time_base = fraction(self.stream.time_base)
            self.rate = fraction(self.stream.guessed_rate) or Fraction(25)
            decoded = self._decode(self.container, self._packets(self.container))
            if (first := next(decoded, None)) is None:
                raise self._unreadable()
        self.look = Look.of(self.stream, first)
        self.notes.update(dict.fromkeys(losses(self.stream, first)))
        self._start = first.pts or 0
        self._decoded = chain([first], decoded)

    def close(self) -> None:
        if self.path:  # a thread may still be blocked inside a stream, so that is left to go alone
            self.container.close()

    def frames(self, start: int | None = None) -> Iterator[Frame]:
        """The frames in order; of a file, optionally only those from the time `start`."""
        with self._reading():
            if start is None:
                yield from to_rgb(self._decoded, self.look)
            else:
                with self._open() as container:
                    decoded = self._decode(container, self._packets_for(container, start))
                    wanted = dropwhile(lambda frame: (frame.pts or 0) < start, decoded)
                    yield from to_rgb(wanted, self.look)

    def others(self) -> Iterator[av.Packet | None]:
        """The other tracks' packets. None means that `frames` has not read further in a stream."""
        while not self.path:
            yield self._waiting.popleft() if self._waiting else None
        with self._reading(), self._open() as container:
            yield from (p for p in self._packets(container) if p.stream_index != self.stream.index)

    @property
    def ended_early(self) -> bool:
        """Whether a stream, now read to its end, was cut off."""
        return isinstance(self._origin, _Pipe) and self._origin.extent.cut_off

    def share(self, pts: int) -> float:
        """How much of the video lies before this time, from 0 to 1; 0 if its length is unknown."""
        length = (self.container.duration or 0) / av.time_base
        return min(1.0, float((pts - self._start) * self.time_base) / length) if length > 0 else 0.0

    def _open(self) -> InputContainer:
        live = {} if self.path else {"analyzeduration": "1000000"}
        return av.open(self._origin, "r", container_options=_OPTIONS | live)

    def _packets(self, container: InputContainer) -> Iterator[av.Packet]:
        """Every track's packets, on a clock that does not jump."""
        jumps = container.format.flags & av.format.Flags.ts_discont.value
        clock = Clock()
        for packet in container.demux():
            if jumps:
                clock.correct(packet)
            if clock.jumped:
                self._note("Jumps in the timestamps were closed.")
            if packet.size:
                yield packet

    def _packets_for(self, container: InputContainer, start: int) -> Iterator[av.Packet]:
        """The packets from the last key frame before `start`, since seeking can be inexact."""
        with self._open() as scout:
            keys = (
                (place, packet.pts)
                for place, packet in enumerate(self._packets(scout))
                if packet.stream_index == self.stream.index and packet.is_keyframe
            )
            earlier = takewhile(lambda key: key[1] is not None and key[1] < start, keys)
            entry = max((place for place, _ in earlier), default=0)
        return islice(self._packets(container), entry, None)

    def _decode(
        self, container: InputContainer, packets: Iterable[av.Packet]
    ) -> Iterator[VideoFrame]:
        """Frames whose times always rise."""
        decoder = container.streams[self.stream.index].cctx
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.thread_count = self._threads
        decoder.thread_type = "AUTO" if self.path else "SLICE"  # frame threads hold frames back
        usual = max(1, round(1 / (self.rate * self.time_base)))
        last, following, size = None, 0, None
        for packet in chain(packets, [None]):
            if packet is not None and packet.stream_index != self.stream.index:
                if not self.path:
                    self._waiting.append(packet)
                continue
            try:
                frames = decoder.decode(packet)
            except av.InvalidDataError:
                self._note("Damaged frames that cannot be decoded were left out.")
                continue
            for frame in frames:
                pts = frame.best_effort_timestamp
                pts = following if pts is None else pts
                if last is not None and pts <= last:
                    pts = last + 1
                    self._note("Frames whose timestamps do not rise were moved later.")
                frame.pts, frame.duration = pts, frame.duration if frame.duration > 0 else usual
                last, following = pts, pts + frame.duration
                size = size or (frame.height, frame.width)
                if size != (frame.height, frame.width):
                    self._note("Frames of another size were resized to that of the first.")
                if frame.interlaced_frame:
                    self._note("Interlaced frames were deinterlaced.")
                if frame.is_corrupt or frame.decode_error_flags:
                    self._note("Some frames are damaged, and were restored as they are.")
                yield frame

    def _note(self, sentence: str) -> None:
        self.notes[sentence] = None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            if isinstance(error, PermissionError | FileNotFoundError):
                raise
            raise self._unreadable() from error

    def _unreadable(self) -> UnveilError:
        if self.path:
            return UnveilError(
                "The video is cut off, damaged or of a kind that cannot be read; "
                "copy it again, or convert it to MP4 or MKV."
            )
        return UnveilError(
            "Standard input holds no video that can be read in one pass; "
            "send Matroska, NUT or MPEG-TS, as with `ffmpeg ... -f matroska -`."
        )


def is_cover(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def _cut_off() -> UnveilError:
    return UnveilError(
        "The video is cut off before its end; copy it again, "
        "or save what is there with `ffmpeg -i CUT -c copy WHOLE.mkv`."
    )
