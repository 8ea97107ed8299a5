"""Finds a cut-off container, which FFmpeg would read as if it were merely short."""

import os
from typing import BinaryIO

_HEADER = 16
_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"sidx", b"mfra", b"uuid"}
_SYNC = b"G"
_EBML, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"


class Extent:
    """Follows the outer parts of an MP4, Matroska, AVI or MPEG-TS file, whose lengths are known."""

    def __init__(self) -> None:
        self._boundary = 0
        """Where the next part starts."""
        self._position = 0
        self._header = b""
        self._following = True
        self._matroska = False
        self._packet = 0
        """The length of every part, in a transport stream."""

    @classmethod
    def of(cls, file: BinaryIO) -> Extent:
        """The extent of a whole file, from its parts' headers alone. The file is rewound."""
        extent = cls()
        extent._position = file.seek(0, os.SEEK_END)
        while extent._following and extent._boundary < extent._position:
            file.seek(extent._boundary)
            extent._step(file.read(_HEADER))
        file.seek(0)
        return extent

    def feed(self, data: bytes) -> None:
        """Take the next bytes of a stream."""
        self._position += len(data)
        data, self._header = self._header + data, b""
        while self._following and (unread := self._position - self._boundary) > 0:
            header = data[-unread:][:_HEADER]
            if len(header) < _HEADER:
                self._header = header
                return
            self._step(header)

    @property
    def cut_off(self) -> bool:
        """Whether the last part is longer than the bytes that there are."""
        return self._boundary > self._position or bool(
            self._packet and self._position % self._packet
        )

    def _step(self, header: bytes) -> None:
        if not self._boundary:
            self._matroska = header.startswith(_EBML)
            if not _box_length(header):
                self._packet = 188 if header[:1] == _SYNC else 192 if header[4:5] == _SYNC else 0
        length = _element_length(header) if self._matroska else _box_length(header)
        self._boundary += length
        # What follows a whole segment is no part of the video.
        self._following = length > 0 and not (header.startswith(_SEGMENT) and length > _HEADER)


def _box_length(header: bytes) -> int:
    """The length of an MP4 box or a RIFF chunk, or 0 if it is neither or runs to the end."""
    if header.startswith(b"RIFF"):
        length = int.from_bytes(header[4:8], "little")
        return 0 if length == 0xFFFFFFFF else 8 + length
    if header[4:8] not in _BOXES:
        return 0
    length = int.from_bytes(header[:4])
    return int.from_bytes(header[8:]) if length == 1 else length


def _element_length(header: bytes) -> int:
    """How far to move from the start of an EBML element, or 0 if there is none."""
    name = 9 - header[0].bit_length()
    if name > 4 or len(header) <= name or not header[name]:
        return 0
    width = 9 - header[name].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(header[name : name + width]) & unknown
    if length == unknown:  # a live recording: step inside, where lengths are known
        return name + width
    return name + width + length
