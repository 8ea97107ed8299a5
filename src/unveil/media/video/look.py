"""How a video's stored samples are meant to be shown."""

import struct
from dataclasses import dataclass
from fractions import Fraction

from av import VideoFrame, VideoStream
from av.rational import AVRational
from av.sidedata.sidedata import Type
from av.video.reformatter import ColorRange, Colorspace

from unveil.errors import UnveilError

# Matrices, numbered as in ITU-T H.273.
BT709, UNTAGGED, BT601 = 1, 2, 6
MATRICES = {int(matrix): matrix for matrix in Colorspace} | {BT601: Colorspace.ITU601}
_UNSTATED = (0, UNTAGGED, 3)

Filters = tuple[tuple[str, str], ...]

# By the signs of the display matrix's upper left 2×2.
_TURNS: dict[tuple[int, ...], Filters] = {
    (1, 0, 0, 1): (),
    (-1, 0, 0, 1): (("hflip", ""),),
    (1, 0, 0, -1): (("vflip", ""),),
    (-1, 0, 0, -1): (("hflip", ""), ("vflip", "")),
    (0, 1, -1, 0): (("transpose", "clock"),),
    (0, -1, 1, 0): (("transpose", "cclock"),),
    (0, 1, 1, 0): (("transpose", "cclock_flip"),),
    (0, -1, -1, 0): (("transpose", "clock_flip"),),
}


@dataclass(frozen=True)
class Look:
    """What the first frame says about all of them. Sizes are upright, after any cropping."""

    height: int
    width: int
    deep: bool
    """Whether a sample has more than 8 bits."""
    pixel_aspect: Fraction
    """Width over height, or 0 if unknown."""
    filters: Filters
    """FFmpeg filters that crop a stored frame and turn it upright."""
    tilt: tuple[int, ...] | None
    """A display matrix that is no multiple of a right angle, and so is left to the player."""
    matrix: int
    tagged: bool
    """Whether the file states `matrix`."""
    full_range: bool
    primaries: int
    transfer: int
    mastering: tuple[float, ...] | None
    """x and y of red, green, blue and white, then the least and greatest luminance in cd/m²."""
    light: tuple[int, ...] | None
    """MaxCLL and MaxFALL."""

    @classmethod
    def of(cls, stream: VideoStream, frame: VideoFrame) -> Look:
        notes = frame.side_data
        crop = stream.cctx.coded_side_data.get("frame_cropping", bytes(16))
        top, bottom, left, right = struct.unpack("<4I", crop)
        height, width = frame.height - top - bottom, frame.width - left - right
        filters: Filters = (("crop", f"{width}:{height}:{left}:{top}"),) if any(crop) else ()
        aspect, tilt = fraction(stream.sample_aspect_ratio), None
        if Type.DISPLAYMATRIX in notes:
            display = struct.unpack("9i", bytes(notes[Type.DISPLAYMATRIX]))
            signs = tuple((display[i] > 0) - (display[i] < 0) for i in (0, 1, 3, 4))
            filters += _TURNS.get(signs, ())
            if signs not in _TURNS:
                tilt = display if any(signs) else None
            elif not signs[0]:
                height, width, aspect = width, height, aspect and 1 / aspect
        mastering = light = None
        if Type.MASTERING_DISPLAY_METADATA in notes:
            parts = struct.unpack_from("20i", bytes(notes[Type.MASTERING_DISPLAY_METADATA]))
            mastering = tuple(n / (d or 1) for n, d in zip(parts[::2], parts[1::2], strict=True))
        if Type.CONTENT_LIGHT_LEVEL in notes:
            light = struct.unpack_from("2I", bytes(notes[Type.CONTENT_LIGHT_LEVEL]))
        rgb = is_rgb(frame)
        return cls(
            height=height,
            width=width,
            deep=frame.format.components[0].bits > 8,
            pixel_aspect=aspect,
            filters=filters,
            tilt=tilt,
            matrix=BT709 if rgb else matrix_of(frame),
            tagged=rgb or frame.colorspace not in _UNSTATED,
            full_range=not rgb and frame.color_range == ColorRange.JPEG,
            primaries=frame.color_primaries,
            transfer=frame.color_trc,
            mastering=mastering,
            light=light,
        )

    def matrix_tag(self, height: int, width: int) -> int:
        """The tag for a result of this size, which makes players show it as they do the source.

        Players guess a missing matrix from the size, so enlarging would change their guess. For
        high definition they disagree, and only a result that stays untagged suits them all.
        """
        stays = not self.tagged and self.matrix == _guess(height, width) == BT709
        return UNTAGGED if stays else self.matrix


def matrix_of(frame: VideoFrame) -> int:
    """A YUV frame's matrix: the stated one, or the usual one for its size."""
    if frame.colorspace in _UNSTATED:
        return _guess(frame.height, frame.width)
    if frame.colorspace not in MATRICES:
        raise UnveilError(
            f"The video's colour matrix (number {frame.colorspace} of H.273) is not supported; "
            "convert it to BT.709 or BT.2020."
        )
    return frame.colorspace


def is_rgb(frame: VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette


def fraction(ratio: AVRational) -> Fraction:
    """FFmpeg's ratio, where a denominator of 0 means unknown, as a Fraction that is then 0."""
    return Fraction(ratio.num, ratio.den) if ratio.den else Fraction(0)


def _guess(height: int, width: int) -> int:
    return BT709 if width >= 1280 or height > 576 else BT601
