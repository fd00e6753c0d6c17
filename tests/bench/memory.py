"""Traffic that needs no core for a generator: net_pcap ports that repeat a capture from memory.

    pairs = [port_pair(rig, number) for number in range(2)]
    switch = rig.sumwired(one_switch(pairs), "--workers", 2, cores=[0, 1])
    print(delivered_mpps(bench, switch))

The two ports of a pair hold the two directions of the same flows, and discard what they are sent.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import Bench
from switches import Rig, Switch, rate_mpps

sys.path.append(str(Path(__file__).parents[2] / "pcaps"))
import packets as packets  # noqa: E402

FLOWS = 1000
MTU = 1500
PAYLOAD_BYTES = 22  # of a frame of 64
ROCE_PORT, MRC_WRITE = 4791, 0xC6

Pair = tuple[str, str]  # DPDK's arguments for each device


def frame(pair: int, side: int, flow: int, hosts: int, sprayable: bool) -> bytes:
    ends = [(pair, end, *divmod(flow % hosts, 250)) for end in (side, 1 - side)]
    source, to = (bytes((2, 0, *end)) for end in ends)
    addresses = [f"10.{2 * p + s}.{high}.{low + 1}" for p, s, high, low in ends]
    payload = bytes([MRC_WRITE * sprayable]).ljust(PAYLOAD_BYTES, b"\0")
    datagram = packets.udp(20000 + flow, ROCE_PORT if sprayable else 5001, payload)
    return packets.ethernet(
        to, source, packets.ip(addresses[0], addresses[1], packets.UDP, datagram)
    )


def pair_of(rig: Rig, pair: int, frame_of: Callable[[int, int], bytes]) -> Pair:
    """`frame_of` takes a side and a flow."""
    folder = rig.folder()
    for side in range(2):
        frames = (frame_of(side, flow) for flow in range(FLOWS))
        (folder / str(side)).write_bytes(packets.pcap(map(packets.Packet, frames)))
    left, right = (f"net_pcap{2 * pair + s},rx_pcap={folder}/{s},infinite_rx=1" for s in range(2))
    return left, right


def port_pair(rig: Rig, pair: int = 0, hosts: int = 1, sprayable: bool = False) -> Pair:
    """So many hosts are behind each port. They send plain UDP, or else MRC's writes."""
    return pair_of(rig, pair, lambda side, flow: frame(pair, side, flow, hosts, sprayable))


def one_switch(pairs: Sequence[Pair]) -> dict[str, Any]:
    ports = [f"dpdk:{device}" for pair in pairs for device in pair]
    return {"mtu": MTU, "switches": [{"name": "s1", "ports": ports}]}


def two_switches(pair: Pair, links: int) -> dict[str, Any]:
    return {
        "mtu": MTU,
        "switches": [{"name": f"s{n}", "ports": [f"dpdk:{d}"]} for n, d in enumerate(pair, 1)],
        "links": ["s1:s2", *(f"s1:s2/{number}" for number in range(2, links + 1))],
    }


def delivered_mpps(bench: Bench, switch: Switch) -> float:
    with switch.process.thawed():
        return rate_mpps(bench, switch.process, switch.delivered)
