"""HEIC, which is only read."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pillow_heif

from unveil.media import colour
from unveil.media.bands import BAND_BYTES, plain
from unveil.media.exif import Exif
from unveil.media.limits import check_size
from unveil.media.metadata import Frame, Metadata
from unveil.raster import Pixels


def _open(path: Path) -> pillow_heif.HeifFile:
    return pillow_heif.open_heif(path.read_bytes(), convert_hdr_to_8bit=False, hdr_to_16bit=False)


def read(path: Path) -> list[Frame]:
    frames = []
    for index, image in enumerate(_open(path)):
        (width, height), info = image.size, image.info
        check_size(path, height, width, whole=True)
        channels = len(image.mode.partition(";")[0])
        dtype = np.uint16 if info["bit_depth"] > 8 else np.uint8
        exif, codes = Exif.parse(info.get("exif")), info.get("nclx_profile")
        notes = [
            "the HDR gain map was left out" if "gainmap" in kind else "a matte was left out"
            for kind in info["aux"]
        ]
        metadata = Metadata(
            icc=info.get("icc_profile") or b"",
            cicp=codes and colour.cicp(codes["color_primaries"], codes["transfer_characteristics"]),
            exif=exif and exif.upright(exif.orientation),  # libheif has turned the pixels
            xmp=info.get("xmp") or b"",
            lossless=False,
            subsampled=info.get("chroma") == 420,
            notes=(*notes, *["the depth map was left out"] * bool(info["depth_images"])),
        )
        raster = plain(height, width, channels, dtype, partial(_bands, path, index))
        frames.append(Frame(raster, metadata))
    return frames


def _bands(path: Path, index: int) -> Iterator[Pixels]:
    image = _open(path)[index]  # a new one each time, since it keeps what it decodes
    pixels = np.atleast_3d(np.asarray(image))[:, : image.size[0]]
    step = max(1, BAND_BYTES // pixels[0].nbytes)
    for top in range(0, len(pixels), step):
        band = colour.widened(pixels[top : top + step], 2 ** image.info["bit_depth"] - 1)
        yield colour.straightened(band, band.shape[2] - 1) if "a" in image.mode else band
