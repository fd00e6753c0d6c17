"""Records cases anew in labs, and rewrites their expectations. `sumwire` must be on the PATH."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from generate import save
from golden import OPERATORS, SIZES, Tensors

HERE = Path(__file__).resolve().parent
TIMEOUT_S = 60
STAR = "hosts: 3\nmtu: 1280\n"
LOSSY = STAR + "link_defaults: {loss: 8%, duplicate: 8%, jitter: 100us}\n"
LEAF_SPINE = """\
mtu: 1280
switches: [leaf1, leaf2, spine1, spine2]
hosts: 8
links: [h1:leaf1, h2:leaf1, h3:leaf1, h4:leaf1, h5:leaf2, h6:leaf2, h7:leaf2, h8:leaf2,
        leaf1:spine1, leaf1:spine2, leaf2:spine1, leaf2:spine2]
"""


@dataclass(frozen=True)
class Allreduce:
    """One job for each operator."""

    kind: str
    topology: str = STAR
    ranks: int = 3
    size_bytes: int = 2600
    transport: str = "vhost"

    def tensors(self) -> Tensors:
        return Tensors(self.kind, self.ranks, self.size_bytes)


ALLREDUCES = {f"allreduce-{kind}": Allreduce(kind) for kind in SIZES if kind != "i32"} | {
    "allreduce-i32-leaf-spine": Allreduce("i32", LEAF_SPINE, ranks=8, size_bytes=1400),
    "allreduce-bf16-lossy": Allreduce("bf16", LOSSY, size_bytes=12000),
    "allreduce-f32-lossy-udp": Allreduce("f32", LOSSY, size_bytes=8000, transport="udp"),
}


def sumwire(*args: object) -> None:
    words = ["sumwire", *(str(arg) for arg in args)]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL, timeout=TIMEOUT_S)


def allreduce(case: Allreduce) -> None:
    tensors = case.tensors()
    for rank in range(case.ranks):
        Path(f"in.{rank}").write_bytes(tensors.input(rank))
    for operator in OPERATORS:
        perf = f"sumwire-perf allreduce -d {case.kind} -o {operator}"
        files = "--input", "in.{rank}", "--output", "out.{rank}"
        sumwire(
            "lab", "run", "--", "env", f"SUMWIRE_TRANSPORT={case.transport}", *perf.split(), *files
        )


def ping() -> None:
    for target in ("198.18.0.2", "fe80::53:c6ff:fe12:2%eth0"):
        sumwire("lab", "exec", "h1", "--", "ping", "-c3", "-i0.2", target)


def allgather() -> None:
    sumwire("lab", "run", "--", "sumwire-perf", "allgather", "-b6K", "-e6K", "-w0", "-n1")


def hosts_play(role: str) -> None:
    sumwire("lab", "run", "--", sys.executable, HERE / "hosts.py", role)


TRAFFIC: dict[str, Callable[[], None]] = {
    "ping": ping,
    "allgather": allgather,
    "tcp": functools.partial(hosts_play, "tcp"),
    "multicast": functools.partial(hosts_play, "multicast"),
    **{name: functools.partial(allreduce, case) for name, case in ALLREDUCES.items()},
}


@contextlib.contextmanager
def recording(ranks: int) -> Iterator[None]:
    """A lab whose switches' ports to hosts are recorded, in both directions, in input.pcapng."""
    sumwire("lab", "up", "topology.yaml")
    ports = ",".join(f"h{rank + 1}" for rank in range(ranks))
    command = ["sumwire", "capture", "-w", "input.pcapng", "--port", ports]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as capture:
        try:
            assert capture.stderr and b"listening" in capture.stderr.readline()
            yield
        finally:
            sumwire("lab", "down")
            capture.communicate(timeout=TIMEOUT_S)


def record(name: str, cases: Path) -> None:
    case = ALLREDUCES.get(name, Allreduce("", "hosts: 3\nmtu: 1500\n"))
    Path("topology.yaml").write_text(case.topology)
    with recording(case.ranks):
        TRAFFIC[name]()
    save(cases / name, case.topology, Path("input.pcapng").read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(TRAFFIC)}; default: all")
    parser.add_argument("--into", type=Path, default=HERE, help="the folder of the cases")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(TRAFFIC):
        parser.error(f"there is no case {name}")
    cases = arguments.into.resolve()
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch, contextlib.chdir(scratch):
        os.environ.pop("SUMWIRE_LAB", None)
        os.environ["SUMWIRE_RUNTIME_DIR"] = scratch
        for name in arguments.names or TRAFFIC:
            record(name, cases)


if __name__ == "__main__":
    main()
