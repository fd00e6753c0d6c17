"""A daemon that runs alone, and machines around it, in network namespaces of the test's own."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import random
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from harness import TIMEOUT_S, Sumwire, descriptors_at_rest, finish, program, wait_until

ETH_P_ALL = 3
SEND_SOCKET = """
import socket, sys
channel, *kind = map(int, sys.argv[1:])
made = socket.socket(*kind)
socket.send_fds(socket.socket(fileno=channel), [b"."], [made.fileno()])
"""


class Namespace(Sumwire):
    """Calling it runs a command inside. It lasts as long as its first process."""

    def __init__(self, env: dict[str, str], parent: Namespace | None = None) -> None:
        maker = [*parent.command, "unshare", "-n"] if parent else ["unshare", "-Urn"]
        super().__init__(env, maker)
        holder = self.start("sh", "-c", "echo; exec cat", stdin=subprocess.PIPE)
        assert holder.stdout
        if not holder.stdout.readline():
            pytest.skip(f"no namespaces here: {finish(holder, None).stderr}")
        self.pid = holder.pid
        self.command = ["nsenter", f"-t{self.pid}", "-U", "-n", "--preserve-credentials"]
        # Without IPv6, a link that comes up sends nothing by itself.
        self.set_ipv6("default", False)

    def set_ipv6(self, interface: str, enabled: bool) -> None:
        path = f"/proc/sys/net/ipv6/conf/{interface}/disable_ipv6"
        self("sh", "-c", f"[ ! -e {path} ] || echo {int(not enabled)} > {path}")

    def ip(self, *lines: str) -> None:
        self("ip", "-batch", "-", input="\n".join(lines))

    def link(self, name: str) -> Any:
        return json.loads(self("ip", "-j", "-d", "-s", "link", "show", name).stdout)[0]

    def socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        """A socket of this namespace, for the test's own process."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            numbers = map(int, (theirs.fileno(), family, kind, protocol))
            self(sys.executable, "-ISc", SEND_SOCKET, *numbers, pass_fds=[theirs.fileno()])
            made = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        made.settimeout(TIMEOUT_S)
        return made


class Machine(Namespace):
    """Machine N has 198.18.0.N on eth0."""

    def __init__(self, parent: Namespace, number: int) -> None:
        super().__init__(parent.env, parent)
        self.address = f"198.18.0.{number}"
        self.mac = bytes([2, 0, 0, 0, 0, number])

    def configure(self, mtu: int) -> None:
        self.ip(
            f"link set eth0 address {self.mac.hex(':')} mtu {mtu} up",
            f"address add {self.address}/15 dev eth0",
        )

    def ping(self, other: Machine, size: int = 56) -> None:
        self("ping", "-c1", "-i0.2", f"-w{TIMEOUT_S / 2:.0f}", "-Mdo", f"-s{size}", other.address)

    def raw_socket(self) -> socket.socket:
        raw = self.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        # Python would look the name up in the test's namespace, but asks through this socket.
        raw.bind(("eth0", ETH_P_ALL))
        return raw


class Daemon(Sumwire):
    """sumwired, and the sumwire command aimed at it: daemon.json("counters")."""

    def __init__(self, site: Site, name: str, ports: Sequence[str], options: Sequence[str]) -> None:
        self.socket = site.runtime_dir / f"{name}.control"
        super().__init__(site.env, [program("sumwire"), "--socket", self.socket])
        switch = {"name": "s1", "address": f"198.19.255.{254 - len(site.daemons)}", "ports": ports}
        self.site, self.topology = site, json.dumps({"switches": [switch]})
        self.words = (program("sumwired"), "/dev/stdin", "--socket", self.socket, *options)
        self.launch()

    def launch(self) -> None:
        """Again after `stop`, with the same file and options."""
        with pipe_holding(self.topology) as topology:
            self.process = self.site.start(*self.words, stdin=topology)
        assert self.process.stdout
        assert "ready" in self.process.stdout.readline(), finish(self.process, None).stderr
        self.log: str | None = None

    def ports(self) -> dict[str, Any]:
        return {port["name"]: port for port in self.json("port", "list")["ports"]}

    def counters(self) -> Any:
        return self.json("counters")["switches"]["s1"]

    def drops(self) -> dict[str, int]:
        return {reason: count for reason, count in self.counters()["drops"].items() if count}

    def wait_for_drop(self, reason: str, count: int = 1) -> None:
        wait_until(lambda: self.drops().get(reason, 0) >= count, f"{count} of {reason}")

    def descriptors(self) -> list[str]:
        return descriptors_at_rest(self.process.pid)

    def pause(self) -> None:
        """Until SIGCONT."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> str:
        """It must end well. Returns its log."""
        if self.log is None:
            self.log = ""
            self.process.send_signal(how)
            self.log = finish(self.process, -how if how == signal.SIGKILL else 0).stderr
        return self.log


class Site(Namespace):
    """The namespace of the daemons."""

    def __init__(self, env: dict[str, str]) -> None:
        super().__init__(env)
        self.daemons: list[Daemon] = []
        self.machines: list[Machine] = []

    def daemon(self, *ports: str, options: Sequence[str] = ()) -> Daemon:
        self.daemons.append(Daemon(self, f"d{len(self.daemons)}", ports, options))
        return self.daemons[-1]

    def _add_machine(self) -> Machine:
        self.machines.append(Machine(self, len(self.machines) + 1))
        return self.machines[-1]

    def behind_veth(self, name: str, mtu: int = 1500) -> Machine:
        machine = self._add_machine()
        self.ip(f"link add {name} mtu {mtu} up type veth peer name eth0 netns {machine.pid}")
        machine.configure(mtu)
        return machine

    def behind_tap(self, name: str, mtu: int = 1500) -> Machine:
        machine = self._add_machine()
        self.ip(f"link set {name} down", f"link set {name} netns {machine.pid} name eth0")
        machine.configure(mtu)
        return machine

    def close(self) -> None:
        with contextlib.ExitStack() as ending:
            ending.callback(super().close)
            for machine in self.machines:
                ending.callback(machine.close)
            for daemon in self.daemons:
                ending.callback(daemon.close)
                ending.callback(daemon.stop)


@contextlib.contextmanager
def pipe_holding(text: str) -> Iterator[int]:
    read_end, write_end = os.pipe()
    os.write(write_end, text.encode())
    os.close(write_end)
    try:
        yield read_end
    finally:
        os.close(read_end)


def needs_taps() -> None:
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        pytest.skip("no /dev/net/tun here")


def transfer(source: Machine, sink: Machine, size: int = 4 << 20, address: str = "") -> None:
    """Sends random bytes over TCP, which must all arrive."""
    data = random.Random(size).randbytes(size)
    address = address or sink.address
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with (
        sink.socket(family, socket.SOCK_STREAM) as listener,
        source.socket(family, socket.SOCK_STREAM) as client,
        ThreadPoolExecutor(1) as sender,
    ):
        listener.bind((address, 0))
        listener.listen()
        client.connect(listener.getsockname())
        sending = sender.submit(client.sendall, data)
        with listener.accept()[0] as server, server.makefile("rb") as stream:
            server.settimeout(TIMEOUT_S)
            assert hashlib.sha256(stream.read(size)).digest() == hashlib.sha256(data).digest()
        sending.result()


def vhost(directory: Path, name: str) -> str:
    return f"vhost:{directory / name}"
