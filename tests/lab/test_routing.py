"""VLANs and routing between Linux machines, and collectives between subnets."""

import contextlib
import json
import socket
import struct
from pathlib import Path

import pytest
from cluster import MTU, Cluster
from harness import finish, program, slow, wait_until
from standalone import Daemon, Machine, transfer

TENANTS = Path(__file__).parents[2] / "examples/two-tenants.yaml"
RED, BLUE = "red1,red2,red3,red4", "blue1,blue2,blue3,blue4"
ONCE = "-w", 0, "-n", 1
IP_RECVERR, IP_MTU = 11, 14
VLANS = [
    {"id": 10, "gateway": "10.0.10.254/24", "gateway6": "fd00:10::fe/64"},
    {"id": 20, "gateway": "10.0.20.254/24", "gateway6": "fd00:20::fe/64"},
]
PATTERNS = "reduce", "broadcast", "reducescatter", "allgather", "alltoall", "barrier", "put"
SHAPES = {
    "leaf-spine": {
        "switches": ["leaf[1-2]", "spine[1-2]"],
        "links": [{"ends": "h[1-8]:leaf[1-2]", "blocks": 2}, "leaf[1-2]:spine[1-2]"],
    },
    "planes": {"switches": 2, "links": ["h[1-8]:s[1-2]"]},
    "rails": {
        "switches": ["up[1-2]", "rail[1-4]"],
        "links": [
            {"ends": "h[1-8]:up[1-2]", "blocks": 2},
            {"ends": "h[1-8]:rail[1-4]", "rails": 4},
        ],
    },
}


def ping(lab, host, *words, status=0):
    return lab.exec(host, "ping", "-n", "-c1", "-w20", *words, status=status).stdout


def total(lab, counter):
    return sum(switch[counter] for switch in lab.json("counters")["switches"].values())


def put_in_subnet(machine, vlan, number, device="eth0"):
    """With both versions, and a default route for each."""
    machine.address, machine.address6 = f"10.0.{vlan}.{number}", f"fd00:{vlan}::{number}"
    machine.set_ipv6(device, True)
    machine.ip(
        f"address flush dev {device} scope global",
        f"address add {machine.address}/24 dev {device}",
        f"address add {machine.address6}/64 dev {device} nodad",
        f"route add default via 10.0.{vlan}.254",
        f"route add default via fd00:{vlan}::fe",
    )


def trace_route(machine, to):
    """As traceroute does it: UDP with a rising TTL, until a port is unreachable."""
    hops = []
    while to not in hops:
        with machine.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.setsockopt(socket.IPPROTO_IP, IP_RECVERR, 1)
            probe.setsockopt(socket.IPPROTO_IP, socket.IP_TTL, len(hops) + 1)
            probe.sendto(b"probe", (to, 33434))
            with pytest.raises(OSError, match=r"No route to host|refused"):
                probe.recv(1)
            error = probe.recvmsg(64, 512, socket.MSG_ERRQUEUE)[1][0][2]
            hops.append(socket.inet_ntoa(struct.unpack_from("20x4s", error)[0]))
    return hops


class Switch(Daemon):
    """A daemon with more in its file than a switch's ports."""

    def __init__(self, site, ports, *options, **more):
        self.more = {"mtu": MTU, **more}
        super().__init__(site, f"d{len(site.daemons)}", ports, options)
        site.daemons.append(self)

    def launch(self):
        self.topology = json.dumps(json.loads(self.topology) | self.more)
        super().launch()


def test_two_tenants_reach_their_own_subnets_alone(lab_up):
    lab = lab_up(TENANTS)
    lab.require_taps()
    assert "ttl=64" in ping(lab, "red1", "10.1.1.2")
    for address in ("10.1.2.1", "fd00:1:2::1"):
        assert "ttl=63" in ping(lab, "red1", address)
        assert "exceeded" in ping(lab, "red1", "-t1", address, status=1)
    assert "Net Unreachable" in ping(lab, "red1", "10.2.1.1", status=1)
    assert "No route" in ping(lab, "red1", "fd00:2:1::1", status=1)
    assert "mtu = 1500" in ping(lab, "blue1", "-Mdo", "-s1473", "10.2.2.1", status=1)
    assert "mtu=1500" in ping(lab, "blue1", "-Mdo", "-s1453", "fd00:2:2::1", status=1)
    assert "8008 bytes from" in ping(lab, "blue2", "-Mdont", "-s8000", "10.2.2.1")
    assert total(lab, "fragmented") == 1


