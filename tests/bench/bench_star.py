"""All-reduce through one live switch: line rate, loss, a lab at rest and a rank's memory."""

from __future__ import annotations

import functools
import hashlib
import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import MIB, Bench, Row, Sections, judge

HOSTS = 8
STAR = f"star:hosts={HOSTS}"
RATE_BPS = 1e9
TENSOR_BYTES = 32 * MIB
ELEMENTS = ("f32", "bf16", "e4m3", "e5m2")
# Clears the top bit of every type's exponent, so that random inputs hold no NaN or infinity.
FINITE = bytes(byte & 0xBF for byte in range(256))
IDLE_S = 5

PEAK_KIB_OF = """
import os, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
os.write(1, b"%d\\n" % resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def large(bench: Bench, element: str) -> Any:
    size = ("-b", TENSOR_BYTES, "-e", TENSOR_BYTES)
    return bench.perf("allreduce", *size, "-d", element, "-w", 1, "-n", 5)


@functools.cache
def clean_runs(bench: Bench) -> dict[str, Any]:
    """The large all-reduce of each type without loss, measured once for all sections."""
    with bench.lab(STAR, "--rate", "1G"):
        return {element: large(bench, element) for element in ELEMENTS}


def reduce_files(bench: Bench, element: str) -> list[bytes]:
    """Each rank's sum of the files in.RANK, as a digest."""
    files = ("--input", "in.{rank}", "--output", "out.{rank}")
    bench.perf("allreduce", "-d", element, *files, "-w", 0, "-n", 1)
    outputs = [bench.scratch / f"out.{rank}" for rank in range(HOSTS)]
    digests = [hashlib.sha256(output.read_bytes()).digest() for output in outputs]
    for output in outputs:
        output.unlink()
    return digests


def line_rate(bench: Bench) -> Iterator[Row]:
    for element, run in clean_runs(bench).items():
        share = TENSOR_BYTES * 8 / (run["time_us"] / 1e6) / RATE_BPS
        yield judge(f"1G, 32 MB {element}: payload", 100 * share, "% of link", ">=", 95)
        sent = run["tx_bytes_per_host"] / TENSOR_BYTES
        yield judge(f"1G, 32 MB {element}: sent by a host", sent, "x tensor", "<=", 1.03)


def loss(bench: Bench) -> Iterator[Row]:
    for rank in range(HOSTS):
        noise = random.Random(rank).randbytes(TENSOR_BYTES)
        (bench.scratch / f"in.{rank}").write_bytes(noise.translate(FINITE))
    clean = clean_runs(bench)
    with bench.lab(STAR, "--rate", "1G"):
        expected = {element: reduce_files(bench, element) for element in clean}
    with bench.lab(STAR, "--rate", "1G", "--loss", "1%"):
        for element, run in clean.items():
            pairs = zip(reduce_files(bench, element), expected[element], strict=True)
            differing = sum(got != wanted for got, wanted in pairs)
            yield judge(f"1% loss, 32 MB {element}: other bits", differing, "ranks", "<=", 0)
            kept = run["time_us"] / large(bench, element)["time_us"]
            yield judge(f"1% loss, 32 MB {element}: speed", 100 * kept, "% of clean", ">=", 93)
        small = bench.perf("allreduce", "-b", 8, "-e", 8, "-n", 5000)
        yield judge("1% loss, 8 B: p99 of 5,000", small["p99_us"] / 1e3, "ms", "<", 5)


def cpu_seconds(pid: int) -> float:
    """User and system time of all threads: fields 14 and 15 of proc(5)."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def at_rest(pid: int, when: str) -> Iterator[Row]:
    before = cpu_seconds(pid)
    time.sleep(IDLE_S)
    busy = (cpu_seconds(pid) - before) / IDLE_S
    yield judge(f"idle lab, {when}: CPU", 100 * busy, "% of a core", "<", 2)
    resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    yield judge(f"idle lab, {when}: resident", resident / MIB, "MB", "<", 256)


def idle(bench: Bench) -> Iterator[Row]:
    start = time.monotonic()
    with bench.lab(STAR, "--rate", "1G") as pid:
        yield judge("lab up", time.monotonic() - start, "s", "<=", 2)
        yield from at_rest(pid, "fresh")
        large(bench, "f32")
        yield from at_rest(pid, "after a job")


def memory(bench: Bench) -> Iterator[Row]:
    beyond = []
    with bench.lab(STAR):
        for size in (TENSOR_BYTES, 4 * TENSOR_BYTES):
            perf = ("sumwire-perf", "allreduce", "--in-place", "-b", size, "-e", size)
            wrapped = (sys.executable, "-c", PEAK_KIB_OF, *perf, "-w", 0, "-n", 2)
            peak_kib = max(map(int, bench.sumwire("lab", "run", "--", *wrapped).split()))
            beyond.append((peak_kib * 1024 - size) / MIB)
            yield Row(f"rank's peak less its {size // MIB} MB tensor", beyond[-1], "MB")
    # The kernel counts resident pages in batches, so equal peaks do not read quite equal.
    yield judge("growth of that with the tensor", beyond[1] - beyond[0], "MB", "<", 1)


SECTIONS: Sections = {"rate": line_rate, "loss": loss, "idle": idle, "memory": memory}
