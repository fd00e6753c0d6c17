"""Measures Sumwire against its targets. Exits with 1 if one is missed. Use a quiet machine."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

MIB = 1 << 20
HOSTS = 8
RATE_BPS = 1e9
TENSOR_BYTES = 32 * MIB
ELEMENTS = ("f32", "bf16", "e4m3", "e5m2")
# Clears the top bit of every type's exponent, so that random inputs hold no NaN or infinity.
FINITE = bytes(byte & 0xBF for byte in range(256))
FOLD_TARGETS = {"f32": 0.8, "bf16": 0.8, "e4m3": 0.3, "e5m2": 0.3}
IDLE_S = 5
TIMEOUT_S = 300

PEAK_KIB_OF = """
import os, resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
os.write(1, b"%d\\n" % resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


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
        self.clean_runs: dict[str, Any] = {}

    def sumwire(self, *args: object) -> str:
        return output_of(self.build / "control/cli/sumwire", *args, env=self.env, cwd=self.scratch)

    @contextlib.contextmanager
    def lab(self, *options: str) -> Iterator[int]:
        """Yields the daemon's pid."""
        shown = self.sumwire("--json", "lab", "up", f"star:hosts={HOSTS}", *options)
        try:
            yield json.loads(shown)["pid"]
        finally:
            self.sumwire("lab", "down")

    def allreduce(self, *args: object) -> Any:
        """One row of sumwire-perf, which fails on a wrong result."""
        report = self.sumwire("lab", "run", "--", "sumwire-perf", "allreduce", "--json", *args)
        return json.loads(report)["results"][0]

    def large(self, element: str) -> Any:
        size = ("-b", TENSOR_BYTES, "-e", TENSOR_BYTES)
        return self.allreduce(*size, "-d", element, "-w", 1, "-n", 5)

    def clean(self) -> dict[str, Any]:
        """The large all-reduce of each type without loss, measured once for all sections."""
        if not self.clean_runs:
            with self.lab("--rate", "1G"):
                self.clean_runs = {element: self.large(element) for element in ELEMENTS}
        return self.clean_runs

    def reduce_files(self, element: str) -> list[bytes]:
        """Each rank's sum of the files in.RANK, as a digest."""
        files = ("--input", "in.{rank}", "--output", "out.{rank}")
        self.allreduce("-d", element, *files, "-w", 0, "-n", 1)
        outputs = [self.scratch / f"out.{rank}" for rank in range(HOSTS)]
        digests = [hashlib.sha256(output.read_bytes()).digest() for output in outputs]
        for output in outputs:
            output.unlink()
        return digests


def line_rate(bench: Bench) -> Iterator[Row]:
    for element, run in bench.clean().items():
        share = TENSOR_BYTES * 8 / (run["time_us"] / 1e6) / RATE_BPS
        yield judge(f"1G, 32 MB {element}: payload", 100 * share, "% of link", ">=", 95)
        sent = run["tx_bytes_per_host"] / TENSOR_BYTES
        yield judge(f"1G, 32 MB {element}: sent by a host", sent, "x tensor", "<=", 1.03)


def loss(bench: Bench) -> Iterator[Row]:
    for rank in range(HOSTS):
        noise = random.Random(rank).randbytes(TENSOR_BYTES)
        (bench.scratch / f"in.{rank}").write_bytes(noise.translate(FINITE))
    clean = bench.clean()
    with bench.lab("--rate", "1G"):
        expected = {element: bench.reduce_files(element) for element in clean}
    with bench.lab("--rate", "1G", "--loss", "1%"):
        for element, run in clean.items():
            pairs = zip(bench.reduce_files(element), expected[element], strict=True)
            differing = sum(got != wanted for got, wanted in pairs)
            yield judge(f"1% loss, 32 MB {element}: other bits", differing, "ranks", "<=", 0)
            kept = run["time_us"] / bench.large(element)["time_us"]
            yield judge(f"1% loss, 32 MB {element}: speed", 100 * kept, "% of clean", ">=", 93)
        small = bench.allreduce("-b", 8, "-e", 8, "-n", 5000)
        yield judge("1% loss, 8 B: p99 of 5,000", small["p99_us"] / 1e3, "ms", "<", 5)


def fold(bench: Bench) -> Iterator[Row]:
    results = json.loads(output_of(bench.build / "tests/bench/bench-fold"))["results"]
    ratios = {(result["variant"], result["type"]): result["ratio"] for result in results}
    for element, bound in FOLD_TARGETS.items():
        name = f"fold 8 x 8 KB {element}, avx512"
        if (ratio := ratios.pop(("avx512", element), None)) is None:
            yield Row(name, None, "", f">= {bound}", "not measured: no AVX-512")
        else:
            yield judge(name, ratio, "x memcpy", ">=", bound)
    for (variant, element), ratio in ratios.items():
        if element in FOLD_TARGETS:
            yield Row(f"fold 8 x 8 KB {element}, {variant}", ratio, "x memcpy")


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
    with bench.lab("--rate", "1G") as pid:
        yield judge("lab up", time.monotonic() - start, "s", "<=", 2)
        yield from at_rest(pid, "fresh")
        bench.large("f32")
        yield from at_rest(pid, "after a job")


def memory(bench: Bench) -> Iterator[Row]:
    beyond = []
    with bench.lab():
        for size in (TENSOR_BYTES, 4 * TENSOR_BYTES):
            perf = ("sumwire-perf", "allreduce", "--in-place", "-b", size, "-e", size)
            wrapped = (sys.executable, "-c", PEAK_KIB_OF, *perf, "-w", 0, "-n", 2)
            peak_kib = max(map(int, bench.sumwire("lab", "run", "--", *wrapped).split()))
            beyond.append((peak_kib * 1024 - size) / MIB)
            yield Row(f"rank's peak less its {size // MIB} MB tensor", beyond[-1], "MB")
    # The kernel counts resident pages in batches, so equal peaks do not read quite equal.
    yield judge("growth of that with the tensor", beyond[1] - beyond[0], "MB", "<", 1)


SECTIONS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "rate": line_rate,
    "loss": loss,
    "fold": fold,
    "idle": idle,
    "memory": memory,
}


