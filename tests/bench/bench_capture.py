"""What a capture costs an all-reduce on unlimited links, and what it misses."""

from __future__ import annotations

import contextlib
import functools
import json
import signal
import subprocess
from collections.abc import Iterator
from typing import Any

from harness import MIB, TIMEOUT_S, Bench, Row, Sections, interleave, show

ROUNDS = 7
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
    return float(bench.perf("allreduce", *size)["time_us"])


def cost(bench: Bench) -> Iterator[Row]:
    missed: dict[str, list[float]] = {name: [] for name in CAPTURES}

    def watched_us(name: str) -> float:
        with capturing(bench, *CAPTURES[name]) as result:
            taken_us = time_us(bench)
        missed[name].append(100 * result["missed"] / max(result["captured"] + result["missed"], 1))
        return taken_us

    runs = {name: functools.partial(watched_us, name) for name in CAPTURES}
    with bench.lab("star:hosts=2"):
        times_us = interleave(ROUNDS, {"plain": functools.partial(time_us, bench), **runs})
    for name in CAPTURES:
        yield show(f"all-reduce time with {name}", times_us[name] / times_us["plain"], "x")
        yield Row(f"missed with {name}", max(missed[name]), "%")


SECTIONS: Sections = {"capture": cost}
