"""Writes the inputs that the fuzzers start from: seeds.py FOLDER makes FOLDER/TARGET/N."""

import gzip
import random
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))
sys.path.append(str(Path(__file__).parents[2] / "pcaps"))

import packets
import routed

from tests.lab import chakra

# enum how in frames.c
OFFLOAD, CHECKSUMS, EXACT, CHAIN, WAIT = 4, 8, 16, 32, 64
HOST, OTHER, GROUP = bytes([198, 18, 0, 1]), bytes([198, 18, 0, 2]), bytes([239, 1, 2, 3])
HOST6, GROUP6 = b"\xfe\x80" + bytes(13) + b"\1", b"\xff\x15" + bytes(13) + b"\7"
SWITCHES = bytes([224, 0, 0, 254])


def ethernet(to: bytes, kind: int, payload: bytes) -> bytes:
    return to + b"\2\0\0\0\0\1" + struct.pack("!H", kind) + payload


def ipv4(protocol: int, to: bytes, payload: bytes, options: bytes = b"", dscp: int = 0) -> bytes:
    words = 5 + len(options) // 4
    length = 4 * words + len(payload)
    header = struct.pack("!BBHIBBH", 0x40 | words, dscp << 2 | 2, length, 0, 1, protocol, 0)
    mac = b"\1\0\x5e" + to[1:] if to[0] >= 224 else b"\2\x53" + to
    return ethernet(mac, 0x0800, header + HOST + to + options + payload)


def ipv6(protocol: int, payload: bytes) -> bytes:
    header = struct.pack("!IHBB", 6 << 28, len(payload), protocol, 1) + HOST6 + GROUP6
    return ethernet(b"\x33\x33" + GROUP6[12:], 0x86DD, header + payload)


def udp(port: int, payload: bytes) -> bytes:
    return struct.pack("!4H", 4000, port, 8 + len(payload), 0) + payload


def tcp(payload: bytes, flags: int = 0x18) -> bytes:
    options = b"\1\1\5\x0a" + struct.pack("!II", 100, 200)
    return struct.pack("!HHIIBBHI", 4000, 80, 1, 1, 8 << 4, flags, 999, 0) + options + payload


def message(kind: int, body: bytes) -> bytes:
    """docs/protocol.md"""
    return b"SW" + struct.pack("!BBBBHHQ", 1, kind, 0, 0, 0, 0, 0) + body


def messages() -> Iterator[bytes]:
    control = struct.pack("!4Q4I5H", 1, 2, 0, 0, 1, 0, 0, 0, 0, 1, 1280, 0, 0)
    yield message(16, control + b"\1\0\4name")
    yield message(1, struct.pack("!3QI2H4B", 0, 0, 4, 0, 0, 1, 0, 0, 0, 0) + bytes(16))
    yield message(3, struct.pack("!2Q3I3HQH", 1, 0, 0, 0, 0, 0, 0, 1, 0, 1))


def group_frames() -> Iterator[bytes]:
    """RFC 2236, RFC 3376, RFC 2710 and RFC 3810"""
    for igmp in (
        b"\x11\x64\0\0" + bytes(4),
        b"\x16\0\0\0" + GROUP,
        b"\x17\0\0\0" + GROUP,
        b"\x22\0\0\0\0\0\0\1\4\0\0\1" + GROUP + OTHER,
    ):
        yield ipv4(2, GROUP, igmp, b"\x94\4\0\0")
    for mld in (
        b"\x82\0\0\0\x27\x10\0\0" + bytes(16),
        b"\x83" + bytes(7) + GROUP6,
        b"\x84" + bytes(7) + GROUP6,
        b"\x8f\0\0\0\0\0\0\1\4\0\0\1" + GROUP6 + HOST6,
    ):
        yield ipv6(0, b"\x3a\0\5\2\0\0\1\0" + mld)


def plain_frames() -> Iterator[bytes]:
    asking = b"\0\1\x08\0\6\4\0\1\2\0\0\0\0\1" + HOST + bytes(6) + bytes([198, 19, 255, 254])
    segment = ipv4(6, OTHER, tcp(b""))
    yield ethernet(b"\xff" * 6, 0x0806, asking)
    yield segment
    yield bytes.fromhex("0180c2000001 020000000001 8808 0101 0008" + "0000" * 3 + "ffff") + bytes(
        34
    )
    yield segment[:12] + b"\x88\xa8\0\1\x81\0\0\2" + segment[12:]
    yield ipv4(17, OTHER, udp(4001, message(64, bytes(200))), dscp=11)
    yield ipv4(17, OTHER, udp(4791, bytes(16)))
    for datagram in messages():
        yield ipv4(17, SWITCHES, udp(21335, datagram))


def step(how: int, frame: bytes, request: bytes = b"") -> bytes:
    return struct.pack("!BH", how, len(frame)) + request + frame


def bridged_steps() -> Iterator[bytes]:
    data = step(1 | CHECKSUMS, ipv4(17, GROUP, udp(9, b""))) + step(1, ipv6(17, udp(9, b"")))
    for index, frame in enumerate([*plain_frames(), *group_frames()]):
        yield step(index % 4 | CHECKSUMS | EXACT | WAIT, frame) + data
    for frame, kind, start, field in (
        (ipv4(6, OTHER, tcp(bytes(99))), 1, 34, 16),
        (ipv6(6, tcp(bytes(99))), 4, 54, 16),
        (ipv4(17, OTHER, udp(9, bytes(99))), 5, 34, 6),
    ):
        request = struct.pack("=BB4H", 1, kind, 0, 500, start, field)
        yield step(2 | OFFLOAD | CHECKSUMS | CHAIN, frame, request)


