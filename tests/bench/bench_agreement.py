"""The simulator against a live lab of the same topology, at 1 Gb/s."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from harness import MIB, Bench, Row, Sections, interleave, judge, show

TOPOLOGIES = {"star": "star:hosts=4", "leaf-spine": "leaf-spine:leaves=2,spines=2,hosts=4"}
FABRIC = ("--rate", "1G", "--delay", "1us")
OPTIONS = ("-b", 8 * MIB, "-e", 8 * MIB, "-w", 1, "-n", 1)
CALLS = {
    "all-reduce": ("allreduce",),
    "ring all-reduce": ("allreduce", "--algo", "ring"),
    "all-gather": ("allgather",),
    "permutation": ("permutation",),
}


def live_ms(bench: Bench, call: tuple[str, ...]) -> float:
    return float(bench.perf(*call, *OPTIONS)["time_us"]) / 1000


def agreement(bench: Bench) -> Iterator[Row]:
    runs = {what: partial(live_ms, bench, call) for what, call in CALLS.items()}
    for name, topology in TOPOLOGIES.items():
        with bench.lab(topology, *FABRIC):
            live = interleave(1 if bench.quick else 5, runs)
        for what, call in CALLS.items():
            simulated = bench.sim(topology, *call, *OPTIONS, *FABRIC)["time_us"] / 1000
            apart = 100 * abs(simulated / live[what].median - 1)
            yield show(f"{name}, 8 MB {what}: live", live[what], "ms")
            yield judge(f"{name}, 8 MB {what}: sim differs by", apart, "%", "<=", 10)


SECTIONS: Sections = {"agreement": agreement}
