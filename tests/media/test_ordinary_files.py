"""Other people's files through all three jobs, checked with libraries that did not write them."""

import io
import math
import os
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import pyvips
import rasterio
import tifffile
from PIL import Image, ImageCms, ImageOps, ImageSequence

from unveil.api.job import restore_file, result_suffix
from unveil.media.picture import Picture
from unveil.settings import Settings

FOLDERS = {
    "pngsuite": 55,
    "exif-orientation": 8,
    "pillow": 30,
    "exif-samples": 3,
    "sharp": 4,
    "pillow_heif": 7,
    "rasterio": 3,
    "derived": 3,
}
HEIC_RESULTS = {
    "RGBA_8": ".png",
    "RGB_10": ".png",
    "RGB_8": ".jpg",
    "arrow": ".jpg",
    "zPug_3": ".tif",
}
FULL_SIZE = math.inf if os.environ.get("UNVEIL_TEST_FULL_SIZE") else 50_000
"""Larger pictures are shrunk before the networks see them, and are only read and written whole."""


class Seen:
    """What a file shows: upright H×W×C frames, its profile and its delays."""

    def __init__(self, path):
        self.icc, self.delays, self.is_map, data = None, [], False, path.read_bytes()
        if path.suffix in (".heic", ".heif"):
            images = pillow_heif.open_heif(data, convert_hdr_to_8bit=False)
            self.frames, self.icc = [np.array(i) for i in images], images[0].info.get("icc_profile")
        elif path.suffix in (".tif", ".tiff"):
            self._read_tiff(path)
        else:
            self._read_with_pillow(Image.open(io.BytesIO(data)), data)
        self.frames = [np.atleast_3d(frame) for frame in self.frames]

    def _read_tiff(self, path):
        with tifffile.TiffFile(path) as tiff:
            pages = [page for page in tiff.pages if not page.subfiletype]
            self.icc, self.is_map, self.frames = pages[0].iccprofile, tiff.is_geotiff, []
            for page in pages:
                pixels = np.moveaxis(page.asarray(), 0, 2) if page.axes == "SYX" else page.asarray()
                if page.colormap is not None:
                    pixels = (page.colormap.T >> 8).astype(np.uint8)[pixels.astype(int)]
                if page.extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,):
                    straight = pixels[..., :3] / np.maximum(pixels[..., 3:], 1) * 65535
                    pixels[..., :3] = straight.round().clip(0, 65535)
                self.frames.append(pixels)

    def _read_with_pillow(self, image, data):
        self.icc, self.frames = image.info.get("icc_profile"), []
        animated = getattr(image, "n_frames", 1) > 1
        if image.format == "PNG" and not animated:  # Pillow would cut 16 bits to 8
            self.frames = [imagecodecs.png_decode(data)]
            return
        for frame in ImageSequence.Iterator(image):
            frame.load()
            self.delays += [frame.info.get("duration")] * animated
            frame = ImageOps.exif_transpose(frame)
            if frame.mode == "CMYK" and self.icc:
                srgb = ImageCms.createProfile("sRGB")
                frame = ImageCms.profileToProfile(
                    frame, io.BytesIO(self.icc), srgb, outputMode="RGB"
                )
            mode = "RGBA" if image.format == "GIF" else "RGB" if frame.mode == "CMYK" else None
            pixels = np.asarray(frame.convert(mode) if mode else frame)
            self.frames.append(pixels.astype(np.uint16) if frame.mode == "I" else pixels)
        if image.mode == "CMYK":
            self.icc = bytes(pyvips.Image.profile_load("srgb"))


def look(pixels, size):
    """At a given size, from 0 to 1, and black where it is transparent."""
    unit = pixels / np.float32(np.iinfo(pixels.dtype).max)
    if unit.shape[2] in (2, 4):
        unit[..., :-1] *= unit[..., -1:]
    return cv2.resize(unit, size, interpolation=cv2.INTER_AREA)


def check(source, target, before, size_of, tolerance):
    after = Seen(target)
    assert (after.icc, after.delays) == (before.icc, before.delays)
    for old, new in zip(before.frames, after.frames, strict=True):
        assert new.shape == (*size_of(*old.shape[:2]), old.shape[2]) and new.dtype == old.dtype
        small = tuple(max(1, min(side // 4, 32)) for side in old.shape[1::-1])
        assert np.abs(look(new, small) - look(old, small)).mean() < tolerance
        if old.shape[2] in (2, 4):
            alphas = [look(pixels[..., -1:], small) for pixels in (old, new)]
            assert np.abs(alphas[0] - alphas[1]).mean() < 0.02
    if before.is_map:
        with rasterio.open(source) as old, rasterio.open(target) as new:
            assert (new.crs, new.nodata, new.colorinterp) == (old.crs, old.nodata, old.colorinterp)
            assert new.mask_flag_enums == old.mask_flag_enums
            assert new.bounds == pytest.approx(old.bounds)


def files(shared, folder):
    paths = sorted((shared / "formats" / folder).iterdir())
    assert len(paths) == FOLDERS[folder]
    return paths


@pytest.mark.parametrize(("folder", "index"), [(f, i) for f in FOLDERS for i in range(FOLDERS[f])])
def test_each_file_through_each_job(shared, tmp_path, folder, index):
    source = files(shared, folder)[index]
    picture, before = Picture.open(source), Seen(source)
    suffix = result_suffix(Settings.of("dehaze"), source)
    stand_in = HEIC_RESULTS.get(source.stem.split("__")[0]) if picture.format == "heic" else None
    assert suffix == (stand_in or source.suffix)

    picture.save(copy := tmp_path / f"copy{suffix}")
    check(source, copy, before, lambda *size: size, 0.012)
    if sum(frame.height * frame.width for frame in picture.frames) > FULL_SIZE:
        picture.map(thinned).save(source := tmp_path / f"small{suffix}")
        before = Seen(source)
    # Haze and rain change a picture on purpose, so they run weakly, to leave it recognisable.
    for settings in (
        Settings.of("upscale", scale=2),
        Settings.of("dehaze", strength=0.1),
        Settings.of("derain", strength=0.1),
    ):
        restore_file(settings, source, target := tmp_path / f"{settings.tasks[0]}{suffix}")
        check(source, target, before, settings.result_size, 0.05)


def thinned(raster):
    step = -(-max(raster.height, raster.width) // 64)
    pixels = np.ascontiguousarray(raster.array()[::step, ::step])
    return replace(raster, height=len(pixels), width=pixels.shape[1], bands=lambda: iter([pixels]))
