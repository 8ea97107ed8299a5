"""A picture file: its upright frames, and the metadata that goes with them."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unveil.errors import UnveilError, UsageError
from unveil.files import whole_file
from unveil.machine import cores
from unveil.media import colour, geo
from unveil.media.bands import Keeper
from unveil.media.fitting import fit
from unveil.media.formats import FORMATS, format_named, sniff
from unveil.media.limits import check_size, one_line, reading
from unveil.media.metadata import Encoding, Frame, Metadata
from unveil.media.upright import upright
from unveil.raster import Pixels, Raster


@dataclass(frozen=True)
class Picture:
    """A still, an animation or a set of pages. Pixels are decoded only when they are asked for."""

    _frames: tuple[Frame, ...] = field(repr=False)
    format: str = "png"
    """What it was read from: a key of `formats.FORMATS`, or "heic"."""
    _suffix: str = field(default="", repr=False)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Picture:
        """Read a file's headers. Its content, not its suffix, decides what it is."""
        path = Path(path)
        format = sniff(path)
        if format == "video":
            raise UnveilError(f"{path} is a video; give a picture here")
        codec, keeper = import_module(f"unveil.media.codecs.{format}"), Keeper()
        with reading(path):
            stored = codec.read(path.absolute())
            frames = []
            for frame in stored:
                check_size(path, frame.raster.height, frame.raster.width, len(stored))
                raster, metadata = upright(frame)
                if colour.space(metadata.icc) != (b"GRAY" if raster.colours == 1 else b"RGB "):
                    metadata = replace(metadata, icc=b"")  # viewers ignore it too
                frames.append(Frame(keeper.keeping(_blaming(path, raster)), metadata))
        frames[0] = frames[0].noting(*geo.sidecar_notes(path))
        return cls(tuple(frames), format, path.suffix)

    @classmethod
    def of(cls, raster: Raster) -> Picture:
        """A still with no metadata."""
        return cls((Frame(raster, Metadata()),))

    @property
    def frames(self) -> tuple[Raster, ...]:
        """Upright. The pages of a TIFF or a HEIC may differ in size and channels."""
        return tuple(frame.raster for frame in self._frames)

    @property
    def height(self) -> int:
        return self._frames[0].raster.height

    @property
    def width(self) -> int:
        return self._frames[0].raster.width

    @property
    def result_format(self) -> str:
        """Its own format, or for HEIC the nearest that can be written."""
        if self.format != "heic":
            return self.format
        raster, *others = self.frames
        return "tiff" if others else "png" if raster.alpha or raster.dtype != np.uint8 else "jpeg"

    @property
    def suffix(self) -> str:
        """For `result_format`: the file's own, if that is one of the format's."""
        suffixes, own = FORMATS[self.result_format].suffixes, self._suffix.lower()
        if self.format == "ppm" and own == ".pbm":  # the result has more than black and white
            return ".pgm"
        return self._suffix if own in suffixes else suffixes[0]

    def map(self, change: Callable[[Raster], Raster]) -> Picture:
        """With each frame changed. A new size keeps the size in print and the place on the map."""
        frames = []
        for old, metadata in self._frames:
            new = change(old)
            growth = new.height / old.height, new.width / old.width
            frames.append(Frame(new, metadata.resized(new.height, new.width, *growth)))
        return replace(self, _frames=tuple(frames))

    def first(self) -> Picture:
        """With only its first frame."""
        return replace(self, _frames=self._frames[:1])

    def loaded(self) -> Picture:
        """With its pixels in memory, so that it no longer depends on its file."""

        def load(raster: Raster) -> Raster:
            return replace(raster, bands=Raster.of(raster.array()).bands)

        return self.map(load)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """The first frame: H×W if it is plain grey, else H×W×C."""
        pixels = self._frames[0].raster.array()
        view = pixels[..., 0] if pixels.shape[2] == 1 else pixels.view()
        view.flags.writeable = False  # it may be the picture's own memory
        return np.array(view, dtype, copy=copy)

    def save(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        quality: int | None = None,
        strip: bool = False,
        threads: int | None = None,
    ) -> list[str]:
        """Write the file whole or not at all, and give notes on what it could not take.

        `format` is by default the suffix's. `quality` is from 1 to 100, for JPEG, WebP and AVIF.
        `strip` leaves out all metadata but the colours'.
        """
        path = Path(path)
        format = format_named(format or path.suffix)
        if quality is not None and quality not in range(1, 101):
            raise UsageError(f"the quality is {quality}; give a whole number from 1 to 100")
        passing: list[Exception] = []
        frames = [
            Frame(_watching(raster, passing), metadata.stripped() if strip else metadata)
            for raster, metadata in self._frames
        ]
        frames = fit(frames, self.format, format, path)
        codec = import_module(f"unveil.media.codecs.{format}")
        encoding = Encoding(quality, threads or min(cores(), 8))
        try:
            with whole_file(path) as partial, partial.open("wb") as file:
                notes = codec.write(file, frames, encoding) or []
        except Exception as error:
            if error in passing or isinstance(error, UnveilError):
                raise
            cause = f"{one_line(error)}; choose a smaller size or another format"
            if isinstance(error, OSError) and error.errno:
                cause = f"{error.strerror}; make room or choose another place"
            raise UnveilError(f"cannot write {path}: {cause}") from error
        return list(dict.fromkeys([n for frame in frames for n in frame.metadata.notes] + notes))


def _blaming(path: Path, raster: Raster) -> Raster:
    """Name the file when its pixels turn out to be damaged."""

    def bands() -> Iterator[Pixels]:
        with reading(path):
            yield from raster.bands()

    return replace(raster, bands=bands)


def _watching(raster: Raster, errors: list[Exception]) -> Raster:
    """Record what making the pixels raises, so that it is not taken for a failure to write."""

    def bands() -> Iterator[Pixels]:
        try:
            yield from raster.bands()
        except Exception as error:
            errors.append(error)
            raise

    return replace(raster, bands=bands)
