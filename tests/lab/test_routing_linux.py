"""The `router` case in pcaps/ is also sent through a Linux router, which must answer alike."""

import contextlib
import os
import socket

from replaying import CASES, packets
from standalone import ETH_P_ALL, Namespace

# isort: split
import routed

VLANS = {"p10": 10, "p20": 20}
SETTINGS = {
    "ipv4/ip_forward": 1,
    "ipv4/icmp_ratemask": 0,
    "ipv4/conf/all/rp_filter": 0,
    "ipv4/conf/default/rp_filter": 0,
    "ipv6/conf/all/forwarding": 1,
    "ipv6/conf/default/accept_dad": 0,
    "ipv6/icmp/ratelimit": 0,
    "ipv6/auto_flowlabels": 0,
}
MLD_REPORTS = bytes.fromhex("333300000016")


def make_router(box):
    """Its ports are r10 and r20, and the other ends of their cables p10 and p20."""
    box("sh", "-ec", "\n".join(f"echo {v} > /proc/sys/net/{k}" for k, v in SETTINGS.items()))
    for port, vlan in VLANS.items():
        mac, mtu = routed.gateway_mac(vlan), routed.NARROW_MTU if vlan == 20 else 1500
        box.ip(f"link add r{vlan} address {mac.hex(':')} mtu {mtu} type veth peer name {port}")
        box.set_ipv6(f"r{vlan}", True)
        box.ip(
            f"link set r{vlan} addrgenmode none",
            f"link set {port} up",
            f"link set r{vlan} up",
            f"address add {routed.gateway(vlan, 4)}/24 dev r{vlan}",
            f"address add {routed.gateway(vlan, 6)}/64 dev r{vlan} nodad",
            f"address add {routed.link_local(mac)}/64 dev r{vlan} nodad",
        )
    box.ip("link set lo up")
    for to, via in routed.ROUTES.items():
        box.ip(f"route add blackhole {to}" if via == "blackhole" else f"route add {to} via {via}")


def is_from_the_gateway(frame):
    return frame[6:8] == b"\x02\x54" and frame[:6] != MLD_REPORTS


def comparable(frame):
    """Without the identifier of an IPv4 packet that the gateway has made, and so its checksum."""
    if frame[12:14] == b"\x08\0" and frame[23] == routed.ICMP and frame[29] == 254:
        frame = frame[:18] + bytes(2) + frame[20:24] + bytes(2) + frame[26:]
    return frame.hex()


@contextlib.contextmanager
def on_one_core():
    """Linux queues what a veth receives for each core, so one core keeps the order."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def test_a_linux_router_sends_the_same_bytes(sumwire):
    ours = {port: [] for port in VLANS}
    for packet in packets.read(CASES / "router/expected.pcapng.gz"):
        ours[packet.port].append(comparable(packet.frame))
    with contextlib.ExitStack() as stack:
        box = stack.enter_context(contextlib.closing(Namespace(sumwire.env)))
        make_router(box)
        cables = {}
        for port in VLANS:
            cables[port] = stack.enter_context(box.socket(socket.AF_PACKET, socket.SOCK_RAW))
            cables[port].bind((port, ETH_P_ALL))
        with on_one_core():
            for packet in packets.read(CASES / "router/input.pcapng.gz"):
                cables[packet.port].send(packet.frame)
        # The case ends with a packet to each port, so nothing that Linux sends is missed.
        for port, expected in ours.items():
            frames = filter(is_from_the_gateway, iter(lambda p=port: cables[p].recv(2000), None))
            for number, frame in enumerate(expected):
                assert comparable(next(frames)) == frame, f"frame {number} at {port}"
    assert len(ours["p10"]) > 25 and len(ours["p20"]) > 25
