"""The network of the programs that Sumwire is compared with: hosts on a Linux bridge.

    with shaped_bridge(hosts=8, rate_bps=10**9) as hosts:
        subprocess.run([*hosts[0].enter, "ping", "-c1", hosts[1].address])

All of it is in a user namespace of its own, so it needs no root and changes nothing outside. Each
namespace is held by a process that ends when its input closes, so a killed caller leaves nothing.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

SUBNET = "198.18.0.0/24"
IFACE = "eth0"
# The bucket holds two whole GSO frames, and the queue is long enough that TCP loses nothing.
TBF = "burst 128kb latency 100ms"


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    enter: tuple[str, ...]  # the words that go before a command to run it on this host


def enter(pid: int) -> tuple[str, ...]:
    return ("nsenter", f"--target={pid}", "--user", "--net", "--uts", "--preserve-credentials")


@contextlib.contextmanager
def namespaces(unshare: Sequence[str]) -> Iterator[int]:
    """Yields the pid of a process in new network and UTS namespaces."""
    command = [*unshare, "--net", "--uts", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        if not holder.stdout.readline():
            raise subprocess.CalledProcessError(holder.wait(), command)
        yield holder.pid


def configure(pid: int, *lines: str) -> None:
    env = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    subprocess.run([*enter(pid), "sh", "-ec", "\n".join(lines)], check=True, env=env)


def shape(iface: str, rate_bps: int | None) -> str:
    return f"tc qdisc add dev {iface} root tbf rate {rate_bps}bit {TBF}" if rate_bps else ""


@contextlib.contextmanager
def shaped_bridge(hosts: int, rate_bps: int | None, mtu: int = 9000) -> Iterator[list[Host]]:
    """Hosts h1, h2... at 198.18.0.1 upward, on links limited both ways if there is a rate."""
    with contextlib.ExitStack() as stack:
        switch = stack.enter_context(namespaces(["unshare", "--user", "--map-root-user"]))
        configure(switch, f"ip link add br0 up mtu {mtu} type bridge")
        made = []
        for number in range(1, hosts + 1):
            pid = stack.enter_context(namespaces([*enter(switch), "unshare"]))
            host = Host(f"h{number}", f"198.18.0.{number}", enter(pid))
            peer = f"peer name {IFACE} mtu {mtu} netns {pid}"
            configure(
                switch,
                f"ip link add {host.name} up mtu {mtu} master br0 type veth {peer}",
                shape(host.name, rate_bps),
            )
            configure(
                pid,
                f"hostname {host.name}",
                "ip link set lo up",
                f"ip address add {host.address}/24 dev {IFACE}",
                f"ip link set {IFACE} up",
                shape(IFACE, rate_bps),
            )
            made.append(host)
        yield made
