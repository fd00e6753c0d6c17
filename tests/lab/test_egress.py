"""Rules and PFC in labs, stand-alone and across daemons."""

import contextlib
import json
import re
import socket
import sys

import pytest
from cluster import Cluster
from harness import finish, slow, wait_for_value, wait_until
from jobs import allreduce
from replaying import packets
from watching import listen, packets_of

# isort: split
import egress

SEND_ROCE = """
import socket, sys
out = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
out.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, 26 << 2)
for _ in range(int(sys.argv[2])):
    out.sendto(bytes([4]).ljust(1024, bytes(1)), (sys.argv[1], 4791))
"""


@pytest.fixture
def cluster(site):
    with contextlib.ExitStack() as ending:
        yield Cluster(site, ending)


def rules(runner):
    return {r["name"]: (r["matched"], r["hits"]) for r in runner.json("rule", "list")["rules"]}


def drops(runner):
    """Of all nodes, but for what the kernels' own multicast causes."""
    counters = runner.json("counters")
    found = {}
    for node in (counters["switches"] | counters.get("hosts", {})).values():
        for reason, count in node["drops"].items():
            if count and reason not in ("no_port", "no_member"):
                found[reason] = found.get(reason, 0) + count
    return found


def answered(result):
    return [int(number) for number in re.findall(r"icmp_seq=(\d+) ttl", result.stdout)]


def test_one_command_loses_the_third_chunk_of_rank_2(lab_up):
    lab = lab_up("star:hosts=4")
    lab("rule", "add", "lose", "--host", "h3", "--filter", "chunk", "--nth", 3, "--drop")
    (row,) = json.loads(lab.run(*allreduce("-n", 1, "--json", size="256K")).stdout)["results"]
    assert row["wrong"] == 0 and row["retransmissions"] >= 1
    assert rules(lab)["lose"][1] == drops(lab)["rule"] == 1


@slow
@pytest.mark.parametrize("algorithm", ["switch", "ring"])
def test_corruption_never_reaches_a_sum(lab_up, algorithm):
    lab = lab_up("star:hosts=3", "--workers", 2)
    lab("rule", "add", "a", "--link", "h1:s1", "--every", 9, "--corrupt")
    lab("rule", "add", "b", "--port", "h2:vhost", "--every", 11, "--corrupt")
    words = allreduce("-n", 3, "--json", "--algo", algorithm, size="512K")
    assert json.loads(lab.run(*words).stdout)["results"][0]["wrong"] == 0
    counts = rules(lab)
    assert counts["a"][1] == counts["a"][0] // 9 > 0 and counts["b"][1] == counts["b"][0] // 11 > 0
    assert drops(lab)["bad_fcs"] >= counts["a"][1] + counts["b"][1]


@slow
def test_a_host_gets_a_mirrors_copies(lab_up):
    lab = lab_up("leaf-spine:leaves=2,spines=1,hosts=4", "--workers", 2)
    lab.require_taps()
    lab("rule", "add", "copy", "--link", "leaf1:spine1", "--filter", "icmp", "--mirror", "h2")
    capture = listen(lab, "capture", "icmp", "--port", "h2:tap", "-c", 2, "--json")
    lab.exec("h1", "ping", "-c1", lab.address("h4"))
    assert len(packets_of(finish(capture))) == 2
    assert rules(lab) == {"copy": (2, 2)}


def test_a_filter_is_checked_before_anything_changes(lab):
    words = "rule", "add", "r", "--host", "h1", "--drop", "--filter"
    assert 'write the address of "h2"' in lab.fails(*words, "udp and (host 10.0.0.1 or h2)")
    assert "syntax error" in lab.fails(*words, "chunk chunk")
    assert not rules(lab)
    lab(*words, "src host fe80::a or (dst port domain and not ether src aa:bb:cc:dd:ee:ff)")


@slow
def test_an_incast_of_32_loses_nothing_with_pfc(lab_up):
    lab = lab_up("star:hosts=33", "--mtu", 1500, "--pfc-dscp", 26, "--workers", 2)
    lab.require_taps()
    lab("link", "set", "h33:s1", "--rate", "100M")
    lab.exec("h33", "ping", "-c1", lab.address("h1"))
    lab("rule", "add", "count", "--port", "h33:tap", "--filter", "roce", "--nth", 10**9, "--drop")
    senders = ",".join(f"h{number}" for number in range(1, 33))
    lab.run(sys.executable, "-ISc", SEND_ROCE, lab.address("h33"), 300, hosts=senders)
    wait_for_value(lambda: rules(lab)["count"][0], 32 * 300)
    assert not drops(lab)
    assert lab.json("counters")["switches"]["s1"]["pfc_sent"] > 0


def test_a_device_is_paused_and_obeyed_and_its_storm_is_ended(site):
    sender, receiver = site.behind_veth("p1"), site.behind_veth("p2")
    daemon = site.daemon("iface:p1", "iface:p2", options=["--pfc-dscp", "26"])
    daemon("switch", "set", "s1", "--pfc-watchdog", "off")
    daemon("qos", "set", "tc3", "--buffer", "5000")
    daemon("port", "set", "p2", "--rate", "1M")  # at which a pause lasts half a minute
    near, far = sender.raw_socket(), receiver.raw_socket()

    def next_quanta():
        while (frame := near.recv(2000))[12:16] != b"\x88\x08\x01\x01":
            pass
        return int.from_bytes(frame[24:26], "big")

    with near, far:
        far.send(packets.ethernet(packets.BROADCAST, receiver.mac, bytes(46)))
        far.send(egress.pause(0xFFFF))
        wait_until(lambda: daemon.ports()["p2"]["pfc"]["paused"] == ["tc3"])
        for number in range(8):
            near.send(egress.datagram(1, 2, number, 4791, 26))
        assert next_quanta() == 0xFFFF
        wait_for_value(lambda: daemon.ports()["p2"]["queued_frames"]["tc3"], 8)
        daemon("switch", "set", "s1", "--pfc-watchdog", "1ms")
        while next_quanta():
            pass
    assert daemon.drops()["pfc_watchdog"] == 8
    assert 'class tc3 of port "p2" has been paused for 1ms' in daemon("log").stdout


@slow
def test_rules_and_pfc_work_between_daemons(cluster):
    cluster.launch()
    cluster.ping()
    source, sink = cluster.machines
    # The fourth frame of the two directions together is the second reply.
    words = "--link", "left:right", "--filter", "icmp", "--nth", 4, "--drop"
    cluster.a("rule", "add", "lose", *words)
    assert answered(source("ping", "-c3", "-i0.2", "-W1", sink.address, status=None)) == [1, 3]
    assert rules(cluster.a) == {"lose": (6, 1)}

    cluster.a("switch", "set", "all", "--pfc-dscp", 26)
    cluster.a("port", "set", "eth", "--switch", "right", "--rate", "20M")
    cluster.a("qos", "set", "tc3", "--switch", "right", "--buffer", "20000")
    with sink.socket(socket.AF_INET, socket.SOCK_DGRAM) as inbox:
        inbox.bind(("", 4791))
        source(sys.executable, "-ISc", SEND_ROCE, sink.address, 800)
        tc3 = "qos", "show", "--switch", "right"
        wait_for_value(lambda: cluster.a.json(*tc3)["classes"][-1]["tx_frames"], 800)
    assert drops(cluster.a) == {"rule": 1}
    assert cluster.a.json("counters")["switches"]["left"]["pfc_received"] > 0
