"""Ranks of PyTorch that stay up and time all_reduce on request: Gloo's as a peer, or ours."""

from __future__ import annotations

import contextlib
import functools
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bridge import IFACE, Host
from harness import Bench

TESTS = Path(__file__).resolve().parents[1] / "torch"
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


def rank_command(bench: Bench, backend: str, size: int, iterations: int) -> list[object]:
    return [find_python(bench), TESTS / "timing.py", backend, size, iterations]


@functools.cache
def find_python(bench: Bench) -> str:
    return subprocess.check_output([TESTS / "environment.sh", bench.build], text=True).strip()


@contextlib.contextmanager
def gloo_timer(
    bench: Bench, hosts: list[Host], size: int, iterations: int
) -> Iterator[tuple[int, Callable[[], float]]]:
    """Yields the number of overlapping calls that suits Gloo best, and a timer of that."""
    job = [f"WORLD_SIZE={len(hosts)}", f"MASTER_ADDR={hosts[0].address}", "MASTER_PORT=29500"]
    command = rank_command(bench, "gloo", size, iterations)
    commands = [[*host.enter, "env", f"RANK={n}", *job, *command] for n, host in enumerate(hosts)]
    with timer(bench, commands) as time_us:
        best = min(GLOO_PIECES, key=time_us)
        yield best, lambda: time_us(best)
