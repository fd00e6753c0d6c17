"""A vhost peer's offloads and queue pairs, on a daemon with two workers."""

from __future__ import annotations

import contextlib
import random
import struct
from collections.abc import Callable, Iterator

import pytest
from guest import CSUM, GUEST_CSUM, GUEST_TSO, HOST_TSO, MERGEABLE, NO_REQUEST, RX, Guest
from harness import wait_for_value, wait_until
from standalone import Daemon, Site, vhost

Connect = Callable[..., Guest]
ALL_OFFLOADS = CSUM | HOST_TSO | GUEST_CSUM | GUEST_TSO
TCP, UDP, GRE = 6, 17, 47
NEEDS_CSUM, GSO_TCPV4, GSO_UDP_L4 = 1, 1, 5
ADDRESSES = bytes([10, 0, 0, 1, 10, 0, 0, 2])
RECEIVER = bytes([2, 0, 0, 0, 0, 2])
TRANSPORT = 34


@pytest.fixture
def daemon(site: Site) -> Daemon:
    ports = vhost(site.runtime_dir, "a"), vhost(site.runtime_dir, "b")
    return site.daemon(*ports, options=("--workers", "2", "--mtu", "1500"))


@pytest.fixture
def connect(daemon: Daemon) -> Iterator[Connect]:
    with contextlib.ExitStack() as guests:
        yield lambda port, offloads=0, pairs=1: guests.enter_context(
            contextlib.closing(Guest(daemon.runtime_dir / port, MERGEABLE | offloads, pairs))
        )


def ones_sum(data: bytes) -> int:
    """RFC 1071, for an even length."""
    return int.from_bytes(data, "big") % 0xFFFF or 0xFFFF


def broadcast(protocol: int, transport: bytes, ident: int = 0) -> bytes:
    ip = struct.pack("!BxHH2xBB", 0x45, 20 + len(transport), ident, 64, protocol)
    ip += struct.pack("!H", 0xFFFF - ones_sum(ip + ADDRESSES)) + ADDRESSES
    return b"\xff" * 6 + bytes([2, 0, 0, 0, 0, 1]) + b"\x08\x00" + ip + transport


def segment(payload: bytes, number: int = 0, is_finished: bool = False) -> bytes:
    """Of a stream in segments of 1,000 bytes. Unfinished, it has the pseudo-header's sum."""
    head = struct.pack("!HHIIBBH", 7, 9, 1000 * number, 0, 5 << 4, 0x10, 100)
    pseudo = ADDRESSES + struct.pack("!HH", TCP, 20 + len(payload))
    field = 0xFFFF - ones_sum(pseudo + head + payload) if is_finished else ones_sum(pseudo)
    return broadcast(TCP, head + struct.pack("!H2x", field) + payload, number)


def request(offset: int, gso: int = 0, size: int = 0, start: int = TRANSPORT) -> bytes:
    return struct.pack(
        "<BBHHHH", NEEDS_CSUM, gso, TRANSPORT + 20 if gso else 0, size, start, offset
    )


def test_each_guest_gets_what_it_has_asked_for(daemon: Daemon, connect: Connect):
    sender = connect("a", ALL_OFFLOADS)
    whole, checksums, plain = (connect("b", each) for each in (ALL_OFFLOADS, GUEST_CSUM, 0))
    payload = random.Random(1).randbytes(3000)
    for receiver in whole, checksums, plain:
        receiver.offer_buffers(3)
    sender.send(segment(payload), request(16, GSO_TCPV4, 1000))
    assert whole.receive_with_request() == (segment(payload), request(16, GSO_TCPV4, 1000))
    for number in range(3):
        part = payload[1000 * number :][:1000]
        assert checksums.receive_with_request() == (segment(part, number), request(16))
        assert plain.receive() == segment(part, number, is_finished=True)

    whole.unload_driver()
    whole.features &= ~ALL_OFFLOADS
    whole.load_driver()
    whole.offer_buffers(1)
    sender.send(segment(payload[:500]), request(16))
    assert whole.receive() == segment(payload[:500], is_finished=True)
    offloads = [daemon.ports()[f"b.{number}"]["device"]["offloads"] for number in (1, 2, 3)]
    assert offloads == [[], ["checksum"], []]


