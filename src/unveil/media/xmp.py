"""XMP: putting right what a change makes false. It is edited as text, so the rest stays as is."""

import re
from collections.abc import Callable

# Previews, and what describes extra pictures or video that were stored after the picture.
_EMBEDDED = (
    rb"(?:xmp|xap):Thumbnails|xmpNote:HasExtendedXMP|G?Container:Directory"
    rb"|(?:hdrgm|HDRGainMap|GImage|GDepth|GAudio):\w+|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
)
_ACROSS = rb"tiff:XResolution|exif:FocalPlaneXResolution|GPano:\w+(?:Width|Left)Pixels"
_DOWN = rb"tiff:YResolution|exif:FocalPlaneYResolution|GPano:\w+(?:Height|Top)Pixels"


def without_embedded(xmp: bytes) -> bytes:
    return _without(xmp, _EMBEDDED)


def upright(xmp: bytes) -> bytes:
    return _edited(xmp, rb"tiff:Orientation", lambda _: b"1")


def resized(xmp: bytes, height: int, width: int, down: float, across: float) -> bytes:
    """For a picture that has grown by these factors to this size."""
    xmp = _edited(xmp, rb"tiff:ImageWidth|exif:PixelXDimension", lambda _: b"%d" % width)
    xmp = _edited(xmp, rb"tiff:ImageLength|exif:PixelYDimension", lambda _: b"%d" % height)
    xmp = _edited(xmp, _ACROSS, lambda value: _scaled(value, across))
    return _edited(xmp, _DOWN, lambda value: _scaled(value, down))


def in_srgb(xmp: bytes) -> bytes:
    """For pixels that have been converted to sRGB."""
    layout = rb"tiff:(?:PhotometricInterpretation|SamplesPerPixel|BitsPerSample)"
    xmp = _without(xmp, rb"photoshop:(?:ColorMode|ICCProfile)|" + layout)
    return _edited(xmp, rb"exif:ColorSpace", lambda _: b"1")


def _scaled(value: bytes, factor: float) -> bytes:
    """An integer, or a fraction's numerator, times `factor`."""
    return re.sub(rb"^-?\d{1,18}", lambda found: b"%d" % round(int(found[0]) * factor), value)


def _edited(xmp: bytes, names: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Change simple properties, whether they are written as attributes or as elements."""
    pattern = rb"""(\s(?:%b)\s*=\s*["']|<(?:%b)>)([^"'<]*)""" % (names, names)
    return re.sub(pattern, lambda found: found[1] + change(found[2]), xmp)


def _without(xmp: bytes, names: bytes) -> bytes:
    xmp = re.sub(rb"""\s(?:%b)\s*=\s*(?:"[^"]*"|'[^']*')""" % names, b"", xmp)
    return re.sub(rb"<(%b)(?:\s[^<>]*?)?(?:/>|>.*?(?:</\1>|\Z))" % names, b"", xmp, flags=re.S)
