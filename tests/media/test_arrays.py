import numpy as np
import pytest
from PIL import Image, ImageCms

from unveil.errors import UsageError
from unveil.media import arrays
from unveil.raster import Raster


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "f2", ">f4", "f8"])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, ::2, ::-1], np.s_[..., 0], np.s_[..., :1]])
def test_any_layout_comes_back_as_a_new_array_of_its_kind(scene, dtype, view):
    given = np.asfortranarray(scene(dtype=dtype))[view]
    raster = arrays.from_array(given)
    assert raster.dtype.isnative and given.flags.writeable
    result = arrays.to_array(raster, given)
    np.testing.assert_array_equal(result, given, strict=True)
    assert result.flags.writeable and not np.shares_memory(result, given)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(5), "shape"),
        (np.zeros((0, 4, 3)), "shape"),
        (np.zeros((1, 4, 4, 3)), "shape"),
        (np.zeros((3, 40, 50)), "channels first"),
        (np.zeros((4, 4), bool), "holds bool"),
        (np.array([[0, np.nan]]), "NaN"),
        (np.array([[0, -np.inf]]), "infinity"),
    ],
)
def test_what_is_not_a_picture_is_refused(array, cause):
    with pytest.raises(UsageError, match=cause):
        arrays.from_array(array)


MODES = {"1": "L", "P": "RGB", "PA": "RGBA", "CMYK": "RGB", "YCbCr": "RGB", "HSV": "RGB"}
MODES |= {"RGBX": "RGB"} | {mode: mode for mode in ("L", "LA", "RGB", "RGBA", "I", "F")}


@pytest.mark.parametrize(("mode", "expected"), MODES.items())
def test_every_pillow_mode(scene, mode, expected):
    image = Image.fromarray(scene()).convert(mode)
    result = arrays.to_pillow(arrays.from_pillow(image), image)
    assert result.mode == expected
    np.testing.assert_array_equal(result, image.convert(expected))


def test_pillow_s_16_bits_lab_and_transparent_colour(scene):
    deep = scene(channels=1, dtype=np.uint16)[..., 0]
    image = Image.fromarray(deep.astype(">u2"))
    np.testing.assert_array_equal(arrays.to_pillow(arrays.from_pillow(image), image), deep)
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    image = ImageCms.profileToProfile(Image.fromarray(scene()), *profiles, outputMode="LAB")
    assert np.abs(arrays.from_pillow(image).array().astype(int) - scene()).mean() < 2
    image = Image.fromarray(np.uint8([[1, 2]]))
    image.info["transparency"] = 2
    assert arrays.from_pillow(image).array().tolist() == [[[1, 255], [2, 0]]]


def test_a_pillow_image_keeps_its_profile_and_size_in_print(scene):
    image = Image.fromarray(scene())
    image.info.update(icc_profile=b"profile", dpi=(100, 200))
    result = arrays.to_pillow(Raster.of(scene(48, 80)), image)
    assert result.info == {"icc_profile": b"profile", "dpi": (200, 400)}
