"""TIFF's layouts, and GeoTIFFs as GDAL sees them."""

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.rpc import RPC
from rasterio.transform import Affine, RPCTransformer

from unveil.media.codecs import tiff_samples, tiff_writer
from unveil.media.picture import Picture
from unveil.raster import Raster

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
NORTH_UP = Affine(30, 0, 500000, 0, -30, 4000000)


def geotiff(path, pixels, then=None, **options):
    height, width, count = pixels.shape
    options = {"crs": "EPSG:32633", "transform": NORTH_UP} | options
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **options
    ) as out:
        if then:
            then(out)
        out.write(pixels.transpose(2, 0, 1))
    return path


def doubled(planes):
    return planes.repeat(2, -1).repeat(2, -2)


@pytest.mark.parametrize("compression", [None, "lzw", "zstd"])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("layout", [{}, {"rowsperstrip": 5}, {"tile": (16, 16)}, {"bigtiff": True}])
def test_every_layout_is_read(tmp_path, scene, monkeypatch, compression, planar, layout):
    monkeypatch.setattr(tiff_samples, "BAND_BYTES", 2000)
    pixels = scene(37, 41, 3, np.uint16)
    tifffile.imwrite(
        tmp_path / "a.tif",
        pixels.transpose(2, 0, 1) if planar else pixels,
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        byteorder=">" if planar else "<",
        compression=compression,
        predictor=bool(compression),
        **layout,
    )
    np.testing.assert_array_equal(np.asarray(Picture.open(tmp_path / "a.tif")), pixels, strict=True)


@pytest.mark.parametrize(
    ("mode", "compression", "shown"),
    [
        ("1", "group4", "L"),
        ("1", "group3", "L"),
        ("1", "raw", "L"),
        ("P", "packbits", "RGB"),
        ("PA", "raw", "RGBA"),
        ("LA", "tiff_lzw", "LA"),
        ("RGB", "jpeg", "RGB"),
        ("L", "jpeg", "L"),
        ("YCbCr", "jpeg", "RGB"),
        ("YCbCr", "tiff_lzw", "RGB"),
    ],
)
def test_what_pillow_saves_is_read(tmp_path, scene, mode, compression, shown):
    image = Image.fromarray(scene(width=37)).convert(mode)
    image.save(tmp_path / "a.tif", compression=compression)
    result = np.asarray(Picture.open(tmp_path / "a.tif")).astype(int)
    assert np.abs(result - image.convert(shown)).mean() < (5 if compression == "jpeg" else 1)


def test_white_as_zero_odd_depths_and_orientation(tmp_path):
    values, path = np.uint8([[0, 5, 15]]), tmp_path / "a.tif"
    tifffile.imwrite(path, values, photometric="miniswhite", extratags=[(274, "H", 1, 6)])
    assert np.asarray(Picture.open(path)).tolist() == [[255], [250], [240]]
    geotiff(path, values[..., None], nbits=4, crs=None, transform=None)
    assert np.asarray(Picture.open(path)).tolist() == [[0, 85, 255]]


def test_premultiplied_alpha_becomes_straight(tmp_path, enlarge):
    pixels = np.uint8([[[100, 50, 0, 128], [0, 0, 0, 0]]])
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    with tifffile.TiffFile(enlarge(tmp_path / "a.tif", scale=1)[0]) as result:
        assert result.pages[0].extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)
        assert result.asarray().tolist() == [[[199, 100, 0, 128], [0, 0, 0, 0]]]


@pytest.mark.parametrize("transform", [NORTH_UP, NORTH_UP @ Affine.rotation(25)])
@pytest.mark.parametrize("kind", ["Area", "Point"])
def test_a_map_stays_in_its_place(tmp_path, scene, enlarge, transform, kind):
    source = geotiff(
        tmp_path / "a.tif",
        scene(),
        lambda out: out.update_tags(AREA_OR_POINT=kind),
        transform=transform,
    )
    with rasterio.open(enlarge(source, scale=3)[0]) as result:
        assert result.crs == "EPSG:32633" and result.tags()["AREA_OR_POINT"] == kind
        assert result.transform.almost_equals(transform @ Affine.scale(1 / 3), 1e-6)


@pytest.mark.parametrize("kind", ["Area", "Point"])
def test_control_points_follow_their_pixels(tmp_path, scene, enlarge, kind):
    points = [GroundControlPoint(r, c, 10 + c, 50 - r) for r, c in [(0, 0), (3, 40), (24, 7)]]
    source = geotiff(
        tmp_path / "a.tif",
        scene(),
        lambda out: out.update_tags(AREA_OR_POINT=kind),
        transform=None,
        gcps=points,
    )
    with rasterio.open(source) as before, rasterio.open(enlarge(source)[0]) as after:
        for old, new in zip(before.gcps[0], after.gcps[0], strict=True):
            assert (new.row, new.col, new.x, new.y) == (2 * old.row, 2 * old.col, old.x, old.y)
        assert len(after.gcps[0]) == 3


