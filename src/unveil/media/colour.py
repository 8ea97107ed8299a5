"""Colour profiles, and the conversions that bring other colour models to RGB."""

import struct

import numpy as np

from unveil.media import vips
from unveil.media.bands import changed
from unveil.media.metadata import Frame, Metadata
from unveil.raster import Pixels

HDR_CURVES = (16, 18)  # H.273's PQ and HLG
_D65 = (0.3127, 0.3290)
# The white, red, green and blue of H.273's primaries, as x and y.
_PRIMARIES = {
    1: (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060),
    5: (*_D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060),
    6: (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # viewers show the other SDR curves as sRGB's


def space(icc: bytes) -> bytes:
    """What a profile describes: b"RGB ", b"GRAY", b"CMYK", or b"" if there is none."""
    return icc[16:20]


def cicp(primaries: int, transfer: int) -> tuple[int, int] | None:
    """None for the codes that mean sRGB or nothing."""
    return None if primaries in (1, 2) and transfer in (1, 2, 6, 13) else (primaries, transfer)


def profile(metadata: Metadata, colours: int) -> bytes:
    """An ICC profile that says what the metadata says of SDR colours, or b"" for plain sRGB."""
    chunks, points, gamma = metadata.colour_chunks, _PRIMARIES[1], None
    if metadata.icc or b"sRGB" in chunks:
        return metadata.icc
    if metadata.cicp:
        points, gamma = _PRIMARIES.get(metadata.cicp[0], points), _GAMMAS.get(metadata.cicp[1])
    else:
        if len(chunks.get(b"cHRM", b"")) == 32:
            points = tuple(value / 1e5 for value in struct.unpack(">8I", chunks[b"cHRM"]))
        stated = int.from_bytes(chunks.get(b"gAMA", b""))
        if stated and abs(stated - 45455) > 500:  # 1/2.2 is how older programs say sRGB
            gamma = 1e5 / stated
    if gamma is None and np.allclose(points, _PRIMARIES[1], atol=2e-3):
        return b""
    return _built(points, gamma, colours)


def _built(points: tuple[float, ...], gamma: float | None, colours: int) -> bytes:
    import imagecodecs

    x = np.linspace(0, 1, 1024)
    srgb = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4).astype(np.float32)
    white, *primaries = ((*points[i : i + 2], 1.0) for i in range(0, 8, 2))
    icc = imagecodecs.cms_profile(
        "rgb" if colours == 3 else "gray",
        whitepoint=white,
        primaries=[value for primary in primaries for value in primary] if colours == 3 else None,
        gamma=gamma,
        transferfunction=None if gamma else srgb,
    )
    # Its date would make each result's bytes differ.
    return icc[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + icc[36:]


def to_srgb(frame: Frame, icc: bytes, colours: int = 3) -> Frame:
    """Convert the channels that `icc` describes to sRGB, or to its grey if `colours` is 1."""
    raster, metadata = frame
    inks = {b"GRAY": 1, b"CMYK": 4}.get(space(icc), 3)

    def convert(band: Pixels) -> Pixels:
        image = vips.image(band[..., :inks], "cmyk" if inks == 4 else None)
        image.set_type(vips.BLOB, "icc-profile-data", icc)
        image = image.icc_transform(
            "srgb", embedded=True, black_point_compensation=inks == 4, depth=8 * band.itemsize
        )
        return np.dstack([vips.array(image)[..., :colours], band[..., inks:]])

    channels = raster.channels - inks + colours
    return Frame(changed(raster, convert, channels=channels, colours=colours), metadata.in_srgb())


def from_cmyk(frame: Frame) -> Frame:
    """The first four channels, as amounts of ink, become sRGB."""
    raster, metadata = frame

    def unprofiled(band: Pixels) -> Pixels:  # as browsers and Pillow show it
        top = np.iinfo(band.dtype).max
        paper = top - band[..., :4].astype(np.uint32)
        rgb = (paper[..., :3] * paper[..., 3:] + top // 2) // top
        return np.dstack([rgb.astype(band.dtype), band[..., 4:]])

    if space(metadata.icc) == b"CMYK":
        raster = to_srgb(frame, metadata.icc).raster
    else:
        raster = changed(raster, unprofiled, channels=raster.channels - 1, colours=3)
    return _converted(Frame(raster, metadata), "CMYK")


def from_lab(frame: Frame, signed: bool) -> Frame:
    """The first three channels, as TIFF's L*a*b* under D50, become sRGB."""

    def convert(band: Pixels) -> Pixels:
        top = np.iinfo(band.dtype).max
        middle = top // 2 + 1
        lab = band[..., :3].astype(np.float32)
        lab[..., 0] *= 100 / top
        lab[..., 1:] = (band[..., 1:3] ^ middle if signed else lab[..., 1:]) * (128 / middle) - 128
        image = vips.image(lab, "lab").icc_export(output_profile="srgb", depth=8 * band.itemsize)
        return np.dstack([vips.array(image), band[..., 3:]])

    return _converted(Frame(changed(frame.raster, convert), frame.metadata), "Lab")


def _converted(frame: Frame, model: str) -> Frame:
    metadata = frame.metadata.in_srgb(bytes(vips.Image.profile_load("srgb")))
    return Frame(frame.raster, metadata).noting(f"{model} was converted to sRGB")


def from_ycbcr(band: Pixels) -> Pixels:
    """Full-range BT.601, as in JPEG."""
    matrix = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]])
    top = np.iinfo(band.dtype).max
    rgb = (band[..., :3] - np.array([0, 1, 1]) * (top // 2 + 1)) @ matrix
    return np.dstack([np.rint(rgb).clip(0, top).astype(band.dtype), band[..., 3:]])


def straightened(band: Pixels, colours: int) -> Pixels:
    """Undo the multiplication of the colours by the alpha that follows them."""
    whole = band.dtype.kind != "f"
    top = np.iinfo(band.dtype).max if whole else 1
    opacity = band[..., colours : colours + 1] / top
    straight = band[..., :colours] / np.where(opacity > 0, opacity, 1)
    straight = np.minimum(np.rint(straight), top) if whole else straight
    return np.dstack([straight.astype(band.dtype), band[..., colours:]])


def widened(band: Pixels, top: int) -> Pixels:
    """Values from 0 to `top`, stretched to fill uint8, or uint16 if they need it."""
    dtype = np.dtype(np.uint8 if top < 256 else np.uint16)
    full = 256**dtype.itemsize - 1
    if top == full:
        return band.astype(dtype, copy=False)
    return np.rint(np.arange(top + 1) * (full / top)).astype(dtype).take(band, mode="clip")
