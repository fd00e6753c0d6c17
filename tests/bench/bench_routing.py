"""IP routing on one core, against bridging and Open vSwitch with DPDK; and loading many routes.

The traffic is that of `flows`, with each port in a VLAN of its own.
"""

from __future__ import annotations

import functools
import ipaddress
import json
import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

from bench_forward import OVS_SETTINGS, rounds
from harness import Bench, Row, Samples, Sections, interleave, judge, show
from memory import FLOWS, Pair, delivered_mpps, frame, one_switch, packets, pair_of, port_pair
from switches import Rig

ROUTES = 10_000
SIDES = range(2)


def gateway(side: int) -> str:
    return f"10.{side}.255.254"


def gateway_mac(side: int) -> bytes:
    return b"\x02\x54" + packets.address(gateway(side))


def neighbours(hosts: int) -> Iterator[tuple[int, str, str]]:
    """The side, address and MAC address of each. A capture answers no ARP."""
    for side in SIDES:
        for host in range(hosts):
            sent = frame(0, side, host, hosts, sprayable=False)
            yield side, str(ipaddress.ip_address(sent[26:30])), sent[6:12].hex(":")


def prefixes() -> list[ipaddress.IPv4Network]:
    """Of lengths 16 to 28, all over 32.0.0.0/3."""
    draw = random.Random(1)
    found: dict[ipaddress.IPv4Network, None] = {}
    while len(found) < ROUTES:
        address = 32 << 24 | draw.getrandbits(29)
        found[ipaddress.IPv4Network((address, draw.randint(16, 28)), strict=False)] = None
    return list(found)


def routed_pair(rig: Rig, hosts: int, beyond: Sequence[ipaddress.IPv4Network] = ()) -> Pair:
    """With `beyond`, each flow goes to an address in another of those."""

    def routed(side: int, flow: int) -> bytes:
        bridged = frame(0, side, flow, hosts, sprayable=False)
        if not beyond:
            return gateway_mac(side) + bridged[6:]
        ends = ipaddress.ip_address(bridged[26:30]), beyond[2 * flow + side][1]
        body = packets.ip(str(ends[0]), str(ends[1]), packets.UDP, packets.udp(9, 9, bridged[42:]))
        return packets.ethernet(gateway_mac(side), bridged[6:12], body)

    return pair_of(rig, 0, routed)


def router(
    pair: Sequence[str], hosts: int, beyond: Sequence[ipaddress.IPv4Network] = ()
) -> dict[str, Any]:
    topology = one_switch([])
    topology["switches"][0]["ports"] = [
        {"spec": f"dpdk:{device}", "vlan": 10 + side} for side, device in enumerate(pair)
    ]
    return topology | {
        "vlans": [
            {"id": 10 + side, "subnet": f"10.{side}.0.0/16", "gateway": gateway(side)}
            for side in SIDES
        ],
        "neighbours": [{"address": ip, "mac": mac} for _, ip, mac in neighbours(hosts)],
        "routes": [{"to": str(to), "via": f"10.{1 - n % 2}.0.1"} for n, to in enumerate(beyond)],
    }


def ovs_router(hosts: int) -> Iterator[str]:
    """One table admits packets for the gateway, and the next has a rule for each neighbour."""
    for side in SIDES:
        mac = gateway_mac(side).hex(":")
        yield f"table=0,in_port=p{side},dl_dst={mac},ip,actions=dec_ttl,resubmit(,1)"
    for side, ip, mac in neighbours(hosts):
        rewrite = f"mod_dl_src:{gateway_mac(side).hex(':')},mod_dl_dst:{mac}"
        yield f"table=1,ip,nw_dst={ip},actions={rewrite},output:p{side}"


def routed_flows(bench: Bench) -> Iterator[Row]:
    for hosts in (1, FLOWS):
        with Rig(bench) as rig:
            pair = routed_pair(rig, hosts)
            ports = [("type=dpdk", f'options:dpdk-devargs="{device}"') for device in pair]
            switches = {
                "Sumwire, routed": rig.sumwired(router(pair, hosts)),
                "Sumwire, bridged": rig.sumwired(one_switch([port_pair(rig, hosts=hosts)])),
                "OVS, routed": rig.ovs(ports, *OVS_SETTINGS, flows=list(ovs_router(hosts))),
            }
            if hosts == 1:
                many = router(routed_pair(rig, hosts, prefixes()), hosts, prefixes())
                switches[f"Sumwire, over {ROUTES:,} static routes"] = rig.sumwired(many)
            runs = {who: functools.partial(delivered_mpps, bench, s) for who, s in switches.items()}
            rates = interleave(rounds(bench), runs)
        name = f"{FLOWS:,} routed flows of 64 B, {2 * hosts:,} neighbours"
        routed, bridged, ovs, *_ = rates.values()
        yield from (show(f"{name}: {who}", rate, "Mpps") for who, rate in rates.items())
        yield judge(name, routed / bridged, "x bridged", ">=", 0.8)
        yield judge(name, routed / ovs, "x OVS", ">=", 2)


def route_load(bench: Bench) -> Iterator[Row]:
    """From the command's start to its end, on a running lab with 16 switches."""
    fabric = {
        "switches": ["leaf[1-12]", "spine[1-4]"],
        "hosts": [{"name": f"h{side + 1}", "vlan": 10 + side} for side in SIDES],
        "links": ["h1:leaf1", "h2:leaf2", "leaf[1-12]:spine[1-4]"],
    }
    files = [bench.scratch / name for name in ("bare.yaml", "routes.yaml")]
    for file, count in zip(files, (0, ROUTES), strict=True):
        routing = router([], 1, prefixes()[:count])
        file.write_text(json.dumps(fabric | {key: routing[key] for key in ("vlans", "routes")}))

    def load() -> float:
        bench.sumwire("config", "apply", files[0])
        start = time.monotonic()
        bench.sumwire("config", "apply", files[1])
        return time.monotonic() - start

    with bench.lab(files[0]):
        times = Samples(load() for _ in range(rounds(bench)))
        assert len(json.loads(bench.sumwire("--json", "config", "show"))["routes"]) == ROUTES
    yield judge(f"config apply with {ROUTES:,} routes", times, "s", "<=", 1)


SECTIONS: Sections = {"routed-flows": routed_flows, "route-load": route_load}
