"""Times unveil and its peers in turns, on the same cores, and prints Markdown tables."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import commands, feeds, networks, quality
from unveil.machine import cores
from unveil.models.runtime import core, ov

SECTIONS = {
    "networks": networks.against_peers,
    "start": commands.start,
    "folder": commands.folder,
    "sizes": commands.sizes,
    "memory": commands.memory,
    "video": feeds.video,
    "cluster": feeds.cluster,
    "precision": quality.precision,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--span", type=Path, help="SPAN ×4, as an ONNX file")
    parser.add_argument("--ncnn", type=Path, help="Real-ESRGAN's light model: its .param file")
    parser.add_argument("--rounds", type=int, default=5, help="the most turns each gets")
    asked = parser.parse_args()
    if unknown := set(asked.sections) - SECTIONS.keys():
        parser.error(f"there is no section {min(unknown)}")
    processor = core().get_property("CPU", "FULL_DEVICE_NAME").strip()
    print(f"{processor}, {cores()} cores, OpenVINO {ov.__version__.partition('-')[0]}")
    for name in asked.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"\n### {SECTIONS[name].__doc__}\n")
            for index, row in enumerate(SECTIONS[name](asked, Path(scratch))):
                print("|", " | ".join(row), "|", flush=True)
                if index == 0:
                    print("| --- " * len(row) + "|")


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    main()
