"""The vhost-user back end, against guests that reset, outlive the daemon or are at fault."""

from __future__ import annotations

import contextlib
import os
import random
import resource
import signal
import struct
from collections.abc import Callable, Iterator

import guest as virtio
import pytest
from guest import INDIRECT, MEMORY_BYTES, MERGEABLE, NEXT, PACKED, RING_SIZE, RX, TX, WRITE, Guest
from harness import finish, program, slow, wait_for_value
from standalone import Daemon, Site, vhost

Connect = Callable[..., Guest]
each_layout = pytest.mark.parametrize("layout", [0, PACKED], ids=["split", "packed"])


@pytest.fixture
def daemon(site: Site) -> Daemon:
    return site.daemon(vhost(site.runtime_dir, "a"), vhost(site.runtime_dir, "b"))


@pytest.fixture
def connect(daemon: Daemon) -> Iterator[Connect]:
    with contextlib.ExitStack() as guests:

        def make(port: str, features: int = MERGEABLE) -> Guest:
            made = Guest(daemon.runtime_dir / port, features)
            guests.callback(made.close)
            return made

        yield make


def broadcast(size: int, source: int = 1) -> bytes:
    header = b"\xff" * 6 + bytes([2, 0, 0, 0, 0, source]) + b"\x88\xb5"
    return header + random.Random(size).randbytes(size - len(header))


def assert_exchange(one: Guest, two: Guest, count: int = 1) -> None:
    for size in range(100, 100 + count):
        for source, (sender, receiver) in enumerate([(one, two), (two, one)], 1):
            receiver.offer_buffers(1)
            sender.send(broadcast(size, source))
            assert receiver.receive() == broadcast(size, source)


def crash(daemon: Daemon, *guests: Guest) -> None:
    daemon.stop(signal.SIGKILL)
    daemon.launch()
    for guest in guests:
        guest.reconnect()


@each_layout
def test_a_jumbo_frame_takes_several_mergeable_buffers(connect: Connect, layout: int):
    sender, receiver = connect("a", layout), connect("b", layout | MERGEABLE)
    receiver.offer_buffers(5)
    sender.send(broadcast(9014))
    receiver.offer_buffers(1)
    assert receiver.receive() == broadcast(9014)


@each_layout
@pytest.mark.parametrize("merging, size", [(0, 1530), (MERGEABLE, 100)])
def test_a_frame_that_cannot_fit_is_one_drop(daemon, connect, layout, merging, size):
    sender, receiver = connect("a"), connect("b", layout | merging)
    receiver.offer_buffers(RING_SIZE, size)
    sender.send(broadcast(8000))
    sender.send(broadcast(80))
    assert receiver.receive() == broadcast(80)
    assert daemon.drops() == {"too_big": 1}
    assert daemon.ports()["b.1"]["tx_frames"] == 1


@each_layout
def test_a_connection_stays_down_when_its_driver_is_reloaded(daemon, connect, layout):
    one, two = connect("a", layout), connect("b", layout)
    assert_exchange(one, two, 3)
    daemon("port", "set", "a.1", "--down")
    one.unload_driver()
    one.load_driver()
    port = daemon.ports()["a.1"]
    assert (port["up"], port["rx_frames"], port["tx_frames"]) == (False, 3, 3)
    one.send(broadcast(60))
    daemon.wait_for_drop("port_down")
    one.unload_driver()
    daemon("port", "set", "a.1", "--up")
    assert not daemon.ports()["a.1"]["up"], "it has no carrier without a driver"
    one.load_driver()
    assert_exchange(one, two)


def test_a_connection_stays_down_through_a_crash_but_not_beyond_its_end(daemon, connect):
    one, two = connect("a"), connect("b")
    daemon("port", "set", "a.1", "--down")
    for _ in range(2):
        crash(daemon)
        one.transmit(one.place(bytes(12) + broadcast(60)))
        two.reconnect()
        one.reconnect()
        one.rings[TX].take()
        wait_for_value(daemon.drops, {"port_down": 1})
    one.socket.close()
    wait_for_value(lambda: set(daemon.ports()), {"a", "b", "b.1"})
    crash(daemon, one, two)
    assert_exchange(one, two)


@each_layout
@slow
def test_rings_go_on_from_where_a_killed_daemon_left_them(daemon, connect, layout):
    """The counts leave the rings at the start, middle and end of odd and even laps."""
    one, two = connect("a", layout), connect("b", layout)
    for count in 3, 5, 7, 1, 5, 11, 1:
        assert_exchange(one, two, count)
        crash(daemon, one, two)
    assert_exchange(one, two)


@each_layout
def test_an_indirect_table_is_one_frame(connect: Connect, layout: int):
    sender, receiver = connect("a", layout), connect("b")
    data = bytes(12) + broadcast(300)
    parts = [sender.place(part)[:2] for part in (data[:5], b"", data[5:200], data[200:])]
    links = [(0, 0)] * 4 if layout else [(NEXT, 1), (NEXT, 2), (NEXT, 3), (0, 0)]
    table = b"".join(struct.pack("<QIHH", *a, *b) for a, b in zip(parts, links, strict=True))
    receiver.offer_buffers(1)
    sender.transmit(sender.place(table, INDIRECT))
    assert receiver.receive() == broadcast(300)


@each_layout
def test_frames_of_impossible_lengths_are_named_drops(daemon, connect, layout):
    one, two = connect("a", layout), connect("b")
    for length in 0, 5, 12, 25, 20_000, 500_000:
        one.transmit((virtio.FIRST_BUFFER, length, 0))
        one.rings[TX].take()
    assert_exchange(one, two)
    assert daemon.drops() == {"runt": 4, "too_big": 2}