def test_a_satellite_s_camera_model_follows_too(tmp_path, scene, enlarge):
    one, east, south = [1] + [0] * 19, [0, 1] + [0] * 18, [0, 0, -1] + [0] * 17
    camera = RPC(0, 100, 50, 0.1, one, south, 12, 12, 10, 0.1, one, east, 20, 20)
    source = geotiff(tmp_path / "a.tif", scene(), transform=None, crs=None, rpcs=camera)
    with rasterio.open(enlarge(source)[0]) as result:
        places = [RPCTransformer(c).rowcol(10.03, 50.02, op=float) for c in (camera, result.rpcs)]
    assert places[1] == pytest.approx(2 * np.array(places[0]))


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("u1", 0),
        ("u2", 65535),
        ("i2", -9999),
        ("f4", np.nan),
        ("f4", -3.4028234663852886e38),
        ("f8", -1.5),
    ],
)
def test_no_data_and_values_are_kept(tmp_path, scene, enlarge, dtype, nodata):
    pixels = scene(150, 140, 1, dtype)
    pixels[:64, :64] = nodata
    tiles = {"tiled": True, "blockxsize": 64, "blockysize": 64, "sparse_ok": True}
    source = geotiff(tmp_path / "a.tif", pixels, nodata=nodata, **tiles)
    np.testing.assert_equal(Picture.open(source).frames[0].nodata, nodata)
    with rasterio.open(enlarge(source)[0]) as result:
        np.testing.assert_equal(result.nodata, nodata)
        np.testing.assert_array_equal(result.read(1), doubled(pixels[..., 0]), strict=True)


@pytest.mark.parametrize("width", [37, 150])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_mask_stays_a_mask_and_overviews_are_not_frames(tmp_path, scene, enlarge, width, dtype):
    pixels, valid = scene(width=width, dtype=dtype), scene(width=width)[..., 0] > 150
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True):
        source = geotiff(tmp_path / "a.tif", pixels, lambda out: out.write_mask(valid))
        with rasterio.open(source, "r+") as out:
            out.build_overviews([2, 4])
    assert len(Picture.open(source).frames) == 1
    with rasterio.open(enlarge(source)[0]) as result:
        np.testing.assert_array_equal(result.read(), doubled(pixels.transpose(2, 0, 1)))
        np.testing.assert_array_equal(result.dataset_mask() > 0, doubled(valid))


@pytest.mark.parametrize(
    ("names", "order", "alpha"),
    [
        ("red green blue undefined", [0, 1, 2, 3], False),
        ("blue green red undefined alpha", [2, 1, 0, 4, 3], True),
        ("gray undefined undefined undefined", [0, 1, 2, 3], False),
        ("gray undefined", [0, 1], False),
    ],
)
def test_bands_keep_their_places_and_meanings(tmp_path, scene, enlarge, names, order, alpha):
    roles, pixels = (
        tuple(ColorInterp[name] for name in names.split()),
        scene(channels=len(order), dtype="u2"),
    )

    def label(out):
        out.colorinterp, out.scales = roles, [0.5] * len(order)
        out.update_tags(1, STATISTICS_MEAN="7")

    source = geotiff(tmp_path / "a.tif", pixels, label)
    raster = Picture.open(source).frames[0]
    assert (raster.alpha, raster.colours) == (alpha, 3 if len(order) > 2 else 1)
    np.testing.assert_array_equal(raster.array(), pixels[..., order])
    with rasterio.open(enlarge(source)[0]) as result:
        assert (result.colorinterp, result.scales[0], result.tags(1)) == (roles, 0.5, {})
        np.testing.assert_array_equal(result.read(), doubled(pixels.transpose(2, 0, 1)))


def test_a_palette_s_no_data_becomes_a_mask(tmp_path, enlarge):
    colours = {0: (9, 9, 9, 255), 1: (0, 0, 0, 255), 2: (250, 20, 0, 255)}
    pixels = np.uint8([[[0], [1], [2]]])
    source = geotiff(
        tmp_path / "a.tif", pixels, lambda out: out.write_colormap(1, colours), nodata=0
    )
    with rasterio.open(enlarge(source, scale=1)[0]) as result:
        assert result.dataset_mask().tolist() == [[0, 255, 255]]
        assert result.read()[:, 0, 2].tolist() == [250, 20, 0]


def test_a_map_saved_elsewhere_or_stripped(tmp_path, scene, enlarge):
    source = geotiff(tmp_path / "a.tif", scene(channels=5), nodata=0)
    path, notes = enlarge(source, ".png")
    assert Image.open(path).mode == "RGB" and len(notes) == 3
    with rasterio.open(enlarge(source, strip=True)[0]) as result:
        assert (result.crs, result.transform, result.nodata) == (None, Affine.identity(), 0)


@pytest.mark.parametrize("limit", [2**32, 1000])
def test_it_becomes_a_bigtiff_only_past_the_limit(tmp_path, scene, monkeypatch, limit):
    monkeypatch.setattr(tiff_writer, "CLASSIC_BYTES", limit)
    Picture.of(Raster.of(scene())).save(path := tmp_path / "a.tif")
    with tifffile.TiffFile(path) as written, rasterio.open(path) as result:
        assert written.is_bigtiff == (limit == 1000)
        np.testing.assert_array_equal(result.read().transpose(1, 2, 0), scene())


@pytest.mark.parametrize("layout", [{}, {"interleave": "band"}, {"photometric": "ycbcr"}])
def test_gdal_s_jpeg_layouts_are_read(tmp_path, scene, layout):
    source = geotiff(tmp_path / "a.tif", scene(150, 140), compress="jpeg", **layout)
    assert np.abs(np.asarray(Picture.open(source)).astype(int) - scene(150, 140)).mean() < 3


def test_a_world_file_is_noted(tmp_path, scene, enlarge):
    source = geotiff(tmp_path / "a.tif", scene(), tfw=True)
    assert enlarge(source)[1] == ["the .tfw file beside it was not carried over"]
