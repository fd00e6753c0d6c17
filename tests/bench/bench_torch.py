"""PyTorch's all_reduce on Sumwire, against Gloo on a shaped Linux bridge and against libsumwire.

The ranks of both backends stay up, and take turns with sumwire-perf.
"""

from __future__ import annotations

from collections.abc import Iterator

from bridge import shaped_bridge
from harness import MIB, Bench, Row, Sections, interleave, judge, show
from torch_ranks import gloo_timer, rank_command, timer

HOSTS, RATE_BPS, TENSOR_BYTES = 8, 10**9, 32 * MIB
ROUNDS, ITERATIONS = 5, 3


def against_gloo(bench: Bench) -> Iterator[Row]:
    options = ("-b", TENSOR_BYTES, "-e", TENSOR_BYTES, "-d", "f32", "-w", 1, "-n", ITERATIONS)
    run = [bench.build / "control/cli/sumwire", "lab", "run", "--"]
    rank = rank_command(bench, "sumwire", TENSOR_BYTES, ITERATIONS)
    with (
        bench.lab(f"star:hosts={HOSTS}", "--rate", RATE_BPS),
        timer(bench, [[*run, *rank]]) as time_ours,
        shaped_bridge(HOSTS, RATE_BPS) as hosts,
        gloo_timer(bench, hosts, TENSOR_BYTES, ITERATIONS) as (pieces, time_gloo),
    ):
        runs = {
            "ours": lambda: time_ours(1),
            "library": lambda: bench.perf("allreduce", *options)["time_us"],
            "gloo": time_gloo,
        }
        ours, library, gloo = interleave(ROUNDS, runs).values()
    yield show(f"torch, 32 MB f32: Gloo, at its best in {pieces} calls", gloo / 1e3, "ms")
    yield show("torch, 32 MB f32: Sumwire", ours / 1e3, "ms")
    yield judge("torch, 32 MB f32: faster than Gloo", gloo / ours, "times", ">=", 1.6)
    overhead = 100 * ((ours / library).median - 1)
    yield judge("torch, 32 MB f32: time over libsumwire's", overhead, "%", "<", 5)


SECTIONS: Sections = {"torch": against_gloo}
