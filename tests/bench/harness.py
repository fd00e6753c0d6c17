"""What benchmarks share. Each bench_*.py beside this file exposes SECTIONS, which run.py finds."""

from __future__ import annotations

import argparse
import contextlib
import json
import operator
import os
import statistics
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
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
    spread: tuple[float, float] | None = None  # the lowest and the highest round


class Samples(tuple[float, ...]):
    """One figure from each round. Division pairs the rounds, so a noisy spell hits both sides."""

    def __truediv__(self, divisor: Samples | float) -> Samples:
        if isinstance(divisor, Samples):
            return Samples(a / b for a, b in zip(self, divisor, strict=True))
        return Samples(a / divisor for a in self)

    @property
    def median(self) -> float:
        return statistics.median(self)


def interleave(rounds: int, runs: Mapping[str, Callable[[], float]]) -> dict[str, Samples]:
    """Calls each of the runs once per round, and every other round in reverse."""
    figures: dict[str, list[float]] = {name: [] for name in runs}
    for index in range(rounds):
        for name in list(runs)[:: -1 if index % 2 else 1]:
            figures[name].append(runs[name]())
    return {name: Samples(each) for name, each in figures.items()}


def highest(peers: Iterable[Samples]) -> Samples:
    return max(peers, key=operator.attrgetter("median"))


def lowest(peers: Iterable[Samples]) -> Samples:
    return min(peers, key=operator.attrgetter("median"))


def show(name: str, measured: Samples | float, unit: str) -> Row:
    """A row without a target. Of samples it has the median and the spread."""
    if isinstance(measured, Samples):
        return Row(name, measured.median, unit, spread=(min(measured), max(measured)))
    return Row(name, measured, unit)


def judge(
    name: str,
    measured: Samples | float,
    unit: str,
    relation: Literal[">=", "<=", "<"],
    bound: float,
) -> Row:
    row = show(name, measured, unit)
    value = measured.median if isinstance(measured, Samples) else measured
    met = {">=": value >= bound, "<=": value <= bound, "<": value < bound}[relation]
    return replace(row, target=f"{relation} {bound:g}", verdict="met" if met else "missed")


def output_of(*command: object, **options: Any) -> str:
    words = [str(word) for word in command]
    return str(subprocess.check_output(words, text=True, timeout=TIMEOUT_S, **options))


class Bench:
    """The programs of a build, and a private place for their labs and files."""

    def __init__(self, build: Path, scratch: Path, options: argparse.Namespace) -> None:
        self.build = build
        self.options = options  # of run.py
        self.quick: bool = options.quick  # few and short rounds, for tuning
        self.scratch = scratch
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("SUMWIRE_")}
        self.env["SUMWIRE_RUNTIME_DIR"] = str(scratch)
        self.env["SUMWIRE_STRICT"] = "1"  # a job that fell back would time the wrong path

    def sumwire(self, *args: object) -> str:
        return output_of(self.build / "control/cli/sumwire", *args, env=self.env, cwd=self.scratch)

    @contextlib.contextmanager
    def lab(self, topology: object, *options: object) -> Iterator[int]:
        """Yields the daemon's pid. The topology is a preset or a file."""
        shown = self.sumwire("--json", "lab", "up", topology, *options, *self.options.lab_up)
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
