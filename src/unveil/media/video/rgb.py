"""Between a codec's YUV frames and upright RGB arrays, without shifting any colour."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import NamedTuple

import av.filter
import numpy as np
from av import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ChromaLocation, ColorRange, Interpolation, VideoReformatter
from numpy.typing import DTypeLike

from unveil.media.video.look import MATRICES, Look, is_rgb, matrix_of
from unveil.raster import Pixels

# FFmpeg's quicker defaults darken by a level. With these flags its packed 16-bit RGB is wrong and
# its packed 8-bit RGB slow, so every conversion goes by way of planes.
_EXACT = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_PLANAR = {False: "gbrp", True: "gbrp16le"}
_PACKED = {False: "rgb24", True: "rgb48le"}


class Frame(NamedTuple):
    """H×W×3 RGB of uint8 or uint16, with its times in the source's time base."""

    pixels: Pixels
    pts: int
    duration: int


def to_rgb(frames: Iterable[VideoFrame], look: Look) -> Iterator[Frame]:
    """Each frame, progressive and upright, at the size of `look`."""
    interlaced = False  # once true it stays so, since the deinterlacer needs a frame's neighbours

    def layout(frame: VideoFrame) -> tuple[object, ...]:
        nonlocal interlaced
        interlaced |= frame.interlaced_frame
        colours = frame.format.name, frame.colorspace, frame.color_range
        return frame.width, frame.height, interlaced, *colours

    for _, alike in groupby(frames, layout):
        yield from _convert(alike, look, interlaced)


def _convert(frames: Iterator[VideoFrame], look: Look, interlaced: bool) -> Iterator[Frame]:
    graph = None
    times: deque[tuple[int, int]] = deque()  # the deinterlacer rescales those of its frames

    def finished(graph: av.filter.Graph) -> Iterator[Frame]:
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield Frame(graph.vpull().to_ndarray(), *times.popleft())

    for frame in frames:
        if not is_rgb(frame):
            frame.colorspace = matrix_of(frame)
        graph = graph or _graph(frame, look, interlaced)
        times.append((frame.pts or 0, frame.duration))
        graph.vpush(frame)
        yield from finished(graph)
    if graph:
        graph.vpush(None)
        yield from finished(graph)


def _graph(frame: VideoFrame, look: Look, interlaced: bool) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1
    stored = (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000:"
        f"colorspace={frame.colorspace}:range={frame.color_range}"
    )
    deinterlace = [("bwdif", "mode=send_frame:deint=interlaced")] if interlaced else []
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
        yuv = self._mix.reformat(
            rgb,
            format="yuv420p16le" if self.look.full_range else self.format,
            dst_colorspace=MATRICES[self.look.matrix],
            dst_color_range=ColorRange.MPEG,
            interpolation=_EXACT,
            threads=1,
        )
        return self._widened(yuv) if self.look.full_range else yuv

    def _widened(self, limited: VideoFrame) -> VideoFrame:
        """16 bits of limited range as full range. FFmpeg's own way tints by a level of green."""
        full = VideoFrame(self.width, self.height, self.format)
        full.colorspace, full.color_range = limited.colorspace, ColorRange.JPEG
        tables = _widening(self.look.deep)
        for table, source, target in zip(tables, limited.planes, full.planes, strict=True):
            _samples(target, table.dtype)[:] = table.take(_samples(source, np.uint16))
        return full


@cache
def _widening(deep: bool) -> tuple[Pixels, ...]:
    """Tables for Y, U and V. FFmpeg reads 10 bits with white at 1023 × 64, and writes 1020 × 64."""
    white, middle, most, dtype = (1020, 512, 1023, np.uint16) if deep else (255, 128, 255, np.uint8)
    levels = np.arange(2**16) / 256
    luma, chroma = (levels - 16) / 219 * white, (levels - 128) / 224 * white + middle
    return tuple(table.round().clip(0, most).astype(dtype) for table in (luma, chroma, chroma))


def _samples(plane: VideoPlane, dtype: DTypeLike) -> Pixels:
    flat = np.frombuffer(plane, dtype)
    return flat.reshape(plane.height, -1)[:, : plane.width]
