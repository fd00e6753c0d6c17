"""sumwired on DPDK's PCI drivers, and under a guest's own. Each class starts its daemons once."""

from __future__ import annotations

import contextlib
import itertools
import random
import signal
import socket
import struct
import time
from collections.abc import Callable, Iterator, Sequence

import pytest
from harness import TIMEOUT_S, finish, program, wait_for_value, wait_until
from rig import CABLE, E1000E, HOST_NICS, VIRTIO, VMXNET3, Rig
from standalone import Machine, transfer
from vm import GuestDaemon, Nic

EXPERIMENTAL = b"\x88\xb5"
TRANSFER_BYTES = 1 << 19
each_nic = pytest.mark.parametrize("nic", HOST_NICS, ids=lambda nic: nic.name)


def port(nic: Nic, options: str = "") -> dict[str, str]:
    return {"name": nic.name, "spec": f"dpdk:{nic.address}{options}"}


def switch(name: str, ports: Sequence[object], **more: str) -> dict[str, object]:
    return {"name": name, "ports": ports, "tree_buffers": 2048, **more}


def allow(*nics: Nic) -> str:
    return " ".join(f"-a {nic.address}" for nic in nics)


def assert_ping_and_tcp(machines: Sequence[Machine], mtu: int) -> None:
    for source, sink in zip(machines, [*machines[1:], machines[0]], strict=True):
        source.ping(sink, mtu - 28)
        transfer(source, sink, TRANSFER_BYTES)


def assert_all_reduce(rig: Rig, machines: Sequence[Machine]) -> None:
    """With no fallback: the switch must fold it."""
    count, folder = 50_000, rig.site.runtime_dir
    inputs = [random.Random(rank).choices(range(1 << 28), k=count) for rank in range(len(machines))]
    job = {"WORLD_SIZE": str(len(machines)), "SUMWIRE_JOB": f"job{time.monotonic_ns()}"}
    for rank, numbers in enumerate(inputs):
        (folder / f"in.{rank}").write_bytes(struct.pack(f"<{count}i", *numbers))
    ranks = [
        machine.start(
            *(program("sumwire-perf"), "allreduce", "--algo", "switch", "-d", "i32"),
            *("--input", folder / "in.{rank}", "--output", folder / "out.{rank}"),
            env={**job, "RANK": str(rank), "SUMWIRE_IFACE": "eth0"},
        )
        for rank, machine in enumerate(machines)
    ]
    for rank, process in enumerate(ranks):
        finish(process)
        sums = struct.unpack(f"<{count}i", (folder / f"out.{rank}").read_bytes())
        assert sums == tuple(map(sum, zip(*inputs, strict=True)))


