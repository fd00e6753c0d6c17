"""Switches that take turns on one core: sumwired, Open vSwitch with DPDK, and testpmd.

Each is a process in network and user namespaces of its own, with its files in a folder of its own,
and it dies with the benchmark. They all poll, so each is frozen except while it is measured.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Bench, output_of

CONFINED = ("unshare", "--user", "--map-root-user", "--net", "setpriv", "--pdeathsig", "KILL")
EAL = ("--no-huge", "--no-pci", "--no-shconf", "--no-telemetry", "--legacy-mem")
OTHER_CORE, *_, SWITCH_CORE = 2 * sorted(os.sched_getaffinity(0))
READY_S = 20
PEER_PACKAGES = ("dpdk-dev", "openvswitch-common", "openvswitch-switch", "openvswitch-switch-dpdk")


def unpack_peers(target: Path) -> None:
    """Installing Debian's packages would start their services."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        output_of("apt-get", "-qq", "download", *PEER_PACKAGES, cwd=folder)
        for package in sorted(Path(folder).glob("*.deb")):
            output_of("dpkg-deb", "--extract", package, "root", cwd=folder)
        Path(folder, "root/usr").rename(target)


class Process:
    """Its standard error goes to a file, which an error then quotes."""

    def __init__(self, folder: Path, *command: object, cores: Sequence[int]) -> None:
        self.folder = folder
        self.errors = tempfile.TemporaryFile("w+", dir=folder)  # noqa: SIM115
        # DPDK and Open vSwitch would otherwise use /run, /var and /etc.
        places = ("RUNTIME_DIRECTORY", "OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR")
        self.env = os.environ | dict.fromkeys(places, str(folder))
        self.name = next(word.name for word in command if isinstance(word, Path))
        words = [*CONFINED, "taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
        pipe = subprocess.PIPE
        self.popen = subprocess.Popen(
            words, env=self.env, cwd=folder, stdin=pipe, stdout=pipe, stderr=self.errors, text=True
        )

    def close(self) -> None:
        self.popen.kill()
        self.popen.communicate()
        self.errors.close()

    def failure(self, what: str) -> OSError:
        self.errors.seek(0)
        return OSError(f"{self.name} {what}:\n{self.errors.read()[-2000:]}")

    def expect(self, pattern: str) -> re.Match[str]:
        for line in self.popen.stdout or ():
            if found := re.search(pattern, line):
                return found
        raise self.failure("has ended")

    def say(self, *lines: str) -> None:
        print(*lines, sep="\n", file=self.popen.stdin, flush=True)

    def wait_for(self, *paths: Path) -> None:
        deadline = time.monotonic() + READY_S
        while not all(path.exists() for path in paths):
            if self.popen.poll() is not None or time.monotonic() > deadline:
                raise self.failure(f"did not make {paths[-1].name}")
            time.sleep(0.01)

    def freeze(self) -> None:
        self.popen.send_signal(signal.SIGSTOP)

    @contextlib.contextmanager
    def thawed(self) -> Iterator[None]:
        self.popen.send_signal(signal.SIGCONT)
        try:
            yield
        finally:
            self.freeze()


@dataclass
class Switch:
    process: Process
    delivered: Callable[[], int]  # the frames that its ports have sent so far


class Rig(contextlib.ExitStack):
    """Starts switches, each of which is frozen once it is ready, and ends them."""

    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self.bench = bench

    @functools.cached_property
    def peers(self) -> Path:
        path = self.bench.build / "peers"
        if not path.exists():
            unpack_peers(path)
        return path

    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(dir=self.bench.scratch)))

    def start(self, folder: Path, *command: object, cores: Sequence[int]) -> Process:
        return self.enter_context(contextlib.closing(Process(folder, *command, cores=cores)))

    def sumwired(
        self, topology: dict[str, Any], *options: object, cores: Sequence[int] = (SWITCH_CORE,)
    ) -> Switch:
        folder = self.folder()
        (folder / "topology.yaml").write_text(json.dumps(topology))
        control = ("--socket", folder / "control")
        daemon = (self.bench.build / "switch/sumwired", "topology.yaml", *control, *options)
        process = self.start(folder, *daemon, cores=cores)
        process.expect("ready")
        process.freeze()

        def delivered() -> int:
            ports = json.loads(self.bench.sumwire(*control, "--json", "port", "list"))["ports"]
            return sum(port["tx_frames"] for port in ports if port["spec"] != "link")

        return Switch(process, delivered)

    def testpmd(self, core: int, devices: Sequence[str], *options: object) -> Process:
        """It takes commands on its input."""
        program = ("stdbuf", "-oL", self.peers / "bin/dpdk-testpmd")
        eal = (*EAL, "-m", 256, f"--lcores=0@{core},1@{core}", *(f"--vdev={d}" for d in devices))
        buffers = ("--total-num-mbufs=8192", "--no-mlockall")
        process = self.start(
            self.folder(), *program, *eal, "--", "-i", *buffers, *options, cores=[core]
        )
        process.expect("^Done")
        process.freeze()
        return process

    def ovs(
        self, ports: Sequence[Sequence[str]], *settings: str, flows: Sequence[str] = ()
    ) -> Switch:
        """A bridge with those OpenFlow rules, or with the NORMAL action. A port is the settings of
        its Interface record."""
        folder = self.folder()
        schema = self.peers / "share/openvswitch/vswitch.ovsschema"
        database, remote = folder / "conf.db", f"unix:{folder}/db.sock"
        output_of(*CONFINED, self.peers / "bin/ovsdb-tool", "create", database, schema)
        server = (self.peers / "sbin/ovsdb-server", database, f"--remote=p{remote}")
        database_server = self.start(folder, *server, cores=[OTHER_CORE])
        database_server.wait_for(folder / "db.sock")

        def run(tool: str, *args: object) -> str:
            command = (*CONFINED, self.peers / "bin" / tool, f"--timeout={READY_S}", *args)
            return output_of(*command, env=database_server.env)

        settings += (
            "dpdk-init=true",
            "per-port-memory=true",
            f"pmd-cpu-mask={1 << SWITCH_CORE:x}",
            f"dpdk-extra={json.dumps(' '.join((*EAL, '-m', '512')))}",
        )
        configuration = (f"other_config:{setting}" for setting in settings)
        run("ovs-vsctl", "--no-wait", "init", "--", "set", "Open_vSwitch", ".", *configuration)
        daemon = self.peers / "lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk"
        process = self.start(folder, daemon, remote, cores=[OTHER_CORE, SWITCH_CORE])
        words = ["add-br", "br0", "--", "set", "Bridge", "br0", "datapath_type=netdev"]
        for number, port in enumerate(ports):
            words += ["--", "add-port", "br0", f"p{number}"]
            words += ["--", "set", "Interface", f"p{number}", *port]
        run("ovs-vsctl", *words)
        if flows:
            (folder / "flows").write_text("\n".join(flows))
            run("ovs-ofctl", "-OOpenFlow13", "replace-flows", "br0", folder / "flows")
        process.freeze()

        def delivered() -> int:
            shown = run("ovs-ofctl", "dump-ports", "br0")
            return sum(map(int, re.findall(r"port +\d+:.*\n +tx pkts=(\d+)", shown)))

        return Switch(process, delivered)


def rate_mpps(bench: Bench, switch: Process, count: Callable[[], int]) -> float:
    """How fast a count rises, once caches are warm."""
    time.sleep(0.05)
    first, start = count(), time.monotonic()
    time.sleep(0.15 if bench.quick else 0.25)
    frames = count() - first
    if not frames:
        raise switch.failure("has stopped forwarding")
    return frames / (time.monotonic() - start) / 1e6
