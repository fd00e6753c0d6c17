"""One fabric in two daemons: traffic and jobs across them, and either of them failing."""

from __future__ import annotations

import contextlib
import json
import signal
import socket
import struct
import subprocess
import time

import pytest
from cluster import DEVICE_MTU, MTU, Cluster
from harness import finish, program, slow, wait_until
from standalone import ETH_P_ALL, needs_taps, transfer


@pytest.fixture
def cluster(site):
    with contextlib.ExitStack() as ending:
        yield Cluster(site, ending)


def start_job(cluster, size=4, **env):
    """Each rank all-reduces in place, and ends at the first wrong sum."""
    words = program("library"), "endless"
    return [cluster.start_rank(rank, size, *words, **env) for rank in range(size)]


def wait_for_work(cluster, ranks, old_epoch=None):
    """Several calls' worth of chunks, in another tree than the old one."""

    def working_epoch():
        for rank in ranks:
            assert rank.poll() is None, finish(rank, None)
        shown = cluster.a("--json", "tree", "show", "endless", status=None)
        tree = json.loads(shown.stdout)
        is_busy = (tree.get("chunks_reduced") or 0) > 1000
        return is_busy and tree["epoch"] != old_epoch and tree["epoch"]

    return wait_until(working_epoch)


def check_multicast(cluster):
    source, sink = cluster.machines
    group = "239.1.2.3"
    with (
        source.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
        sink.socket(socket.AF_INET, socket.SOCK_DGRAM) as member,
    ):
        member.bind((group, 5000))
        wish = socket.inet_aton(group) + socket.inet_aton(sink.address)
        member.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, wish)
        groups = wait_until(lambda: cluster.a.json("mcast", "list")["groups"])
        assert groups[0]["group"] == group
        own = socket.inet_aton(source.address)
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, own)
        sender.sendto(b"to all" * 200, (group, 5000))
        assert member.recv(2000) == b"to all" * 200


@pytest.mark.parametrize("device", ["wire", "vx"])
def test_traffic_and_a_job_cross_and_outlive_each_daemon(cluster, device):
    if device == "vx":
        cluster.add_vxlan()
    cluster.write(f"iface:{device}")
    cluster.launch("--tcp", "resequence")
    cluster.ping(MTU - 28)
    transfer(*cluster.machines)
    transfer(*reversed(cluster.machines))
    check_multicast(cluster)

    ranks = start_job(cluster)
    epoch = wait_for_work(cluster, ranks)
    for part in cluster.b, cluster.a:
        part.stop(signal.SIGKILL)
        part.launch("--tcp", "resequence")
        epoch = wait_for_work(cluster, ranks, epoch)
    cluster.ping()
    assert "bad_shim" not in cluster.a.drops("left") | cluster.a.drops("right")
    ranks[1].kill()
    assert all("rank 1" in finish(rank).stdout for rank in (ranks[0], *ranks[2:]))


@slow
def test_the_managers_socket_covers_both(cluster):
    a, b = cluster.a, cluster.b
    cluster.launch()
    ranks = start_job(cluster, 2)
    epoch = wait_for_work(cluster, ranks)

    assert [it["name"] for it in a.json("switch", "list")["switches"]] == ["left", "right"]
    assert list(a.json("counters")["switches"]) == ["left", "right"]
    assert list(b.json("counters")["switches"]) == ["right"]
    ports = {(it["switch"], it["name"]): it for it in a.json("port", "list")["ports"]}
    assert ports["right", "left"]["spec"] == "iface:wire" and ports["right", "left"]["rx_frames"]

    a("link", "set", "left:right", "--rate", "5G")
    assert b.link()["rate_bps"] == 5e9
    (changed,) = a.json("switch", "set", "right", "--ecn", "off")["switches"]
    assert changed["settings"] == b.json("switch", "list")["switches"][0]["settings"]
    assert not changed["settings"]["ecn"]
    a("switch", "restart", "left")
    wait_for_work(cluster, ranks, epoch)
    a("port", "set", "left", "--switch", "right", "--down")
    assert not a.link()["up"] and not b.link()["up"]
    a("port", "set", "right", "--up")

    a("port", "add", "more", f"vhost:{cluster.directory}/more", "--switch", "right")
    assert a.json("tree", "create", "t", "--hosts", "more", "--dry-run")["switch"] == "right"
    assert "daemon b: right has no port" in a.fails("port", "del", "no", "--switch", "right")
    assert "daemon a holds the manager" in b.fails("tree", "list")
    assert "daemon a holds the manager" in b.fails("link", "set", "all", "--down")
    assert "left runs in daemon a" in b.fails("counters", "--switch", "left")
    assert "right runs in daemon b" in a.fails("trace", "--switch", "right")

    b.stop(signal.SIGKILL)
    cluster.wait_for("unreachable")
    shown = a("--json", "counters")
    assert list(json.loads(shown.stdout)["switches"]) == ["left"]
    assert "daemon b is unreachable" in shown.stderr
    assert "daemon b is unreachable" in a.fails("switch", "restart", "right")
    assert a.link()["unreachable"]
    b.launch()
    cluster.wait_for("connected")
    assert a.daemon("b")["restarts"] == 1
    wait_until(lambda: b.link()["rate_bps"] == 5e9)
    wait_for_work(cluster, ranks, epoch)
    assert "more" in a("config", "show").stdout
    b.stop()
    b.launch()
    wait_until(lambda: "more" not in a("config", "show").stdout)


