"""VLANs and routing on virtual time: the cases in pcaps/ as tshark reads them, timers, limits."""

import struct
from collections import Counter
from dataclasses import replace

import pytest
from harness import slow
from replaying import CASES, packets, tshark

# isort: split
import generate
import routed
from routed import FABRIC, FAR, H1, H2, H3, H4, MS, NARROW, NATIVE20, NEAR, ROUTER, TRUNK10, TRUNK20

pytest_plugins = ["replaying"]

S = 1000 * MS
STATION_OF = {station.mac.hex(":"): station for station in routed.STATIONS}


def dissect(case, *fields):
    """Of the outermost IP header, in "source", "to" and "ttl", for either version."""
    either = {
        "source": ("ip.src", "ipv6.src"),
        "to": ("ip.dst", "ipv6.dst"),
        "ttl": ("ip.ttl", "ipv6.hlim"),
        "type": ("icmp.type", "icmpv6.type"),
        "code": ("icmp.code", "icmpv6.code"),
    }
    sums = [f"{layer}.checksum.status" for layer in ("ip", "udp", "icmp", "icmpv6")]
    common = "frame.interface_name", "vlan.id", "eth.src", "eth.dst", "_ws.malformed"
    names = *common, *sums, *sum(either.values(), ()), *fields
    for row in tshark(CASES / case / "expected.pcapng.gz", *names):
        assert not row["_ws.malformed"] and not any(row[s].startswith("0") for s in sums), row
        yield row | {name: (row[v4] + row[v6]).split(",")[0] for name, (v4, v6) in either.items()}


