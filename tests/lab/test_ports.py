"""The four kinds of port, on a daemon that runs alone."""

from __future__ import annotations

import os
import random
import signal
import socket
import struct
import subprocess
import threading
from pathlib import Path

import pytest
from harness import finish, program, slow, wait_for_value, wait_until
from standalone import Daemon, Machine, Site, needs_taps, transfer, vhost

EXPERIMENTAL = b"\x88\xb5"
PACKET_AUXDATA, PACKET_VNET_HDR, SOL_PACKET, UDP_SEGMENT = 8, 15, 263, 103
TAG_IS_VALID = 1 << 4
NO_HUGEPAGES = ("--no-huge", "--no-pci", "--no-shconf", "--no-telemetry")


def pair(site: Site, mtu: int = 1500) -> tuple[Daemon, Machine, Machine]:
    one, two = site.behind_veth("one", mtu), site.behind_veth("two", mtu)
    return site.daemon("iface:one", "iface:two"), one, two


def virtio_user(path: Path, extra: str = "") -> str:
    return f"dpdk:net_virtio_user0,path={path},queue_size=512{extra}"


def start_rank(place, rank: int, env: dict[str, str], *options: str) -> subprocess.Popen[str]:
    job = {"RANK": str(rank), "WORLD_SIZE": "2", "SUMWIRE_JOB": "job", **env}
    return place.start(program("sumwire-perf"), "allreduce", *options, env=job)


def start_by_vhost(site: Site, path: Path, *options: str) -> list[subprocess.Popen[str]]:
    env = {"SUMWIRE_VHOST": str(path)}
    return [
        start_rank(site, rank, {**env, "SUMWIRE_ADDRESS": f"198.18.1.{rank + 1}"}, *options)
        for rank in range(2)
    ]


def start_by_udp(machines: list[Machine], *options: str) -> list[subprocess.Popen[str]]:
    return [
        start_rank(machine, rank, {"SUMWIRE_IFACE": "eth0"}, *options)
        for rank, machine in enumerate(machines)
    ]


def file_options(directory: Path) -> tuple[str, ...]:
    """Rank R has the numbers R + 1, 2 (R + 1), ..."""
    for rank in range(2):
        numbers = range(rank + 1, 100_001 * (rank + 1), rank + 1)
        (directory / f"in.{rank}").write_bytes(struct.pack("<100000i", *numbers))
    return (
        "-d",
        "i32",
        "--input",
        f"{directory}/in.{{rank}}",
        "--output",
        f"{directory}/out.{{rank}}",
    )


def assert_sums(ranks: list[subprocess.Popen[str]], directory: Path) -> None:
    for rank, process in enumerate(ranks):
        finish(process)
        sums = struct.unpack("<100000i", (directory / f"out.{rank}").read_bytes())
        assert sums == tuple(range(3, 300_003, 3))


ENDLESS = ("-b", "256K", "-e", "256K", "-n", "1000000")


@pytest.mark.parametrize("mtu", [1500, 9000])
def test_iface_carries_ping_and_tcp_with_default_offloads(site: Site, mtu: int):
    daemon, one, two = pair(site, mtu)
    one.ping(two, size=mtu - 28)
    transfer(one, two)
    port = daemon.ports()["two"]
    assert port["tx_bytes"] / port["tx_frames"] > mtu + 14, "frames were to pass uncut"
    assert set(daemon.drops()) <= {"device_overrun"}


def test_iface_leaves_its_interface_as_it_was(site: Site):
    daemon, _, _ = pair(site)
    assert site.link("one")["promiscuity"] == 1
    daemon.stop(signal.SIGKILL)
    assert site.link("one")["promiscuity"] == 0


