"""Which metadata go into a result, and which of those its container turned out to drop."""

from collections.abc import Iterable, Mapping

from av.container import Container

Tag = tuple[str, str]

# These describe the old file's bytes, not its content.
_STALE = (
    *("encoder", "major_brand", "minor_version", "compatible_brands", "vendor_id", "alpha_mode"),
    *("duration", "bps", "number_of_", "_statistics_", "location-"),
)
_OF_A_FILE = ("filename", "mimetype")
# Of a language's two codes, MOV knows only one.
_MOV_LANGUAGES = {
    "deu": "ger",
    "fre": "fra",
    "nld": "dut",
    "zho": "chi",
    "ell": "gre",
    "isl": "ice",
}


def kept(tags: Mapping[str, str], muxer: str, strip: bool) -> dict[str, str]:
    """A file's or a track's tags, as they should be written. `strip` leaves what playing needs."""
    found = {
        name: value
        for name, value in tags.items()
        if not name.lower().startswith(_STALE) and (not strip or name in ("language", *_OF_A_FILE))
    }
    if "creation_time" in found:  # FFmpeg joins the two copies that a QuickTime file may have
        found["creation_time"] = found["creation_time"].partition(";")[0]
    if muxer == "mov" and found.get("language") in _MOV_LANGUAGES:
        found["language"] = _MOV_LANGUAGES[found["language"]]
    return found


def missing(meant: Iterable[Tag], written: Container) -> list[str]:
    """The names of the tags that did not arrive. A muxer may respell a name or a value."""
    found = every_tag(written)
    names = {name for name, _ in found} - {"language"} | set(_OF_A_FILE)
    values = {value for _, value in found} | {"und", ""}
    lost = (name for name, value in meant if name not in names and value not in values)
    return list(dict.fromkeys(lost))


def every_tag(file: Container) -> list[Tag]:
    groups: Iterable[Mapping[str, str]] = (file.metadata, *(s.metadata for s in file.streams))
    return [(name.lower(), value) for tags in groups for name, value in tags.items()]
