"""Frames for VLANs and gateways, built from the RFCs, and the cases that are made of them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import packets
from packets import BROADCAST, TCP, UDP, Packet, address, with_checksum

ARP, IPV4, IPV6 = 0x0806, 0x0800, 0x86DD
ICMP, ICMPV6 = 1, 58
REQUEST, REPLY = 1, 2
SOLICITATION, ADVERTISEMENT = 135, 136
SOLICITED, OVERRIDE = 0x40, 0x20
MS = 10**6

# The port that sends and the frame; or a pause, in nanoseconds.
Step = tuple[str, bytes] | int
Script = Iterator[Step]


def subnet(vlan: int, version: int, last: int) -> str:
    return f"10.0.{vlan}.{last}" if version == 4 else f"fd00:{vlan}::{last:x}"


def gateway(vlan: int, version: int) -> str:
    return subnet(vlan, version, 254)


def gateway_mac(vlan: int) -> bytes:
    return b"\x02\x54" + address(gateway(vlan, 4))


def link_local(mac: bytes) -> str:
    return "fe80::" + (bytes([mac[0] ^ 2]) + mac[1:3] + b"\xff\xfe" + mac[3:]).hex(":", 2)


def patched(packet: bytes, at: int, value: bytes) -> bytes:
    """With other bytes in its IP header, whose checksum is right again."""
    packet = packet[:at] + value + packet[at + len(value) :]
    if packet[0] >> 4 == 6:
        return packet
    end = 4 * (packet[0] & 15)
    return with_checksum(packet[:10] + bytes(2) + packet[12:end], 10) + packet[end:]


def with_ttl(packet: bytes, ttl: int) -> bytes:
    return patched(packet, 8 if packet[0] >> 4 == 4 else 7, bytes([ttl]))


def with_options(packet: bytes, options: bytes) -> bytes:
    longer = bytes([0x45 + len(options) // 4]) + packet[1:20] + options + packet[20:]
    return patched(longer, 2, struct.pack("!H", len(longer)))


def without_df(packet: bytes) -> bytes:
    return patched(packet, 6, bytes(2))


def datagram(source: str, to: str, size: int = 32, tos: int = 0) -> bytes:
    payload = bytes(n % 251 for n in range(size))
    return packets.ip(source, to, UDP, packets.udp(40000, 33434, payload), tos)


def icmp(source: str, to: str, kind: int, body: bytes, code: int = 0) -> bytes:
    message = struct.pack("!BB2x", kind, code) + body
    if ":" not in source:
        return packets.ip(source, to, ICMP, with_checksum(message, 2))
    pseudo = address(source) + address(to) + struct.pack("!II", len(message), ICMPV6)
    return packets.ip(source, to, ICMPV6, with_checksum(message, 2, pseudo))


def ping(source: str, to: str, number: int = 1, size: int = 31) -> bytes:
    return icmp(source, to, 128 if ":" in to else 8, struct.pack("!HH", 7, number) + b"p" * size)


def arp(operation: int, mac: bytes, sender: str, target: str, to: bytes = bytes(6)) -> bytes:
    fixed = struct.pack("!HHBBH", 1, IPV4, 6, 4, operation)
    return fixed + mac + address(sender) + to + address(target)


def nd(
    kind: int, source: str, to: str, target: str, options: bytes, flags: int = 0, code: int = 0
) -> bytes:
    body = struct.pack("!B3x", flags) + address(target) + options
    return with_ttl(icmp(source, to, kind, body, code), 255)


def solicited_node(target: str) -> str:
    last = address(target)[13:]
    return f"ff02::1:ff{last[:1].hex()}:{last[1:].hex()}"


@dataclass(frozen=True)
class Station:
    """A machine behind a port or at a host. Its methods give steps."""

    port: str
    vlan: int
    number: int
    tagged: bool = False

    @property
    def mac(self) -> bytes:
        return bytes([2, 0, 0, 0, self.vlan, self.number])

    def ip(self, version: int) -> str:
        return subnet(self.vlan, version, self.number)

    def sends(self, body: bytes, to: bytes = b"", kind: int = 0) -> tuple[str, bytes]:
        """By default to its gateway, or to the IPv6 group that the packet is for."""
        is_group = body[0] >> 4 == 6 and body[24:25] == b"\xff"
        to = to or (b"\x33\x33" + body[36:40] if is_group else gateway_mac(self.vlan))
        return self.port, packets.ethernet(to, self.mac, body, self.vlan * self.tagged, kind)

    def sends_to(self, other: Station, version: int, size: int = 32) -> tuple[str, bytes]:
        return self.sends(datagram(self.ip(version), other.ip(version), size))

    def asks(self, target: str) -> tuple[str, bytes]:
        if ":" not in target:
            return self.sends(arp(REQUEST, self.mac, self.ip(4), target), BROADCAST, ARP)
        option = b"\1\1" + self.mac
        return self.sends(nd(SOLICITATION, self.ip(6), solicited_node(target), target, option))

    def answers(self, version: int) -> tuple[str, bytes]:
        to, own = gateway_mac(self.vlan), self.ip(version)
        if version == 4:
            return self.sends(arp(REPLY, self.mac, own, gateway(self.vlan, 4), to), kind=ARP)
        option = b"\2\1" + self.mac
        return self.sends(nd(ADVERTISEMENT, own, link_local(to), own, option, SOLICITED | OVERRIDE))

    def announces(self, ip: str, flags: int = OVERRIDE) -> tuple[str, bytes]:
        """That the address is its own now."""
        if ":" not in ip:
            return self.sends(arp(REQUEST, self.mac, ip, ip), BROADCAST, ARP)
        return self.sends(nd(ADVERTISEMENT, ip, "ff02::1", ip, b"\2\1" + self.mac, flags))


def capture(script: Iterable[Step], gap_ns: int = MS // 10) -> bytes:
    time_ns, sent = packets.START_NS, []
    for step in script:
        time_ns += step if isinstance(step, int) else gap_ns
        if not isinstance(step, int):
            sent.append(Packet(step[1], time_ns, step[0]))
    return packets.pcapng(sent)


def vlan_entry(vlan: int, more: str = "") -> str:
    addresses = f'gateway: {gateway(vlan, 4)}/24, gateway6: "{gateway(vlan, 6)}/64"'
    return f"  - {{id: {vlan}, {addresses}{more}}}\n"


# One switch between two ports, as a Linux router can be. `FAR` is an outside router.
NEAR, NARROW, FAR = Station("p10", 10, 1), Station("p20", 20, 1), Station("p20", 20, 9)
NARROW_MTU = 1300
OUTSIDE = {4: "192.0.2.7", 6: "2001:db8::7"}
DISCARDED = {4: "192.0.2.200", 6: "2001:db8:bad::1"}
NOWHERE = {4: "203.0.113.1", 6: "fd99::1"}
ROUTES = {
    "192.0.2.0/24": FAR.ip(4),
    "2001:db8::/32": FAR.ip(6),
    "192.0.2.128/25": "blackhole",
    "2001:db8:bad::/48": "blackhole",
}
ROUTER = (
    "mtu: 1500\n"
    "switches:\n  - ports: [{spec: 'iface:p10', vlan: 10}, {spec: 'iface:p20', vlan: 20}]\n"
    f"vlans:\n{vlan_entry(10)}{vlan_entry(20, f', mtu: {NARROW_MTU}')}routes:\n"
) + "".join(f"  - {{to: '{to}', via: '{via}'}}\n" for to, via in ROUTES.items())


def forwarding(version: int) -> Script:
    near, narrow = NEAR.ip(version), NARROW.ip(version)
    yield NEAR.asks(gateway(10, version))
    yield NEAR.sends_to(NARROW, version)  # these two wait for the answer
    yield NEAR.sends_to(NARROW, version, 33)
    yield NARROW.answers(version)
    yield NARROW.sends_to(NEAR, version)
    yield NEAR.sends(with_ttl(datagram(near, narrow, tos=0xBA), 2))
    yield NEAR.sends(datagram(near, OUTSIDE[version]))
    yield FAR.answers(version)
    yield FAR.sends(datagram(OUTSIDE[version], near))
    yield NEAR.sends(packets.ip(near, narrow, TCP, packets.tcp(40000, 80, flags=2)))
    yield NEAR.sends(packets.ip(near, narrow, UDP, bytes(64), fragment=64))
    yield NEAR.sends_to(NARROW, version, NARROW_MTU - 8 - (20 if version == 4 else 40))
    # Another machine takes the address over.
    yield Station("p20", 20, 2).announces(narrow)
    yield NEAR.sends_to(NARROW, version)


def errors(version: int) -> Script:
    near, narrow = NEAR.ip(version), NARROW.ip(version)
    too_long = NARROW_MTU - 8 - (20 if version == 4 else 40) + 1
    yield NEAR.sends(with_ttl(datagram(near, narrow), 1))
    yield NEAR.sends(with_ttl(datagram(near, narrow, 1400), 0))
    yield NEAR.sends(with_ttl(ping(near, OUTSIDE[version]), 1))
    yield NEAR.sends_to(NARROW, version, too_long)
    yield NEAR.sends(datagram(near, NOWHERE[version]))
    yield NEAR.sends(with_ttl(datagram(near, NOWHERE[version]), 1))
    # None of these gets an error.
    yield NEAR.sends(datagram(near, DISCARDED[version]))
    error = icmp(near, narrow, 3 if version == 4 else 1, bytes(4) + datagram(narrow, near))
    yield NEAR.sends(with_ttl(error, 1))
    yield NEAR.sends(datagram(near, narrow)[:-1])
    for martian in ("127.0.0.1", "224.0.0.5", "0.0.0.0") if version == 4 else ("::1", "ff02::1"):
        yield NEAR.sends(datagram(martian, narrow))
    yield NEAR.sends(datagram(near, "127.0.0.1" if version == 4 else "::1"))


def to_the_gateway(version: int) -> Script:
    near, own = NEAR.ip(version), gateway(10, version)
    yield NEAR.sends(with_ttl(ping(near, own), 1))
    yield NEAR.sends(ping(near, gateway(20, version), 2, 1400))
    yield NEAR.sends(ping(near, own)[:-1] + b"!")
    yield NEAR.sends(datagram(near, own))
    yield NEAR.sends(datagram(near, gateway(20, version)))
    yield NEAR.sends(packets.ip(near, own, 200, bytes(8)))
    yield NEAR.asks(subnet(10, version, 77))
    yield NEAR.asks(NARROW.ip(version))


def only_ipv4() -> Script:
    near, narrow, own = NEAR.ip(4), NARROW.ip(4), gateway(10, 4)
    plain = datagram(near, narrow)
    yield NEAR.sends(arp(REQUEST, NEAR.mac, "0.0.0.0", own), BROADCAST, ARP)
    yield NEAR.sends(arp(REQUEST, NEAR.mac, near, own), kind=ARP)
    yield NEAR.sends(without_df(datagram(near, narrow, 1472)))
    yield NEAR.sends(packets.ip(near, narrow, UDP, bytes(1480), fragment=1480 | 1))
    # One option is for the first fragment alone, and the other for all.
    options = b"\x1e\4ab" + b"\x9e\4cd"
    yield NEAR.sends(with_options(without_df(datagram(near, narrow, 1400)), options))
    yield NEAR.sends(with_ttl(packets.ip(near, narrow, UDP, bytes(64), fragment=64), 1))
    yield NEAR.sends(plain[:10] + b"\0\1" + plain[12:])
    yield NEAR.sends(patched(plain, 2, struct.pack("!H", 19)))
    yield NEAR.sends(datagram(own, narrow))
    yield NEAR.sends(datagram(near, subnet(20, 4, 255)))
    # Checksums at which one's complement arithmetic carries, before the TTL falls or after.
    zero = patched(plain, 4, bytes(2))
    for checksum in (0x0000, 0xFEFE, 0xFEFF, 0xFF00, 0xFFFE):
        identifier = (int.from_bytes(zero[10:12], "big") - checksum) % 0xFFFF
        yield NEAR.sends(patched(plain, 4, struct.pack("!H", identifier)))


def only_ipv6() -> Script:
    own, own_link, link = gateway(10, 6), link_local(gateway_mac(10)), link_local(NEAR.mac)
    yield NEAR.sends(nd(SOLICITATION, "::", solicited_node(own), own, b""))
    yield NEAR.sends(nd(SOLICITATION, link, solicited_node(own_link), own_link, b"\1\1" + NEAR.mac))
    yield NEAR.sends(ping(link, own_link))
    yield NEAR.sends(datagram(link, NARROW.ip(6)))
    yield Station("p20", 20, 3).announces(NARROW.ip(6), flags=0)  # it overrides nothing
    yield NEAR.sends_to(NARROW, 6)


def malformed_arp() -> Script:
    good = arp(REQUEST, NEAR.mac, NEAR.ip(4), gateway(10, 4))
    for at, value in ((0, b"\0\2"), (2, b"\x86\xdd"), (4, b"\5"), (5, b"\x10"), (6, b"\0\3")):
        yield NEAR.sends(good[:at] + value + good[at + len(value) :], BROADCAST, ARP)
    yield NEAR.sends(good[:-1], BROADCAST, ARP)


def malformed_nd() -> Script:
    """RFC 4861, sections 7.1.1 and 7.1.2."""
    near, own, mac = NEAR.ip(6), gateway(10, 6), b"\1\1" + NEAR.mac
    group = solicited_node(own)
    good = nd(SOLICITATION, near, group, own, mac)
    yield NEAR.sends(with_ttl(good, 254))
    yield NEAR.sends(good[:42] + bytes(2) + good[44:])
    yield NEAR.sends(nd(SOLICITATION, near, group, own, mac, code=1))
    yield NEAR.sends(with_ttl(icmp(near, group, SOLICITATION, bytes(4) + address(own)[:15]), 255))
    yield NEAR.sends(nd(SOLICITATION, near, group, "ff02::1", mac))
    yield NEAR.sends(nd(SOLICITATION, near, group, own, b"\1\0" + NEAR.mac))
    yield NEAR.sends(nd(SOLICITATION, near, group, own, b"\1\2" + NEAR.mac))
    yield NEAR.sends(nd(SOLICITATION, "::", group, own, mac))
    yield NEAR.sends(nd(SOLICITATION, "::", own, own, b""))
    yield Station("p20", 20, 4).announces(NARROW.ip(6), SOLICITED | OVERRIDE)


def router() -> Script:
    for version in (4, 6):
        for script in (forwarding, errors, to_the_gateway):
            yield from script(version)
    for rest in (only_ipv4, only_ipv6, malformed_arp, malformed_nd):
        yield from rest()
    yield NEAR.sends_to(NARROW, 6)
    yield NARROW.sends_to(NEAR, 4)


# VLANs 10 and 20 reach each other, 30 has no gateway, and 40 is another tenant's.
FABRIC = f"""\
mtu: 1500
vlans:
{vlan_entry(10)}{vlan_entry(20)}  - {{id: 30, subnet: 10.0.30.0/24}}
{vlan_entry(40, ", vrf: other")}switches:
  - {{name: leaf1, ports: [{{spec: "iface:trunk", vlans: [10, 20]}}]}}
  - {{name: leaf2, ports: [{{spec: "iface:native", vlan: 30, vlans: [20]}}]}}
  - spine[1-2]
