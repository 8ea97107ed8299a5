"""The options that commands share. Each takes its name from the parameter that it annotates."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unveil import settings

Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT",
        readable=False,  # an unreadable file costs only itself
        help="Pictures, videos or folders; - is a video on standard input.",
    ),
]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        readable=False,
        help="A file, a folder, or - for standard output. [default: beside the input]",
    ),
]
Model = Annotated[
    str | None, Option(metavar="NAME|FILE", help="A name from `unveil models`, or a model's file.")
]
Models = Annotated[
    list[str] | None,
    Option(metavar="NAME|FILE", help="A name from `unveil models`, or a file. May be repeated."),
]
Scale = Annotated[float | None, Option(help="How many times larger, from 1 to 16. [default: 4]")]
Width = Annotated[int | None, Option(help="Enlarge to this width.")]
Height = Annotated[int | None, Option(help="Enlarge to this height.")]
LongSide = Annotated[
    int | None, Option(help="Enlarge smaller pictures to this longer side, and copy the others.")
]
Strength = Annotated[float, Option(help="How much to remove, from 0 (nothing) to 2.")]
Format = Annotated[
    str | None, Option(help="The results' format, such as png or mkv. [default: the input's]")
]
Quality = Annotated[
    int | None, Option(help="For lossy formats, from 1 to 100. [default: no visible loss]")
]
Codec = Annotated[
    str | None, Option(help="For video: h264, hevc, vp9 or av1. [default: by depth and format]")
]
Strip = Annotated[bool, Option("--strip", help="Remove the metadata, and keep the colours right.")]
Device = Annotated[settings.Device, Option(help="Where the network runs.")]
Precision = Annotated[
    settings.Precision, Option(help="The arithmetic; auto is the fastest that keeps the quality.")
]
Threads = Annotated[int | None, Option(help="How many cores to use. [default: all]")]
Tile = Annotated[int | None, Option(help="The side of a tile in input pixels. [default: auto]")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace results that already exist.")]
Resume = Annotated[bool, Option("--resume", help="Do only what is missing.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the results and their sizes; write none.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the files on this Dask scheduler's workers.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show only errors.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]
