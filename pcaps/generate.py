"""Writes the generated cases, and rewrites their expectations. `sumwire` must be on the PATH."""

from __future__ import annotations

import gzip
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import egress
import packets
import routed
from packets import TCP, UDP, Packet

HERE = Path(__file__).resolve().parent
UET_PORT, ROCE_PORT = 4793, 4791
ECT = 2
TRIM_DSCP = 26
US = 1000


@dataclass(frozen=True)
class Kind:
    """A class of traffic, and what the fabric owes it (docs/forwarding.md)."""

    name: str
    port: int  # of UDP; 0 for TCP
    header: bytes
    tolerates_reordering: bool = False
    is_feedback: bool = False
    is_fragment: bool = False


def uet(name: str, kind: int, **promises: bool) -> Kind:
    return Kind(f"UET {name}", UET_PORT, bytes([kind << 3]).ljust(12, b"\0"), **promises)


def roce(name: str, opcode: int, **promises: bool) -> Kind:
    return Kind(name, ROCE_PORT, bytes([opcode, 0, 0xFF, 0xFF]).ljust(16, b"\0"), **promises)


KINDS = [
    uet("RUD", 2, tolerates_reordering=True),
    uet("RUDI", 4, tolerates_reordering=True),
    uet("UUD", 6, tolerates_reordering=True),
    uet("ROD", 3),
    uet("ACK", 7, is_feedback=True),
    uet("NACK", 10, is_feedback=True),
    roce("RoCEv2 send", 0x04),
    roce("RoCEv2 ACK", 0x11, is_feedback=True),
    roce("RoCEv2 CNP", 0x81, is_feedback=True),
    roce("MRC write", 0xC6, tolerates_reordering=True),
    roce("MRC SACK", 0xDC, is_feedback=True),
    Kind("TCP data", 0, b"data"),
    Kind("TCP ACK", 0, b"", is_feedback=True),
    uet("RUD in fragments", 2, is_fragment=True),
    Kind("other UDP", 5000, b"data"),
]
# IP version and VLAN.
ENCAPSULATIONS = [(4, 0), (6, 0), (4, 10), (6, 10)]
NAMED = {kind.name: kind for kind in KINDS}


def mac(host: int) -> bytes:
    return bytes([2, 0, 0, 0, 0, host])


def flow_address(kind: Kind, version: int, vlan: int) -> str:
    """The source address, which tells flows apart."""
    number = KINDS.index(kind) + 1 + 10 * vlan
    return f"192.0.2.{number}" if version == 4 else f"2001:db8::{number}"


def frame(
    source: int, to: int, kind: Kind, form: tuple[int, int], extra_bytes: int = 0, tos: int = 0
) -> bytes:
    version, vlan = form
    payload = kind.header + bytes(extra_bytes)
    body = packets.udp(50000, kind.port, payload) if kind.port else packets.tcp(50000, 80, payload)
    ends = flow_address(kind, *form), "198.51.100.1" if version == 4 else "2001:db8:1::1"
    fragment = 1 if kind.is_fragment else None
    ip = packets.ip(*ends, UDP if kind.port else TCP, body, tos, fragment)
    return packets.ethernet(mac(to), mac(source), ip, vlan)


# A case's steps are (the time since the step before, the host that sends, the frame).
Steps = Iterator[tuple[int, int, bytes]]


def greet(host: int) -> Steps:
    """Lets the switches learn where the host is."""
    for vlan in (0, 10):
        yield 0, host, packets.ethernet(packets.BROADCAST, mac(host), bytes(46), vlan)


def order() -> Steps:
    """Each flow is six packets of growing length, over a fast path and a slow one."""
    yield from greet(2)
    for kind in KINDS:
        for form in ENCAPSULATIONS if not kind.is_feedback else ():
            for n in range(6):
                yield US if n else 500 * US, 1, frame(1, 2, kind, form, 200 + 8 * n)


def feedback() -> Steps:
    """h1 fills the queue to h3, and h2 then sends one packet of each kind."""
    yield from greet(3)
    for n in range(30):
        yield 0 if n else 500 * US, 1, frame(1, 3, NAMED["other UDP"], (4, 0), 1400)
    for kind in KINDS:
        for form in ENCAPSULATIONS:
            yield US, 2, frame(2, 3, kind, form)


def overload(flows: list[tuple[str, int]], rounds: int) -> Steps:
    """h1 sends to h3 ten times as fast as that link carries. A flow is (kind, service byte)."""
    yield from greet(3)
    gap_ns = 500 * US
    for _ in range(rounds):
        for form in ENCAPSULATIONS:
            for name, tos in flows:
                yield gap_ns, 1, frame(1, 3, NAMED[name], form, 1200, tos)
                gap_ns = 10 * US


def ecn() -> Steps:
    return overload(
        [("RoCEv2 send", ECT), ("TCP data", ECT), ("UET RUD", ECT), ("other UDP", 0)], 4
    )


def trim() -> Steps:
    names = "UET RUD", "MRC write", "TCP data", "UET RUD in fragments"
    return overload([*((name, TRIM_DSCP << 2) for name in names), ("other UDP", 0)], 8)


TWO_PATHS = """\
switch_defaults: {balance: spray}
switches: [leaf1, leaf2, spine1, spine2]
hosts: 2
links: [h1:leaf1, h2:leaf2, leaf1:spine1, leaf1:spine2, leaf2:spine1,
        {ends: leaf2:spine2, delay: 100us}]
"""
BOTTLENECK = "mtu: 1500\nhosts: 3\nlinks: [{ends: h3:s1, rate: 100M}]\n"
CASES: dict[str, tuple[str, Callable[[], Steps]]] = {
    "classes-order": (TWO_PATHS, order),
    "classes-feedback": (BOTTLENECK, feedback),
    "ecn": (BOTTLENECK, ecn),
    "trim": (f"switch_defaults: {{trim_dscp: [{TRIM_DSCP}]}}\n{BOTTLENECK}", trim),
}


def capture(steps: Steps) -> bytes:
    time_ns, sent = packets.START_NS, []
    for gap_ns, host, data in steps:
        time_ns += gap_ns
        sent.append(Packet(data, time_ns, f"h{host}"))
    return packets.pcapng(sent)


def save(folder: Path, topology: str, data: bytes) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "topology.yaml").write_text(topology)
    (folder / "input.pcapng.gz").write_bytes(gzip.compress(data, mtime=0))
    (folder / "expected.pcapng.gz").touch()
    update = ["sumwire", "replay", "--update", "--paths", str(folder)]
    subprocess.run(update, check=True, stdout=subprocess.DEVNULL)
    print("wrote", folder.name)


if __name__ == "__main__":
    for case, (its_topology, its_steps) in CASES.items():
        save(HERE / case, its_topology, capture(its_steps()))
    for case, (its_topology, its_script) in routed.CASES.items():
        save(HERE / case, its_topology, routed.capture(its_script()))
    for case, (its_topology, its_frames) in egress.CASES.items():
        save(HERE / case, its_topology, egress.capture(its_frames()))