def test_iface_keeps_vlan_tags(site: Site):
    _, one, two = pair(site)
    with one.raw_socket() as sender, two.raw_socket() as receiver:
        receiver.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        inner = b"\x81\x00\x00\x07"
        for kind, tag, rest in (0x8100, 0xA005, b""), (0x8100, 0, b""), (0x88A8, 9, inner):
            rest += EXPERIMENTAL + bytes(range(100))
            sender.send(two.mac + one.mac + struct.pack("!HH", kind, tag) + rest)
            frame, [(_, _, aux)], _, _ = receiver.recvmsg(2000, 100)
            status, *_, seen_tag, seen_kind = struct.unpack("IIIHHHH", aux)
            assert status & TAG_IS_VALID and (seen_kind, seen_tag) == (kind, tag)
            assert frame == two.mac + one.mac + rest


def test_iface_cuts_a_train_of_datagrams(site: Site):
    _, one, two = pair(site)
    data = random.Random(1).randbytes(40_500)
    kind = (socket.AF_INET, socket.SOCK_DGRAM)
    with one.socket(*kind) as sender, two.socket(*kind) as receiver:
        receiver.bind((two.address, 0))
        sender.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 1000)
        sender.sendto(data, receiver.getsockname())
        for start in range(0, len(data), 1000):
            assert receiver.recv(2000) == data[start : start + 1000]


def test_iface_survives_its_interface_going_down_and_away(site: Site):
    daemon, one, two = pair(site)
    site.ip("link set two down")
    wait_until(lambda: not daemon.ports()["two"]["up"])
    site.ip("link set two up")
    one.ping(two)
    site.ip("link del two")
    wait_until(lambda: not daemon.ports()["two"]["up"])
    three = site.behind_veth("two")
    one.ping(three)
    assert "its interface has gone" in daemon.stop()


def test_iface_is_up_only_with_a_carrier_and_the_users_leave(site: Site):
    daemon, one, two = pair(site)
    two.ip("link set eth0 down")
    wait_until(lambda: not daemon.ports()["two"]["up"])
    daemon("port", "set", "two", "--up")
    assert not daemon.ports()["two"]["up"]
    daemon("port", "set", "two", "--down")
    two.ip("link set eth0 up")
    for line in "no carrier", "the carrier is back":
        while line not in daemon.process.stderr.readline():
            assert daemon.process.poll() is None
    assert not daemon.ports()["two"]["up"]
    daemon("port", "set", "two", "--up")
    one.ping(two)


def test_iface_counts_what_the_kernel_drops(site: Site):
    daemon, one, two = pair(site, 9000)
    count = 4000
    with one.raw_socket() as sender:
        daemon.pause()
        for _ in range(count):
            sender.send(two.mac + one.mac + EXPERIMENTAL + bytes(9000))
        daemon.process.send_signal(signal.SIGCONT)
    daemon.wait_for_drop("device_overrun")
    lost = daemon.drops()["device_overrun"]
    wait_for_value(lambda: daemon.ports()["one"]["rx_frames"], count - lost)


def test_tap_carries_tcp_uncut_and_ends_with_its_port(site: Site):
    needs_taps()
    daemon = site.daemon("tap:one", "tap:two")
    made = site.link("one")
    assert made["mtu"] == 9000 and "UP" in made["flags"]
    one, two = site.behind_tap("one", 9000), site.behind_tap("two", 9000)
    one.ping(two, size=8972)
    transfer(one, two)
    port = daemon.ports()["two"]
    assert port["tx_bytes"] / port["tx_frames"] > 9014
    daemon("port", "del", "one")
    assert "eth0" not in one("ip", "link").stdout
    two.ip("link del eth0")
    wait_until(lambda: not daemon.ports()["two"]["up"])


def test_a_tap_that_was_there_stays(site: Site):
    needs_taps()
    site.ip("tuntap add kept mode tap", "link set kept mtu 1400")
    first, second = site.daemon("tap:kept"), site.daemon()
    assert "another program" in second.fails("port", "add", "kept", "tap:kept")
    first.stop()
    assert site.link("kept")["mtu"] == 1400


