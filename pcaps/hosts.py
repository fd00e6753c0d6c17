"""What the three hosts of a lab do, through their kernels' sockets, while record.py records."""

from __future__ import annotations

import os
import socket
import struct
import sys
import time
from pathlib import Path

PORT = 5000
TEXT = b"".join(b"line %d\n" % (n % 50) for n in range(5000))
GROUPS = {socket.AF_INET: "239.1.2.3", socket.AF_INET6: "ff15::1234"}
SETTLE_S = 0.3  # for a report to reach the switch


def announce(step: str) -> None:
    Path(step).touch()


def await_step(step: str) -> None:
    while not Path(step).exists():
        time.sleep(0.01)


def tcp(rank: int) -> None:
    """h1 sends TEXT to h2."""
    if rank == 0:
        await_step("listening")
        with socket.create_connection(("198.18.0.2", PORT)) as client:
            client.sendall(TEXT)
            client.shutdown(socket.SHUT_WR)
            client.recv(1)
    elif rank == 1:
        with socket.create_server(("", PORT)) as server:
            announce("listening")
            with server.accept()[0] as connection:
                assert connection.recv(len(TEXT) + 1, socket.MSG_WAITALL) == TEXT


def subscribe(rank: int, index: int) -> None:
    """h2 speaks IGMPv3 and MLDv2, and h3 IGMPv2 and MLDv1."""
    if rank == 2:
        Path("/proc/sys/net/ipv4/conf/eth0/force_igmp_version").write_text("2")
        Path("/proc/sys/net/ipv6/conf/eth0/force_mld_version").write_text("1")
    await_step("sent first" if rank == 2 else "started")
    v4, v6 = (socket.socket(family, socket.SOCK_DGRAM) for family in GROUPS)
    groups = [socket.inet_pton(*pair) for pair in GROUPS.items()]
    v4.setsockopt(
        socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, struct.pack("4s4xi", groups[0], index)
    )
    v6.setsockopt(
        socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, struct.pack("16si", groups[1], index)
    )
    announce(f"joined {rank}")
    await_step("sent second" if rank == 1 else "sent third")
    v4.close()
    v6.close()
    announce(f"left {rank}")


def publish(index: int) -> None:
    v4, v6 = (socket.socket(family, socket.SOCK_DGRAM) for family in GROUPS)
    v4.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, struct.pack("8xi", index))
    v6.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_IF, index)
    announce("started")
    # A member that has left is asked again, and kept for two seconds more.
    for step, wait_s, word in (
        ("joined 1", 0, "first"),
        ("joined 2", 0, "second"),
        ("left 1", 4, "third"),
    ):
        await_step(step)
        time.sleep(SETTLE_S + wait_s)
        for sender, group in zip((v4, v6), GROUPS.values(), strict=True):
            sender.sendto(word.encode(), (group, PORT))
        time.sleep(SETTLE_S)
        announce(f"sent {word}")


def multicast(rank: int) -> None:
    """h1 sends "first" when h2 has joined, "second" when h3 has, and "third" when h2 has left."""
    index = socket.if_nametoindex("eth0")
    if rank:
        subscribe(rank, index)
    else:
        publish(index)


if __name__ == "__main__":
    {"tcp": tcp, "multicast": multicast}[sys.argv[1]](int(os.environ["RANK"]))