@pytest.fixture
def play(replay):
    def run(topology, steps, *options, gap_ns=MS // 10):
        config = replay.file("topology.yaml", topology.encode())
        return replay(routed.capture(steps, gap_ns), "--config", config, *options)

    return run


def test_the_inputs_are_what_the_generator_writes(tmp_path):
    for name, (topology, script) in routed.CASES.items():
        (tmp_path / name).write_bytes(routed.capture(script()))
        assert packets.read(tmp_path / name) == packets.read(CASES / name / "input.pcapng.gz")
        assert (CASES / name / "topology.yaml").read_text() == topology


def test_a_frame_stays_in_its_vlan_and_is_tagged_on_trunks_alone():
    got = Counter(
        (STATION_OF[row["eth.src"]], row["eth.dst"], row["frame.interface_name"], row["vlan.id"])
        for row in dissect("vlans")
    )
    wanted = Counter()
    for source in routed.STATIONS:
        peers = [s for s in routed.STATIONS if s.vlan == source.vlan and s != source]
        strangers = [s.mac for s in routed.STATIONS if s.vlan != source.vlan]
        for peer in peers:
            for to in (packets.BROADCAST, routed.GROUP_MAC, b"\2" * 6, peer.mac, *strangers):
                wanted[source, to.hex(":"), peer.port, str(peer.vlan) * peer.tagged] += 1
    assert {(*key[:2], key[2].split(":")[-1], key[3]): n for key, n in got.items()} == wanted


def test_packets_cross_the_fabric_in_one_hop_or_are_refused():
    rows = list(dissect("routed-fabric", "udp.dstport", "frame.time_relative"))
    delivered = Counter(
        (row["source"], row["to"], row["frame.interface_name"].split(":")[-1], row["vlan.id"])
        + (row["eth.src"], row["eth.dst"], row["ttl"])
        for row in rows
        if row["udp.dstport"] and not row["type"]
    )
    pairs = (H1, H3), (H2, TRUNK20), (TRUNK10, NATIVE20), (H3, H1), (TRUNK10, TRUNK20)
    assert delivered == Counter(
        (a.ip(version), b.ip(version), b.port, str(b.vlan) * b.tagged)
        + (routed.gateway_mac(b.vlan).hex(":"), b.mac.hex(":"), "63")
        for version, a, b in [(v, *pair) for v in (4, 6) for pair in pairs] + [(4, H1, H3)]
    )
    errors = Counter(
        (row["source"], row["to"], row["type"], row["code"], int(float(row["frame.time_relative"])))
        for row in rows
        if row["udp.dstport"] and row["type"]
    )
    assert errors == {
        ("10.0.10.254", "10.0.10.1", "3", "0", 0): 2,
        ("10.0.40.254", "10.0.40.1", "3", "0", 0): 1,
        ("10.0.10.254", "10.0.10.1", "3", "1", 3): 1,
        ("fd00:10::fe", "fd00:10::1", "1", "0", 0): 2,
        ("fd00:40::fe", "fd00:40::1", "1", "0", 0): 1,
        ("fd00:10::fe", "fd00:10::1", "1", "3", 3): 1,
    }
    assert not {row["frame.interface_name"] for row in rows} & {"h4", "h6"}


def test_malformed_messages_get_named_drops_and_no_answer(play):
    done = play(ROUTER, [*routed.malformed_arp(), *routed.malformed_nd()])
    assert (done.drops, done.frames) == ({"bad_arp": 6, "bad_nd": 10}, [])


def test_no_tag_takes_a_frame_into_another_vlan(play):
    body = routed.datagram("192.0.2.1", "192.0.2.2")

    def tagged(station, *tags):
        head = packets.BROADCAST + station.mac
        return station.port, head + b"".join(
            struct.pack("!HH", *t) for t in tags
        ) + b"\x08\0" + body

    refused = [
        tagged(H4, (0x8100, 20)),
        tagged(H4, (0x88A8, 20)),
        tagged(routed.H6, (0x8100, 10)),
        tagged(TRUNK10),
        tagged(TRUNK10, (0x8100, 0)),
        tagged(TRUNK10, (0x8100, 30)),
        # These two would leave by the port whose untagged VLAN is 30, with the tag of VLAN 20.
        tagged(H4, (0x8100, 30), (0x8100, 20)),
        tagged(H4, (0x8100, 0), (0x8100, 20)),
    ]
    done = play(FABRIC, [*refused, tagged(H1, (0x8100, 5 << 13))])
    assert done.drops == {"wrong_vlan": len(refused)}
    assert sorted(done.frames) == [tagged(H1)[1], tagged(H1, (0x8100, 5 << 13 | 10))[1]]


def test_a_group_has_its_own_members_in_each_vlan(play):
    def igmp(station, kind):
        message = packets.with_checksum(bytes([kind, 0, 0, 0]) + packets.address(routed.GROUP), 2)
        return station.sends(packets.ip(station.ip(4), routed.GROUP, 2, message), routed.GROUP_MAC)

    def data(station):
        return station.sends(routed.datagram(station.ip(4), routed.GROUP), routed.GROUP_MAC)

    joins = [igmp(H2, 0x16), igmp(TRUNK20, 0x16)]
    done = play(FABRIC, [*joins, data(H1), data(H3), igmp(TRUNK20, 0x17), 3 * S, data(H3)])
    ports = [(p.port.split(":")[-1], p.frame) for p in done.output]
    from_h3 = replace(H3, tagged=True).sends(data(H3)[1][14:], routed.GROUP_MAC)[1]
    # With no member left, the group is flooded in its VLAN.
    copies = {("h2", data(H1)[1]): 1, ("trunk", from_h3): 2, ("native", from_h3): 1}
    assert Counter((port, frame) for port, frame in ports if len(frame) > 70) == copies
    queries = [(port, f[12:16]) for port, f in ports if f[:6] == routed.GROUP_MAC and len(f) < 70]
    assert queries == [("trunk", b"\x81\0\0\x14")] * 2


@pytest.mark.parametrize("version", [4, 6])
def test_a_neighbour_is_probed_only_while_it_is_used(play, version):
    """RFC 4861, section 7.3.3: reachable for 30 s, then a delay of 5 s and three probes."""
    use, answer = NEAR.sends_to(NARROW, version), NARROW.answers(version)
    steps = [use, answer, 29 * S, use, 71 * S, use, 5 * S + MS, answer, 95 * S, use, 100 * S, use]
    done = play(ROUTER, [*steps, 10 * S, NEAR.asks("10.0.10.77")])
    asked = [
        ((p.time_ns - packets.START_NS) // S, p.frame[:6] == NARROW.mac)
        for p in done.output
        if p.port == NARROW.port and p.frame[-32:] != use[1][-32:]
    ]
    probes = [(second, True) for second in (105, 205, 206, 207)]
    assert asked == [(0, False), *probes, (300, False), (301, False), (302, False)]
    assert done.drops["host_unreachable"] == 1


def test_the_newest_packets_wait_for_an_address_in_order(play):
    burst = [NEAR.sends_to(NARROW, 4, size) for size in range(100)]
    done = play(ROUTER, [*burst, NARROW.answers(4)])
    assert [len(frame) - 42 for frame in done.frames[1:]] == list(range(36, 100))
    assert done.drops == {"unresolved": 36}


def test_answers_are_limited_for_each_port_and_kind(play):
    near, own = NEAR.ip(4), routed.gateway(10, 4)
    expired = NEAR.sends(routed.with_ttl(routed.datagram(near, NARROW.ip(4)), 1))
    storm = [NEAR.asks(own), NEAR.sends(routed.ping(near, own)), expired] * 1000
    other = NARROW.asks(routed.gateway(20, 4))
    done = play(ROUTER, [*storm, other, 10 * MS, *storm[:60]], gap_ns=1)
    kinds = Counter((p.port, p.frame[34] if p.frame[13] == 0 else "arp") for p in done.output)
    assert kinds == {("p10", "arp"): 266, ("p10", 0): 266, ("p10", 11): 60, ("p20", "arp"): 1}
    assert done.drops == {"rate_limited": 2 * (1020 - 266), "ttl_expired": 1020}


@slow
def test_a_scan_neither_fills_memory_nor_keeps_a_real_neighbour_out(play):
    def scan(count):
        for n in range(count):
            yield NEAR.sends(routed.datagram(NEAR.ip(6), f"fd00:20::1:{n:x}"))

    def claims(count):
        option, own = b"\1\1" + NEAR.mac, routed.gateway(10, 6)
        for n in range(count):
            yield NEAR.sends(routed.nd(routed.SOLICITATION, f"fd00:10::1:{n:x}", own, own, option))

    known = [NEAR.sends_to(NARROW, 6), NARROW.answers(6)]
    new = [NARROW.sends_to(NEAR, 4), NEAR.answers(4), NEAR.sends_to(NARROW, 6, 77)]
    done = play(ROUTER, [*known, *claims(20000), *scan(3000), *new], gap_ns=1000)
    routed_to = [frame[:6] for frame in done.frames if len(frame) in (42 + 32, 62 + 77)]
    assert routed_to == [NEAR.mac, NARROW.mac]
    assert done.report["counters"]["neighbour_evictions"] > 20000 - 16384
    assert 1024 <= done.drops["unresolved"] + done.drops["host_unreachable"] <= 1060


def test_a_flow_keeps_to_one_of_several_routers(play):
    routers = [routed.Station("p20", 20, n) for n in (11, 12, 13)]
    topology = ROUTER + f"  - {{to: 0.0.0.0/0, via: [{', '.join(r.ip(4) for r in routers)}]}}\n"
    topology += "neighbours:\n"
    topology += "".join(f"  - {{address: {r.ip(4)}, mac: '{r.mac.hex(':')}'}}\n" for r in routers)
    flows = [NEAR.sends(routed.datagram(NEAR.ip(4), f"198.51.100.{n}")) for n in range(150)]
    done = play(topology, flows * 2)
    ways = Counter(mac for _, mac in {(frame[30:34], frame[:6]) for frame in done.frames})
    assert (len(done.frames), ways.total()) == (300, 150)
    assert all(30 <= ways[router.mac] <= 70 for router in routers)


def test_a_packet_beyond_the_fabrics_mtu_is_told_that_mtu(play):
    done = play(FABRIC, [H1.sends_to(H3, 4, 1473), TRUNK10.sends_to(H3, 6, 1460)])
    v4, v6 = sorted(done.frames, key=len)
    assert (v4[34:36], v4[40:42]) == (b"\3\4", struct.pack("!H", 1500))
    assert (v6[14:16], v6[58:60], v6[64:66]) == (b"\0\x0a", b"\2\0", struct.pack("!H", 1500))
    assert done.drops == {"too_big": 2}


def test_a_host_that_only_talks_to_its_gateway_is_flooded_to_once(play):
    """Its frames get another source address at its leaf, so the other leaf does not see them."""
    topology = FABRIC + "switch_defaults: {ageing: 2s}\n"
    talk = [S, H3.sends_to(H1, 4), H1.sends_to(H3, 4)]
    hello = [H1.asks(routed.gateway(10, 4)), H3.asks(routed.gateway(20, 4))]
    done = play(topology, [*hello, 3 * S, *talk[1:], *talk[1:] * 20, *talk])
    to_h3 = Counter(p.port.split(":")[-1] for p in done.output if p.frame[:6] == H3.mac)
    assert to_h3 == {"h3": 23, "trunk": 1, "native": 1}


def test_a_trace_tells_each_decision(replay):
    steps = [H1.sends_to(H3, 4), H3.answers(4), H1.sends(routed.datagram(H1.ip(4), "192.0.2.1"))]
    config = replay.file("topology.yaml", FABRIC.encode())
    words = *replay.words([routed.capture(steps)]), "--config", config
    shown = replay.sumwire("replay", *words, "--trace", 2, "--trace-filter", "udp").stdout
    for line in (
        "it waits until 10.0.20.1 has answered in VLAN 20",
        "routed from VLAN 10 to 10.0.20.1 at 02:00:00:00:14:01 in VLAN 20, with a TTL of 63",
        "VLAN 10 has no route to 192.0.2.1",
        '10.0.10.1 is sent "network unreachable" from 10.0.10.254',
    ):
        assert line in shown


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("classes-order", ()),
        pytest.param("classes-order", ("--tcp", "resequence"), marks=slow),
        *(pytest.param(case, (), marks=slow) for case in ("classes-feedback", "ecn", "trim")),
    ],
)
def test_routed_traffic_gets_what_bridged_traffic_does(replay, case, options):
    """The same order, times, marks and trims as in the generated cases of forwarding."""
    topology = generate.CASES[case][0]
    sent = [p for p in packets.read(CASES / case / "input.pcapng.gz") if p.frame[12] != 0x81]
    to, hosts = sent[0].frame[6:12], int(sent[0].port[1])
    in_vlans = topology.replace(
        f"hosts: {hosts}",
        f"hosts: [{{name: 'h[1-{hosts - 1}]', vlan: 10}}, {{name: h{hosts}, vlan: 20}}]",
    )
    in_vlans += f"vlans:\n{routed.vlan_entry(10)}{routed.vlan_entry(20)}"
    in_vlans += (
        f"routes: [{{to: 0.0.0.0/0, via: {FAR.ip(4)}}}, {{to: '::/0', via: '{FAR.ip(6)}'}}]\n"
    )
    pinned = ", ".join(f"{{address: '{FAR.ip(v)}', mac: '{to.hex(':')}'}}" for v in (4, 6))
    in_vlans += f"neighbours: [{pinned}]\n"
    to_gateway = [replace(p, frame=routed.gateway_mac(10) + p.frame[6:]) for p in sent[1:]]

    def arrivals(text, capture):
        config = replay.file("topology.yaml", text.encode())
        done = replay(packets.pcapng(capture), "--config", config, *options)
        return [(p.time_ns, p.frame[14:]) for p in done.output if p.frame[:6] == to]

    bridged = [(time_ns, routed.with_ttl(ip, 63)) for time_ns, ip in arrivals(topology, sent)]
    assert len(bridged) > 30
    assert arrivals(in_vlans, [sent[0], *to_gateway]) == bridged
