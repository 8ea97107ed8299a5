"""Pixels through every writer, read back by a library that did not write them."""

import io
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from unveil.errors import UnveilError
from unveil.media import bands, upright
from unveil.media.formats import FORMATS
from unveil.media.picture import Picture
from unveil.raster import Raster


def decoded(path):
    if path.suffix == ".tif":
        return np.atleast_3d(tifffile.imread(path))
    if path.suffix == ".png":
        return np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
    if path.suffix == ".avif":
        return np.atleast_3d(imagecodecs.avif_decode(path.read_bytes()))
    if path.suffix == ".ppm":
        return np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., ::-1]
    with Image.open(path) as image:
        return np.atleast_3d(np.asarray(image.convert() if image.mode == "P" else image))


def in_bands(pixels, rows):
    def cut():
        return (pixels[top : top + rows] for top in range(0, len(pixels), rows))

    return replace(Raster.of(pixels), bands=cut)


EXACT = (
    [(".png", c, t) for c in (1, 2, 3, 4) for t in ("u1", "u2")]
    + [(".tif", c, t) for c in (1, 2, 3, 4, 6) for t in ("u1", "u2", "i2", "i4", "f2", "f4", "f8")]
    + [(".ppm", c, t) for c in (1, 3) for t in ("u1", "u2")]
    + [(".bmp", c, "u1") for c in (1, 3, 4)]
    + [(".webp", c, "u1") for c in (3, 4)]
    + [(".avif", c, "u1") for c in (1, 2, 3, 4)]
)


@pytest.mark.parametrize(("suffix", "channels", "dtype"), EXACT)
@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(height=st.integers(1, 70), width=st.integers(1, 70), rows=st.integers(1, 70))
def test_lossless_formats_are_exact(tmp_path_factory, suffix, channels, dtype, height, width, rows):
    top = 1 if dtype[0] == "f" else np.iinfo(dtype).max
    pixels = (np.random.default_rng(rows).random((height, width, channels)) * top).astype(dtype)
    path = tmp_path_factory.getbasetemp() / f"exact{suffix}"
    assert Picture.of(in_bands(pixels, rows)).save(path) == []
    for result in decoded(path), Picture.open(path).frames[0].array():
        np.testing.assert_array_equal(result, pixels, strict=True)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".ppm", ".jpg"])
def test_many_strips_give_the_same_bytes_on_any_number_of_threads(tmp_path, scene, suffix):
    pixels, one, many = scene(1500, 1001), tmp_path / f"1{suffix}", tmp_path / f"4{suffix}"
    Picture.of(in_bands(pixels, 77)).save(one, threads=1)
    Picture.of(Raster.of(pixels)).save(many, threads=4)
    assert one.read_bytes() == many.read_bytes()
    assert np.abs(decoded(one).astype(int) - pixels).max() <= (4 if suffix == ".jpg" else 0)
    np.testing.assert_array_equal(np.asarray(Picture.open(one)), decoded(one))


@pytest.mark.parametrize("shape", [(1, 1, 3), (64, 17, 1), (65, 33, 3), (700, 50, 3)])
@pytest.mark.parametrize(("quality", "subsampling"), [(95, "4:4:4"), (70, "4:2:0")])
def test_jpeg_strips_decode_like_one_whole_jpeg(tmp_path, shape, quality, subsampling):
    pixels, whole = np.random.default_rng(0).integers(0, 256, shape, np.uint8), io.BytesIO()
    Picture.of(Raster.of(pixels)).save(tmp_path / "a.jpg", quality=quality)
    image = Image.fromarray(pixels[..., 0] if shape[2] == 1 else pixels)
    image.save(whole, "JPEG", quality=quality, subsampling=subsampling)
    np.testing.assert_array_equal(decoded(tmp_path / "a.jpg"), np.atleast_3d(Image.open(whole)))