def test_other_checksums_are_finished_and_wrong_requests_named(daemon: Daemon, connect: Connect):
    sender, receiver = connect("a", ALL_OFFLOADS), connect("b", ALL_OFFLOADS)
    wrong = [
        (segment(bytes(100)), request(16, start=2000)),
        (segment(bytes(100)), request(65535)),
        (segment(bytes(3000)), request(16, GSO_TCPV4, 0)),
        (segment(bytes(3000)), request(16, GSO_TCPV4, 1)),
        (segment(bytes(3000)), b"\0\1" + NO_REQUEST[2:]),
        (broadcast(UDP, bytes(3000)), request(6, GSO_UDP_L4, 1000)),
    ]
    for frame, header in wrong:
        sender.send(frame, header)
    # RFC 1071's example sums to 0xddf2. The third pair of bytes is the field, as in GRE.
    receiver.offer_buffers(1)
    sender.send(broadcast(GRE, bytes.fromhex("0001 f203 0000 f4f5 f6f7")), request(4))
    assert receiver.receive() == broadcast(GRE, bytes.fromhex("0001 f203 220d f4f5 f6f7"))
    assert daemon.drops() == {"bad_offload": len(wrong)}


def datagram(flow: int) -> bytes:
    """To one address, since one worker does all the flooding."""
    return RECEIVER + broadcast(UDP, struct.pack("!4H18x", flow, 9, 26, 0))[6:]


def introduce(sender: Guest, receiver: Guest) -> None:
    hello = b"\xff" * 6 + RECEIVER + b"\x88\xb5" + bytes(46)
    for pair in range(len(sender.kicks)):
        sender.offer_buffers(1, pair=pair)
    receiver.send(hello)
    wait_until(lambda: any(ring.load(ring.device + 2) for ring in sender.rings[RX::2]))


def next_pair(receiver: Guest) -> int:
    """Gives each ring one buffer, and waits until one of them is filled."""
    rings = receiver.rings[RX::2]
    for pair, ring in enumerate(rings):
        receiver.offer_buffers(ring.used + 1 - len(ring.buffers), pair=pair)
    return wait_until(
        lambda: [at for at, ring in enumerate(rings) if ring.load(ring.device + 2) > ring.used]
    )[0]


def carry(sender: Guest, receiver: Guest, flow: int) -> int:
    """Sends on the flow's own pair, and returns the one on which it arrived."""
    sender.send(datagram(flow), pair=flow % len(sender.kicks))
    pair = next_pair(receiver)
    assert receiver.receive(pair) == datagram(flow)
    return pair


def test_flows_are_spread_over_the_queues_and_stay_on_theirs(daemon: Daemon, connect: Connect):
    sender, receiver = connect("a", pairs=3), connect("b", pairs=4)
    introduce(sender, receiver)
    pairs = [carry(sender, receiver, flow) for flow in range(24)]
    assert set(pairs) == {0, 1, 2, 3}
    assert [carry(sender, receiver, flow) for flow in range(6)] == pairs[:6]
    device = daemon.ports()["a.1"]["device"]
    assert (device["workers"], device["queue_rx_frames"]) == (2, [10, 10, 10])
    receiver.unload_driver(first_pair=1)
    assert {carry(sender, receiver, flow) for flow in range(6)} == {0}
    assert daemon.drops() == {}


def test_frames_that_wait_for_full_rings_keep_their_order(connect: Connect):
    sender, receiver = connect("a"), connect("b", pairs=4)
    introduce(sender, receiver)
    flows = [datagram(flow)[:-1] for flow in range(6)]
    for number in range(2):
        for flow in flows:
            sender.send(flow + bytes([number]))
    arrived: list[bytes] = []
    while len(arrived) < 2 * len(flows):
        arrived.append(receiver.receive(next_pair(receiver)))
    for flow in flows:
        assert [frame[-1] for frame in arrived if frame[:-1] == flow] == [0, 1]


def test_a_port_with_a_rule_a_rate_or_qos_has_one_worker(daemon: Daemon, connect: Connect):
    def workers() -> list[int]:
        ports = daemon.ports()
        return [ports[name]["device"]["workers"] for name in ("a.1", "b.1")]

    sender, receiver = connect("a", pairs=2), connect("b", pairs=2)
    introduce(sender, receiver)
    daemon(
        "rule",
        "add",
        "r",
        "--port",
        "a",
        "--direction",
        "in",
        "--nth",
        "1",
        "--burst",
        "3",
        "--drop",
    )
    assert workers() == [1, 2]
    for flow in range(3):
        sender.send(datagram(flow), pair=flow % 2)
    wait_for_value(daemon.drops, {"rule": 3})
    daemon("port", "set", "b", "--rate", "1G")
    assert workers() == [1, 1]
    assert {carry(sender, receiver, flow) for flow in range(4)} == {0}
    daemon("rule", "del", "r")
    daemon("port", "set", "b", "--rate", "unlimited")
    assert workers() == [2, 2]
    assert {carry(sender, receiver, flow) for flow in range(4)} == {0, 1}
    daemon("qos", "set", "tc1", "--dscp", "10")
    assert workers() == [1, 1]