@pytest.mark.parametrize("order", ["ab", "ba"])
@slow
def test_changes_outlive_a_crash_of_both(cluster, order):
    a, b = cluster.a, cluster.b
    cluster.launch()
    for line in (
        f"port add near vhost:{cluster.directory}/near --switch left",
        f"port add far vhost:{cluster.directory}/far --switch right",
        "port set eth --down --switch right",
        "link set left:right --rate 5G",
        "switch set right --ecn off",
        "mcast add 239.1.1.1 left/near,right/far",
        "fdb add 02:00:00:00:00:77 left --switch right",
    ):
        a(*line.split())
    wait_until(lambda: not a("tree", "create", "t", "--hosts", "near,far", status=None).returncode)

    def shown(part):
        if part is a:
            return a.json("config", "show"), a.json("tree", "list")
        pinned = [it for it in b.json("fdb", "list")["addresses"] if it["static"]]
        ports = {
            it["name"]: it["up"] for it in b.json("port", "list")["ports"] if it["name"] != "left"
        }
        return (
            pinned,
            ports,
            b.link()["rate_bps"],
            b.json("switch", "list")["switches"][0]["settings"],
        )

    before = {part: shown(part) for part in (a, b)}
    for part in a, b:
        part.stop(signal.SIGKILL)
    for name in order:
        part = getattr(cluster, name)
        part.launch()
        assert shown(part) == before[part]
    cluster.wait_for("connected")
    assert {part: shown(part) for part in (a, b)} == before
    assert b.json("mcast", "list")["groups"][0]["members"] == ["left/near", "right/far"]


def test_tree_show_has_the_counters_of_a_tree_elsewhere(cluster):
    cluster.launch()
    on_b = {"SUMWIRE_VHOST": str(cluster.directory / "b.vhost"), "SUMWIRE_JOB": "job"}
    rank = cluster.b.box.start(
        program("library"), "endless", env={"RANK": "0", "WORLD_SIZE": "1", **on_b}
    )
    epoch = wait_for_work(cluster, [rank])
    assert cluster.a.json("tree", "show", "endless")["switches"] == ["right"]

    cluster.relay.close()
    cluster.wait_for("unreachable")
    tree = cluster.a.json("tree", "show", "endless")
    assert tree["chunks_reduced"] is None and tree["unreachable"] == ["b"]
    cluster.forward()
    wait_for_work(cluster, [rank], epoch)
    assert cluster.a.daemon("b")["restarts"] == 0


def test_a_seat_waits_for_its_rank_whoever_has_its_port_id(cluster):
    cluster.launch()
    ranks = start_job(cluster, 2)
    epoch = wait_for_work(cluster, ranks)
    ranks[1].send_signal(signal.SIGSTOP)
    cluster.b.stop(signal.SIGKILL)
    cluster.b.launch()
    stranger = cluster.start_rank(1, 2, program("library"), "endless")
    refused = finish(stranger, None)
    assert "rank 1 is claimed twice" in refused.stdout + refused.stderr
    ranks[1].send_signal(signal.SIGCONT)
    wait_for_work(cluster, ranks, epoch)


@slow
def test_ranks_are_told_which_daemon_is_missing(cluster):
    cluster.relay.close()
    cluster.a.launch()
    cluster.b.launch()
    assert "nobody listens at" in cluster.a.daemon("b")["cause"]
    words = program("sumwire-perf"), "allreduce", "--timeout", "1s"
    near, far = (cluster.start_rank(rank, 2, *words) for rank in (0, 1))
    assert "daemon b is unreachable" in finish(near, 1).stderr
    assert "daemon a, which holds the manager, is not connected" in finish(far, 1).stderr


