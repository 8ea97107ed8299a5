"""EXIF: reading it without its preview, and putting right what a change makes false."""

import io
from dataclasses import dataclass

from unveil.media import directory
from unveil.media.directory import EXIF, LONG, SHORT, Tag, Tags, number

PREFIX = b"Exif\0\0"
WIDTH, HEIGHT, ORIENTATION, X_RESOLUTION, Y_RESOLUTION, UNIT = 256, 257, 274, 282, 283, 296
DESCRIPTIVE = frozenset(
    {269, 270, 271, 272, 285, 305, 306, 315, 316, 18246, 18249, 33432, EXIF, directory.GPS}
    | set(range(40091, 40096))
)
"""The tags that say what a picture shows and who made it, and nothing of how it is stored."""

_COLOUR_SPACE, _PIXEL_WIDTH, _PIXEL_HEIGHT = 40961, 40962, 40963
_SENSOR_X, _SENSOR_Y, _SUBJECT = 41486, 41487, (37396, 41492)
_PREVIEW = {273, 279, directory.SUB_PICTURES, 513, 514}


@dataclass(frozen=True)
class Exif:
    tags: Tags
    order: str = "<"
    """The byte order, which a maker note relies on."""

    @classmethod
    def parse(cls, data: bytes | None) -> Exif | None:
        """From a TIFF header and what follows it, with or without PREFIX."""
        data = (data or b"").removeprefix(PREFIX)
        if len(data) < 16 or data[:4] not in (b"II*\0", b"MM\0*"):
            return None
        reader = directory.Reader(io.BytesIO(data))
        # The thumbnail is in the second directory, which is not read.
        tags = {
            code: tag for code, tag in reader.read(reader.first).items() if code not in _PREVIEW
        }
        return cls(tags, reader.order) if tags else None

    def to_bytes(self) -> bytes:
        """Without PREFIX."""
        return directory.header(8, self.order) + directory.pack([self.tags], 8, self.order)

    @property
    def orientation(self) -> int:
        stated = number(self.tags, ORIENTATION)
        return int(stated) if stated in range(1, 9) else 1

    def without(self, code: int) -> Exif | None:
        tags = {other: tag for other, tag in self.tags.items() if other != code}
        return Exif(tags, self.order) if tags else None

    def upright(self, orientation: int) -> Exif:
        """For pixels that were stored with `orientation` and have been turned."""
        outer, inner = self._copies()
        _update(outer, {ORIENTATION: Tag(SHORT, (1,))})
        if orientation > 4:
            for tags, x, y in (outer, X_RESOLUTION, Y_RESOLUTION), (inner, _SENSOR_X, _SENSOR_Y):
                if x in tags and y in tags:
                    tags[x], tags[y] = tags[y], tags[x]
        for code in _SUBJECT if orientation > 1 else ():
            inner.pop(code, None)
        return Exif(outer, self.order)

    def resized(self, height: int, width: int, down: float, across: float) -> Exif:
        """For a picture that has grown by these factors to this size."""
        outer, inner = self._copies()
        wide, high = Tag(LONG, (width,)), Tag(LONG, (height,))
        _update(outer, {WIDTH: wide, HEIGHT: high})
        _update(inner, {_PIXEL_WIDTH: wide, _PIXEL_HEIGHT: high})
        if (down, across) != (1, 1):
            for tags, x, y in (outer, X_RESOLUTION, Y_RESOLUTION), (inner, _SENSOR_X, _SENSOR_Y):
                for code, factor in (x, across), (y, down):
                    _update(tags, {code: directory.rational(abs(number(tags, code)) * factor)})
            for code in _SUBJECT:
                if code in inner and inner[code].kind == SHORT:
                    area = zip(inner[code].values, (across, down) * 2, strict=False)
                    inner[code] = Tag(SHORT, tuple(min(round(v * f), 65535) for v, f in area))
        return Exif(outer, self.order)

    def in_srgb(self) -> Exif:
        """For pixels that have been converted to sRGB."""
        outer, inner = self._copies()
        _update(inner, {_COLOUR_SPACE: Tag(SHORT, (1,))})
        inner.pop(directory.INTEROP, None)  # it can name Adobe RGB
        for code in 258, 262, 277:  # the old depth, colour model and number of channels
            outer.pop(code, None)
        return Exif(outer, self.order)

    def _copies(self) -> tuple[Tags, Tags]:
        """The first directory and the EXIF one inside it, free to be changed."""
        if EXIF not in self.tags:
            return dict(self.tags), {}
        inner = dict(self.tags[EXIF].values)
        return self.tags | {EXIF: Tag(LONG, inner)}, inner


def dpi(tags: Tags) -> tuple[float, float] | None:
    """Dots per inch across and down, if the tags state them."""
    per_inch = {0: 1, 2: 1, 3: 2.54}.get(int(number(tags, UNIT)), 0)
    across, down = number(tags, X_RESOLUTION) * per_inch, number(tags, Y_RESOLUTION) * per_inch
    return (across, down) if across > 0 and down > 0 else None


def _update(tags: Tags, changes: Tags) -> None:
    tags.update({code: tag for code, tag in changes.items() if code in tags})