@pytest.mark.parametrize("rings", ["", ",packed_vq=1"])
def test_vhost_serves_virtio_user(site: Site, runtime_dir: Path, rings: str):
    """Without EAL arguments it has no offloads, so the kernels check all that we finish."""
    one, two = site.behind_veth("one", 9000), site.behind_veth("two", 1500)
    server = site.daemon("iface:one", vhost(runtime_dir, "vm"))
    client = site.daemon("iface:two", virtio_user(runtime_dir / "vm", rings))
    transfer(one, two)
    transfer(two, one)
    if Path("/proc/sys/net/ipv6").exists():
        for number, machine in enumerate((one, two), 1):
            machine.set_ipv6("eth0", True)
            machine.ip(f"address add fd00::{number}/64 dev eth0 nodad")
        transfer(one, two, address="fd00::2")
    port = server.ports()["vm.1"]
    assert port["tx_bytes"] / port["tx_frames"] <= 1514
    for machine in one, two:
        assert "InCsumErrors" not in machine("nstat", "-as").stdout
    client.stop(signal.SIGKILL)
    wait_for_value(lambda: set(server.ports()), {"one", "vm"})


@slow
def test_dpdk_uses_a_devices_queues_and_offloads(site: Site, runtime_dir: Path):
    """The far daemon's port has no offloads, so the kernel behind it verifies every checksum."""
    one, two = site.behind_veth("one"), site.behind_veth("two")
    server = site.daemon(vhost(runtime_dir, "vm"))
    eal = ("--mtu", "1500", "--workers", "2", "--", *NO_HUGEPAGES, "-m1024")
    near = site.daemon("iface:one", virtio_user(runtime_dir / "vm", ",queues=2"), options=eal)
    wait_until(lambda: "vm.1" in server.ports())
    site.daemon("iface:two", virtio_user(runtime_dir / "vm"))
    device = near.ports()["net_virtio_user0"]["device"]
    assert (device["workers"], device["offloads"]) == (2, ["checksum", "tso"])
    transfer(one, two)
    port = server.ports()["vm.1"]
    assert port["rx_bytes"] / port["rx_frames"] > 1514, "TSO frames were to pass whole"
    assert port["device"]["queues"] == 2
    # Segments that are too small for a NIC are made in software.
    two.ip(f"route add {one.address} dev eth0 advmss 252")
    transfer(one, two, 1 << 20)
    assert "InCsumErrors" not in two("nstat", "-as").stdout


def test_port_list_describes_devices(site: Site):
    site.behind_veth("one")
    daemon = site.daemon("iface:one", "dpdk:net_null0,no-rx=1,rx_ring=4096,tx_ring=256")
    veth, null = (daemon.ports()[name]["device"] for name in ("one", "net_null0"))
    assert (veth["driver"], veth["speed_bps"]) == ("veth", 10**10)
    assert (null["driver"], null["rx_ring"], null["tx_ring"]) == ("net_null", 4096, 256)
    assert null["errors"] == {"rx_missed": 0, "rx_no_buffer": 0, "rx_errors": 0, "tx_errors": 0}
    heading, row = (line.split() for line in daemon("port", "list").stdout.splitlines()[:2])
    assert [row[heading.index(title)] for title in ("DRIVER", "SPEED")] == ["veth", "10G"]
    assert "try 1024" in daemon.fails("port", "add", "p", "dpdk:net_null1,rx_ring=1000")
    assert "no PCI device 0000:fe:1e.7" in daemon.fails("port", "add", "p", "dpdk:fe:1e.7")


def test_a_dpdk_ports_rings_are_changed_by_its_file(site: Site):
    daemon = site.daemon("dpdk:net_null0,no-rx=1")

    def apply(option: str, status: int = 0) -> str:
        topology = daemon.topology.replace("no-rx=1", f"no-rx=1,{option}")
        return daemon("config", "apply", "/dev/stdin", input=topology, status=status).stderr

    apply("rx_ring=2048")
    assert "no power of 2" in apply("rx_ring=2000", status=1)
    assert daemon.ports()["net_null0"]["device"]["rx_ring"] == 2048


