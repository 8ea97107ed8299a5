"""Between a codec's YUV frames and upright RGB arrays, without shifting any colour."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import av
import numpy as np
from av import VideoFrame
from av.video.reformatter import ChromaLocation, ColorRange, Interpolation, VideoReformatter

from unveil.media.video.look import Look, is_rgb, matrix_of
from unveil.raster import Pixels

# FFmpeg's quicker defaults darken by a level. With these flags its packed 16-bit RGB is wrong and
# its packed 8-bit RGB slow, so every conversion goes by way of planes.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_PLANAR = {False: "gbrp", True: "gbrp16le"}
_PACKED = {False: "rgb24", True: "rgb48le"}


class Frame(NamedTuple):
    """H×W×3 RGB of uint8 or uint16, with its times in the source's time base."""

    pixels: Pixels
    pts: int
    duration: int


def to_rgb(frames: Iterable[VideoFrame], look: Look) -> Iterator[Frame]:
    """Each frame, progressive and upright, at the size of `look`."""
    interlaced = False

    def layout(frame: VideoFrame) -> tuple[object, ...]:
        nonlocal interlaced
        interlaced |= frame.interlaced_frame
        colours = frame.format.name, frame.colorspace, frame.color_range
        return frame.width, frame.height, interlaced, *colours

    for _, alike in groupby(frames, layout):
        yield from _convert(alike, look)


def _convert(frames: Iterator[VideoFrame], look: Look) -> Iterator[Frame]:
    graph = None
    times: deque[tuple[int, int]] = deque()  # the deinterlacer rescales those of its frames

    def finished(graph: av.filter.Graph) -> Iterator[Frame]:
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield Frame(graph.vpull().to_ndarray(), *times.popleft())

    for frame in frames:
        if not is_rgb(frame):
            frame.colorspace = matrix_of(frame)
        graph = graph or _graph(frame, look)
        times.append((frame.pts or 0, frame.duration))
        graph.vpush(frame)
        yield from finished(graph)
    if graph:
        graph.vpush(None)
        yield from finished(graph)


def _graph(frame: VideoFrame, look: Look) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1
    stored = (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000:"
        f"colorspace={frame.colorspace}:range={frame.color_range}"
    )
    deinterlace = [("bwdif", "mode=send_frame:deint=interlaced")] if frame.interlaced_frame else []
    filters = [
        ("buffer", stored),
        *deinterlace,
        ("scale", f"flags={int(_EXACT)}"),
        ("format", _PLANAR[look.deep]),
        *look.filters,
        ("format", _PLANAR[look.deep]),
        ("scale", f"{look.width}:{look.height}"),
        ("format", _PACKED[look.deep]),
        ("buffersink", ""),
    ]
    graph.link_nodes(*(graph.add(name, options or None) for name, options in filters)).configure()
    return graph


class ToYuv:
    """Turns RGB arrays into 4:2:0 frames of one size, in the source's matrix and range."""

    def __init__(self, look: Look, height: int, width: int) -> None:
        self.look, self.height, self.width = look, height, width
        self.format = "yuv420p10le" if look.deep else "yuv420p"
        self.range = ColorRange.JPEG if look.full_range else ColorRange.MPEG
        self._unpack, self._mix = VideoReformatter(), VideoReformatter()

    def __call__(self, pixels: Pixels) -> VideoFrame:
        """Pixels that are short of the size get their last row or column repeated."""
        rows, columns = self.height - pixels.shape[0], self.width - pixels.shape[1]
        if rows or columns:
            pixels = np.pad(pixels, ((0, rows), (0, columns), (0, 0)), mode="edge")
        deep = self.look.deep
        rgb = VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), _PACKED[deep])
        if deep:
            rgb = self._unpack.reformat(rgb, format=_PLANAR[deep], threads=1)
        rgb.chroma_location = ChromaLocation.LEFT  # the result takes it from here
        return self._mix.reformat(
            rgb,
            format=self.format,
            dst_colorspace=self.look.matrix,
            dst_color_range=self.range,
            interpolation=_EXACT,
            threads=1,
        )
