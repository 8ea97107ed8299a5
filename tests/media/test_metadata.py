import io
import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import pyvips
import tifffile
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin

from unveil.errors import UnveilError
from unveil.media.picture import Picture

EXIF, GPS, MAKER_NOTE = 34665, 34853, 37500
P3 = bytes(pyvips.Image.profile_load("p3"))
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description tiff:Orientation="6" '
    b'tiff:XResolution="300/1" GCamera:MotionPhoto="1" dc:format="secret place">'
    b"<exif:PixelXDimension>40</exif:PixelXDimension>"
    b"<xmp:Thumbnails><rdf:Alt>PREVIEW</rdf:Alt></xmp:Thumbnails>"
    b"</rdf:Description></rdf:RDF></x:xmpmeta>"
)
IPTC = b"\x1c\x02\x78\x00\x0esecret caption"


@pytest.fixture
def photo(tmp_path, scene):
    """A phone's photo, lying on its side, with every kind of metadata."""
    exif, path = Image.Exif(), tmp_path / "photo.jpg"
    exif.update({274: 6, 282: 300, 283: 300, 296: 2, 315: "secret Zoë".encode()})
    exif.get_ifd(EXIF).update({40962: 40, 40963: 24, 36867: "2020:01:02 03:04:05"})
    exif.get_ifd(GPS).update({1: "N", 2: (48.0, 51.0, 30.0)})
    blocks = b"Photoshop 3.0\0" + b"8BIM\x04\x0c\0\0\0\0\0\x08PREVIEW!"
    blocks += b"8BIM\x04\x04\0\0" + len(IPTC).to_bytes(4) + IPTC + b"\0"
    Image.fromarray(scene()).save(
        path,
        quality=98,
        exif=exif,
        xmp=XMP,
        icc_profile=P3,
        dpi=(300, 300),
        comment="secret comment",
        extra=b"\xff\xed" + (len(blocks) + 2).to_bytes(2) + blocks,
    )
    return path


def shown(path):
    """In sRGB, as a viewer that manages colour shows it."""
    image = Image.open(path)
    if icc := image.info.get("icc_profile"):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(icc), srgb, outputMode="RGB")
    return np.asarray(image.convert("RGB")).astype(int)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_metadata_is_kept_and_put_right(photo, enlarge, suffix):
    path, notes = enlarge(photo, suffix)
    image, data = Image.open(path), path.read_bytes()
    exif = image.getexif()
    assert image.size == (48, 80)
    assert image.info["icc_profile"] == P3
    assert (exif.get(274, 1), exif[282], exif[283]) == (1, 600, 600)
    assert exif.get_ifd(GPS)[2] == (48, 51, 30)
    assert exif.get_ifd(EXIF) == {40962: 48, 40963: 80, 36867: "2020:01:02 03:04:05"}
    assert "secret Zoë".encode() in data
    for kept in b'Orientation="1"', b'XResolution="600/1"', b"Dimension>48<", b"secret place":
        assert kept in image.info["xmp"]
    assert b"PREVIEW" not in data and b"MotionPhoto" not in data
    assert "the motion photo's video was left out" in notes
    if suffix in (".webp", ".avif"):
        assert any("IPTC" in note for note in notes)
        return
    assert image.info["dpi"] == pytest.approx((600, 600), abs=0.1)
    assert b"secret comment" in data
    again = Image.open(enlarge(path.rename(path.with_name("first")), ".jpg")[0])
    assert IptcImagePlugin.getiptcinfo(again) == {(2, 120): b"secret caption"}
    assert again.getexif().get_ifd(GPS)[1] == "N"


@pytest.mark.parametrize(
    "suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".gif", ".bmp", ".ppm"]
)
@pytest.mark.parametrize("strip", [False, True])
def test_colours_stay_right_and_strip_leaves_nothing_else(photo, enlarge, suffix, strip):
    path, _ = enlarge(photo, suffix, scale=1, strip=strip)
    assert np.abs(shown(path) - np.rot90(shown(photo), -1)).mean() < 6
    if strip:
        image, data = Image.open(path), path.read_bytes()
        assert not {EXIF, GPS, 315, 700, 33723} & set(image.getexif())
        assert (
            b"secret" not in data and b"secret".hex().encode() not in data and b"2020" not in data
        )


def test_strip_reaches_the_encoder_of_deep_avif(tmp_path, photo, scene, enlarge):
    image = pyvips.Image.new_from_array(scene(dtype=np.uint16), interpretation="rgb16").copy()
    image.set_type(pyvips.GValue.blob_type, "exif-data", Image.open(photo).info["exif"])
    image.pngsave(str(tmp_path / "deep.png"))
    assert Image.open(enlarge(tmp_path / "deep.png", ".avif")[0]).getexif().get_ifd(GPS)[1] == "N"
    assert not Image.open(enlarge(tmp_path / "deep.png", ".avif", strip=True)[0]).getexif()


def test_a_camera_s_thumbnail_goes_and_its_maker_note_stays_in_place(shared, enlarge):
    source = shared / "formats/pillow/flower.jpg"
    before, after = Image.open(source), Image.open(enlarge(source)[0])
    note = before.getexif().get_ifd(EXIF)[MAKER_NOTE]
    assert after.info["exif"].index(note) == before.info["exif"].index(note)
    assert b"\xff\xd8" in before.info["exif"] and b"\xff\xd8" not in after.info["exif"]
    assert after.getexif().get_ifd(EXIF).keys() == before.getexif().get_ifd(EXIF).keys()