def test_a_checksum_behind_a_stripped_tag_is_finished(site: Site, runtime_dir: Path):
    one, two = site.behind_veth("one"), site.behind_veth("two")
    server = site.daemon("iface:one", vhost(runtime_dir, "vm"))
    site.daemon("iface:two", virtio_user(runtime_dir / "vm"))
    wait_until(lambda: "vm.1" in server.ports())
    # RFC 1071's example: these bytes sum to 0xddf2. The third pair of zeros is the field.
    udp = bytes.fromhex("0001 f203 f4f5 0000 f6f7")
    headers = two.mac + one.mac + b"\x81\x00\x00\x05\x08\x00\x45" + bytes(19)
    with one.raw_socket() as sender, two.raw_socket() as receiver:
        sender.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
        sender.send(struct.pack("BBHHHH", 1, 0, 0, 0, len(headers), 6) + headers + udp)
        assert receiver.recv(100)[-10:] == bytes.fromhex("0001 f203 f4f5 220d f6f7")


def test_dpdk_af_packet_says_that_its_mtu_is_lower(site: Site):
    one, two = site.behind_veth("one", 9000), site.behind_veth("two", 9000)
    daemon = site.daemon("iface:one", "dpdk:net_af_packet0,iface=two")
    one.ping(two, size=1472)
    with one.raw_socket() as sender:
        sender.send(two.mac + one.mac + EXPERIMENTAL + bytes(1600))
    daemon.wait_for_drop("too_big")
    daemon("port", "del", "net_af_packet0")
    assert site.link("two")["promiscuity"] == 0
    daemon("port", "add", "two", "dpdk:net_af_packet0,iface=two")
    two.ping(one)
    assert "its MTU is 1500" in daemon.stop()


@slow
def test_dpdk_memif_joins_two_daemons(site: Site, runtime_dir: Path):
    one, two = site.behind_veth("one"), site.behind_veth("two")
    memif = f"dpdk:net_memif0,socket={runtime_dir}/memif,socket-abstract=no,role="
    server = site.daemon("iface:one", memif + "server")
    assert not server.ports()["net_memif0"]["up"], "it has no carrier without a peer"
    client = site.daemon("iface:two", memif + "client")
    one.ping(two)
    transfer(one, two, 1 << 20)
    for _ in range(3):
        client.stop(signal.SIGKILL)
        wait_until(lambda: not server.ports()["net_memif0"]["up"])
        client.launch()
        one.ping(two)
    server.stop()
    assert not (runtime_dir / "memif").exists()
    wait_until(lambda: not client.ports()["net_memif0"]["up"])


def test_a_dpdk_port_goes_down_when_its_peer_stops(site: Site, runtime_dir: Path):
    one, two = site.behind_veth("one"), site.behind_veth("two")
    server = site.daemon("iface:one", vhost(runtime_dir, "vm"))
    client = site.daemon("iface:two", virtio_user(runtime_dir / "vm"))
    one.ping(two)
    assert client.ports()["net_virtio_user0"]["up"]
    server.stop()
    wait_until(lambda: not client.ports()["net_virtio_user0"]["up"])
    assert not (runtime_dir / "vm").exists()
    assert "no carrier" in client.stop()


@pytest.mark.parametrize("given", ["by a file", "by the EAL", "by port add"])
def test_dpdk_pcap_is_forwarded(site: Site, runtime_dir: Path, given: str):
    """Its driver wants a part of the mbuf too. EAL arguments also bring DPDK's own pools."""
    one = site.behind_veth("one")
    frame = one.mac + bytes([2, 0, 0, 0, 0, 9]) + EXPERIMENTAL + bytes(range(100))
    headers = struct.pack("IHH8I", 0xA1B2C3D4, 2, 4, 0, 0, 9000, 1, 0, 0, len(frame), len(frame))
    (runtime_dir / "in.pcap").write_bytes(headers + frame)
    device = f"net_pcap0,rx_pcap={runtime_dir}/in.pcap"
    eal = ("--", *NO_HUGEPAGES, "-m512")
    options = ("--mtu", "1500", *eal, f"--vdev={device}") if given == "by the EAL" else ()
    with one.raw_socket() as receiver:
        if given == "by port add":
            site.daemon("iface:one")("port", "add", "file", f"dpdk:{device}")
        else:
            site.daemon("iface:one", f"dpdk:{device}", options=options)
        assert receiver.recv(200) == frame