hosts:
  - {{name: "h[1-2]", vlan: 10}}
  - {{name: h3, vlan: 20}}
  - {{name: h4, vlan: 30}}
  - {{name: h5, vlan: 40}}
  - h6
links: [h1:leaf1, h2:leaf2, h3:leaf2, h4:leaf1, h5:leaf2, h6:leaf1, "leaf[1-2]:spine[1-2]"]
"""
H1, H2, H3 = Station("h1", 10, 1), Station("h2", 10, 2), Station("h3", 20, 1)
H4, H5, H6 = Station("h4", 30, 1), Station("h5", 40, 1), Station("h6", 0, 1)
TRUNK10, TRUNK20 = Station("trunk", 10, 7, tagged=True), Station("trunk", 20, 7, tagged=True)
NATIVE30, NATIVE20 = Station("native", 30, 8), Station("native", 20, 8, tagged=True)
STATIONS = H1, H2, H3, H4, H5, H6, TRUNK10, TRUNK20, NATIVE30, NATIVE20
GROUP, GROUP_MAC = "239.1.1.1", bytes.fromhex("01005e010101")


def vlans() -> Script:
    """Each station sends to all, to a group, to nobody known and to every other's MAC address."""
    for others in (
        [BROADCAST, GROUP_MAC, b"\2" * 6],
        [station.mac for station in STATIONS],
    ):
        for station in STATIONS:
            for to in others:
                body = datagram(station.ip(4), GROUP if to == GROUP_MAC else "192.0.2.1", 4)
                yield from [station.sends(body, to)] * (to != station.mac)


def routed_fabric() -> Script:
    """Between leaves, both ways, within a trunk, and to what must not be reached."""
    for version in (4, 6):
        yield H1.asks(gateway(10, version))
        for source, to in ((H1, H3), (H2, TRUNK20), (TRUNK10, NATIVE20)):
            yield source.sends_to(to, version)
            yield to.answers(version)
        yield H3.sends_to(H1, version)
        yield TRUNK10.sends_to(TRUNK20, version)
        yield TRUNK20.answers(version)
        yield H1.sends_to(H5, version)
        yield H5.sends_to(H1, version)
        yield H1.sends_to(H4, version)
        yield H1.sends_to(Station("", 20, 99), version)
    yield 4000 * MS
    yield H1.sends_to(H3, 4)


CASES: dict[str, tuple[str, Callable[[], Script]]] = {
    "router": (ROUTER, router),
    "routed-fabric": (FABRIC, routed_fabric),
    "vlans": (FABRIC, vlans),
}
