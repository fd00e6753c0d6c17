"""PyTorch's all_reduce on Sumwire, against Gloo on a shaped Linux bridge and against libsumwire.

The ranks of both backends stay up, and take turns with sumwire-perf.
"""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

from bridge import IFACE, shaped_bridge
from harness import MIB, Bench, Row, Sections, judge

TESTS = Path(__file__).resolve().parents[1] / "torch"
HOSTS, RATE_BPS, TENSOR_BYTES = 8, 10**9, 32 * MIB
ROUNDS, ITERATIONS = 5, 3
# Gloo has one algorithm on CPUs, a ring, but two threads, which it uses for calls that overlap.
GLOO_PIECES = (1, 2, 8)
ENV = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": IFACE, "TORCH_CPP_LOG_LEVEL": "ERROR"}

Timer = Callable[[int], float]


@contextlib.contextmanager
def timer(bench: Bench, commands: Sequence[Sequence[object]]) -> Iterator[Timer]:
    """Starts the commands, of which the first is or holds rank 0 of timing.py."""
    with contextlib.ExitStack() as stack:
        processes = []
        for command in commands:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=bench.env | ENV,
                text=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.terminate)
        first = processes[0]

        def time_us(pieces: int) -> float:
            assert first.stdout
            print(pieces, file=first.stdin, flush=True)
            if not (answer := first.stdout.readline()):
                raise subprocess.CalledProcessError(first.wait(), first.args)
            return float(answer)

        yield time_us
        first.communicate()


def rank_command(python: str, backend: str) -> list[object]:
    return [python, TESTS / "timing.py", backend, TENSOR_BYTES, ITERATIONS]


@contextlib.contextmanager
def sumwire_timer(bench: Bench, python: str) -> Iterator[Timer]:
    run = [bench.build / "control/cli/sumwire", "lab", "run", "--"]
    with (
        bench.lab(f"star:hosts={HOSTS}", "--rate", RATE_BPS),
        timer(bench, [[*run, *rank_command(python, "sumwire")]]) as time_us,
    ):
        yield time_us


@contextlib.contextmanager
def gloo_timer(bench: Bench, python: str) -> Iterator[Timer]:
    with shaped_bridge(HOSTS, RATE_BPS) as hosts:
        job = [f"WORLD_SIZE={HOSTS}", f"MASTER_ADDR={hosts[0].address}", "MASTER_PORT=29500"]
        commands = [
            [*host.enter, "env", f"RANK={rank}", *job, *rank_command(python, "gloo")]
            for rank, host in enumerate(hosts)
        ]
        with timer(bench, commands) as time_us:
            yield time_us


def median_ratio(above: Sequence[float], below: Sequence[float]) -> float:
    return median(a / b for a, b in zip(above, below, strict=True))


def against_gloo(bench: Bench) -> Iterator[Row]:
    python = subprocess.check_output([TESTS / "environment.sh", bench.build], text=True).strip()
    options = ("-b", TENSOR_BYTES, "-e", TENSOR_BYTES, "-d", "f32", "-w", 1, "-n", ITERATIONS)
    ours, library, gloo = [], [], []
    with sumwire_timer(bench, python) as time_ours, gloo_timer(bench, python) as time_gloo:
        best = min(GLOO_PIECES, key=time_gloo)
        for _ in range(ROUNDS):
            ours.append(time_ours(1))
            library.append(bench.perf("allreduce", *options)["time_us"])
            gloo.append(time_gloo(best))
    yield Row(f"torch, 32 MB f32: Gloo, at its best in {best} calls", median(gloo) / 1e3, "ms")
    yield Row("torch, 32 MB f32: Sumwire", median(ours) / 1e3, "ms")
    yield judge("torch, 32 MB f32: faster than Gloo", median_ratio(gloo, ours), "times", ">=", 1.6)
    overhead = 100 * (median_ratio(ours, library) - 1)
    yield judge("torch, 32 MB f32: time over libsumwire's", overhead, "%", "<", 5)


SECTIONS: Sections = {"torch": against_gloo}
