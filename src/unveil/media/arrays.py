"""A user's NumPy array or Pillow image as a Raster, and a Raster as the same kind of thing."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from unveil.errors import UsageError
from unveil.media.exif import PREFIX, Exif
from unveil.media.metadata import Frame, Metadata
from unveil.raster import Raster

if TYPE_CHECKING:
    from PIL.Image import Image

_PLAIN_MODES = {"1": "L", "La": "LA", "PA": "RGBA", "RGBa": "RGBA"}
_PLAIN_MODES |= dict.fromkeys(("P", "RGBX", "YCbCr", "HSV"), "RGB")


def from_array(array: NDArray[Any]) -> Raster:
    """H×W or H×W×C numbers, with any strides and byte order. 2 or 4 channels end in alpha."""
    if array.ndim not in (2, 3) or not array.size:
        raise UsageError(f"the array's shape is {array.shape}; give one picture, H×W or H×W×C")
    if array.ndim == 3 and len(array) in (1, 3, 4) and array.shape[2] > 16:
        raise UsageError(
            f"an array of shape {array.shape} seems to have its channels first; "
            "give H×W×C, with array.transpose(1, 2, 0)"
        )
    if array.dtype.kind not in "uif":
        raise UsageError(f"the array holds {array.dtype}; give uint8, uint16 or floats")
    pixels = np.atleast_3d(np.asarray(array, array.dtype.newbyteorder("="))).view()
    if pixels.dtype.kind == "f" and not np.isfinite([pixels.min(), pixels.max()]).all():
        raise UsageError("the array holds NaN or infinity; replace them, as np.nan_to_num does")
    pixels.flags.writeable = False
    return Raster.of(pixels)


def to_array(raster: Raster, like: NDArray[Any]) -> NDArray[Any]:
    """An array of the caller's own, with the dtype and the number of axes of `like`."""
    pixels = np.require(raster.array(), like.dtype, ["C_CONTIGUOUS", "WRITEABLE"])
    return pixels[..., 0] if like.ndim == 2 else pixels


def from_pillow(image: Image) -> Raster:
    """The current frame, as grey or RGB with any alpha. Like Pillow, it ignores orientation."""
    if image.mode in ("CMYK", "LAB"):
        from unveil.media import colour

        raster = replace(from_array(np.asarray(image)), alpha=False)
        frame = Frame(raster, Metadata(icc=image.info.get("icc_profile") or b""))
        return (colour.from_cmyk(frame) if image.mode == "CMYK" else colour.from_lab(frame, True))[
            0
        ]
    mode = _PLAIN_MODES.get(image.mode, image.mode)
    if mode in ("L", "RGB") and image.has_transparency_data:
        mode += "A"
    return from_array(np.asarray(image if mode == image.mode else image.convert(mode)))


def to_pillow(raster: Raster, like: Image) -> Image:
    """An image with the profile, EXIF, XMP and size in print of `like`."""
    import PIL.Image

    pixels, info = raster.array(), like.info
    image = PIL.Image.fromarray(pixels[..., 0] if raster.channels == 1 else pixels)
    packet = info.get("xmp") or b""
    metadata = Metadata(
        icc=info.get("icc_profile") or b"",
        exif=Exif.parse(info.get("exif")),
        xmp=packet.encode() if isinstance(packet, str) else packet,
        dpi=info.get("dpi"),
    ).resized(raster.height, raster.width, raster.height / like.height, raster.width / like.width)
    if like.mode in ("CMYK", "LAB"):
        metadata = metadata.in_srgb()
    exif = metadata.exif and PREFIX + metadata.exif.to_bytes()
    kept = {"icc_profile": metadata.icc, "exif": exif, "xmp": metadata.xmp, "dpi": metadata.dpi}
    image.info.update({key: value for key, value in kept.items() if value})
    return image
