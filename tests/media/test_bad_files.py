"""Files that cannot be read or written give one line, and leave nothing behind."""

import contextlib
import errno
import io
import os
import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from unveil.errors import Cancelled, UnveilError
from unveil.media.formats import FORMATS, sniff
from unveil.media.picture import Picture
from unveil.raster import Raster

NOISE = np.random.default_rng(0).integers(0, 256, (3, 80, 64, 3), np.uint8)
KINDS = [(name, 1) for name in [*FORMATS, "heic"]]
KINDS += [(name, 3) for name in ("png", "gif", "webp", "avif", "tiff", "mpo")]


def sample(format, frames=1):
    (first, *rest), buffer = map(Image.fromarray, NOISE[:frames]), io.BytesIO()
    exif = Image.Exif()
    exif.update({274: 1, 282: 72, 283: 72, 315: "someone"})
    if format == "heic":
        pillow_heif.from_pillow(first).save(buffer)
    else:
        first.save(buffer, format, save_all=bool(rest), append_images=rest, exif=exif)
    return buffer.getvalue()


def refusal(path, capfd):
    with pytest.raises(UnveilError) as caught:
        Picture.open(path).save(path.with_name("result.tif"))
    message = str(caught.value)
    assert path.name in message and "; " in message and "\n" not in message
    assert set(path.parent.iterdir()) <= {path}
    assert capfd.readouterr() == ("", "")
    return message


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"<html>404</html>", "not a picture"),
        (b"BM is how this text starts, at length", "not a picture"),
        (b"\0\0\0\x18ftypisom" + bytes(20), "is a video"),
    ],
)
def test_what_is_not_a_picture(tmp_path, capfd, data, cause):
    if data is not None:
        (tmp_path / "a.jpg").write_bytes(data)
    assert cause in refusal(tmp_path / "a.jpg", capfd)


def test_a_folder_is_not_a_picture(tmp_path, capfd):
    (tmp_path / "a.jpg").mkdir()
    assert "not a file" in refusal(tmp_path / "a.jpg", capfd)


@pytest.mark.parametrize(("format", "frames"), KINDS)
def test_a_file_that_is_cut_off(tmp_path, capfd, format, frames):
    data = sample(format, frames)
    for size in 40, len(data) // 4, len(data) // 2, len(data) * 9 // 10:
        (tmp_path / "a").write_bytes(data[:size])
        assert "cut off" in refusal(tmp_path / "a", capfd)


@pytest.mark.parametrize(("format", "frames"), KINDS)
def test_damage_anywhere_gives_a_picture_or_a_refusal(tmp_path, format, frames):
    data, dice = sample(format, frames), np.random.default_rng(1)
    for _ in range(25):
        damaged = bytearray(data)
        damaged[dice.integers(260)] = dice.integers(256)
        (tmp_path / "a").write_bytes(damaged)
        with contextlib.suppress(UnveilError):
            picture = Picture.open(tmp_path / "a")
            picture.save(tmp_path / "b.tif")
            assert Image.open(tmp_path / "b.tif").size == (picture.width, picture.height)


def lying(format, side):
    data = bytearray(sample(format))
    if format == "png":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif format == "jpeg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif format == "ppm":
        data = data.replace(b"64 80", b"%d %d" % (side, side), 1)
    else:
        layout, at = {"gif": ("<HH", 6), "bmp": ("<II", 18), "tiff": ("<I8xI", 18)}[format]
        kept = data[22:30]
        struct.pack_into(layout, data, at, side, side)
        data[22:30] = kept if format == "tiff" else data[22:30]
    return data


@pytest.mark.parametrize("format", ["png", "jpeg", "ppm", "gif", "bmp", "tiff"])
def test_a_header_that_lies_is_refused_on_opening(tmp_path, format):
    (tmp_path / "a").write_bytes(lying(format, 60000))
    with pytest.raises(UnveilError, match="claims"):
        Picture.open(tmp_path / "a")


@pytest.mark.parametrize("format", ["png", "jpeg"])
def test_a_header_that_lies_a_little_is_refused_on_decoding(tmp_path, capfd, format):
    (tmp_path / "a").write_bytes(lying(format, 200))
    assert "damaged" in refusal(tmp_path / "a", capfd)


def test_a_jpeg_s_harmless_quirks_are_accepted(tmp_path):
    data = sample("jpeg")
    quirky = data.replace(b"\xff\xdb", b"\1\2\3\xff\xdb", 1) + b"a trailer"
    (tmp_path / "a.jpg").write_bytes(quirky)
    np.testing.assert_array_equal(Picture.open(tmp_path / "a.jpg"), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("kind", ["dng", "nef", "cr2", "cr3", "raf", "named"])
def test_raw_files_are_refused_whatever_they_are_called(tmp_path, capfd, kind):
    path = tmp_path / ("a.ARW" if kind == "named" else "a.tif")
    with tifffile.TiffWriter(path) as writer:
        version = [(50706, "B", 4, (1, 4, 0, 0))] if kind == "dng" else []
        writer.write(NOISE[0], subifds=int(kind == "nef"), extratags=version)
        if kind == "nef":
            writer.write(NOISE[0, ..., 0], photometric="cfa")
    starts = {
        "cr2": b"II*\0\x10\0\0\0CR\2\0",
        "cr3": b"\0\0\0\x18ftypcrx ",
        "raf": b"FUJIFILMCCD-RAW",
    }
    if kind in starts:
        path.write_bytes(starts[kind] + sample("jpeg"))
    assert "camera RAW" in refusal(path, capfd)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize(("format", "frames"), KINDS)
def test_any_name_works(tmp_path, format, frames):
    source = tmp_path / os.fsdecode(b"caf\xe9 %s\n[Q=1]")
    source.write_bytes(sample(format, frames))
    picture = Picture.open(source)
    picture.save(target := source.with_name(source.name + picture.suffix))
    assert sniff(target) == picture.result_format
    assert len(Picture.open(target).loaded().frames) == frames


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("error", [Cancelled(), OSError(errno.EIO, "x"), KeyboardInterrupt()])
def test_an_error_among_the_bands_comes_out_as_it_is(tmp_path, format, error):
    def bands():
        yield NOISE[0]
        raise error

    (tmp_path / "a").write_bytes(b"older")
    with pytest.raises(type(error)) as caught:
        Picture.of(Raster(160, 64, 3, NOISE.dtype, bands)).save(tmp_path / "a", format)
    assert caught.value is error
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"older"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_disk_that_takes_no_more(tmp_path, format):
    resource = pytest.importorskip("resource")
    picture, limits = Picture.of(Raster.of(NOISE[0])), resource.getrlimit(resource.RLIMIT_FSIZE)
    picture.save(path := tmp_path / "a", format)
    older = path.read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(UnveilError, match=r"cannot write .*; make room"):
            picture.save(path, format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [older]
