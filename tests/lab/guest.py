"""A vhost-user front end and its virtio-net driver, which a test moves one buffer at a time.

It is written from virtio 1.2 and QEMU's vhost-user.rst, and shares nothing with the daemon.
"""

from __future__ import annotations

import mmap
import os
import socket
import struct
from collections.abc import Sequence
from pathlib import Path

from harness import TIMEOUT_S, wait_until

SET_FEATURES, SET_MEM_TABLE, SET_VRING_NUM, SET_VRING_ADDR, SET_VRING_BASE = 2, 5, 8, 9, 10
GET_FEATURES, GET_VRING_BASE, SET_VRING_KICK, SET_VRING_CALL, REFUSAL = 1, 11, 12, 13, 0x5357
MERGEABLE, INDIRECT_DESC, VERSION_1, PACKED = 1 << 15, 1 << 28, 1 << 32, 1 << 34
CSUM, GUEST_CSUM, GUEST_TSO, HOST_TSO = 1 << 0, 1 << 1, 7 << 7, 7 << 11
NEXT, WRITE, INDIRECT, AVAIL, USED = 1, 2, 4, 1 << 7, 1 << 15
RX, TX = 0, 1

HEADER_BYTES = 12
NO_REQUEST = bytes(HEADER_BYTES - 2)
RING_SIZE = 16
MEMORY_BYTES = 1 << 20
# A ring has three pages: its descriptors, the driver's part and the device's.
PAGE = 4096
FIRST_BUFFER = 1 << 17

# An address, a length and flags.
Descriptor = tuple[int, int, int]