@contextlib.contextmanager
def guest_connection(
    rig: Rig, machine: Machine, address: str, command: str
) -> Iterator[socket.socket]:
    """A TCP connection from the guest's kernel, with that command at its other end."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with machine.socket(family, socket.SOCK_STREAM) as listener:
        listener.bind((address, 0))
        listener.listen()
        rig.vm(f"nc {address} {listener.getsockname()[1]} -e {command} >/dev/null 2>&1 &")
        with listener.accept()[0] as connection:
            connection.settimeout(TIMEOUT_S)
            yield connection


def assert_guest_echoes(rig: Rig, halfway: Callable[[], object] = lambda: None) -> None:
    data = random.Random(1).randbytes(TRANSFER_BYTES)
    echo = f"dd bs={len(data)} count=1 iflag=fullblock status=none"
    with guest_connection(rig, rig.neighbour, rig.neighbour.address, echo) as connection:
        connection.sendall(data[: len(data) // 2])
        halfway()
        connection.sendall(data[len(data) // 2 :])
        assert connection.makefile("rb").read() == data


def stop_and_check(rig: Rig, *daemons: GuestDaemon) -> None:
    assert sum(rig.vm.used_hugepages()) > 0
    for daemon in daemons:
        daemon.stop()
    assert sum(rig.vm.used_hugepages()) == 0


class TestOneWorker:
    """MTU 1500, with devices that the EAL probes before the daemon sees them."""

    @pytest.fixture(scope="class")
    def daemon(self, rig: Rig) -> Iterator[GuestDaemon]:
        ports = [port(E1000E, ",rx_ring=2048,tx_ring=256"), port(VIRTIO), port(VMXNET3), "tap:t0"]
        topology = {"mtu": 1500, "switches": [switch("s1", ports)]}
        rig.set_mtu(1500)
        rig.vm("mkfifo /run/reset")
        made = GuestDaemon(rig.vm, "one", topology, f"-- -l 1 -d /lib/reset.so {allow(*HOST_NICS)}")
        made.wait_until_ready()
        rig.vm("sysctl net.ipv6.conf.t0.accept_dad=0 net.ipv6.conf.t0.disable_ipv6=0")
        rig.vm("ip address add 198.18.0.9/15 dev t0 && ip address add fd00::9/64 dev t0")
        yield made
        stop_and_check(rig, made)

    def test_ping_tcp_and_all_reduce(self, rig: Rig, daemon: GuestDaemon):
        assert_ping_and_tcp([*rig.machines.values()], 1500)
        assert_all_reduce(rig, [*rig.machines.values()])

    def test_port_list_describes_the_devices(self, daemon: GuestDaemon):
        devices = {name: port["device"] for name, port in daemon.ports().items()}
        described = {name: (it["driver"], it["offloads"]) for name, it in devices.items()}
        assert described == {
            "e1000e": ("net_e1000_em", ["checksum"]),
            "virtio": ("net_virtio", ["checksum", "tso"]),
            "vmxnet3": ("net_vmxnet3", ["checksum", "tso"]),
            "t0": ("tun", ["checksum", "tso"]),
        }
        assert (devices["e1000e"]["rx_ring"], devices["e1000e"]["tx_ring"]) == (2048, 256)
        (row,) = (line for line in daemon("port list").splitlines() if line.startswith("e1000e"))
        assert "net_e1000_em 1G 1" in " ".join(row.split())

    @each_nic
    def test_offloads(self, rig: Rig, daemon: GuestDaemon, nic: Nic):
        """The guest's tap leaves checksums and segmentation to the switch, and that to the NIC."""
        machine, address = rig.machines[nic], f"fd00::{nic.slot:x}"
        machine.set_ipv6("eth0", True)
        machine.ip(f"address add {address}/64 dev eth0 nodad")
        sent = program("sumwired").read_bytes()[:TRANSFER_BYTES]
        before = daemon.ports()[nic.name]["tx_frames"]
        for each in machine.address, address:
            with guest_connection(
                rig, machine, each, f"head -c{TRANSFER_BYTES} /bin/sumwired"
            ) as connection:
                assert connection.makefile("rb").read() == sent
        frames = daemon.ports()[nic.name]["tx_frames"] - before
        assert (frames < 2 * len(sent) / 1460) == (nic != E1000E), "TSO frames pass whole"
        machine.set_ipv6("eth0", False)
        assert "InCsumErrors" not in machine("nstat", "-as").stdout

    def test_a_burst_after_a_pause_finds_the_worker_awake(self, rig: Rig, daemon: GuestDaemon):
        """QEMU holds frames back from a full ring, so only the worker's sleep can be observed."""
        workers = f"grep -l sumwired-worker /proc/$(cat {daemon.stem}.pid)/task/*/comm"
        sleeps = f"grep ^voluntary_ctxt $(dirname $({workers}))/status"
        before = rig.vm(sleeps)
        time.sleep(0.2)
        assert rig.vm(sleeps) == before

    @pytest.mark.parametrize("nic", [E1000E, VMXNET3], ids=["restarted", "reset"])
    def test_a_device_that_asks_for_a_reset_goes_on(self, rig: Rig, daemon: GuestDaemon, nic: Nic):
        """Of these drivers, only vmxnet3 has a reset of its own."""
        rig.vm(f"echo {nic.address} >/run/reset")
        wait_until(lambda: f"{nic.address}" in daemon.log().rpartition("has been reset")[0])
        assert_ping_and_tcp([rig.machines[nic], rig.machines[VIRTIO]], 1500)

    def test_a_device_is_given_back_and_added_again(self, rig: Rig, daemon: GuestDaemon):
        rig.vm.bind(E1000E, "none")  # It waits until the daemon has let go.
        assert not daemon.ports()["e1000e"]["up"]
        assert "its device has gone" in daemon.log()
        rig.machines[VIRTIO].ping(rig.machines[VMXNET3])
        daemon("port del e1000e")
        short = E1000E.address.removeprefix("0000:").upper()
        assert "bound to no driver" in daemon(f"port add e1000e dpdk:{short}", status=1)
        assert "no PCI device 0000:00:1e.0" in daemon("port add e1000e dpdk:00:1e.0", status=1)
        rig.vm.bind(E1000E, "vfio-pci")
        daemon(f"port add e1000e dpdk:{short}")
        rig.machines[VIRTIO].ping(rig.machines[E1000E])


