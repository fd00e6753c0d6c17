"""A lab's control socket as a script uses it, and misuses it."""

from __future__ import annotations

import contextlib
import json
import random
import re
import socket
import stat
from pathlib import Path

import pytest
from harness import TIMEOUT_S, descriptors, descriptors_at_rest, wait_for_value
from jobs import Job

MANUAL = Path(__file__).parents[2] / "docs/control.md"
FAILED, INVALID_PARAMS, NO_METHOD = -32000, -32602, -32601


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


class Client:
    def __init__(self, lab):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT_S)
        self.socket.connect(str(lab.socket))
        self.lines = self.socket.makefile("rb")

    def send(self, line):
        self.socket.sendall(line + b"\n")
        return json.loads(self.lines.readline())

    def call(self, method, **params):
        return self.send(request(method, **params))["result"]

    def refusal(self, method, code=FAILED, **params):
        error = self.send(request(method, **params))["error"]
        assert error["code"] == code, error
        return error["message"]

    def close(self):
        self.lines.close()
        self.socket.close()


@pytest.fixture
def client(lab):
    with contextlib.closing(Client(lab)) as connected:
        yield connected


def test_the_socket_is_private_whatever_the_umask(sumwire):
    shown = sumwire.json("lab", "up", "star:hosts=1", umask=0)
    assert stat.filemode(Path(shown["directory"], "control.sock").stat().st_mode) == "srw-------"


def test_the_methods_of_the_manual_exist_and_are_strict(client):
    table = MANUAL.read_text().partition("| Method |")[2].partition("\n\n")[0]
    methods = re.findall(r"^\| `([\w.]+)` \|", table, re.MULTILINE)
    assert len(methods) >= 16
    for method in methods:
        assert '"colour"' in client.refusal(method, INVALID_PARAMS, colour="red")
    assert "port.lis" in client.refusal("port.lis", NO_METHOD)


def test_quantities_are_typed_or_numbers(client):
    typed = {"rate": "100G", "delay": "2ms", "loss": "0.001%", "duplicate": "25%", "mtu": "1500"}
    numbers = {"rate": 1e11, "delay": 2_000_000, "loss": 1e-5, "duplicate": 0.25, "mtu": 1500}
    (one,) = client.call("link.set", link="h1:s1", **typed)["links"]
    (two,) = client.call("link.set", link="h2:s1", **numbers)["links"]
    assert (two["rate_bps"], two["delay_ns"], two["loss"]) == (10**11, 2 * 10**6, 1e-5)
    assert two == {**one, "name": "h2:s1"}
    assert client.call("tree.create", tree="t", hosts=["h1"], lanes=8)["lanes"] == 8


def test_a_refusal_changes_nothing(client):
    before = client.call("config.show")
    for key, value in (("loss", 1.5), ("loss", -1), ("jitter", "soon"), ("mtu", 2**32 + 1500)):
        assert key in client.refusal("link.set", link="all", rate="1G", up=False, **{key: value})
    assert client.call("config.show") == before

    for lanes in (0, 1025, 2**16 + 8, 1.5):
        assert "lanes" in client.refusal("tree.create", tree="t", hosts=["h1"], lanes=lanes)
    for hosts in ([], ["h1"] * 5000):
        assert "hosts" in client.refusal("tree.create", tree="t", hosts=hosts)
    assert client.call("tree.list") == {"trees": []}
    assert "vlan" in client.refusal("fdb.add", mac="02:00:00:00:00:01", port="h1", vlan=2**16)


def test_odd_names_come_back_as_plain_text(client, runtime_dir):
    for name in ('a"b', "a\nb", "<script>", "%s%n", "é" * 300, "h1" + " " * 5000, ""):
        for method, params in (
            ("tree.create", {"tree": name, "hosts": ["h1"]}),
            ("tree.create", {"tree": "t", "hosts": [name]}),
            ("tree.show", {"tree": name}),
            ("tree.delete", {"tree": name}),
            ("port.add", {"port": name, "spec": f"vhost:{runtime_dir}/p.sock"}),
            ("port.set", {"port": name, "up": False}),
            ("port.del", {"port": name}),
            ("fdb.add", {"mac": "02:00:00:00:00:01", "port": name}),
            ("counters", {"switch": name}),
        ):
            assert client.refusal(method, **params).isprintable()


def test_many_addresses_are_all_listed(client):
    macs = [f"02:00:00:00:{i // 256:02x}:{i % 256:02x}" for i in range(300)]
    for mac in reversed(macs):
        client.call("fdb.add", mac=mac, port="h1", vlan=9)
    listed = client.call("fdb.list")["addresses"]
    assert [entry["mac"] for entry in listed if entry["vlan"] == 9] == macs


def test_malformed_messages_and_rude_clients_leave_a_job_running(lab, client):
    job = Job(lab, "t", "h1,h2")
    epoch = job.show()["epoch"]
    rng = random.Random(1)
    whole = request("tree.delete", tree="t")
    noise = [b"}" + rng.randbytes(size).replace(b"\n", b"") for size in range(50)]
    cut = [whole[:length] for length in range(1, len(whole))]
    for line in [*noise, *cut, b"[" * 60000, b"x" * 1_000_000, b"null", b"[]", b"{}"]:
        assert client.send(line)["error"]["code"] in (-32700, -32600)

    with contextlib.ExitStack() as rude:
        for _ in range(150):
            rude.enter_context(contextlib.closing(Client(lab))).socket.sendall(whole[:-1])
        deaf = rude.enter_context(contextlib.closing(Client(lab)))
        deaf.socket.sendall((request("counters") + b"\n") * 500)
        job.assert_progress()
    assert job.show()["epoch"] == epoch
    job.delete()


def test_clients_that_leave_early_leak_no_descriptor(lab):
    before = descriptors_at_rest(lab.pid)
    for message in (b"", b"{", request("counters") + b"\n") * 30:
        with contextlib.closing(Client(lab)) as hasty:
            hasty.socket.sendall(message)
    lab("counters")  # connections are taken in order, so all of those have been
    wait_for_value(lambda: descriptors(lab.pid), before)
