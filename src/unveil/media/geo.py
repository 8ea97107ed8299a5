"""A GeoTIFF's tags, and keeping it in its place on the map when its pixels shrink."""

import os
import re
from pathlib import Path

from unveil.media.directory import DOUBLE, TEXT, Tag, Tags

SCALE, TIE_POINTS, MATRIX, KEYS, GDAL, CAMERA = 33550, 33922, 34264, 34735, 42112, 50844
TAGS = frozenset({SCALE, TIE_POINTS, MATRIX, KEYS, 34736, 34737, GDAL, CAMERA})
NODATA = 42113
_RASTER_TYPE, _PIXEL_IS_POINT = 1025, 2


def without_statistics(tags: Tags) -> Tags:
    """GDAL's stored minimum, mean and so on describe the old pixels."""
    if GDAL not in tags:
        return tags
    text = re.sub(rb'\s*<Item name="STATISTICS_[^<]*</Item>', b"", tags[GDAL].values)
    return tags | {GDAL: Tag(TEXT, text)}


def sidecar_notes(path: Path) -> tuple[str, ...]:
    """Files beside a picture can hold its map position or its mask, and are not read."""
    world = f".{path.suffix[1:2]}{path.suffix[-1:]}w"  # .tfw for .tif, .jgw for .jpg
    names = [path.stem + world, path.stem + ".wld", path.name + ".aux.xml", path.name + ".msk"]
    # Unlike Path.exists, this does not raise if a name has become too long.
    found = (name for name in names if os.path.exists(path.parent / name))  # noqa: PTH110
    return tuple(f"the {Path(name).suffix} file beside it was not carried over" for name in found)


def band_roles(tags: Tags) -> dict[str, int]:
    """Which band GDAL calls "red", "alpha" and so on."""
    text = tags[GDAL].values.decode(errors="replace") if GDAL in tags else ""
    found = re.findall(r'sample="(\d+)" role="colorinterp">(\w+)<', text)
    return {role.lower(): int(band) for band, role in found}


def resized(tags: Tags, down: float, across: float) -> Tags:
    """For a picture that has grown by these factors and covers the same ground."""
    # Positions count from the first pixel's corner, or from its centre, which then moves.
    keys = tags[KEYS].values if KEYS in tags else ()
    raster_type = dict(zip(keys[4::4], keys[7::4], strict=False)).get(_RASTER_TYPE)
    half = 0.5 if raster_type == _PIXEL_IS_POINT else 0.0
    new = {
        code: list(tags[code].values) for code in tags.keys() & {SCALE, TIE_POINTS, MATRIX, CAMERA}
    }
    scale, ties, matrix, camera = (new.get(c, []) for c in (SCALE, TIE_POINTS, MATRIX, CAMERA))

    for axis, factor in enumerate((across, down)):
        if len(scale) >= 2 and len(ties) == 6:
            # Many readers take a lone tie point to be at 0, 0, so move its ground position.
            moved = (ties[axis] + half) * (1 / factor - 1)
            ties[3 + axis] += moved * scale[axis] * (-1 if axis else 1)
        else:
            ties[axis::6] = [(at + half) * factor - half for at in ties[axis::6]]
        if len(scale) >= 2:
            scale[axis] /= factor
        for row in range(0, len(matrix) - 3, 4):
            matrix[row + 3] += matrix[row + axis] * half * (1 / factor - 1)
            matrix[row + axis] /= factor
        if len(camera) == 92:  # a satellite's rational polynomials, which count from centres
            camera[3 - axis] = (camera[3 - axis] + 0.5) * factor - 0.5
            camera[8 - axis] *= factor
    return tags | {code: Tag(DOUBLE, tuple(values)) for code, values in new.items()}
