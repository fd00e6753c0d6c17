"""Ten times the work must cost no more than ten times the time and the memory."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator

from harness import MIB, Bench, Row, Samples, Sections, judge, show
from usage import cpu_seconds, peak_megabytes

FACTOR = 10
# A fifth is for noise, and for what no longer fits a cache. A square law would give 100.
BOUNDS = {"ms": 1.2 * FACTOR, "MB": FACTOR}

# By what was measured and its unit.
Costs = dict[tuple[str, str], float]

# Runs on a host. Each station sends in turn to h2, and the answer to a ping comes after them all.
STATIONS = """
import socket, subprocess, sys
stations, passes, to = int(sys.argv[1]), int(sys.argv[2]), bytes.fromhex(sys.argv[3])
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("eth0", 0))
echo = socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP)
echo.settimeout(30)
for n in range(stations * passes):
    if n % 256 == 0:
        echo.sendto(b"\\x08" + bytes(7), ("h2", 0))
        echo.recv(1)
    wire.send(to + b"\\x0a\\x00" + (n % stations).to_bytes(4) + b"\\x88\\xb5" + bytes(46))
"""


def compare(bench: Bench, what: str, small: int, costs: Callable[[int], Costs]) -> Iterator[Row]:
    """`what` has {} where the amount goes."""
    large = FACTOR * small
    rounds = [(costs(small), costs(large)) for _ in range(1 if bench.quick else 5)]
    for name, unit in rounds[0][0]:
        few, many = (Samples(pair[i][name, unit] for pair in rounds) for i in (0, 1))
        yield show(f"{what.format(small)}: {name}", few, unit)
        yield judge(f"{what.format(large)}: {name}", many / few, "x that", "<=", BOUNDS[unit])


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def allreduce_ms(bench: Bench, size: int, iterations: int) -> float:
    row = bench.perf("allreduce", "-b", size, "-e", size, "-w", 1, "-n", iterations)
    return float(row["time_us"]) / 1e3


def tensor(bench: Bench) -> Iterator[Row]:
    def costs(megabytes: int) -> Costs:
        with bench.lab("star:hosts=4") as pid:
            return {
                ("all-reduce", "ms"): allreduce_ms(bench, megabytes * MIB, 2),
                ("daemon's peak", "MB"): peak_megabytes(pid),
            }

    return compare(bench, "4 hosts, {} MB", 16, costs)


def trees(bench: Bench) -> Iterator[Row]:
    topology = bench.scratch / "roomy.yaml"
    topology.write_text("hosts: 2\nswitches: [{name: s1, tree_buffers: 131072}]\n")

    def costs(count: int) -> Costs:
        with bench.lab(topology) as pid:
            program = bench.build / "tests/bench/bench-many-trees"
            rank = json.loads(bench.sumwire("lab", "run", "--", program, count))
            return {
                ("join each", "ms"): rank["join_s"] * 1e3,
                ("20 all-reduces of 64 KB on each", "ms"): rank["reduce_s"] * 1e3,
                ("close each", "ms"): rank["close_s"] * 1e3,
                ("daemon's peak", "MB"): peak_megabytes(pid),
                ("a rank's peak", "MB"): rank["peak_mb"],
            }

    return compare(bench, "{} trees", 20, costs)


def addresses(bench: Bench) -> Iterator[Row]:
    def listed() -> int:
        return len(json.loads(bench.sumwire("--json", "fdb", "list"))["addresses"])

    def costs(count: int) -> Costs:
        with bench.lab("star:hosts=2") as pid:
            before_s = cpu_seconds(pid)
            send = (sys.executable, "-ISc", STATIONS, count, 10, "0253c6120002")
            bench.sumwire("lab", "exec", "h1", "--", *send)
            measured = {
                ("10 frames from each, daemon's CPU", "ms"): (cpu_seconds(pid) - before_s) * 1e3,
                ("fdb list", "ms"): milliseconds(listed),
                ("daemon's peak", "MB"): peak_megabytes(pid),
            }
            # A set of the table that overflows gives up its oldest.
            if (learned := listed()) < 0.99 * count:
                raise OSError(f"the switch has learned {learned} of {count} addresses")
            return measured

    return compare(bench, "{} addresses", 2000, costs)


def hosts(bench: Bench) -> Iterator[Row]:
    barrier = ("barrier", "-w", "0", "-n", "1")

    def costs(count: int) -> Costs:
        start = time.perf_counter()
        with bench.lab(f"star:hosts={count}") as pid:
            measured = {
                ("lab up", "ms"): (time.perf_counter() - start) * 1e3,
                ("a job's start and end", "ms"): milliseconds(lambda: bench.perf(*barrier)),
                ("all-reduce of 8 B", "ms"): allreduce_ms(bench, 8, 100),
                ("all-reduce of 4 MB", "ms"): allreduce_ms(bench, 4 * MIB, 2),
                ("daemon's peak", "MB"): peak_megabytes(pid),
            }
            start = time.perf_counter()
        return {**measured, ("lab down", "ms"): (time.perf_counter() - start) * 1e3}

    return compare(bench, "{} hosts", 8, costs)


SECTIONS: Sections = {
    "scale-tensor": tensor,
    "scale-trees": trees,
    "scale-addresses": addresses,
    "scale-hosts": hosts,
}
