"""The simulator against a live lab of the same topology, at 1 Gb/s."""

from __future__ import annotations

from collections.abc import Iterator

from harness import MIB, Bench, Row, Samples, Sections, judge, show

TOPOLOGIES = {"star": "star:hosts=4", "leaf-spine": "leaf-spine:leaves=2,spines=2,hosts=4"}
FABRIC = ("--rate", "1G", "--delay", "1us")
SIZE = 8 * MIB
CALLS = {
    "all-reduce": ("allreduce",),
    "ring all-reduce": ("allreduce", "--algo", "ring"),
    "all-gather": ("allgather",),
    "permutation": ("permutation",),
}


def agreement(bench: Bench) -> Iterator[Row]:
    options = ("-b", SIZE, "-e", SIZE, "-w", 1, "-n", 1)
    for name, topology in TOPOLOGIES.items():
        with bench.lab(topology, *FABRIC):
            live = {
                what: Samples(
                    bench.perf(*call, *options)["time_us"] / 1000
                    for _ in range(1 if bench.quick else 3)
                )
                for what, call in CALLS.items()
            }
        for what, call in CALLS.items():
            simulated = bench.sim(topology, *call, *options, *FABRIC)["time_us"] / 1000
            apart = 100 * abs(simulated / live[what].median - 1)
            yield show(f"{name}, 8 MB {what}: live", live[what], "ms")
            yield judge(f"{name}, 8 MB {what}: sim differs by", apart, "%", "<=", 10)


SECTIONS: Sections = {"agreement": agreement}
