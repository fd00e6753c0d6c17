"""Builds frames, and writes and reads capture files, with nothing taken from Sumwire's own code."""

from __future__ import annotations

import gzip
import ipaddress
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ETHERNET = 1
INBOUND, OUTBOUND = 1, 2
TCP, UDP = 6, 17
BROADCAST = b"\xff" * 6
START_NS = 1_700_000_000 * 10**9


@dataclass(frozen=True)
class Packet:
    frame: bytes
    time_ns: int = START_NS
    port: str = ""
    direction: int = 0
    missing: int = 0  # bytes that a snap length took


def checksum(data: bytes) -> int:
    return 0xFFFF - (int.from_bytes(data + bytes(len(data) % 2), "big") - 1) % 0xFFFF - 1


def with_checksum(data: bytes, at: int, prefix: bytes = b"") -> bytes:
    return data[:at] + struct.pack("!H", checksum(prefix + data)) + data[at + 2 :]


def address(text: str) -> bytes:
    return ipaddress.ip_address(text).packed


def ethernet(to: bytes, source: bytes, body: bytes, vlan: int = 0, kind: int = 0) -> bytes:
    """The type follows from the IP version, unless `kind` gives it."""
    kind = kind or {4: 0x0800, 6: 0x86DD}.get(body[0] >> 4, 0x88B5)
    tag = struct.pack("!HH", 0x8100, vlan) if vlan else b""
    return to + source + tag + struct.pack("!H", kind) + body


def udp(source: int, to: int, payload: bytes) -> bytes:
    return struct.pack("!HHH2x", source, to, 8 + len(payload)) + payload


def tcp(source: int, to: int, payload: bytes = b"", seq: int = 1, flags: int = 0x10) -> bytes:
    return struct.pack("!HHIIBBH4x", source, to, seq, 1, 0x50, flags, 512) + payload


def ip(
    source: str, to: str, protocol: int, body: bytes, tos: int = 0, fragment: int | None = None
) -> bytes:
    """Either version. It fills in TCP's and UDP's checksum, unless `fragment` is given: the offset
    in bytes, plus 1 if more follow. A length that does not fit is 0, as with BIG TCP."""
    ends = address(source) + address(to)
    if protocol in (TCP, UDP) and fragment is None:
        pseudo = ends + struct.pack("!II", len(body), protocol)
        body = with_checksum(body, 16 if protocol == TCP else 6, pseudo)
    if ":" in source:
        if fragment is not None:
            body, protocol = struct.pack("!BxHI", protocol, fragment, 7) + body, 44
        length = len(body) if len(body) < 1 << 16 else 0
        return struct.pack("!IHBB", 6 << 28 | tos << 20, length, protocol, 64) + ends + body
    place = 0x4000 if fragment is None else fragment >> 3 | (fragment & 1) << 13
    length = 20 + len(body) if 20 + len(body) < 1 << 16 else 0
    header = struct.pack("!BBHHHBB2x", 0x45, tos, length, 7, place, 64, protocol) + ends
    return with_checksum(header, 10) + body


def pcap(
    packets: Iterable[Packet], link: int = ETHERNET, order: str = "<", unit_ns: int = 1
) -> bytes:
    magic = 0xA1B23C4D if unit_ns == 1 else 0xA1B2C3D4
    parts = [struct.pack(order + "IHH8xII", magic, 2, 4, 262144, link)]
    for packet in packets:
        seconds, rest = divmod(packet.time_ns, 10**9)
        sizes = len(packet.frame), len(packet.frame) + packet.missing
        parts += [struct.pack(order + "4I", seconds, rest // unit_ns, *sizes), packet.frame]
    return b"".join(parts)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


@dataclass(frozen=True)
class Blocks:
    """The blocks of pcapng, in one byte order."""

    order: str = "<"

    def block(self, kind: int, body: bytes, options: dict[int, bytes] | None = None) -> bytes:
        body = padded(body)
        for code, value in (options or {}).items():
            body += struct.pack(self.order + "HH", code, len(value)) + padded(value)
        length = struct.pack(self.order + "I", len(body) + 12)
        return struct.pack(self.order + "I", kind) + length + body + length

    def section(self) -> bytes:
        return self.block(0x0A0D0D0A, struct.pack(self.order + "IHHq", 0x1A2B3C4D, 1, 0, -1))

    def interface(self, name: str = "", link: int = ETHERNET, resolution: int = 9) -> bytes:
        options = {9: bytes([resolution])} | ({2: name.encode()} if name else {})
        return self.block(1, struct.pack(self.order + "H6x", link), options)

    def packet(self, interface: int, packet: Packet) -> bytes:
        sizes = len(packet.frame), len(packet.frame) + packet.missing
        fixed = struct.pack(self.order + "5I", interface, *divmod(packet.time_ns, 1 << 32), *sizes)
        flags = {2: struct.pack(self.order + "I", packet.direction)} if packet.direction else {}
        return self.block(6, fixed + packet.frame, flags)


def pcapng(packets: Sequence[Packet], ports: Sequence[str] = (), order: str = "<") -> bytes:
    ports = list(ports or dict.fromkeys(packet.port for packet in packets))
    blocks = Blocks(order)
    parts = [blocks.section(), *(blocks.interface(port) for port in ports)]
    return b"".join(parts + [blocks.packet(ports.index(p.port), p) for p in packets])


def options_of(data: bytes) -> dict[int, bytes]:
    options = {}
    while data:
        code, length = struct.unpack_from("<HH", data)
        options[code] = data[4 : 4 + length]
        data = data[4 + length + -length % 4 :]
    return options


def read(path: Path) -> list[Packet]:
    """Little-endian pcapng of one section with nanosecond time, which is what Sumwire writes."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    ports, packets, at = [], [], 0
    while at < len(data):
        kind, length = struct.unpack_from("<II", data, at)
        body, at = data[at + 8 : at + length - 4], at + length
        if kind == 1:
            ports.append(options_of(body[8:]).get(2, b"").decode())
        elif kind == 6:
            interface, high, low, captured, whole = struct.unpack_from("<5I", body)
            frame = body[20 : 20 + captured]
            flags = options_of(body[20 + len(padded(frame)) :]).get(2, b"\0")
            time_ns = high << 32 | low
            packets.append(Packet(frame, time_ns, ports[interface], flags[0] & 3, whole - captured))
    return packets