class TestTwoWorkers:
    """MTU 9000, with NICs on the second NUMA node."""

    @pytest.fixture(scope="class")
    def daemon(self, rig: Rig) -> Iterator[GuestDaemon]:
        topology = {"mtu": 9000, "switches": [switch("s1", [*map(port, HOST_NICS)])]}
        rig.set_mtu(9000)
        files = " ".join(f"/sys/bus/pci/devices/{nic.address}/numa_node" for nic in HOST_NICS)
        rig.vm(f"echo 1 | tee {files}")
        made = GuestDaemon(rig.vm, "two", topology, f"--workers 2 -- -l 0,1 {allow(*HOST_NICS)}")
        made.wait_until_ready()
        yield made
        stop_and_check(rig, made)
        rig.vm(f"echo -1 | tee {files}")

    def test_ping_tcp_and_all_reduce(self, rig: Rig, daemon: GuestDaemon):
        assert_ping_and_tcp([*rig.machines.values()], 9000)
        assert_all_reduce(rig, [*rig.machines.values()])

    def test_rss_spreads_flows_and_keeps_their_order(self, rig: Rig, daemon: GuestDaemon):
        source, sink, flows, rounds = rig.machines[VIRTIO], rig.machines[VMXNET3], 16, 4
        source.ping(sink)
        before = daemon.ports()["virtio"]["device"]["queue_rx_frames"]
        with source.raw_socket() as sender, sink.raw_socket() as receiver:
            for number, flow in itertools.product(range(rounds), range(flows)):
                sender.send(sink.mac + source.mac + datagram(flow, number))
            seen: dict[int, list[int]] = {flow: [] for flow in range(flows)}
            while sum(map(len, seen.values())) < flows * rounds:
                frame = receiver.recv(100)
                if frame[12:34] == datagram(0, 0)[:22]:
                    seen[frame[35]].append(frame[42])
        assert seen == {flow: [*range(rounds)] for flow in range(flows)}
        devices = {name: port["device"] for name, port in daemon.ports().items()}
        assert {name: it["workers"] for name, it in devices.items()} == {
            "e1000e": 1,  # Its driver has no RSS.
            "virtio": 2,
            "vmxnet3": 2,
        }
        after = devices["virtio"]["queue_rx_frames"]
        assert all(now - then >= rounds for then, now in zip(before, after, strict=True))

    def test_buffers_are_on_the_nics_node(self, rig: Rig, daemon: GuestDaemon):
        elsewhere, there = rig.vm.used_hugepages()
        assert there > 10 * elsewhere
        assert "it is on NUMA node 1 and worker 0 on node 0" in daemon.log()


def datagram(flow: int, number: int) -> bytes:
    """From the EtherType on: UDP between addresses that nobody has, from the port `flow`."""
    ip = bytes.fromhex("4500 002e 0000 0000 4011 0000 0a000001 0a000002")
    return b"\x08\x00" + ip + struct.pack("!4HB17x", flow, 5001, 26, 0, number)


def test_two_daemons_joined_by_a_nic(rig: Rig):
    """At MTU 9000, where e1000e's driver receives a frame into two buffers."""
    ends = {"a": (VIRTIO, CABLE[0]), "b": (VMXNET3, CABLE[1])}
    topology = {
        "mtu": 9000,
        "daemons": [{"name": name, "socket": f"/run/{name}.sock"} for name in ends],
        "switches": [switch(f"s{name}", [port(ends[name][0])], daemon=name) for name in ends],
        "links": [{"ends": "sa:sb", "devices": [f"dpdk:{nic.address}" for nic in CABLE]}],
    }
    rig.set_mtu(9000)
    daemons = [
        GuestDaemon(
            rig.vm,
            name,
            topology,
            f"--daemon {name} -- -l {cpu} --file-prefix {name} {allow(*nics)}",
        )
        for cpu, (name, nics) in enumerate(ends.items())
    ]
    try:
        for daemon in daemons:
            daemon.wait_until_ready()
        machines = [rig.machines[VIRTIO], rig.machines[VMXNET3]]
        assert_ping_and_tcp(machines, 9000)
        assert_all_reduce(rig, machines)
        for counters in daemons[0].json("counters")["switches"].values():
            assert not counters["drops"]["bad_shim"]
    finally:
        stop_and_check(rig, *daemons)


def test_a_guest_on_a_vhost_port_outlives_the_daemon(rig: Rig):
    """With the QEMU line of docs/nics.md, and Linux's own driver."""

    def connection():
        return rig.outer.ports().get("vm.sock.1", {}).get("device", {})

    def restart(how: signal.Signals) -> None:
        rig.outer.stop(how)
        rig.outer.launch()

    (name,) = rig.vm("ls /sys/bus/virtio/drivers/virtio_net/*/net").split()
    rig.vm(f"ip link set {name} mtu 9000 up && ip address add 198.18.0.10/15 dev {name}")
    wait_for_value(lambda: connection().get("workers"), 2)
    assert connection()["offloads"] == ["checksum", "tso"]
    rig.vm(f"ping -c1 -w30 -s8972 {rig.neighbour.address}")
    rig.vm(f"ip link set {name} mtu 1500")
    assert_guest_echoes(rig)
    frames = rig.outer.ports()["vm.sock.1"]
    for way in "rx", "tx":
        assert frames[f"{way}_bytes"] / frames[f"{way}_frames"] > 1514, "TSO frames pass whole"
    for how in signal.SIGKILL, signal.SIGTERM:
        assert_guest_echoes(rig, halfway=lambda how=how: restart(how))
    assert connection()["queues"] == 2
    rig.vm(f"ip address flush dev {name}")
