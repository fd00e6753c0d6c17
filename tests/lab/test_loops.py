"""Loops that are wired through real devices. tests/sim/fabric/loops.c has many more wirings."""

from __future__ import annotations

import contextlib
import json
import socket

import pytest
from cluster import Cluster
from harness import Sumwire, slow, wait_for_value, wait_until
from standalone import Machine, Namespace, Site, transfer

BROADCAST = b"\xff" * 6
BODY = b"\x88\xb5" + bytes(50)


def cable(place: Namespace, near: str, far: str) -> None:
    place.ip(f"link add {near} up type veth peer name {far}", f"link set {far} up")


def broadcast(machine: Machine) -> None:
    with machine.raw_socket() as sender:
        sender.send(BROADCAST + machine.mac + BODY)


def looped(*daemons: Sumwire) -> list[str]:
    ports = (port for daemon in daemons for port in daemon.json("port", "list")["ports"])
    return sorted(port["name"] for port in ports if port["looped"])


def wait_for_one_blocked(*daemons: Sumwire) -> None:
    wait_for_value(lambda: len(looped(*daemons)), 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_loop_is_blocked_told_and_forgotten(site: Site, workers: int):
    one, two = site.behind_veth("one"), site.behind_veth("two")
    cable(site, "east", "west")
    specs = (f"iface:{name}" for name in ("one", "two", "east", "west"))
    daemon = site.daemon(*specs, options=("--workers", str(workers)))
    broadcast(one)
    wait_for_one_blocked(daemon)
    [blocked] = looped(daemon)
    table = daemon("port", "list").stdout.splitlines()
    assert [blocked, "looped"] in [line.split()[:2] for line in table]
    top = json.loads(daemon("--json", "top", "-c1", "--interval", "10ms").stdout)
    assert [port["port"] for port in top["ports"] if port["looped"]] == [blocked]
    transfer(one, two)
    assert daemon.counters()["loops_blocked"] and daemon.counters()["addresses_moved"]
    daemon.wait_for_drop("loop")

    site.ip("link set east down")
    wait_until(lambda: not looped(daemon))
    log = daemon.stop()
    assert f'warning: s1: port "{blocked}" is in a loop' in log
    assert f"{one.mac.hex(':')} was flapping" in log
    assert f's1: port "{blocked}" is no longer blocked' in log


def test_a_frame_of_the_loop_s_own_device_is_stopped(site: Site):
    cable(site, "east", "west")
    daemon = site.daemon("iface:east", "iface:west")
    with site.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        sender.bind(("east", 0))
        sender.send(BROADCAST + b"\2\0\0\0\0\x99" + BODY)
    wait_for_one_blocked(daemon)


@pytest.mark.parametrize("storm_first", [False, True])
@slow
def test_a_linux_bridge_with_stp_blocks_its_own_port(site: Site, storm_first: bool):
    one = site.behind_veth("one")
    stp = "type bridge stp_state 1 hello_time 100 forward_delay 200"
    if site("ip", "link", "add", "br0", "type", "bridge", status=None).returncode:
        pytest.skip("no bridges in this kernel")
    if not storm_first:
        site.ip(f"link set br0 {stp}")
    for name in "east", "west":
        cable(site, name, f"br{name}")
        site.ip(f"link set br{name} master br0")
    daemon = site.daemon("iface:one", "iface:east", "iface:west")
    site.ip("link set br0 up")
    if storm_first:
        broadcast(one)
        wait_for_one_blocked(daemon)
        site.ip(f"link set br0 {stp}")
    wait_for_value(
        lambda: str(site.link("brwest")["linkinfo"]["info_slave_data"]["state"]), "blocking"
    )
    wait_until(lambda: not looped(daemon))
    assert bool(daemon.counters()["loops_blocked"]) == storm_first


def test_two_fabrics_with_two_cables_stay_joined_by_one(site: Site):
    one, two = site.behind_veth("one"), site.behind_veth("two")
    cable(site, "a1", "b1")
    cable(site, "a2", "b2")
    daemons = [
        site.daemon("iface:one", "iface:a1", "iface:a2"),
        site.daemon("iface:two", "iface:b1", "iface:b2"),
    ]
    broadcast(one)
    wait_for_one_blocked(*daemons)
    one.ping(two)
    transfer(two, one)
    wait_for_one_blocked(*daemons)


@slow
def test_a_loop_across_two_daemons_of_one_fabric(site: Site):
    with contextlib.ExitStack() as ending:
        cluster = Cluster(site, ending)
        a, b = cluster.a, cluster.b
        a.box.ip(f"link add extra up type veth peer name extra netns {b.box.pid}")
        b.box.ip("link set extra up")
        cluster.launch()
        cluster.ping()
        for switch in "left", "right":
            a("port", "add", "extra", "iface:extra", "--switch", switch)
        broadcast(cluster.machines[0])
        wait_for_one_blocked(a)
        transfer(cluster.machines[0], cluster.machines[1])
        a.box.ip("link set extra down")
        wait_until(lambda: not looped(a))
        assert 'port "extra" is in a loop with a port of' in a.stop() + b.stop()
