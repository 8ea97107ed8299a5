"""The containers and codecs that can be written, and which go together."""

from dataclasses import dataclass, field

from unveil.errors import UsageError


@dataclass(frozen=True)
class Codec:
    encoder: str
    options: dict[str, str]
    live: dict[str, str] = field(default_factory=dict)
    """Options that make the encoder hand over each frame at once."""
    rate_factors: tuple[int, int] | None = None
    """The CRF at qualities 0 and 100, or None if the codec is lossless."""
    reordering: int = 0
    """How many frames a packet may come before its turn."""
    deep: bool = True
    even: bool = False
    """Whether the sides must be even."""


@dataclass(frozen=True)
class Container:
    name: str
    muxer: str
    codecs: tuple[str, ...]
    """The default for 8 bits, the default for more, then the others."""
    sound: str
    """The encoder for sound that cannot be copied."""
    subtitles: str
    """The encoder for text that cannot be copied."""
    tags: frozenset[str] = frozenset()
    """The metadata that have a standard place in a QuickTime file. Matroska takes any name."""

    @property
    def quicktime(self) -> bool:
        return self.muxer in ("mp4", "mov")

    def codec(self, name: str | None, deep: bool) -> Codec:
        """The codec asked for, or the default for this depth."""
        name = _ALIASES.get(name.lower(), name.lower()) if name else self.codecs[deep]
        allowed = [each for each in self.codecs if CODECS[each].deep or not deep]
        if name not in allowed:
            raise UsageError(
                f"{self.name} cannot take {'10' if deep else '8'}-bit video as {name!r}; "
                f"choose a codec from {', '.join(allowed)}."
            )
        return CODECS[name]


_NO_DELAY = {"tune": "zerolatency"}
CODECS = {
    "h264": Codec("libx264", {"preset": "veryfast"}, _NO_DELAY, (42, 12), 2, even=True),
    "hevc": Codec("libx265", {"preset": "superfast"}, _NO_DELAY, (44, 14), 2, even=True),
    "vp9": Codec(
        "libvpx-vp9",
        {"deadline": "realtime", "cpu-used": "6", "row-mt": "1", "b": "0"},
        {"lag-in-frames": "0"},
        (60, 10),
        deep=False,
    ),
    "av1": Codec("libsvtav1", {"preset": "10"}, {"svtav1-params": "pred-struct=1"}, (60, 10)),
    "ffv1": Codec("ffv1", {"level": "3", "g": "1"}),
}
_ALIASES = {"h265": "hevc", "avc": "h264"} | {codec.encoder: name for name, codec in CODECS.items()}

_TAGS = frozenset(
    {"title", "artist", "album", "date", "comment", "genre", "copyright", "description"}
    | {"location", "creation_time", "timecode"}
)
_ITUNES = _TAGS | {"album_artist", "composer", "synopsis", "show", "episode_id", "network"}
_MP4 = Container("MP4", "mp4", ("h264", "hevc", "vp9", "av1"), "aac", "mov_text", _ITUNES)
CONTAINERS = {
    "mp4": _MP4,
    "m4v": _MP4,
    "mov": Container("MOV", "mov", ("h264", "hevc"), "aac", "mov_text", _TAGS),
    "mkv": Container("MKV", "matroska", tuple(CODECS), "aac", "subrip"),
    "webm": Container("WebM", "webm", ("vp9", "av1"), "libopus", "webvtt"),
}


def container_named(name: str) -> Container:
    """The container for a format's name or a file's suffix."""
    key = name.lower().lstrip(".")
    if key not in CONTAINERS:
        raise UsageError(f"Video cannot be written as {name!r}; choose mp4, mov, mkv or webm.")
    return CONTAINERS[key]
