"""How many cores this process may use."""

import math
import os
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _quotas() -> list[int]:
    """The CPU limits of a container or a service, under either version of cgroups."""
    groups = [Path(line[4:]) for line in _words(MEMBERSHIP) if line.startswith("0::/")]
    folders = {Path(), *groups, *(parent for group in groups for parent in group.parents)}
    limits = [_words(CGROUPS / folder / "cpu.max") for folder in folders]
    limits.append([w for n in ("quota", "period") for w in _words(CGROUPS / f"cpu/cpu.cfs_{n}_us")])
    numbers = [limit for limit in limits if len(limit) == 2 and limit[0].isdigit()]
    return [math.ceil(int(quota) / int(period)) for quota, period in numbers]


def cores() -> int:
    return min([os.process_cpu_count() or 1, *_quotas()])