@pytest.mark.parametrize("source", [*FORMATS, "heic"])
@pytest.mark.parametrize("target", FORMATS)
def test_every_format_to_every_format(tmp_path, scene, enlarge, source, target):
    import pillow_heif

    path, image = tmp_path / "misnamed.dat", Image.fromarray(scene())
    if source == "heic":
        pillow_heif.from_pillow(image).save(path, quality=95)
    else:
        image.save(path, source, quality=95) if source != "tiff" else image.save(path, source)
    assert Picture.open(path).format == source
    result, notes = enlarge(path, FORMATS[target].suffixes[0])
    assert notes == []
    assert Image.open(result).format.lower() == target
    assert np.abs(decoded(result).astype(int) - scene().repeat(2, 0).repeat(2, 1)).mean() < 6


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize("channels", [1, 2, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_what_a_format_lacks_is_converted_and_noted(tmp_path, scene, target, channels, dtype):
    pixels, top, holds = (
        scene(channels=channels, dtype=dtype),
        np.iinfo(dtype).max,
        FORMATS[target].holds,
    )
    shown = np.broadcast_to(pixels[..., : 3 if channels == 4 else 1] / top, (24, 40, 3)).copy()
    if channels > 1:
        pixels[..., -1] = top
        pixels[:, :16, -1], shown[:, :16] = 0, 1
    path = tmp_path / f"a{FORMATS[target].suffixes[0]}"
    notes = " ".join(Picture.of(Raster.of(pixels)).save(path))
    assert ("transparency" in notes) == (channels > 1 and "alpha" not in holds)
    assert ("16 bits" in notes) == (dtype == np.uint16 and "16 bits" not in holds)
    result = decoded(path)
    result = result / (
        4095 if target == "avif" and dtype == np.uint16 else np.iinfo(result.dtype).max
    )
    if channels > 1 and "alpha" in holds:
        assert result[:, :16, -1].max() == 0
        result = result[..., :-1] * result[..., -1:] + 1 - result[..., -1:]
    assert np.abs(result - shown).mean() < 0.02


@pytest.mark.parametrize(
    ("suffix", "shape", "dtype", "cause"),
    [
        (".webp", (10, 16384), "u1", "16,383 pixels a side"),
        (".webp", (12000, 16000), "u1", "150 megapixels"),
        (".jpg", (65501, 10), "u1", "65,500 pixels a side"),
        (".avif", (16385, 10), "u1", "16,384 pixels a side"),
        (".gif", (20000, 20000), "u1", "268 megapixels"),
        (".bmp", (40000, 40000), "u1", "4 GB"),
        (".tif", (400000, 400000), "u1", "100 gigapixels"),
        (".png", (4, 4), "f4", "float32 values; save it as TIFF"),
        (".jpg", (4, 4), "i2", "int16 values; save it as TIFF"),
        (".heic", (4, 4), "u1", "choose from png"),
    ],
)
def test_what_cannot_fit_is_refused_before_any_work(tmp_path, suffix, shape, dtype, cause):
    raster = Raster(*shape, 3, np.dtype(dtype), lambda: pytest.fail("a band was pulled"))
    with pytest.raises(UnveilError, match=cause):
        Picture.of(raster).save(tmp_path / f"a{suffix}", quality=90)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("large", [False, True])
def test_every_orientation_in_memory_and_on_disk(tmp_path, scene, monkeypatch, orientation, large):
    from PIL import ImageOps

    if large:
        monkeypatch.setattr(bands, "KEPT_BYTES", 0)
        monkeypatch.setattr(upright, "_BLOCK_BYTES", 900)
        monkeypatch.setattr(upright, "BAND_BYTES", 500)
    exif, path = Image.Exif(), tmp_path / "a.png"
    exif[274] = orientation
    Image.fromarray(scene()).save(path, exif=exif)
    picture, shown = Picture.open(path), np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert (picture.height, picture.width) == shown.shape[:2]
    for _ in range(2):
        np.testing.assert_array_equal(np.asarray(picture), shown)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P1\n# c\n3 1\n101", np.uint8([[0, 255, 0]])),
        (b"P4 3 2\n\xa0\x40", np.uint8([[0, 255, 0], [255, 0, 255]])),
        (b"P2 2 1 15\n0 # dark\n5\n", np.uint8([[0, 85]])),
        (b"P3 1 1 1023 0 341 1023", np.uint16([[[0, 21845, 65535]]])),
        (b"P5 2 1 255\n\n ", np.uint8([[10, 32]])),
    ],
)
def test_the_kinds_of_netpbm(tmp_path, data, expected):
    (tmp_path / "a").write_bytes(data)
    np.testing.assert_array_equal(np.asarray(Picture.open(tmp_path / "a")), expected, strict=True)


@pytest.mark.parametrize(("mode", "shown"), [("1", "L"), ("P", "RGB"), ("L", "L")])
def test_the_kinds_of_bmp(tmp_path, scene, mode, shown):
    image = Image.fromarray(scene(width=37)).convert(mode)
    image.save(tmp_path / "a.bmp")
    np.testing.assert_array_equal(
        np.asarray(Picture.open(tmp_path / "a.bmp")), image.convert(shown)
    )


def test_a_small_picture_is_decoded_once_and_a_rewritten_one_again(tmp_path, scene):
    path = tmp_path / "a.png"
    Image.fromarray(scene()).save(path)
    picture = Picture.open(path)
    first = picture.frames[0].array()
    Image.fromarray(255 - scene()).save(path)
    assert picture.frames[0].array() is first
    np.testing.assert_array_equal(np.asarray(Picture.open(path)), 255 - scene())


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".ppm"])
def test_large_pictures_stream(tmp_path, monkeypatch, suffix):
    import tracemalloc

    monkeypatch.setattr(bands, "KEPT_BYTES", 0)
    monkeypatch.setattr(bands, "_WAITING_BYTES", 2**20)
    rows = np.zeros((100, 2000, 3), np.uint8)
    source = Raster(8000, 2000, 3, rows.dtype, lambda: (rows.copy() for _ in range(80)))
    tracemalloc.start()
    try:
        Picture.of(source).save(tmp_path / f"a{suffix}", threads=1)
        heights = [len(band) for band in Picture.open(tmp_path / f"a{suffix}").frames[0].bands()]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(heights) == 8000 and max(heights) < 1000
    assert peak < 80 * rows.nbytes / 2


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("quality", [None, 90])
def test_a_large_avif_is_a_grid_of_cells(tmp_path, scene, monkeypatch, channels, quality):
    import pyvips

    from unveil.media.codecs import avif

    monkeypatch.setattr(avif, "_WHOLE_PIXELS", 0)
    monkeypatch.setattr(avif, "_CELL", 64)
    pixels, path = scene(101, 141, channels), tmp_path / "a.avif"
    Picture.of(Raster.of(pixels)).save(path, quality=quality)
    by_libheif = pyvips.Image.new_from_file(str(path)).numpy()[..., :channels]
    for result in by_libheif, decoded(path):
        assert np.abs(result.astype(int) - pixels).mean() <= (1 if quality else 0)