@slow
@pytest.mark.parametrize("transports", ["vhost vhost", "udp udp", "udp vhost", "vhost udp"])
def test_collectives_cross_subnets(lab_up, transports):
    """The transports are those of the even and the odd ranks."""
    lab = lab_up(TENANTS)
    lab.require_taps()
    choose = f'set -- {transports} "$@"; eval SUMWIRE_TRANSPORT=\\$$((RANK % 2 + 1)); shift 2'
    rank = "sh", "-c", f'{choose}; export SUMWIRE_TRANSPORT SUMWIRE_STRICT=1; exec "$@"', "rank"
    for hosts, pattern, algo in (
        (RED, "allreduce", "switch"),
        (BLUE, "allreduce", "switch"),
        (RED, "allgather", "ring"),
        (BLUE, "alltoall", "direct"),
    ):
        routed = total(lab, "routed")
        words = pattern, "--algo", algo, "-b", "256K", "-e", "256K", *ONCE, "--json"
        row = json.loads(lab.run(*rank, "sumwire-perf", *words, hosts=hosts).stdout)["results"][0]
        assert (row["wrong"], row["algo"]) == (0, algo)
        assert algo == "switch" or total(lab, "routed") > routed + 20
    assert total(lab, "chunks_reduced") and total(lab, "sprayed")
    assert (
        "not routed to each other"
        in lab.run(*rank, "sumwire-perf", "barrier", *ONCE, hosts="red1,blue1", status=1).stderr
    )


@pytest.mark.parametrize(
    ("shape", "pattern"),
    [
        ("leaf-spine", "allreduce"),
        *(pytest.param("leaf-spine", pattern, marks=slow) for pattern in PATTERNS),
        *(pytest.param(shape, "allreduce", marks=slow) for shape in ("planes", "rails")),
    ],
)
def test_a_simulation_takes_as_long_between_subnets(sumwire, tmp_path, shape, pattern):
    """The hosts have the same addresses in both, so that flows hash alike."""
    vlans = {n: 10 + 10 * (n % 2) for n in range(1, 9)}
    hosts = [{"name": f"h{n}", "address": f"10.0.{vlan}.{n}"} for n, vlan in vlans.items()]
    in_vlans = [host | {"vlan": vlan} for host, vlan in zip(hosts, vlans.values(), strict=True)]
    files = [tmp_path / name for name in ("flat.yaml", "routed.yaml")]
    files[0].write_text(json.dumps(SHAPES[shape] | {"hosts": hosts}))
    files[1].write_text(json.dumps(SHAPES[shape] | {"hosts": in_vlans, "vlans": VLANS}))
    words = pattern, "-b", "256K", "-e", "256K", *ONCE, "--algo", "switch,hosts"
    flat, routed = (sumwire.json("sim", file, *words)["results"] for file in files)
    for one, other in zip(flat, routed, strict=True):
        assert (other["wrong"], other["algo"]) == (0, one["algo"])
        assert other["time_us"] == one["time_us"]


@slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_switch_routes_to_a_linux_router_and_beyond(site, workers):
    near, router = site.behind_veth("one"), site.behind_veth("two")
    far = Machine(site, 3)
    site.machines.append(far)
    put_in_subnet(near, 10, 1)
    put_in_subnet(router, 20, 9)
    router.ip(
        f"link add out mtu 1300 up type veth peer name eth0 netns {far.pid}",
        "address add 192.0.2.254/24 dev out",
    )
    router("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
    far.address = "192.0.2.1"
    far.ip(
        "link set eth0 up", "address add 192.0.2.1/24 dev eth0", "route add default via 192.0.2.254"
    )
    daemon = Switch(
        site,
        [{"spec": "iface:one", "vlan": 10}, {"spec": "iface:two", "vlan": 20}],
        *("--workers", str(workers)),
        vlans=[VLANS[0], VLANS[1] | {"mtu": 1400}],
        routes=[{"to": "192.0.2.0/24", "via": router.address}],
    )
    assert trace_route(near, far.address) == ["10.0.10.254", router.address, far.address]
    assert trace_route(far, "10.0.10.254") == ["192.0.2.254", "10.0.10.254"]
    # TCP's segments of 1500 bytes meet an MTU of 1400 here, and one of 1300 at the other router.
    transfer(near, far, 1 << 20)
    transfer(near, router, 1 << 20, router.address6)
    with near.socket(socket.AF_INET, socket.SOCK_DGRAM) as asking:
        asking.connect((far.address, 9))
        assert asking.getsockopt(socket.IPPROTO_IP, IP_MTU) == 1300
    assert "mtu 1400" in near("ip", "route", "get", router.address6).stdout
    assert set(daemon.drops()) <= {"ttl_expired", "vlan_mtu", "no_service", "no_port"}


@slow
def test_a_packet_returns_by_the_trunk_that_it_came_by(site):
    """One daemon only bridges the two VLANs, and another routes between them."""
    machines = [site.behind_veth(name) for name in ("one", "two")]
    site.ip("link add up0 up type veth peer name down0", "link set down0 up")
    for machine, vlan in zip(machines, (10, 20), strict=True):
        put_in_subnet(machine, vlan, 1)
    access = [{"spec": "iface:one", "vlan": 10}, {"spec": "iface:two", "vlan": 20}]
    Switch(
        site, [*access, {"spec": "iface:up0", "vlans": [10, 20]}], vlans=[{"id": 10}, {"id": 20}]
    )
    router = Switch(site, [{"spec": "iface:down0", "vlans": [10, 20]}], vlans=VLANS)
    transfer(*machines, 1 << 20)
    transfer(*machines, 1 << 20, machines[1].address6)
    assert router.counters()["routed"] > 30


@slow
def test_a_loop_within_a_vlan_is_blocked(site):
    machines = [site.behind_veth(name) for name in ("one", "two")]
    site.ip("link add west up type veth peer name east", "link set east up")
    for machine, vlan in zip(machines, (10, 20), strict=True):
        put_in_subnet(machine, vlan, 1)
    access = [{"spec": "iface:one", "vlan": 10}, {"spec": "iface:two", "vlan": 20}]
    cable = [{"spec": f"iface:{name}", "vlans": [20]} for name in ("west", "east")]
    daemon = Switch(site, access + cable, vlans=VLANS)
    machines[1]("ping", "-c1", "-w1", "10.0.20.77", status=1)
    wait_until(lambda: daemon.counters()["loops_blocked"])
    machines[0].ping(machines[1])


@slow
def test_two_daemons_share_a_gateway(site):
    with contextlib.ExitStack() as ending:
        cluster = Cluster(site, ending)
        fabric = json.loads(cluster.a.file.read_text())
        for switch, machine, vlan in zip(
            fabric["switches"], cluster.machines, (10, 20), strict=True
        ):
            switch["ports"] = [{"spec": spec, "vlan": vlan} for spec in switch["ports"]]
            put_in_subnet(machine, vlan, 1)
        cluster.a.file.write_text(json.dumps(fabric | {"vlans": VLANS}))
        cluster.launch()
        wait_until(lambda: not cluster.a.link().get("no_carrier"))
        cluster.ping(MTU - 28)
        transfer(*cluster.machines, 1 << 20, cluster.machines[1].address6)
        for algo in ("switch", "ring"):
            words = program("sumwire-perf"), "allreduce", "-b64K", "-e64K", *ONCE, "--algo", algo
            for rank in [cluster.start_rank(n, 4, *words, SUMWIRE_JOB=algo) for n in range(4)]:
                finish(rank)
        assert "bad_shim" not in cluster.a.drops("left") | cluster.a.drops("right")
