"""Open MPI as a peer: allreduce_mpi.c over TCP on a Linux bridge, or over shared memory."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge import IFACE, Host
from harness import Bench, Row, output_of

MISSING = Row("MPI: install libopenmpi-dev and openmpi-bin, and build again", None, "")
MPIRUN = ("mpirun.openmpi", "--allow-run-as-root")
OWN_CHOICE = "ignore"  # as an algorithm
# Where ranks outnumber cores, it is a hundred times slower if it spins or binds.
COMMON: dict[str, object] = {
    "coll_tuned_use_dynamic_rules": 1,
    "pml": "ob1",
    "mpi_yield_when_idle": 1,
    "hwloc_base_binding_policy": "none",
    "rtc_hwloc_vmhole": "none",
}
TCP: dict[str, object] = {
    "btl": "tcp,self",
    "btl_tcp_if_include": IFACE,
    "oob_tcp_if_include": IFACE,
    "orte_leave_session_attached": 1,
    "plm_rsh_no_tree_spawn": 1,
    "if_base_do_not_resolve": 1,
}
# Open MPI 5 starts ranks with PRRTE, which has its own names for these.
PRRTE_NAMES = {
    "hwloc_base_binding_policy": "hwloc_default_binding_policy",
    "oob_tcp_if_include": "prte_if_include",
    "orte_leave_session_attached": "prte_leave_session_attached",
    "orte_tmpdir_base": "prte_tmpdir_base",
    "plm_rsh_agent": "plm_ssh_agent",
    "plm_rsh_no_tree_spawn": "plm_ssh_no_tree_spawn",
}
# Its algorithms allocate a tensor in every call. This spares them the page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def program(bench: Bench) -> Path:
    return bench.build / "tests/bench/bench-mpi"


def write_agent(path: Path, hosts: list[Host]) -> Path:
    """Stands in for ssh. It is called from a host, and so is in the user namespace already."""
    cases = []
    for host in hosts:
        enter = shlex.join(word for word in host.enter if word != "--user")
        cases.append(f'{host.name}) shift; exec {enter} sh -c "$*";;')
    path.write_text("\n".join(["#!/bin/sh", "case $1 in", *cases, "esac", ""]))
    path.chmod(0o700)
    return path


def run(
    bench: Bench, command: Sequence[object], transport: Mapping[str, object], algorithm: str
) -> float:
    own = {"coll_tuned_allreduce_algorithm": algorithm, "orte_tmpdir_base": bench.scratch}
    given = (*COMMON.items(), *transport.items(), *own.items())
    settings = {f"OMPI_MCA_{name}": str(value) for name, value in given}
    settings |= {
        f"PRTE_MCA_{PRRTE_NAMES[name]}": str(value) for name, value in given if name in PRRTE_NAMES
    }
    return float(output_of(*command, env=bench.env | settings | KEEP_MEMORY))


def over_tcp(
    bench: Bench, hosts: list[Host], command: Sequence[object], algorithm: str, **settings: object
) -> float:
    names = ",".join(host.name for host in hosts)
    transport = TCP | settings | {"plm_rsh_agent": str(write_agent(bench.scratch / "agent", hosts))}
    return run(bench, (*hosts[0].enter, *MPIRUN, "--host", names, *command), transport, algorithm)


def over_memory(bench: Bench, ranks: int, command: Sequence[object], algorithm: str) -> float:
    mpirun = (*MPIRUN, "--oversubscribe", "-n", ranks)
    return run(bench, (*mpirun, *command), {"btl": "vader,self"}, algorithm)
