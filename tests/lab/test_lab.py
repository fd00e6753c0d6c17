"""Starting and ending labs, and the network that their hosts get."""

import hashlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import Lab, Sumwire, finish, is_running, program, slow, wait_until

RECEIVER = """
import hashlib, socket
with socket.create_server(("", 5000)) as server:
    print("listening", flush=True)
    print(hashlib.sha256(server.accept()[0].makefile("rb").read()).hexdigest())
"""
SENDER = """
import random, socket, sys
with socket.create_connection(("h2", 5000)) as peer:
    peer.sendall(random.Random(1).randbytes(int(sys.argv[1])))
"""
GROUP_MEMBER = """
import socket
member = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
member.bind(("", 5000))
group = socket.inet_aton("239.1.2.3") + bytes(4)
member.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
print("listening", flush=True)
print(member.recv(100).decode())
"""
GROUP_SENDER = """
import socket
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b"to all", ("239.1.2.3", 5000))
"""


def listen(lab, host, script):
    server = lab.start("lab", "exec", host, "--", sys.executable, "-c", script)
    assert server.stdout.readline() == "listening\n"
    return server


def background(lab, host, setup=""):
    """Leaves a process on the host, detached as daemons are, and returns its pid."""
    script = f"{setup} setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' &"
    return int(lab.exec(host, "sh", "-c", script).stdout)


def machine_state():
    routes = subprocess.check_output(["ip", "route", "show", "table", "all"], text=True)
    files = ("/proc/self/mountinfo", "/proc/sys/net/ipv4/ping_group_range", "/etc/hosts")
    return socket.if_nameindex(), routes, socket.gethostname(), [Path(f).read_text() for f in files]


def test_from_up_to_down(sumwire, tmp_path):
    assert (
        '"default" is up with 8 hosts'
        in sumwire("lab", "up", "star:hosts=8", "--rate", "1G").stdout
    )
    lab = Lab(sumwire, sumwire.json("lab", "show"))
    try:
        assert Path(f"/proc/{lab.pid}/exe").resolve() == program("sumwired")
        assert [(host["name"], host["address"]) for host in lab.shown["hosts"]] == [
            (f"h{n}", f"198.18.0.{n}") for n in range(1, 9)
        ]
        assert "198.18.0.8" in sumwire("lab", "show").stdout

        perf = ("lab", "run", "--", "sumwire-perf", "allreduce")
        sized = sumwire(*perf, "-b", "8", "-e", "32K", "-f", "64", "-d", "bf16", "--json")
        rows = json.loads(sized.stdout)["results"]
        assert [(row["bytes"], row["wrong"]) for row in rows] == [(8, 0), (512, 0), (32768, 0)]

        # In E4M3 0x38 is 1 and 0x50 is 8.
        for rank in range(8):
            (tmp_path / f"in.{rank}").write_bytes(b"\x38" * 100)
        files = ("--input", "in.{rank}", "--output", "out.{rank}")
        sumwire(*perf, "-d", "e4m3", "-o", "sum", *files, cwd=tmp_path)
        assert [(tmp_path / f"out.{r}").read_bytes() for r in range(8)] == [b"\x50" * 100] * 8

        sumwire("lab", "down")
        assert not is_running(lab.pid)
        assert not list(sumwire.runtime_dir.iterdir())
    finally:
        lab.close()


def test_a_host_has_its_own_interfaces(lab_up):
    lab = lab_up("star:hosts=2", "--mtu", "1500")
    lab.require_taps()
    loopback, tap = json.loads(lab.exec("h2", "ip", "-json", "address").stdout)
    assert "UP" in loopback["flags"]
    assert (tap["ifname"], tap["mtu"], tap["address"]) == ("eth0", 1500, "02:53:c6:12:00:02")
    addresses = [(a["local"], a["prefixlen"]) for a in tap["addr_info"]]
    link_local = [("fe80::53:c6ff:fe12:2", 64)] if os.path.exists("/proc/net/if_inet6") else []
    assert addresses == [("198.18.0.2", 15), *link_local]
    assert lab.exec("h2", "uname", "-n").stdout == "h2\n"
    assert lab.exec("h2", "ls", "/sys/class/net").stdout.split() == ["eth0", "lo"]
    assert sorted(lab.exec("h2", "ls", "/sys/fs/cgroup").stdout.split()) == sorted(
        os.listdir("/sys/fs/cgroup")
    )


def test_ping_up_to_the_mtu(lab):
    lab.require_taps()
    lab.exec("h1", "ping", "-c1", "-w30", "198.18.0.2")
    lab.exec("h3", "ping", "-c1", "-w30", "-Mdo", "-s", 9000 - 28, "h1")


