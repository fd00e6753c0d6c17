"""MPI_Allreduce through the adapter, against Open MPI on a Linux bridge and against libsumwire."""

from __future__ import annotations

import json
import shlex
import statistics
from collections.abc import Iterator
from pathlib import Path

from bridge import IFACE, Host, shaped_bridge
from harness import MIB, Bench, Row, Sections, judge, output_of

HOSTS = 8
RATE_BPS = 10**9
TENSOR_BYTES = 32 * MIB
WARMUPS, ITERATIONS, ROUNDS = 1, 4, 3
PEER_SETTINGS = {
    "coll_tuned_use_dynamic_rules": 1,
    "coll_tuned_allreduce_algorithm": "ring",
    "pml": "ob1",
    "btl": "tcp,self",
    "btl_tcp_if_include": IFACE,
    "oob_tcp_if_include": IFACE,
    "mpi_yield_when_idle": 1,
    "hwloc_base_binding_policy": "none",
    "rtc_hwloc_vmhole": "none",
    "orte_leave_session_attached": 1,
    "plm_rsh_no_tree_spawn": 1,
    "if_base_do_not_resolve": 1,
}


def write_agent(path: Path, hosts: list[Host]) -> Path:
    """Stands in for ssh. It is called from a host, and so is in the user namespace already."""
    cases = []
    for host in hosts:
        enter = shlex.join(word for word in host.enter if word != "--user")
        cases.append(f'{host.name}) shift; exec {enter} sh -c "$*";;')
    path.write_text("\n".join(["#!/bin/sh", "case $1 in", *cases, "esac", ""]))
    path.chmod(0o700)
    return path


def on_bridge(bench: Bench, hosts: list[Host], program: tuple[object, ...]) -> float:
    settings = PEER_SETTINGS | {
        "plm_rsh_agent": write_agent(bench.scratch / "agent", hosts),
        "orte_tmpdir_base": bench.scratch,
    }
    env = bench.env | {f"OMPI_MCA_{name}": str(value) for name, value in settings.items()}
    names = ",".join(host.name for host in hosts)
    mpirun = ("mpirun.openmpi", "--allow-run-as-root", "--host", names)
    return float(output_of(*hosts[0].enter, *mpirun, *program, env=env))


def in_lab(bench: Bench, program: tuple[object, ...]) -> float:
    before = chunks_reduced(bench)
    time_us = float(bench.sumwire("lab", "mpirun", "--", *program))
    if chunks_reduced(bench) - before < ITERATIONS * TENSOR_BYTES / 9000:
        raise RuntimeError("the switch did not reduce the tensor")
    return time_us


def chunks_reduced(bench: Bench) -> int:
    return int(json.loads(bench.sumwire("--json", "counters"))["switches"]["s1"]["chunks_reduced"])


def allreduce(bench: Bench) -> Iterator[Row]:
    path = bench.build / "tests/bench/bench-mpi"
    if not path.exists():
        yield Row("MPI: install libopenmpi-dev and openmpi-bin, and build again", None, "")
        return
    program = (path, TENSOR_BYTES, WARMUPS, ITERATIONS)
    perf = ("-b", TENSOR_BYTES, "-e", TENSOR_BYTES, "-w", WARMUPS, "-n", ITERATIONS)
    with (
        bench.lab(f"star:hosts={HOSTS}", "--rate", RATE_BPS),
        shaped_bridge(HOSTS, RATE_BPS) as hosts,
    ):
        rounds = [
            (
                on_bridge(bench, hosts, program),
                in_lab(bench, program),
                bench.perf("allreduce", *perf)["time_us"],
            )
            for _ in range(ROUNDS)
        ]
    name = f"1G star of {HOSTS}, 32 MB f32"
    paths = ("Open MPI's ring on a bridge", "MPI_Allreduce", "libsumwire")
    for what, times_us in zip(paths, zip(*rounds, strict=True), strict=True):
        yield Row(f"{name}: {what}", statistics.median(times_us) / 1000, "ms")
    speedup = statistics.median(ring / adapter for ring, adapter, _ in rounds)
    yield judge(f"{name}: MPI_Allreduce", speedup, "x Open MPI", ">=", 1.65)
    cost = statistics.median(adapter / library - 1 for _, adapter, library in rounds)
    yield judge(f"{name}: MPI adapter", 100 * cost, "% over libsumwire", "<", 5)


SECTIONS: Sections = {"mpi": allreduce}
