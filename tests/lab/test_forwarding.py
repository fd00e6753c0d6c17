"""The kernel's own ping and TCP across fabrics of several switches."""

import hashlib
import random
import sys
from pathlib import Path

import pytest
from harness import WORKERS, finish, wait_until

PAYLOAD = random.Random(1).randbytes(3 << 20)
SERVER = """
import hashlib, socket
with socket.create_server(("", 5001), family=socket.AF_INET6, dualstack_ipv6=True) as server:
    print(flush=True)
    print(hashlib.sha256(server.accept()[0].makefile("rb").read()).hexdigest())
"""
CLIENT = """
import socket, sys
with socket.create_connection((sys.argv[1], 5001)) as connection:
    connection.sendall(open(sys.argv[2], "rb").read())
"""


def transfer(lab, address, tmp_path):
    (tmp_path / "payload").write_bytes(PAYLOAD)
    server = lab.start("lab", "exec", "h2", "--", sys.executable, "-c", SERVER)
    server.stdout.readline()
    lab.exec("h1", sys.executable, "-c", CLIENT, address, tmp_path / "payload")
    assert finish(server).stdout.strip() == hashlib.sha256(PAYLOAD).hexdigest()


def sent_bytes(lab, switch, port):
    ports = lab.json("port", "list", "--switch", switch)["ports"]
    return next(row["tx_bytes"] for row in ports if row["name"] == port)


@pytest.mark.skipif(not Path("/proc/net/if_inet6").exists(), reason="the kernel has no IPv6")
@pytest.mark.parametrize(
    ("preset", "middle", "port", "ipv6"),
    [
        ("leaf-spine:leaves=2,spines=3,hosts=2", "spine", "leaf2", False),
        ("planes:planes=3,hosts=2", "plane", "h2", True),
    ],
)
def test_tcp_takes_every_path_and_arrives_in_order(lab_up, tmp_path, preset, middle, port, ipv6):
    lab = lab_up(preset, "--rate", "1G", "--tcp", "resequence")
    lab.require_taps()
    lab("link", "set", f"{middle}2:{port}", "--delay", "1ms")
    address = "fd00::2" if ipv6 else lab.address("h2")
    for number in (1, 2) if ipv6 else ():
        lab.exec(f"h{number}", "ip", "address", "add", f"fd00::{number}/64", "dev", "eth0", "nodad")
    lab.exec("h1", "ping", "-c1", "-s20000", address)
    transfer(lab, address, tmp_path)
    for number in (1, 2, 3):
        assert sent_bytes(lab, f"{middle}{number}", port) > len(PAYLOAD) / 4
    counter = lab.exec("h2", "nstat", "-asz", "TcpExtTCPOFOQueue").stdout.split()
    # One worker keeps every link's time. Of several, one may be stopped for longer than a gap.
    switches = lab.json("counters")["switches"].values()
    gave_up = WORKERS > 1 and any(switch["resequence_timeouts"] for switch in switches)
    assert counter[counter.index("TcpExtTCPOFOQueue") + 1] == "0" or gave_up


def test_ping_finds_its_way_around_a_silent_link(lab_up):
    lab = lab_up("leaf-spine:leaves=2,spines=2,hosts=2", "--keep-order", "off")
    lab.require_taps()

    def all_answered():
        """ping does not wait long for the last answer, so on a busy machine it may take tries."""
        ping = ("ping", "-c10", "-i0.01", "-W1", lab.address("h2"))
        return " 0% packet loss" in lab.exec("h1", *ping, status=None).stdout

    wait_until(all_answered)
    lab("link", "set", "leaf1:spine1", "--loss", "100%")
    wait_until(all_answered)
    assert "silent" in lab("link", "list").stdout
    lab("link", "set", "leaf1:spine1", "--loss", "0")
    wait_until(lambda: "silent" not in lab("link", "list").stdout)