def cpu_model() -> str:
    described = output_of("lscpu", env={**os.environ, "LC_ALL": "C"}).splitlines()
    models = [line.partition(":")[2].strip() for line in described if "Model name:" in line]
    return f"{', '.join(models)}, {len(os.sched_getaffinity(0))} cores"


def print_line(name: str, target: str, measured: str, unit: str, verdict: str) -> None:
    print(f"{name:<38} {target:>8} {measured:>9} {unit:<12} {verdict}".rstrip(), flush=True)


def measure(bench: Bench, section: str) -> Iterator[Row]:
    """A program that fails has said why on stderr. The other sections still run."""
    try:
        yield from SECTIONS[section](bench)
    except (subprocess.SubprocessError, OSError) as error:
        print(f"{section}: {error}", file=sys.stderr)
        yield Row(f"{section}: did not finish", None, "", "", "missed")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="meson's build directory")
    names = ", ".join(SECTIONS)
    parser.add_argument("sections", nargs="*", help=f"some of {names}; default: all")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    arguments = parser.parse_intermixed_args()
    for section in set(arguments.sections) - set(SECTIONS):
        parser.error(f'no section "{section}"; there are {names}')
    return arguments


def main() -> int:
    arguments = parse_arguments()
    rows = []
    if not arguments.json:
        print(f"CPU: {cpu_model()}; labs have {HOSTS} hosts\n")
        print_line("", "TARGET", "MEASURED", "", "")
    with tempfile.TemporaryDirectory(prefix="sumwire-bench-", dir="/tmp") as scratch:
        bench = Bench(arguments.build.resolve(), Path(scratch))
        for section in arguments.sections or SECTIONS:
            for row in measure(bench, section):
                rows.append({"section": section, **asdict(row)})
                if not arguments.json:
                    measured = "-" if row.measured is None else f"{row.measured:.4g}"
                    print_line(row.name, row.target, measured, row.unit, row.verdict)
    if arguments.json:
        print(json.dumps({"cpu": cpu_model(), "results": rows}, indent=2))
    return int(any(row["verdict"] == "missed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