class Ring:
    """Entries are taken in turn, so a buffer's id is the index of its first."""

    def __init__(self, memory: mmap.mmap, index: int, is_packed: bool) -> None:
        self.memory, self.is_packed = memory, is_packed
        self.desc, self.driver, self.device = ((3 * index + part) * PAGE for part in range(3))
        memory[self.desc : self.device + PAGE] = bytes(3 * PAGE)
        self.entries_offered = self.entries_used = self.used = 0
        self.buffers: list[Sequence[Descriptor]] = []

    def store(self, address: int, value: int) -> None:
        """In one piece, which struct.pack_into does not promise."""
        memoryview(self.memory).cast("H")[address // 2] = value

    def load(self, address: int) -> int:
        return memoryview(self.memory).cast("H")[address // 2]

    def offer(self, *chain: Descriptor) -> None:
        first = self.entries_offered
        for number, (address, length, flags) in reversed(list(enumerate(chain))):
            lap, index = divmod(first + number, RING_SIZE)
            entry = self.desc + 16 * index
            flags |= NEXT if number + 1 < len(chain) else 0
            if self.is_packed:
                struct.pack_into("<QIH", self.memory, entry, address, length, first % RING_SIZE)
                self.store(entry + 14, flags | (USED if lap % 2 else AVAIL))
            else:
                following = (index + 1) % RING_SIZE
                struct.pack_into("<QIHH", self.memory, entry, address, length, flags, following)
        if not self.is_packed:
            self.store(self.driver + 4 + 2 * (len(self.buffers) % RING_SIZE), first % RING_SIZE)
            self.store(self.driver + 2, len(self.buffers) + 1)
        self.entries_offered += len(chain)
        self.buffers.append(chain)

    def take(self) -> bytes:
        """Waits for the next used buffer, and returns what the device wrote to it."""
        lap, index = divmod(self.entries_used, RING_SIZE)
        if self.is_packed:
            entry, wanted = self.desc + 16 * index, 0 if lap % 2 else AVAIL | USED
            wait_until(lambda: self.load(entry + 14) & (AVAIL | USED) == wanted, "a used buffer")
            length, buffer_id = struct.unpack_from("<IH", self.memory, entry + 8)
        else:
            wait_until(lambda: self.load(self.device + 2) > self.used, "a used buffer")
            entry = self.device + 4 + 8 * (self.used % RING_SIZE)
            buffer_id, length = struct.unpack_from("<II", self.memory, entry)
        assert buffer_id == index
        chain = self.buffers[self.used]
        self.used += 1
        self.entries_used += len(chain)
        return b"".join(self.memory[start : start + size] for start, size, _ in chain)[:length]


class Guest:
    """Its physical addresses, and those of its front end, are the offsets in its memory."""

    def __init__(self, path: Path, features: int = MERGEABLE, pairs: int = 1) -> None:
        self.path, self.features = path, features | VERSION_1 | INDIRECT_DESC
        self.file = os.memfd_create("guest")
        os.ftruncate(self.file, MEMORY_BYTES)
        self.memory = mmap.mmap(self.file, MEMORY_BYTES)
        self.kicks = [os.eventfd(0) for _ in range(pairs)]
        self.free = FIRST_BUFFER
        self.connect()
        self.load_driver()

    def connect(self) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT_S)
        self.socket.connect(str(self.path))

    def request(self, number: int, body: bytes = b"", fds: Sequence[int] = ()) -> None:
        socket.send_fds(self.socket, [struct.pack("III", number, 1, len(body)) + body], fds)

    def reply(self) -> tuple[int, bytes]:
        number, _, size = struct.unpack("III", self.socket.recv(12))
        return number, self.socket.recv(size)

    def synchronize(self) -> None:
        self.request(GET_FEATURES)
        number, body = self.reply()
        assert number == GET_FEATURES, body

    def refusal(self) -> str:
        number, body = self.reply()
        assert number == REFUSAL
        return body.decode()

    def start_device(self) -> None:
        """Always with the bases of new rings, as from a front end whose back end has crashed."""
        self.request(SET_FEATURES, struct.pack("Q", self.features))
        self.request(SET_MEM_TABLE, struct.pack("II4Q", 1, 0, 0, MEMORY_BYTES, 0, 0), [self.file])
        for index, ring in enumerate(self.rings):
            addresses = struct.pack("II4Q", index, 0, ring.desc, ring.device, ring.driver, 0)
            self.request(SET_VRING_NUM, struct.pack("II", index, RING_SIZE))
            self.request(SET_VRING_BASE, struct.pack("II", index, ring.is_packed << 15))
            self.request(SET_VRING_ADDR, addresses)
            self.request(SET_VRING_KICK, struct.pack("Q", index), [self.kicks[index // 2]])
        self.synchronize()

    def load_driver(self) -> None:
        is_packed = bool(self.features & PACKED)
        self.rings = [Ring(self.memory, index, is_packed) for index in range(2 * len(self.kicks))]
        self.start_device()

    def unload_driver(self, first_pair: int = 0) -> None:
        for index in range(2 * first_pair, len(self.rings)):
            self.request(GET_VRING_BASE, struct.pack("II", index, 0))
            assert self.reply()[0] == GET_VRING_BASE

    def reconnect(self) -> None:
        self.socket.close()
        self.connect()
        self.start_device()

    def place(self, data: bytes, flags: int = 0) -> Descriptor:
        address, self.free = self.free, self.free + len(data)
        self.memory[address : self.free] = data
        return address, len(data), flags

    def transmit(self, *chain: Descriptor, pair: int = 0) -> None:
        self.rings[2 * pair + TX].offer(*chain)
        os.eventfd_write(self.kicks[pair], 1)

    def send(self, frame: bytes, request: bytes = NO_REQUEST, pair: int = 0) -> None:
        """The header has a descriptor of its own. Returns when the daemon has the frame."""
        self.transmit(self.place(request + bytes(2)), self.place(frame), pair=pair)
        self.rings[2 * pair + TX].take()

    def offer_buffers(self, count: int, size: int = 1530, pair: int = 0) -> None:
        for _ in range(count):
            self.rings[2 * pair + RX].offer(self.place(bytes(size), WRITE))

    def receive_with_request(self, pair: int = 0) -> tuple[bytes, bytes]:
        ring = self.rings[2 * pair + RX]
        first = ring.take()
        (count,) = struct.unpack_from("<H", first, len(NO_REQUEST))
        rest = b"".join(ring.take() for _ in range(count - 1))
        return first[HEADER_BYTES:] + rest, first[: len(NO_REQUEST)]

    def receive(self, pair: int = 0) -> bytes:
        frame, request = self.receive_with_request(pair)
        assert request == NO_REQUEST
        return frame

    def close(self) -> None:
        self.socket.close()
        self.memory.close()
        os.close(self.file)
        for kick in self.kicks:
            os.close(kick)