@slow
def test_a_hung_daemon_is_noticed_and_its_ranks_keep_their_seats(cluster):
    cluster.launch()
    ranks = start_job(cluster)
    epoch = wait_for_work(cluster, ranks)
    cluster.b.process.send_signal(signal.SIGSTOP)
    assert cluster.a.json("counters")["unreachable"] == ["b"]
    assert "has said nothing" in cluster.a.daemon("b")["cause"]
    with pytest.raises(subprocess.TimeoutExpired):
        ranks[0].wait(4)  # past the lease
    cluster.b.process.send_signal(signal.SIGCONT)
    wait_for_work(cluster, ranks, epoch)


@slow
@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_job_outlasts_a_breakpoint_in_the_daemons(cluster, names):
    cluster.launch()
    ranks = start_job(cluster)
    wait_for_work(cluster, ranks)
    stopped = [getattr(cluster, name).process for name in names]
    for process in stopped:
        process.send_signal(signal.SIGSTOP)
    time.sleep(8)
    for process in stopped:
        process.send_signal(signal.SIGCONT)

    def chunks():
        for rank in ranks:
            assert rank.poll() is None, finish(rank, None)
        return cluster.b.json("counters")["switches"]["right"]["chunks_reduced"]

    before = chunks()
    wait_until(lambda: chunks() > before + 10000)
    assert [cluster.a.daemon("b")["state"], cluster.b.daemon("a")["state"]] == ["connected"] * 2
    assert not {"silent", "no_carrier", "unreachable"} & {*cluster.a.link(), *cluster.b.link()}
    if names == "ab":
        assert "said nothing" not in cluster.a.stop() + cluster.b.stop()


def test_daemons_that_differ_are_refused(cluster):
    cluster.b.launch("--mtu", "1400")
    cluster.a.launch()
    for part, other in (cluster.a, "b"), (cluster.b, "a"):
        wait_until(lambda p=part, o=other: "mtu: 1500 at a, 1400 at b" in p.daemon(o)["cause"])
    cluster.b.stop()
    cluster.b.launch("--delay", "1ms")
    wait_until(lambda: "differ in links" in cluster.a.daemon("b")["cause"])


def test_a_links_device_is_checked(cluster):
    a = cluster.a
    a.box.ip(f"link set wire mtu {DEVICE_MTU - 1}")
    refusal = a.box.fails(*a.words())
    assert f"ip link set wire mtu {DEVICE_MTU}" in refusal and f"mtu: {MTU - 1}" in refusal
    a.box.ip(f"link set wire mtu {DEVICE_MTU}")
    cluster.launch()
    cluster.ping(MTU - 28)

    cluster.b.box.ip("link set wire down")
    wait_until(lambda: a.link().get("no_carrier"))
    cluster.b.box.ip("link set wire up")
    cluster.ping()

    def shimmed(version=1, flags=2, path=1, length=60, origin=1, target=0, port=0):
        """From right to left, as docs/machines.md lays it out."""
        head = bytes.fromhex("06 0000 13fffe  06 0001 13fffd  88b5")
        fields = version, flags, path, length, origin, target, 0, port, 0, 0, 0
        return head + struct.pack("!BBHHHHIIIHH", *fields) + b"\2" * 60

    bad = [
        *(shimmed(**{field: 2}) for field in ("version", "path", "origin", "target")),
        *(shimmed(length=length) for length in (13, 61)),
        *(shimmed(flags=flags) for flags in (7, 0x82)),
        *(shimmed(target=0xFFFF, flags=flags) for flags in (0x42, 0x18)),
        shimmed(target=0xFFFF, port=1),
        shimmed()[:30],
    ]
    with cluster.b.box.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        raw.bind(("wire", ETH_P_ALL))
        for frame in shimmed(), *bad, b"\xff" * 12 + b"\x86\xdd" + bytes(46):
            raw.send(frame)
    drops = wait_until(lambda: "foreign" in (drops := a.drops("left")) and drops)
    assert (drops["bad_shim"], drops["foreign"]) == (len(bad), 1)
    cluster.ping()


@pytest.mark.parametrize("kind", ["vhost", "tap"])
@slow
def test_other_kinds_of_device(cluster, kind):
    if kind == "vhost":
        path = cluster.directory / "link.vhost"
        cluster.write([f"vhost:{path}", f"dpdk:net_virtio_user0,path={path}"])
        cluster.launch()
    else:
        needs_taps()
        cluster.write(["tap:own", "iface:own"])
        cluster.a.launch()
        cluster.a.box.ip(f"link set own netns {cluster.b.box.pid}")
        cluster.b.box.ip("link set own up")
        cluster.b.launch()
    cluster.ping(MTU - 28)
    transfer(*cluster.machines, size=1 << 20)
    wait_for_work(cluster, start_job(cluster))