@pytest.mark.parametrize(
    "options",
    [(), ("--rate", "1G", "--delay", "100us"), ("--loss", "1%", "--mtu", "1500")],
    ids=["plain", "shaped", "lossy"],
)
def test_tcp_with_default_offloads(lab_up, options):
    lab = lab_up("star:hosts=2", *options)
    lab.require_taps()
    size = 2 << 20
    receiver = listen(lab, "h2", RECEIVER)
    lab.exec("h1", sys.executable, "-c", SENDER, size)
    expected = hashlib.sha256(random.Random(1).randbytes(size)).hexdigest()
    assert finish(receiver).stdout.strip() == expected


def test_multicast_needs_no_set_up(lab):
    lab.require_taps()
    member = listen(lab, "h2", GROUP_MEMBER)
    lab.exec("h1", sys.executable, "-c", GROUP_SENDER)
    assert finish(member).stdout == "to all\n"


def test_the_machine_is_unchanged(lab_up):
    before = machine_state()
    lab = lab_up()
    background(lab, "h1")
    assert machine_state() == before
    lab("lab", "down")
    assert machine_state() == before


def test_labs_side_by_side(sumwire, lab_up):
    small, large = lab_up("star:hosts=2", name="small"), lab_up("star:hosts=3", name="large")
    small.require_taps()
    listed = sumwire.json("lab", "list")["labs"]
    assert [(lab["name"], lab["state"], lab["pid"]) for lab in listed] == [
        ("large", "up", large.pid),
        ("small", "up", small.pid),
    ]
    for verb in ("show", "down"):
        assert "2 labs are up (large, small); pass --lab" in sumwire.fails("lab", verb)
    assert small.json("--lab", "large", "lab", "show")["pid"] == large.pid
    assert sumwire.json("--socket", small.socket, "lab", "show")["pid"] == small.pid

    large.exec("h1", "ping", "-c1", "-w30", "198.18.0.3")
    small.exec("h1", "ping", "-c1", "-W0.2", "198.18.0.3", status=1)

    ours, theirs = background(small, "h1"), background(large, "h1")
    small("lab", "down")
    assert (is_running(ours), is_running(theirs)) == (False, True)
    assert sumwire.json("lab", "show")["name"] == "large"


@slow
def test_the_most_hosts_under_the_usual_descriptor_limit(sumwire, lab_up, tmp_path):
    limited = Sumwire(sumwire.env, ["prlimit", "--nofile=1024:", program("sumwire")])
    # Small pools, since filling the default ones would take most of the time.
    topology = tmp_path / "wide.yaml"
    topology.write_text("hosts: 256\nmtu: 1280\nswitches: [{name: s1, tree_buffers: 16384}]\n")
    lab = lab_up(topology, runner=limited)
    lab.require_taps()
    lab.exec("h256", "ping", "-c1", "-w30", "198.18.0.1")
    assert sorted(map(int, lab.run("printenv", "RANK").stdout.split())) == list(range(256))


def test_one_of_several_racing_for_a_name_wins(sumwire):
    racers = [sumwire.start("lab", "up", "star:hosts=1") for _ in range(4)]
    results = sorted((finish(racer, None) for racer in racers), key=lambda r: r.returncode)
    assert [result.returncode for result in results] == [0, 1, 1, 1]
    assert all("already up; pass --name" in result.stderr for result in results[1:])
    assert sumwire.json("lab", "show")["name"] == "default"


def test_the_daemon_holds_nothing_of_its_caller(sumwire):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    sumwire("lab", "up", "star:hosts=1", pass_fds=[writer])
    os.close(writer)
    assert os.read(reader, 1) == b""
    os.close(reader)
    pid = sumwire.json("lab", "show")["pid"]
    assert os.getsid(pid) == pid


@pytest.mark.parametrize("mishap", ["none", "file deleted", "daemon killed", "daemon stopped"])
def test_down_leaves_nothing(sumwire, lab_up, tmp_path, mishap):
    topology = tmp_path / "lab.yaml"
    topology.write_text("hosts: 2\n")
    lab = lab_up(topology)
    left = [background(lab, "h1")]
    if not lab.shown["bypass_only"]:
        left.append(background(lab, "h2", "env -i"))
    job = lab.start("lab", "run", "--", "sh", "-c", "echo $$; exec sleep 600")
    left += [int(job.stdout.readline()) for _ in lab.hosts]
    # It looks like one of the lab's, but the lab did not start it.
    lookalike = {**lab.env, "SUMWIRE_VHOST": lab.hosts["h1"]["vhost"]}
    bystander = Sumwire(lookalike, ["sleep"]).start(600)
    lab.started.append(bystander)

    if mishap == "file deleted":
        topology.unlink()
    elif mishap == "daemon killed":
        lab.kill_daemon()
    elif mishap == "daemon stopped":
        os.kill(lab.pid, signal.SIGSTOP)
    assert sumwire.json("lab", "down") == {"removed": [lab.name]}

    wait_until(lambda: not any(map(is_running, [lab.pid, *left])), "the lab's processes to end")
    assert not list(sumwire.runtime_dir.iterdir())
    assert "was killed by SIGTERM" in finish(job, 1).stderr
    assert bystander.poll() is None


