"""What a capture costs an all-reduce on unlimited links, and what it misses."""

from __future__ import annotations

import contextlib
import json
import signal
import subprocess
from collections.abc import Iterator
from typing import Any

from harness import MIB, TIMEOUT_S, Bench, Row, Sections

CAPTURES = {
    "a filter that matches nothing": ("tcp",),
    "128 bytes of every frame": ("--snap", "128"),
    "every frame whole": (),
}


@contextlib.contextmanager
def capturing(bench: Bench, *options: str) -> Iterator[dict[str, Any]]:
    """Yields what holds the capture's result afterwards."""
    words = [str(bench.build / "control/cli/sumwire"), "capture", "--json", "-w", "/dev/null"]
    pipe = subprocess.PIPE
    result: dict[str, Any] = {}
    with subprocess.Popen([*words, *options], env=bench.env, stdout=pipe, stderr=pipe) as capture:
        assert capture.stderr and b"listening" in capture.stderr.readline()
        try:
            yield result
        finally:
            capture.send_signal(signal.SIGINT)
        result.update(json.loads(capture.communicate(timeout=TIMEOUT_S)[0]))


def time_us(bench: Bench) -> float:
    size = ("-b", 16 * MIB, "-e", 16 * MIB, "-w", 2, "-n", 10)
    return float(min(bench.perf("allreduce", *size)["time_us"] for _ in range(3)))


def cost(bench: Bench) -> Iterator[Row]:
    with bench.lab("star:hosts=2"):
        plain_us = time_us(bench)
        for name, options in CAPTURES.items():
            with capturing(bench, *options) as result:
                watched_us = time_us(bench)
            seen = max(result["captured"] + result["missed"], 1)
            yield Row(f"all-reduce time with {name}", watched_us / plain_us, "x")
            yield Row(f"missed with {name}", 100 * result["missed"] / seen, "%")


SECTIONS: Sections = {"capture": cost}