def looped_table(guest: Guest) -> None:
    entry = struct.pack("<QIHH", 0, 1, NEXT, 0)
    guest.transmit(guest.place(entry * 1000, INDIRECT))


def shrunk_memory(guest: Guest) -> None:
    os.ftruncate(guest.file, virtio.FIRST_BUFFER)
    guest.transmit((MEMORY_BYTES // 2, 100, 0))


def vanished_memory(guest: Guest) -> None:
    os.ftruncate(guest.file, 0)
    os.eventfd_write(guest.kicks[0], 1)


def request(number: int, layout: str, *values: int) -> Callable[[Guest], None]:
    return lambda guest: guest.request(number, struct.pack(layout, *values))


def memory_table(size: int, offset: int) -> Callable[[Guest], None]:
    table = struct.pack("II4Q", 1, 0, 0, size, 0, offset)
    return lambda guest: guest.request(virtio.SET_MEM_TABLE, table, [guest.file])


FAULTS: list[tuple[Callable[[Guest], object], str]] = [
    (lambda guest: guest.transmit((1 << 40, 100, 0)), "outside the memory"),
    (lambda guest: guest.transmit((MEMORY_BYTES - 50, 100, 0)), "outside the memory"),
    (lambda guest: guest.transmit((2**64 - 8, 2**32 - 1, 0)), "outside the memory"),
    (lambda guest: guest.transmit(*[(0, 1, NEXT)] * RING_SIZE), "a chain of descriptors"),
    (lambda guest: guest.transmit((0, 0, INDIRECT)), "indirect descriptor"),
    (lambda guest: guest.transmit((MEMORY_BYTES - 8, 16, INDIRECT)), "indirect descriptor"),
    (looped_table, "too long, or a loop"),
    (shrunk_memory, "a page of its memory is missing"),
    (vanished_memory, "a page of its memory is missing"),
    (memory_table(MEMORY_BYTES + 1, 0), "not within its file"),
    (memory_table(2**64 - 1, 4096), "not within its file"),
    (memory_table(100, 0), "outside the memory"),
    (request(virtio.SET_MEM_TABLE, "II", 1000, 0), "1000 regions and 0 descriptors"),
    (request(virtio.SET_VRING_ADDR, "II4Q", TX, 0, 8, 4096, 8192, 0), "misaligned"),
    (request(virtio.SET_VRING_ADDR, "II4Q", RX, 0, MEMORY_BYTES - 16, 0, 0, 0), "outside"),
    (request(virtio.SET_VRING_NUM, "II", TX, 65536), "65536 entries"),
    (request(virtio.SET_VRING_NUM, "II", 32, 16), "at most 16 queue pairs"),
    (request(virtio.SET_VRING_KICK, "Q", 0x100 | TX), "no descriptor to kick"),
    (request(virtio.SET_FEATURES, "Q", 1 << 10), "not offered"),
    (request(999, ""), "request 999"),
    (request(virtio.SET_FEATURES, "1000x"), "too long"),
    (lambda guest: guest.socket.send(b"GET / HTTP/1.1\r\n"), "version 1"),
]


@each_layout
def test_a_guest_at_fault_is_told_why_and_harms_no_other(daemon, connect, layout):
    descriptors = daemon.descriptors()
    one, two = connect("a"), connect("b")
    for commit, cause in FAULTS:
        faulty = connect("a", layout)
        commit(faulty)
        assert cause in faulty.refusal()
        assert_exchange(one, two)
    faulty = connect("a", layout)
    faulty.rings[RX].offer((MEMORY_BYTES - 50, 2000, WRITE))
    assert_exchange(one, two)
    assert "outside the memory" in faulty.refusal()
    one.socket.close()
    two.socket.close()
    wait_for_value(daemon.descriptors, descriptors)
    log = daemon.stop()
    assert all(cause in log for _, cause in FAULTS)


def test_wrong_indices_of_a_split_ring(connect: Connect):
    for offset, cause in (2, "more buffers than its ring holds"), (4, "outside its ring"):
        guest = connect("a")
        ring = guest.rings[TX]
        ring.store(ring.driver + offset, 1000)
        ring.store(ring.driver + 2, ring.load(ring.driver + 2) or 1)
        os.eventfd_write(guest.kicks[0], 1)
        assert cause in guest.refusal()


def test_half_a_message_and_a_full_pipe_stall_nothing(connect: Connect):
    connect("a").socket.send(b"\x01\0\0")
    one, two = connect("a"), connect("b")
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    one.request(virtio.SET_VRING_CALL, struct.pack("Q", RX), [writer])
    one.synchronize()
    assert_exchange(one, two)
    os.close(reader)
    os.close(writer)
    assert_exchange(one, two)


def test_a_rank_is_told_of_the_daemons_limit_on_descriptors(site: Site, daemon: Daemon):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (100, 100))
    env = {"RANK": "0", "WORLD_SIZE": "1", "SUMWIRE_VHOST": str(site.runtime_dir / "a")}
    rank = site.start(program("library"), "many", env={**env, "TEST_COUNT": "40"})
    assert "sumwired has reached its limit of 100 open files" in finish(rank).stdout
    assert finish(
        site.start(program("library"), "many", env={**env, "TEST_COUNT": "2"})
    ).stdout == ("0 ok: \n")