def test_no_dpi_is_invented(tmp_path, scene, enlarge):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    for suffix in ".png", ".jpg":
        assert "dpi" not in Image.open(enlarge(tmp_path / "a.png", suffix)[0]).info


def png_with(path, pixels, chunks, **text):
    info = PngImagePlugin.PngInfo()
    for kind, data in chunks.items():
        info.add(kind, data)
    for key, value in text.items():
        info.add_text(key, value, zip=True)
    Image.fromarray(pixels).save(path, pnginfo=info)
    return path


def test_png_keeps_its_colour_chunks_and_text(tmp_path, scene, enlarge):
    chunks = {
        b"gAMA": struct.pack(">I", 100000),
        b"cHRM": struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000),
        b"cICP": bytes([12, 13, 0, 1]),
    }
    source = png_with(tmp_path / "a.png", scene(), chunks, Title="café", Author="写真")
    for strip in False, True:
        path, _ = enlarge(source, strip=strip)
        assert all(kind + data in path.read_bytes() for kind, data in chunks.items())
        assert Image.open(path).text == ({} if strip else {"Title": "café", "Author": "写真"})


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp", ".bmp"])
@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 3)])
def test_png_gamma_survives_in_other_formats(tmp_path, enlarge, suffix, shape):
    linear = {b"gAMA": struct.pack(">I", 100000)}
    source = png_with(tmp_path / "a.png", np.full(shape, 55, np.uint8), linear)
    assert np.abs(shown(enlarge(source, suffix)[0]) - 128).max() <= 2


def test_cicp_becomes_a_profile(tmp_path, scene, enlarge):
    Image.fromarray(scene()).save(tmp_path / "icc.png", icc_profile=P3)
    source = png_with(tmp_path / "a.png", scene(), {b"cICP": bytes([12, 13, 0, 1])})
    result = shown(enlarge(source, ".tif", scale=1)[0])
    assert np.abs(result - shown(tmp_path / "icc.png")).mean() < 1


@pytest.mark.parametrize("format", ["avif", "heic"])
def test_hdr_keeps_its_curve_or_is_refused(tmp_path, scene, enlarge, format):
    pixels, source = scene(64, 64, dtype=np.uint16), tmp_path / "hdr"
    if format == "avif":
        codes = {"primaries": 9, "transfer": 16, "matrix": 9}
        source.write_bytes(imagecodecs.avif_encode(pixels >> 6, 95, bitspersample=10, **codes))
    else:
        codes = {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9}
        heif = pillow_heif.from_bytes("RGB;16", (64, 64), pixels.tobytes())
        heif.save(source, quality=95, save_nclx_profile=True, full_range_flag=1, **codes)
    data = enlarge(source, ".png", scale=1)[0].read_bytes()
    assert b"cICP\x09\x10\0\1" in data
    assert np.abs(imagecodecs.png_decode(data).astype(int) - pixels).mean() < 600
    data = enlarge(source, ".avif", scale=1)[0].read_bytes()
    assert b"nclx\0\x09\0\x10" in data
    assert np.abs(imagecodecs.avif_decode(data) * 16.0 - pixels).mean() < 600
    with pytest.raises(UnveilError, match="HDR colours; save it as PNG"):
        enlarge(source, ".jpg")


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
@pytest.mark.parametrize("profiled", [False, True])
def test_cmyk_has_the_right_colours(tmp_path, scene, enlarge, suffix, profiled):
    image, source = (
        Image.frombytes("CMYK", (40, 24), (scene(channels=4) // 2).tobytes()),
        tmp_path / f"a{suffix}",
    )
    image.save(source, icc_profile=bytes(pyvips.Image.profile_load("cmyk")) if profiled else None)
    path, notes = enlarge(source, ".png", scale=1)
    assert notes == ["CMYK was converted to sRGB"]
    assert np.abs(shown(path) - shown(source)).mean() < 2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_lab_has_the_right_colours(tmp_path, scene, dtype):
    srgb, lab = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    ImageCms.profileToProfile(Image.fromarray(scene()), srgb, lab, outputMode="LAB").save(
        tmp_path / "a.tif"
    )
    if dtype == np.uint16:
        deep = tifffile.imread(tmp_path / "a.tif") * np.uint16([257, 256, 256])
        tifffile.imwrite(tmp_path / "a.tif", deep, photometric="cielab")
    result = np.asarray(Picture.open(tmp_path / "a.tif"))
    assert result.dtype == dtype
    assert np.abs(result / np.iinfo(dtype).max * 255 - scene()).mean() < 2


def test_an_ultra_hdr_gain_map_is_left_out_with_a_note(tmp_path, scene, enlarge):
    linear = scene(64, 64, 4, np.float16) * np.float16([4, 4, 4, 1])
    (tmp_path / "a.jpg").write_bytes(imagecodecs.ultrahdr_encode(linear))
    path, notes = enlarge(tmp_path / "a.jpg")
    assert notes == ["the HDR gain map was left out"]
    assert Image.open(path).format == "JPEG" and Image.open(path).size == (128, 128)
    assert not any(sign in path.read_bytes() for sign in (b"hdrgm:V", b"MPF\0", b"21496"))


def test_metadata_too_large_for_jpeg_is_noted(tmp_path, scene, enlarge):
    Image.fromarray(scene()).save(tmp_path / "a.webp", xmp=b"<x>" + b" " * 70000 + b"</x>")
    assert enlarge(tmp_path / "a.webp", ".jpg")[1] == [
        "JPEG has no place for more than 64 kB of XMP"
    ]
