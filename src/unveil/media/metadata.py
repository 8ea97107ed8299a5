"""All that a file says about a frame besides its pixels, in one form for every format."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from unveil.media import geo, photoshop, xmp
from unveil.media.directory import Tags
from unveil.media.exif import Exif
from unveil.raster import Raster


class Samples(NamedTuple):
    """How a TIFF labels its channels, so that they can go back in the same places."""

    order: tuple[int, ...]
    """For each of the Raster's channels, its place in the file."""
    rgb: bool
    """Whether the file calls its first three samples RGB, and not its first one grey."""
    masked: bool = False
    """Whether the Raster's alpha stands for a mask, which is stored apart and not in `order`."""


@dataclass(frozen=True)
class Metadata:
    icc: bytes = b""
    cicp: tuple[int, int] | None = None
    """H.273's codes for the primaries and the transfer curve, where they are not sRGB's."""
    colour_chunks: dict[bytes, bytes] = field(default_factory=dict)
    """A PNG's other statements on colour: gAMA, cHRM, sRGB, mDCV and cLLI."""

    exif: Exif | None = None
    xmp: bytes = b""
    photoshop: photoshop.Resources = field(default_factory=dict)
    text: dict[str, str] = field(default_factory=dict)
    dpi: tuple[float, float] | None = None
    """Across and down."""
    aspect: tuple[int, int] | None = None
    """Pixels per unknown unit across and down, where they are not square."""
    geo: Tags = field(default_factory=dict)

    orientation: int = 1
    """EXIF's code for the turn that the pixels still need."""
    delay: float | None = None
    """Milliseconds, in an animation. A PNG may start with a poster, which has none."""
    plays: int = 0
    """How often an animation runs, where 0 is for ever."""
    lossless: bool = True
    subsampled: bool = False
    """Whether colour was stored at less than full resolution."""
    samples: Samples | None = None
    notes: tuple[str, ...] = ()
    """What the file holds that cannot be carried over."""

    def upright(self, height: int, width: int) -> Metadata:
        """For the pixels once they are turned, when they have this size."""
        x, y = (1, 0) if self.orientation > 4 else (0, 1)
        return replace(
            self,
            exif=self.exif and self.exif.upright(self.orientation),
            xmp=xmp.upright(xmp.without_embedded(self.xmp)),
            photoshop={
                code: resource
                for code, resource in self.photoshop.items()
                if self.orientation == 1 or code not in photoshop.PATHS
            },
            dpi=self.dpi and (self.dpi[x], self.dpi[y]),
            aspect=self.aspect and (self.aspect[x], self.aspect[y]),
            orientation=1,
        ).resized(height, width, 1, 1)

    def resized(self, height: int, width: int, down: float, across: float) -> Metadata:
        """For a picture that has grown by these factors, and keeps its size on paper and map."""
        return replace(
            self,
            exif=self.exif and self.exif.resized(height, width, down, across),
            xmp=xmp.resized(self.xmp, height, width, down, across),
            dpi=self.dpi and (self.dpi[0] * across, self.dpi[1] * down),
            geo=geo.resized(self.geo, down, across),
        )

    def in_srgb(self, icc: bytes = b"") -> Metadata:
        """For pixels that have been converted to sRGB."""
        exif, packet = self.exif and self.exif.in_srgb(), xmp.in_srgb(self.xmp)
        return replace(self, icc=icc, cicp=None, colour_chunks={}, exif=exif, xmp=packet)

    def comment(self) -> bytes:
        """The text, for a format that has one comment and no keywords."""
        lines = (text if key == "Comment" else f"{key}: {text}" for key, text in self.text.items())
        return "\n".join(lines).encode(errors="surrogateescape")

    def stripped(self) -> Metadata:
        """With only what it takes to show the pixels rightly."""
        return replace(self, exif=None, xmp=b"", photoshop={}, text={}, dpi=None, geo={})


class Frame(NamedTuple):
    """A still picture, a frame of an animation, or a page."""

    raster: Raster
    metadata: Metadata

    def noting(self, *notes: str) -> Frame:
        return Frame(self.raster, replace(self.metadata, notes=(*self.metadata.notes, *notes)))


class Encoding(NamedTuple):
    """The choices that are left to whoever saves a picture."""

    quality: int | None
    threads: int
