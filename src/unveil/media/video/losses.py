"""Names what a video's pictures carry that the restored ones will not."""

from collections.abc import Iterator

from av import VideoFrame, VideoStream

# By the name of FFmpeg's side data, on the stream or on a frame.
_EXTRAS = {
    "a53_cc": "Closed captions inside the video track were",
    "dovi_conf": "Dolby Vision data were",
    "dynamic_hdr_plus": "HDR10+ data were",
    "dynamic_hdr_vivid": "HDR Vivid data were",
    "ambient_viewing_environment": "The HDR viewing environment was",
    "icc_profile": "The ICC profile was",
    "spherical": "The 360° projection was",
    "stereo_3d": "The 3D layout was",
}


def losses(stream: VideoStream, first: VideoFrame) -> Iterator[str]:
    """One sentence for each."""
    extras = {*stream.cctx.coded_side_data, *(kind.name.lower() for kind in first.side_data)}
    yield from (f"{what} not carried over." for name, what in _EXTRAS.items() if name in extras)
    layout = first.format
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if any(part.is_alpha for part in layout.components) or tags.get("alpha_mode") == "1":
        yield "Transparency was not carried over."
    if len(layout.components) >= 3 and layout.chroma_height(4) * layout.chroma_width(4) > 4:
        yield "Colour is stored at half the resolution (4:2:0), which every player takes."
    if (bits := layout.components[0].bits) > 10:
        yield f"The {bits} bits of a sample are stored as 10."