SPLIT = """\
daemons: [a, {name: b, socket: /run/b.sock}]
switches: [{name: left, daemon: a}, {name: right, daemon: b}]
links:
  - {ends: left:right, devices: [iface:eth1, iface:eth1]}
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (", socket: /run/b.sock", "", ":1: daemon b has no socket"),
        ("[a,", "[b,", ":1: the name b is used twice"),
        (", daemon: b", "", ":2: this switch names no daemon"),
        ("daemon: b", "daemon: c", ':2: there is no daemon "c"'),
        ("daemon: b", "daemon: a", ":4: link left:right does not join two daemons"),
        (", devices: [iface:eth1, iface:eth1]", "", ":4: link left:right joins daemons a and b"),
        ("[iface:eth1,", "[eth1,", ':4: device "eth1": it is not a port\'s spec'),
        ("daemon: a", "daemon: a, ports: [iface:eth1]", ":2: port left eth1: port right already"),
    ],
)
def test_a_fault_in_the_split_has_its_line(sumwire, tmp_path, old, new, expected):
    (tmp_path / "f.yaml").write_text(SPLIT.replace(old, new))
    assert f"f.yaml{expected}" in sumwire.fails("topo", "check", tmp_path / "f.yaml")


def test_other_commands_ignore_the_split_or_explain_it(sumwire, site, tmp_path):
    file = tmp_path / "f.yaml"
    file.write_text(SPLIT)
    assert "--daemon a" in site.fails(program("sumwired"), file)
    assert 'no daemon "c"' in site.fails(program("sumwired"), file, "--daemon", "c")
    file.write_text(SPLIT + "  - h1:left\n  - h2:right\nhosts: 2\n")
    assert sumwire.json("topo", "show", file)["diameter"] == 3
    sumwire("sim", file, "allreduce", "-b", "64K", "-e", "64K")
    assert "--daemon NAME" in sumwire.fails("lab", "up", file)


def edit(cluster, **keys):
    """The fabric's file with more keys, beside the file itself. `right` gets `ports` too."""
    fabric = json.loads(cluster.a.file.read_text())
    fabric["switches"][1]["ports"] += keys.pop("ports", [])
    path = cluster.directory / "edited.yaml"
    path.write_text(json.dumps({**fabric, **keys}))
    return path


@slow
def test_a_file_is_applied_in_both_daemons_or_in_neither(cluster):
    a, b = cluster.a, cluster.b
    cluster.launch()
    before = a.json("config", "show")
    rules = [{"name": "r", "port": "right/eth", "filter": "icmp", "nth": 1, "drop": True}]
    refusal = a.fails("config", "apply", edit(cluster, ports=["iface:absent0"], rules=rules))
    assert "daemon b" in refusal and "absent0" in refusal
    assert a.json("config", "show") == b.json("config", "show") == before

    script = [
        {"at": 0, "do": "port set more --switch right --down"},
        {"at": 0, "do": "port del absent --switch right"},
    ]
    edited = edit(cluster, ports=["vhost:more"], rules=rules, script=script)
    assert "daemon a holds the manager" in b.fails("config", "apply", edited)
    a("config", "apply", edited)
    (failure,) = wait_until(lambda: a.json("log", "--kind", "error")["events"])
    assert "daemon b: right has no port" in failure["text"]
    assert a.json("config", "show") == b.json("config", "show")
    assert not {it["name"]: it["up"] for it in b.json("port", "list")["ports"]}["more"]
    cluster.ping()
    assert a.json("rule", "list")["rules"][0]["hits"] == 1 == a.drops("right")["rule"]
    a("counters", "--clear")
    assert a.json("counters")["rules"]["r"]["hits"] == 0 and "rule" not in b.drops("right")

    cluster.b.box.ip("link set eth down")
    wait_until(lambda: 'daemon b: port "eth"' in a("log").stdout)


@slow
def test_each_daemon_reloads_its_own_part_of_the_file(cluster):
    a, b = cluster.a, cluster.b
    cluster.launch()
    edit(cluster, ports=["vhost:more"], vlans=[{"id": 7}]).rename(a.file)
    a.process.send_signal(signal.SIGHUP)
    wait_until(lambda: b.json("vlan", "list")["vlans"])
    assert "more" not in a("config", "show").stdout
    b.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "more" in a("config", "show").stdout)
    b.stop()
    b.launch()
    wait_until(lambda: a.daemon("b")["restarts"] == 1)