def test_a_vhost_port_takes_no_options(site: Site):
    refusal = site.daemon().fails("port", "add", "v", "vhost:v,max_queues=2", status=2)
    assert "only a dpdk port" in refusal


def test_dpdk_ports_beyond_the_buffers_are_refused(site: Site):
    daemon = site.daemon()
    for number in range(4):
        daemon("port", "add", f"p{number}", f"dpdk:net_null{number},no-rx=1")
    assert "buffers for 4" in daemon.fails("port", "add", "p4", "dpdk:net_null4,no-rx=1")
    daemon("port", "del", "p0")
    daemon("port", "add", "p4", "dpdk:net_null4,no-rx=1")


def test_all_reduce_by_udp_over_iface(site: Site, runtime_dir: Path):
    daemon, *machines = pair(site)
    assert_sums(start_by_udp(machines, *file_options(runtime_dir)), runtime_dir)
    assert daemon.counters()["chunks_reduced"] >= 400_000 // 1500


def test_all_reduce_over_one_vhost_socket(site: Site, runtime_dir: Path):
    daemon = site.daemon()
    daemon("port", "add", "vm", vhost(runtime_dir, "vm"))
    assert_sums(start_by_vhost(site, runtime_dir / "vm", *file_options(runtime_dir)), runtime_dir)
    assert daemon.counters()["chunks_reduced"] >= 400_000 // 9000


@slow
def test_vhost_peers_are_killed_and_their_port_deleted_mid_job(site: Site, runtime_dir: Path):
    daemon = site.daemon(vhost(runtime_dir, "kept"))
    descriptors = daemon.descriptors()
    for ending in "kill", "delete", "both", "kill":
        daemon("port", "add", "vm", vhost(runtime_dir, "vm"))
        before = daemon.counters()["chunks_reduced"]
        ranks = start_by_vhost(site, runtime_dir / "vm", *ENDLESS, "--timeout", "2s")
        wait_until(lambda before=before: daemon.counters()["chunks_reduced"] > before)
        assert set(daemon.ports()) == {"kept", "vm", "vm.1", "vm.2"}
        if ending != "delete":
            ranks[0].kill()
        if ending == "kill":
            assert "rank 0" in finish(ranks[1], 1).stderr
        daemon("port", "del", "vm")
        finish(ranks[0], 1 if ending == "delete" else -signal.SIGKILL)
        assert ranks[1].wait() == 1
        wait_for_value(lambda: daemon.json("tree", "list")["trees"], [])
    wait_for_value(daemon.descriptors, descriptors)
    assert not (runtime_dir / "vm").exists()


@slow
def test_the_daemon_ends_under_a_job(site: Site, runtime_dir: Path):
    daemon = site.daemon(vhost(runtime_dir, "vm"))
    ranks = start_by_vhost(site, runtime_dir / "vm", *ENDLESS, "--timeout", "1500ms")
    wait_until(lambda: daemon.counters()["chunks_reduced"])
    assert daemon.stop() == ""
    for rank in ranks:
        assert "the switch is gone, and was not back within 1.5" in finish(rank, 1).stderr
    assert list(runtime_dir.iterdir()) == []


