"""Rebuild the folder of training photos that photos.csv lists.

Usage: python training/gather.py OUT [--sources DIR]

Needs git and, for the Debian packages, apt-get and dpkg with Debian 12's package lists.
Photos already in OUT are kept, so an interrupted run can be resumed.
"""

import argparse
import csv
import subprocess
import sys
from pathlib import Path

import pyvips

LISTING = Path(__file__).with_name("photos.csv")


def run(*command: str | Path, cwd: Path | None = None) -> bytes:
    """Run a command and return its output; its errors go to the terminal."""
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


def read(source: str, revision: str, path: str, sources: Path) -> bytes:
    """Return one file of a git repository or Debian package, downloading that if needed."""
    if source.startswith("https://"):
        clone = sources / "+".join(source.split("/")[-2:])
        if not clone.exists():
            run("git", "clone", "--bare", source, clone)
        return run("git", "-C", clone, "cat-file", "blob", f"{revision}:{path}")
    stem = f"{source}_{revision.replace(':', '%3a')}"
    if not (sources / stem).exists():
        archive = sources / f"{stem}_all.deb"
        if not archive.exists():
            run("apt-get", "download", f"{source}={revision}", cwd=sources)
        run("dpkg", "-x", archive, sources / "unpacking")
        (sources / "unpacking").rename(sources / stem)
    return (sources / stem / path).read_bytes()


def prepare(data: bytes, long_side: int) -> pyvips.Image:
    """Decode a photo to upright 8-bit sRGB, shrunk with Lanczos to fit long_side."""
    image = pyvips.Image.thumbnail_buffer(data, long_side, height=long_side, size="down")
    if image.get_typeof("icc-profile-data"):
        image = image.icc_transform("srgb", embedded=True, intent="relative")
    image = image.colourspace("srgb")
    return image.flatten(background=255) if image.hasalpha() else image


def save(image: pyvips.Image, target: Path) -> None:
    """Write a PNG without metadata; it appears under its name only when complete."""
    partial = target.with_suffix(".part")
    image.pngsave(partial, compression=1, keep="none")
    partial.replace(target)


def main() -> int:
    """Prepare every listed photo, and return 1 if any could not be had."""
    parser = argparse.ArgumentParser(description="Rebuild the folder of training photos.")
    parser.add_argument("out", type=Path, help="folder for the prepared PNG files")
    parser.add_argument(
        "--sources", type=Path, metavar="DIR", help="folder for downloads (default: OUT-sources)"
    )
    args = parser.parse_args()
    sources = (args.sources or Path(f"{args.out.resolve()}-sources")).resolve()
    for folder in (args.out, sources):
        folder.mkdir(parents=True, exist_ok=True)
    with LISTING.open(encoding="utf-8", newline="") as listing:
        rows = list(csv.DictReader(listing))
    missing = 0
    for row in rows:
        target = args.out / f"{row['name']}.png"
        if target.exists():
            continue
        try:
            data = read(row["source"], row["revision"], row["path"], sources)
            save(prepare(data, int(row["long_side"])), target)
        except (OSError, subprocess.CalledProcessError, pyvips.Error) as error:
            print(f"{row['name']}: {error}", file=sys.stderr)
            missing += 1
    print(f"{len(rows) - missing} of {len(rows)} photos are in {args.out}")
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
