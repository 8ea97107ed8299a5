import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from unveil.web import preview
from unveil.web.schema import Region


def shown(path, source=None, **region):
    return Image.open(io.BytesIO(preview.render(path, source or path, Region(**region))))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_upright(photo, tmp_path, orientation):
    stored, exif = Image.open(io.BytesIO(photo())), Image.Exif()
    exif[0x0112] = orientation
    stored.info["exif"] = exif.tobytes()
    tags = [(0x0112, "H", 1, orientation)]
    tifffile.imwrite(tmp_path / "a.tif", np.asarray(stored), extratags=tags)
    view = shown(tmp_path / "a.tif")
    assert np.array_equal(view, ImageOps.exif_transpose(stored))
    assert not view.getexif()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_any_part_equals_the_whole_picture_s(tmp_path, monkeypatch, channels):
    monkeypatch.setattr(preview, "BAND_PIXELS", 300)
    random = np.random.default_rng(channels)
    whole = Image.fromarray(random.integers(0, 256, (61, 47, channels), np.uint8).squeeze())
    whole.save(tmp_path / "a.png")
    for left, top, width, height, size in random.integers(1, 45, (15, 5)).tolist():
        part = whole.crop((left, top, min(left + width, 47), min(top + height, 61)))
        view = shown(tmp_path / "a.png", left=left, top=top, width=width, height=height, size=size)
        assert max(view.size) <= size
        assert np.array_equal(view, part.reduce(-(-max(part.size) // size)))


@pytest.mark.parametrize(("dtype", "white"), [("uint16", 65535), ("uint16", 4095), ("float32", 1)])
def test_deep_values_fill_the_screen_s_range_alike_on_both_sides(tmp_path, dtype, white):
    ramp = np.linspace(0, 1, 100).reshape(10, 10)
    tifffile.imwrite(tmp_path / "a.tif", (ramp * white).astype(dtype))
    tifffile.imwrite(tmp_path / "darker.tif", (ramp * white / 2).astype(dtype))
    assert np.allclose(shown(tmp_path / "a.tif").convert("L"), ramp * 255, atol=1)
    darker = shown(tmp_path / "darker.tif", tmp_path / "a.tif")
    assert np.allclose(darker.convert("L"), ramp * 127.5, atol=1)


def test_no_data_is_clear(tmp_path):
    heights = np.array([[-9999, 10], [500, 900]], np.int16)
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(42113, "s", 0, "-9999")])
    assert np.asarray(shown(tmp_path / "a.tif"))[..., 1].tolist() == [[0, 255], [255, 255]]


@pytest.mark.parametrize("opaque", [255, 65535])
def test_a_deep_map_s_opaque_parts_are_opaque(tmp_path, opaque):
    pixels = np.full((2, 2, 4), 9000, np.uint16)
    pixels[..., 3] = [[0, opaque], [opaque, opaque]]
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    assert np.asarray(shown(tmp_path / "a.tif"))[..., 3].tolist() == [[0, 255], [255, 255]]


def test_a_phone_s_heic_is_upright_and_keeps_its_colours(shared):
    view = shown(shared / "formats/pillow_heif/arrow.heic", size=504)
    expected = Image.open(shared / "formats/derived/display_p3.jpg")
    assert view.info["icc_profile"] == expected.info["icc_profile"]
    assert np.abs(np.asarray(view, int) - np.asarray(expected)).mean() < 4


@pytest.mark.parametrize("name", ["iss634.gif", "multipage.tiff"])
def test_only_the_first_frame_is_shown(shared, name):
    path = shared / "formats/pillow" / name
    assert shown(path).n_frames == 1
    assert np.array_equal(shown(path).convert("RGB"), Image.open(path).convert("RGB"))


def test_a_part_outside_the_picture_is_refused(client, photo):
    job = client.post("/api/jobs", content=photo()).json()
    assert client.get(f"/api/jobs/{job['id']}/after.png?left=159").status_code == 200
    assert client.get(f"/api/jobs/{job['id']}/before.png?left=40").status_code == 422
