"""Makes tiny clips, and reads back what a player would find in one."""

from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import Interpolation

from unveil.api.video import restore_video
from unveil.settings import Settings

EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
CORNERS = np.array([[(200, 60, 50), (60, 190, 70)], [(50, 70, 200), (150, 150, 150)]], np.uint8)
ENCODERS = {".webm": ("libvpx-vp9", "libopus")}


class Clips:
    corners = CORNERS

    def __init__(self, folder):
        self.folder = folder

    def picture(self, number=0, height=32, width=48):
        """Four colours, one in each quarter, which brighten from frame to frame."""
        rows, columns = np.arange(height) * 2 // height, np.arange(width) * 2 // width
        return CORNERS[rows][:, columns] + np.uint8(number % 50)

    def make(
        self,
        name="in.mp4",
        times=range(0, 400, 40),
        picture=None,
        codec=None,
        options=None,
        pixels="yuv420p",
        matrix=None,
        full=False,
        sounds=(),
        setup=None,
    ):
        """`times` are in milliseconds. `setup(output, video)` may give packets of other tracks."""
        path, picture = self.folder / name, picture or self.picture
        usual, sound = ENCODERS.get(path.suffix, ("libx264", "aac"))
        with av.open(path, "w") as output:
            video = output.add_stream(
                codec or usual, 25, options or ({} if codec else {"crf": "8"})
            )
            context = video.cctx
            context.height, context.width = picture(0).shape[:2]
            context.pix_fmt, context.time_base = pixels, Fraction(1, 1000)
            context.color_range, context.thread_count = 2 if full else 1, 1
            context.colorspace = matrix or 2
            tracks = [output.add_stream(sound if s is True else s, 48000) for s in sounds]
            packets = list(setup(output, video) or []) if setup else []
            for number, time in enumerate(times):
                frame = av.VideoFrame.from_ndarray(picture(number)).reformat(
                    format=pixels,
                    dst_colorspace=matrix or 5,
                    dst_color_range=context.color_range,
                    interpolation=EXACT,
                )
                frame.pts, frame.time_base = time, Fraction(1, 1000)
                packets += video.encode(frame)
            packets += video.encode(None)
            for number, track in enumerate(tracks):
                tone = np.sin(np.arange((times[-1] - times[0] + 40) * 48) * 0.05 * (number + 1))
                frame = av.AudioFrame.from_ndarray(tone[None].astype("f") / 4, "fltp", "mono")
                frame.rate, frame.time_base, frame.pts = 48000, Fraction(1, 48000), times[0] * 48
                packets += track.encode(frame) + track.encode(None)
            output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
        return path

    def restore(self, source, name="out.mp4", task="dehaze", progress=None, cancel=None, **more):
        """By default at strength 0, which tests everything but the network."""
        settings = Settings.of(task, **({"strength": 0} if task == "dehaze" else {}) | more)
        target = self.folder / "results" / name
        notes = restore_video(settings, source, target, progress, cancel)
        return self.read(target, notes)

    def read(self, path, notes=()):
        with av.open(path) as file:
            packets, frames = defaultdict(list), []
            video = file.streams.video[0]
            for packet in file.demux():
                if packet.size:
                    time = None if packet.pts is None else packet.pts * packet.time_base
                    packets[packet.stream_index].append((time, bytes(packet)))
                if packet.stream_index == video.index:
                    frames += packet.decode()
            return Clip(
                path=path,
                notes=list(notes),
                frames=frames,
                times=[frame.pts and frame.pts * video.time_base for frame in frames],
                sounds=[packets[track.index] for track in file.streams.audio],
                chapters=[
                    (c["start"] * c["time_base"], c["end"] * c["time_base"], c["metadata"])
                    for c in file.chapters()
                ],
                tags={name.lower(): value for name, value in file.metadata.items()},
                codec=video.cctx.codec.canonical_name,
                aspect=video.sample_aspect_ratio,
            )

    def left(self):
        return sorted(path.name for path in (self.folder / "results").glob("*"))


@dataclass
class Clip:
    path: object
    notes: list
    frames: list
    times: list
    sounds: list
    chapters: list
    tags: dict
    codec: str
    aspect: object

    def rgb(self, number=0):
        """Floats from 0 to 255, by the frame's own tags."""
        frame = self.frames[number]
        deep = frame.format.components[0].bits > 8
        pixels = frame.to_ndarray(format="gbrp16le" if deep else "gbrp", interpolation=EXACT)
        return pixels / np.float32(257 if deep else 1)

    def quarters(self, number=0):
        pixels = self.rgb(number)
        height, width = pixels.shape[:2]
        return pixels[[height // 4, height * 3 // 4]][:, [width // 4, width * 3 // 4]]

    @contextmanager
    def opened(self):
        with av.open(self.path) as file:
            yield file


@pytest.fixture
def clips(tmp_path):
    return Clips(tmp_path)
