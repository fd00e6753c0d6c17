"""The frames and the topologies of the cases of rules, QoS and PFC. generate.py writes them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator

import packets
from packets import UDP, Packet

US = 1000
ECT = 2
ROCE_PORT = 4791
PFC_GROUP = bytes.fromhex("0180c2000001")
LOSSLESS_DSCP = 26
PAUSE_QUANTA = 400

# A case's steps are (the time since the step before, the port that it enters by, the frame).
Steps = Iterator[tuple[int, str, bytes]]


def mac(station: int) -> bytes:
    return bytes([2, 0, 0, 0, 0, station])


def datagram(source: int, to: int, number: int, port: int = 5000, dscp: int = 0) -> bytes:
    """1,000 bytes, with its number as its source port. To RoCE's port it is a SEND."""
    payload = bytes([4, 0, 0xFF, 0xFF]).ljust(958, b"\0")
    body = packets.udp(number, port, payload)
    ip = packets.ip(f"192.0.2.{source}", f"192.0.2.{to}", UDP, body, dscp << 2 | ECT)
    return packets.ethernet(mac(to), mac(source), ip)


def greeting(source: int) -> bytes:
    return packets.ethernet(packets.BROADCAST, mac(source), bytes(46))


def pause(quanta: int, to: bytes = PFC_GROUP) -> bytes:
    """For priority 3 (IEEE 802.3, annex 31D)."""
    body = struct.pack("!HH8H", 0x0101, 1 << 3, 0, 0, 0, quanta, 0, 0, 0, 0)
    return packets.ethernet(to, mac(3), body.ljust(46, b"\0"), kind=0x8808)


def rules() -> Steps:
    """Twelve datagrams to each of four UDP ports, 1 ms apart."""
    yield 0, "h2", greeting(2)
    for number in range(1, 13):
        for port in range(5001, 5005):
            yield 250 * US, "h1", datagram(1, 2, number, port)


def qos() -> Steps:
    """h1 queues 40 frames in each of three classes at once. The strict one comes last."""
    yield 0, "h2", greeting(2)
    gap_ns = 500 * US
    for dscp in (0, 10, 46):
        for number in range(1, 41):
            yield gap_ns, "h1", datagram(1, 2, number, dscp=dscp)
            gap_ns = 0


def pfc() -> Steps:
    """Ports a and b overload c. Later c pauses the switch, after two frames that are malformed."""
    yield 0, "c", greeting(3)
    for number in range(1, 31):
        for source, port in (1, "a"), (2, "b"):
            gap_ns = 500 * US if number == source == 1 else US
            yield gap_ns, port, datagram(source, 3, number, ROCE_PORT, LOSSLESS_DSCP)
    yield 10_000 * US, "c", pause(0xFFFF)[:30]
    yield 100 * US, "c", pause(0xFFFF, to=mac(1))
    yield 100 * US, "c", pause(PAUSE_QUANTA)
    yield 100 * US, "a", datagram(1, 3, 31, ROCE_PORT, LOSSLESS_DSCP)
    yield 100 * US, "a", datagram(1, 3, 32)


RULES = """\
hosts: 3
rules:
  - {name: third, host: h1, filter: udp dst port 5001, nth: 3, drop: true}
  - {name: damage, link: h2:s1, filter: udp dst port 5002, every: 5, burst: 2, corrupt: true}
  - {name: late, link: h1:s1, from: h1, filter: udp dst port 5003, nth: 4, delay: 2500us}
  - {name: copy, port: s1:h2, filter: udp dst port 5004, every: 4, mirror: h3}
"""
QOS = """\
switch_defaults:
  qos:
    default: {weight: 1}
    tc1: {dscp: 10, weight: 3, ecn_min: 20000, ecn_max: 20000}
    tc5: {dscp: 46, strict: true, buffer: 10000}
mtu: 1500
hosts: 2
links: [{ends: h2:s1, rate: 100M}]
"""
PFC = f"""\
mtu: 1500
switches:
  - name: s1
    pfc_dscp: {LOSSLESS_DSCP}
    qos: {{tc3: {{buffer: 10000}}}}
    ports:
      - {{name: a, spec: "tap:a"}}
      - {{name: b, spec: "tap:b"}}
      - {{name: c, spec: "tap:c", rate: 100M}}
"""
CASES: dict[str, tuple[str, Callable[[], Steps]]] = {
    "rules": (RULES, rules),
    "qos": (QOS, qos),
    "pfc": (PFC, pfc),
}


def capture(steps: Steps) -> bytes:
    time_ns, sent = packets.START_NS, []
    for gap_ns, port, data in steps:
        time_ns += gap_ns
        sent.append(Packet(data, time_ns, port))
    return packets.pcapng(sent)
