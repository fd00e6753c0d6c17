"""What benchmarks share. Each bench_*.py beside this file exposes SECTIONS, which run.py finds."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

MIB = 1 << 20
TIMEOUT_S = 300
SIM_RATE_BPS = 100 * 10**9  # of a simulated link, unless the topology says otherwise


@dataclass
class Row:
    name: str
    measured: float | None
    unit: str
    target: str = ""
    verdict: str = ""


def judge(
    name: str, measured: float, unit: str, relation: Literal[">=", "<=", "<"], bound: float
) -> Row:
    met = {">=": measured >= bound, "<=": measured <= bound, "<": measured < bound}[relation]
    return Row(name, measured, unit, f"{relation} {bound:g}", "met" if met else "missed")


def output_of(*command: object, **options: Any) -> str:
    words = [str(word) for word in command]
    return str(subprocess.check_output(words, text=True, timeout=TIMEOUT_S, **options))


class Bench:
    """The programs of a build, and a private place for their labs and files."""

    def __init__(self, build: Path, scratch: Path) -> None:
        self.build = build
        self.scratch = scratch
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("SUMWIRE_")}
        self.env["SUMWIRE_RUNTIME_DIR"] = str(scratch)
        self.env["SUMWIRE_STRICT"] = "1"  # a job that fell back would time the wrong path

    def sumwire(self, *args: object) -> str:
        return output_of(self.build / "control/cli/sumwire", *args, env=self.env, cwd=self.scratch)

    @contextlib.contextmanager
    def lab(self, topology: object, *options: object) -> Iterator[int]:
        """Yields the daemon's pid. The topology is a preset or a file."""
        shown = self.sumwire("--json", "lab", "up", topology, *options)
        try:
            yield json.loads(shown)["pid"]
        finally:
            self.sumwire("lab", "down")

    def perf(self, pattern: str, *args: object) -> Any:
        """The first row of sumwire-perf in the lab that is up. A wrong result raises."""
        report = self.sumwire("lab", "run", "--", "sumwire-perf", pattern, "--json", *args)
        return json.loads(report)["results"][0]

    def sim(self, topology: object, pattern: str, *args: object) -> Any:
        """The first row of sumwire sim. A wrong result raises."""
        return json.loads(self.sumwire("sim", topology, pattern, "--json", *args))["results"][0]


Sections = dict[str, Callable[[Bench], Iterator[Row]]]


def once(size: int) -> tuple[object, ...]:
    """Options of sumwire-perf and sim for a single iteration at one size."""
    return ("-b", size, "-e", size, "-w", 0, "-n", 1)


def wire_us(size: float, rate_bps: float = SIM_RATE_BPS) -> float:
    """Size over rate, with nothing for headers."""
    return size * 8 / rate_bps * 1e6