def routed_frames() -> list[tuple[str, bytes]]:
    return [sent for sent in routed.router() if not isinstance(sent, int)]


def routed_steps() -> Iterator[bytes]:
    """A few frames at a time, untagged at a host and a port, and then tagged on the trunk."""
    sent = routed_frames()
    for start in range(0, len(sent), 4):
        some = [(port == "p10", frame) for port, frame in sent[start : start + 5]]
        yield b"".join(step(EXACT * near | CHECKSUMS | 1 + near, frame) for near, frame in some)
        yield b"".join(
            step(WAIT, frame[:12] + struct.pack("!HH", 0x8100, 20 - 10 * near) + frame[12:])
            for near, frame in some
        )
    segment = packets.ip("10.0.10.1", "10.0.30.1", 6, tcp(bytes(99)))
    request = struct.pack("=BB4H", 1, 1, 0, 600, 34, 16)
    yield step(2 | OFFLOAD | CHAIN, routed.NEAR.sends(routed.without_df(segment))[1], request)


def frames() -> Iterator[bytes]:
    yield from (b"\0" + steps for steps in bridged_steps())
    yield from (b"\1" + steps for steps in routed_steps())


def pcapng(order: str, link_type: int, packet: bytes) -> bytes:
    def padded(data: bytes) -> bytes:
        return data + bytes(-len(data) % 4)

    def option(code: int, value: bytes) -> bytes:
        return struct.pack(order + "HH", code, len(value)) + padded(value)

    def block(kind: int, layout: str, *fields: int, rest: bytes = b"") -> bytes:
        body = struct.pack(order + layout, *fields) + rest
        length = struct.pack(order + "I", 12 + len(body))
        return struct.pack(order + "I", kind) + length + body + length

    size, data = len(packet), padded(packet)
    described = option(2, b"eth0") + option(9, b"\x8a") + option(13, b"\4") + option(14, bytes(8))
    return (
        block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)
        + block(1, "HHI", link_type, 0, 0, rest=described + bytes(4))
        + block(6, "5I", 0, 1, 2, size, size, rest=data + option(2, b"\1\0\0\1") + bytes(4))
        + block(3, "I", size, rest=data)
        + block(2, "HH4I", 0, 0, 1, 2, size, size, rest=data)
    )


def captures() -> Iterator[bytes]:
    frame = ipv4(17, OTHER, udp(9, b"seed"))
    packets = {
        1: frame,
        101: frame[14:],
        113: b"\0\0\0\1\0\6" + frame[6:12] + b"\0\0" + frame[12:],
        229: ipv6(17, udp(9, b""))[14:],
        276: b"\x08\0\0\0\0\0\0\1\0\1\4\6" + frame[6:12] + b"\0\0" + frame[14:],
    }
    for index, (link_type, packet) in enumerate(packets.items()):
        order, size = "<>"[index % 2], len(packet)
        yield pcapng(order, link_type, packet)
        header = (0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type, 1, 2, size, size)
        yield struct.pack(order + "IHH8I", *header) + packet
    yield pcapng("<", 1, frame) + pcapng(">", 101, frame[14:])


def scripts() -> Iterator[bytes]:
    """For script.h. Most bytes are 0, so that most messages arrive as they were sent."""
    for seed in range(8):
        rng = random.Random(seed)
        yield bytes(rng.randrange(256) if rng.random() < 0.4 else 0 for _ in range(400))


def topologies() -> Iterator[bytes]:
    root = Path(__file__).parents[2]
    for path in sorted((root / "examples").glob("*.yaml")):
        yield path.read_bytes()
    yield (root / "control/topology/presets/maia100.yaml").read_bytes()


def traces() -> Iterator[bytes]:
    def rank(own: int) -> bytes:
        node, other = chakra.node, 1 - own
        return chakra.trace(
            [
                chakra.process_groups(9, 2, {"0": [], "1": [1, 0]}),
                node(0, "a", us=5, stream=7, num_ops=1),
                node(1, "b", chakra.SEND, [0], comm_size=8, comm_dst=other, comm_tag=1),
                node(2, "c", chakra.RECEIVE, [], [1], comm_size=8, comm_src=other, comm_tag=1),
                node(3, "d", chakra.COLLECTIVE, [2], comm_type=0, comm_size=64, pg_name="1"),
                node(4, "d", chakra.COLLECTIVE, comm_type=5, comm_size=4, comm_src=1, tid=2),
            ]
        )

    yield rank(0) + b"RANK" + rank(1)
    yield gzip.compress(rank(0), mtime=0) + b"RANK" + rank(1)


SEEDS: dict[str, Callable[[], Iterable[bytes]]] = {
    "capture": captures,
    "engine": scripts,
    "frames": frames,
    "headers": lambda: (*plain_frames(), *group_frames(), *(f for _, f in routed_frames())),
    "manager": scripts,
    "member": scripts,
    "peers": scripts,
    "remote": scripts,
    "topology": topologies,
    "traces": traces,
    "wire": lambda: (ipv4(17, SWITCHES, udp(21335, datagram)) for datagram in messages()),
}

if __name__ == "__main__":
    for target, make in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / str(number)).write_bytes(seed)
