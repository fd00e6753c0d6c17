"""The fabric and the host-to-host transport, on virtual time. Rates count payload alone."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from harness import MIB, SIM_RATE_BPS, Bench, Row, Sections, judge, once, wire_us

LEAVES = SPINES = HOSTS_PER_LEAF = 8
CLOS = f"leaf-spine:leaves={LEAVES},spines={SPINES},hosts={LEAVES * HOSTS_PER_LEAF}"
MESSAGE_BYTES = 2 * MIB
INCAST_SENDERS = 32


def permutation(bench: Bench, *options: str) -> Any:
    return json.loads(
        bench.sumwire("sim", CLOS, "permutation", "--json", *once(MESSAGE_BYTES), *options)
    )


def time_us(report: Any) -> float:
    return float(report["results"][0]["time_us"])


def share_of_possible(bench: Bench, leaf: int, change: str, links_left: float) -> float:
    """Against what the hosts' links, and those that the leaf has left to the spines, allow."""
    report = permutation(bench, "--link", f"leaf{leaf + 1}:spine1,{change}")
    own = range(leaf * HOSTS_PER_LEAF, (leaf + 1) * HOSTS_PER_LEAF)
    # As many messages enter a leaf as leave it.
    leaving = sum(report["partners"][rank] not in own for rank in own)
    return wire_us(MESSAGE_BYTES) * max(1, leaving / links_left) / time_us(report)


def spray(bench: Bench) -> Iterator[Row]:
    name = "sim 8x8x64, 2 MB permutation"
    sprayed = time_us(permutation(bench))
    yield judge(f"{name}: sprayed", sprayed / wire_us(MESSAGE_BYTES), "x size/rate", "<=", 1.18)
    hashed = time_us(permutation(bench, "--balance", "hash"))
    yield judge(f"{name}: hashed", hashed / sprayed, "x sprayed", ">=", 2)
    for state, change, links_left in [
        ("half-rate", f"rate={SIM_RATE_BPS // 2}", SPINES - 0.5),
        ("dead", "down", SPINES - 1),
    ]:
        share = min(share_of_possible(bench, leaf, change, links_left) for leaf in range(LEAVES))
        yield judge(f"{name}: worst {state} link", 100 * share, "% of possible", ">=", 90)


def incast(bench: Bench) -> Iterator[Row]:
    hosts = INCAST_SENDERS + 1
    for shape, topology in [
        ("star", f"star:hosts={hosts}"),
        ("leaf-spine", f"leaf-spine:leaves=3,spines=11,hosts={hosts}"),
    ]:
        run = bench.sim(topology, "incast", *once(MIB))
        name = f"sim {shape}, {INCAST_SENDERS}-to-1 incast of 1 MB"
        busy = wire_us(INCAST_SENDERS * MIB) / run["time_us"]
        yield judge(f"{name}: last link", 100 * busy, "% busy", ">=", 95)
        yield judge(f"{name}: timeouts", run["timeouts"], "", "<=", 0)


SECTIONS: Sections = {"spray": spray, "incast": incast}
