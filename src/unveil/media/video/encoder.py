"""Encodes restored frames, in the source's colours and with its timestamps."""

import os
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.video.reformatter import ChromaLocation

from unveil.errors import UnveilError
from unveil.media.video.kinds import Codec
from unveil.media.video.look import Look
from unveil.media.video.rgb import Frame, ToYuv
from unveil.media.video.source import Source
from unveil.settings import Settings

DEFAULT_QUALITY = 80
MAX_PIXELS = 8192 * 4352
"""The limit of the highest level of H.264, HEVC, VP9 and AV1 alike."""
MAX_SIDE = 8704
_KEY_SECONDS = 5
_LIVE_KEY_SECONDS = 2


class Coded(NamedTuple):
    """One encoded frame, with its times in the source's time base."""

    data: bytes
    pts: int
    duration: int
    key: bool
    settled: bool
    """Whether no earlier frame is still to come, so that a new encoder could go on from here."""


class Encoder:
    """The video track of `output`."""

    def __init__(
        self, output: OutputContainer, source: Source, codec: Codec, settings: Settings, live: bool
    ) -> None:
        look = source.look
        height, width = settings.result_size(look.height, look.width)
        if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
            raise UnveilError(
                f"Frames of {width}×{height} are more than video formats allow (8192×4352, or "
                f"{MAX_SIDE} on a side); ask for a smaller size."
            )
        self.notes = []
        if codec.even and (height % 2 or width % 2):
            height, width = height + height % 2, width + width % 2
            self.notes.append(
                f"Frames were padded to {width}×{height}: the codec needs even sides."
            )
        self._to_yuv = ToYuv(look, height, width)
        # The encoder counts frames at a steady rate, and never sees the true times.
        rate = min(max(source.rate, Fraction(1)), Fraction(240)).limit_denominator(1001)
        options = {"g": str(round(rate * (_LIVE_KEY_SECONDS if live else _KEY_SECONDS)))}
        options |= _options(codec, look, settings, width, live)
        self.stream = output.add_stream(codec.encoder, rate, options)
        assert isinstance(self.stream, av.VideoStream)
        self.stream.time_base = source.time_base
        self.stream.set_display_matrix(look.tilt)
        context = self._context = self.stream.cctx
        context.height, context.width, context.pix_fmt = height, width, self._to_yuv.format
        context.time_base = 1 / rate
        context.thread_count = settings.threads or 0
        context.thread_type = "SLICE" if live else "AUTO"
        context.colorspace, context.color_range = look.matrix_tag(height, width), self._to_yuv.range
        context.color_primaries, context.color_trc = look.primaries, look.transfer
        context.chroma_sample_location = ChromaLocation.LEFT
        if look.pixel_aspect:
            context.sample_aspect_ratio = look.pixel_aspect
        if codec.encoder == "libx265" and output.format.name in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default
        if (look.mastering or look.light) and codec.encoder not in _PARAMETERS:
            self.notes.append("HDR mastering data were not carried over; hevc and av1 keep them.")

    @property
    def header(self) -> bytes:
        """What a decoder needs before the first packet. Packets mix only if theirs are equal."""
        return self._context.extradata or b""

    def encode(self, frames: Iterable[Frame]) -> Iterator[Coded]:
        times: dict[int, tuple[int, int]] = {}
        latest = -1
        for count, packet in enumerate(self._packets(frames, times)):
            assert packet.pts is not None
            latest = max(latest, packet.pts)
            yield Coded(bytes(packet), *times.pop(packet.pts), packet.is_keyframe, latest == count)

    def _packets(
        self, frames: Iterable[Frame], times: dict[int, tuple[int, int]]
    ) -> Iterator[av.Packet]:
        for number, frame in enumerate(frames):
            times[number] = frame.pts, frame.duration
            yuv = self._to_yuv(frame.pixels)
            yuv.pts, yuv.time_base = number, self._context.time_base
            yield from self._context.encode(yuv)
        if times:
            yield from self._context.encode(None)


_PARAMETERS = {"libx264": "x264-params", "libx265": "x265-params", "libsvtav1": "svtav1-params"}


def _options(
    codec: Codec, look: Look, settings: Settings, width: int, live: bool
) -> dict[str, str]:
    options = codec.options | (codec.live if live else {})
    if codec.rate_factors:
        worst, best = codec.rate_factors
        quality = settings.quality or DEFAULT_QUALITY
        options["crf"] = str(round(worst + (best - worst) * quality / 100))
    if name := _PARAMETERS.get(codec.encoder):
        parameters = [options.get(name), *_hdr(codec.encoder, look)]
        if codec.encoder == "libx265":
            parameters += ["log-level=none", "info=0", f"pools={settings.threads or '*'}"]
            if width < 64:  # its look-ahead writes past the end of a row that short
                parameters.append("cutree=0")
        if codec.encoder == "libsvtav1":
            os.environ.setdefault("SVT_LOG", "0")  # it has no other switch for its banner
            parameters.append(f"lp={min(settings.threads or 0, 6)}")
        options[name] = ":".join(filter(None, parameters))
    return options


def _hdr(encoder: str, look: Look) -> Iterator[str]:
    """The mastering display and the light level, as each encoder spells them."""
    av1 = encoder == "libsvtav1"
    if look.mastering:
        *corners, least, greatest = look.mastering
        values = [*corners[2:6], *corners[:2], *corners[6:], greatest, least]
        if not av1:
            units = [50000] * 8 + [10000] * 2
            values = [round(value * unit) for value, unit in zip(values, units, strict=True)]
        name = "master-display" if encoder == "libx265" else "mastering-display"
        yield "{}=G({},{})B({},{})R({},{})WP({},{})L({},{})".format(name, *values)
    if look.light:
        name = {"libx264": "cll", "libx265": "max-cll", "libsvtav1": "content-light"}[encoder]
        yield "{}={},{}".format(name, *look.light)