@slow
def test_down_ends_a_command_that_ignores_sigterm(lab):
    stubborn = background(lab, "h1", "trap '' TERM;")
    lab("lab", "down")
    wait_until(lambda: not is_running(stubborn))


def test_a_dead_lab_is_named_and_its_name_is_free(sumwire, lab_up):
    dead = lab_up(name="crashed")
    orphan = background(dead, "h1")
    dead.kill_daemon()
    assert [lab["state"] for lab in sumwire.json("lab", "list")["labs"]] == ["dead"]
    for command in (["lab", "show"], ["counters"], ["lab", "exec", "h1", "--", "true"]):
        assert f"its daemon has ended; read {dead.directory}/sumwired.log" in sumwire.fails(
            *command
        )
    lab_up(name="crashed").exec("h1", "true")
    assert not is_running(orphan)


def test_without_a_lab(sumwire):
    assert sumwire.json("lab", "list") == {"labs": []}
    for command in (["show"], ["down"], ["run", "--", "true"]):
        assert "no lab is up" in sumwire.fails("lab", *command)
        assert 'lab "gone" is not up' in sumwire.fails("--lab", "gone", "lab", *command)
    assert not list(sumwire.runtime_dir.iterdir())


def test_a_bad_topology_is_refused_by_file_and_line(sumwire, tmp_path):
    topology = tmp_path / "bad.yaml"
    topology.write_text("# a comment\nmtu: 1500\ncolour: blue\n")
    assert f"{topology}:3" in sumwire.fails("lab", "up", topology)
    assert "fast" in sumwire.fails("lab", "up", "star:hosts=2", "--rate", "fast", status=2)
    assert not list(sumwire.runtime_dir.iterdir())


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'port p: no such device' >&3; exit 1", 'lab "default": port p: no such device\n'),
        ("echo 'last words'; kill -KILL $$", "killed by SIGKILL before it was ready: last words\n"),
        (None, "install it beside sumwire or on PATH\n"),
    ],
)
def test_a_failed_start_gives_the_cause_and_leaves_nothing(sumwire, tmp_path, script, cause):
    alone = Sumwire(
        {**sumwire.env, "PATH": str(tmp_path)}, [shutil.copy(program("sumwire"), tmp_path)]
    )
    if script:
        (tmp_path / "sumwired").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "sumwired").chmod(0o755)
    assert alone.fails("lab", "up", "star:hosts=2").endswith(cause)
    assert not list(sumwire.runtime_dir.iterdir())


@pytest.mark.parametrize("name", ["", "..", "../x", "a b", 'a"b', "a\nb", "<script>", "x" * 64])
def test_odd_names_are_refused(sumwire, name):
    assert "lab name" in sumwire.fails("lab", "up", "star:hosts=1", "--name", name, status=2)
    if name:
        assert "lab name" in sumwire.fails("lab", "down", env={"SUMWIRE_LAB": name})
    assert not list(sumwire.runtime_dir.iterdir())


@pytest.mark.parametrize("name", ["a.lab", "sumwired.sock", "x" * 63])
def test_awkward_names_work(sumwire, lab_up, name):
    assert lab_up("star:hosts=1", name=name).name == name
    assert [lab["name"] for lab in sumwire.json("lab", "list")["labs"]] == [name]


def test_the_runtime_directory_must_be_private(sumwire, runtime_dir):
    def refusal(path):
        return sumwire.fails("lab", "up", "star:hosts=1", env={"SUMWIRE_RUNTIME_DIR": str(path)})

    (runtime_dir / "open").mkdir()
    (runtime_dir / "open").chmod(0o755)
    assert "its mode 755 lets others in" in refusal(runtime_dir / "open")
    (runtime_dir / "link").symlink_to(runtime_dir)
    assert "symbolic link" in refusal(f"{runtime_dir}/link/")
    assert "set SUMWIRE_RUNTIME_DIR to a shorter path" in refusal(runtime_dir / ("x" * 90))
    assert not list((runtime_dir / ("x" * 90)).iterdir())
    if os.geteuid() == 0:
        (runtime_dir / "theirs").mkdir(0o700)
        os.chown(runtime_dir / "theirs", 65534, 65534)
        assert "belongs to user 65534" in refusal(runtime_dir / "theirs")


def test_the_session_s_directory_is_the_default(sumwire, runtime_dir):
    sumwire("lab", "list", env={"SUMWIRE_RUNTIME_DIR": "", "XDG_RUNTIME_DIR": str(runtime_dir)})
    assert (runtime_dir / "sumwire").stat().st_mode & 0o777 == 0o700