def test_a_vhost_port_that_is_down_keeps_new_peers_down(site: Site, runtime_dir: Path):
    daemon = site.daemon(vhost(runtime_dir, "vm"))
    daemon("port", "set", "vm", "--down")
    ranks = start_by_vhost(site, runtime_dir / "vm", *file_options(runtime_dir))
    daemon.wait_for_drop("port_down", 4)
    assert daemon.json("tree", "list")["trees"] == []
    daemon("port", "set", "vm", "--up")
    assert_sums(ranks, runtime_dir)


def test_ports_come_and_go_under_traffic(site: Site, runtime_dir: Path):
    needs_taps()
    daemon, one, two = pair(site)
    site.behind_veth("three")
    specs = ("iface:three", "tap:four", vhost(runtime_dir, "vm"), "dpdk:net_null0,no-rx=1")
    done = threading.Event()

    def flood(sender: socket.socket) -> None:
        for _ in range(100_000):
            sender.send(b"\xff" * 6 + one.mac + EXPERIMENTAL + bytes(1000))
            if done.wait(0.0005):
                return

    with one.raw_socket() as sender:
        flooding = threading.Thread(target=flood, args=(sender,))
        flooding.start()
        try:
            for spec in specs * 3:
                daemon("port", "add", "extra", spec)
                if not spec.startswith("vhost"):
                    wait_until(lambda: daemon.ports()["extra"]["tx_frames"])
                transfer(one, two, 1 << 18)
                daemon("port", "del", "extra")
        finally:
            done.set()
            flooding.join()
    assert set(daemon.ports()) == {"one", "two"}


def test_bad_ports_are_refused_with_their_cause(site: Site, runtime_dir: Path):
    site.behind_veth("one")
    daemon = site.daemon()
    (runtime_dir / "notes").write_text("keep me")
    causes = {
        "iface:absent": "no such interface",
        "iface:lo": "not Ethernet",
        "dpdk:net_absent0": "cannot probe",
        "dpdk:net_af_packet0,iface=absent": "cannot probe",
        vhost(runtime_dir, "absent/vm"): "No such file or directory",
        vhost(runtime_dir, "notes"): "not a socket",
        f"vhost:{daemon.socket}": "in use",
    }
    if os.access("/dev/net/tun", os.R_OK | os.W_OK):
        causes["tap:one"] = "use iface:one"
    for spec, cause in causes.items():
        message = daemon.fails("port", "add", "bad", spec)
        assert cause in message and spec in message
    assert daemon.ports() == {}
    assert (runtime_dir / "notes").read_text() == "keep me"


def test_malformed_frames_get_named_drops_while_a_job_runs(site: Site, runtime_dir: Path):
    machines = [site.behind_veth(name, 9000) for name in ("one", "two", "three")]
    specs = ("iface:one", "iface:two", "iface:three")
    daemon = site.daemon(*specs, options=("--mtu", "1500"))
    ranks = start_by_udp(machines[:2], *ENDLESS)
    wait_until(lambda: daemon.counters()["chunks_reduced"])
    to, own, body = machines[0].mac, machines[2].mac, EXPERIMENTAL + bytes(100)
    switch = b"\x02\x53" + socket.inet_aton("198.19.255.254")
    plain, crc = bytes(10), struct.pack("BBHHHH", 1, 0, 0, 0, 34, 8)
    frames = {
        "too_big": plain + to + own + body + bytes(1401),
        "bad_source": plain + to + b"\xff" * 6 + body,
        "bad_vlan": plain + to + own + b"\x81\x00\x0f\xff" + body,
        "link_local": plain + b"\x01\x80\xc2\0\0\x0e" + own + body,
        "malformed": plain + switch + own + body,
        "bad_offload": crc + to + own + body,
    }
    with machines[2].raw_socket() as sender:
        sender.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
        for reason, frame in frames.items():
            sender.send(frame)
            daemon.wait_for_drop(reason)
    assert daemon.ports()["three"]["drops"] == len(frames)
    before = daemon.counters()["chunks_reduced"]
    wait_until(lambda: daemon.counters()["chunks_reduced"] > before + 1000)
    assert [rank.poll() for rank in ranks] == [None, None]
