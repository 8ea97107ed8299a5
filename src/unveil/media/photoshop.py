"""Photoshop's resource blocks, which carry IPTC and clipping paths in JPEG, TIFF and PNG."""

import struct

PREFIX = b"Photoshop 3.0\0"
IPTC = 0x0404
PATHS = range(2000, 3000)
"""Their points are fractions of the picture's sides, so they hold at any size."""
_KEPT = {IPTC, 0x040A, 0x040B, 0x0425, *PATHS}  # with the copyright flag, URL and IPTC's digest

Resources = dict[int, tuple[bytes, bytes]]
"""Each block's name and data, by its number."""


def parse(data: bytes) -> Resources:
    """Without previews, and without the settings that depend on size or colour mode."""
    resources, at = {}, 0
    while data[at : at + 4] == b"8BIM" and at + 12 <= len(data):
        code, length = struct.unpack_from(">HB", data, at + 4)
        name = data[at + 7 : at + 7 + length]
        at += 6 + (length + 2) // 2 * 2
        size = int.from_bytes(data[at : at + 4])
        if code in _KEPT:
            resources[code] = name, data[at + 4 : at + 4 + size]
        at += 4 + size + size % 2
    return resources


def pack(resources: Resources) -> bytes:
    blocks = []
    for code, (name, data) in resources.items():
        label = struct.pack(">HB", code, len(name)) + name + bytes(1 - len(name) % 2)
        blocks += [b"8BIM", label, len(data).to_bytes(4), data, bytes(len(data) % 2)]
    return b"".join(blocks)
