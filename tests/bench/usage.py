"""What a running process has used so far, from /proc."""

from __future__ import annotations

import re
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of the threads that it still has."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def peak_megabytes(pid: int) -> float:
    return _megabytes("VmHWM", Path(f"/proc/{pid}/status").read_text())


def own_megabytes(pid: int) -> tuple[float, float]:
    """A daemon's private memory: outside its buffer pools, and in them.

    The pools are the mappings that it asks large pages for.
    """
    mappings = re.findall(r"(?ms)^Size:.*?^VmFlags:.*?$", Path(f"/proc/{pid}/smaps").read_text())
    pools = sum(_megabytes("Anonymous", text) for text in mappings if " hg" in text)
    return sum(_megabytes("Anonymous", text) for text in mappings) - pools, pools


def _megabytes(field: str, text: str) -> float:
    return sum(map(int, re.findall(rf"(?m)^{field}: *\t? *(\d+) kB", text))) / 1024
