"""sumwired as a program: its command line, its start, its idle time and its end."""

from __future__ import annotations

import os
import signal
import stat
from pathlib import Path

import pytest
from harness import Sumwire, finish, program, wait_until
from standalone import Daemon, Site, vhost

EAL = ("--no-huge", "--no-pci", "--no-shconf", "--no-telemetry", "--iova-mode=va", "-m", "1024")


@pytest.fixture
def sumwired(sumwire: Sumwire):
    runner = Sumwire(sumwire.env, [program("sumwired")])
    yield runner
    runner.close()


@pytest.fixture
def topology(runtime_dir: Path) -> Path:
    path = runtime_dir / "switch.yaml"
    path.write_text("switches:\n  - name: s1\n    ports: [vhost:vm]\n")
    return path


def worker_task(daemon: Daemon) -> Path:
    tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
    return next(task for task in tasks if (task / "comm").read_text() == "sumwired-worker\n")


def test_help_and_version(sumwired: Sumwire):
    text = sumwired("--help").stdout
    assert all(word in text for word in ("TOPOLOGY", "--socket", "--rate", "--seed", "EAL"))
    assert sumwired("--version").stdout.startswith("sumwired ")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "no topology"),
        (("a.yaml", "b.yaml"), "second topology"),
        (("a.yaml", "--no-huge"), "--no-huge; EAL arguments follow `--`"),
        (("a.yaml", "-l", "1"), "-l; EAL arguments follow `--`"),
        (("a.yaml", "--socket"), "--socket needs a value"),
        (("a.yaml", "--mtu", "12"), "mtu"),
        (("a.yaml", "--ready-fd", "77"), "77 is not open"),
        (("a.yaml", "--socket", "s", "--lab-dir", "d"), "--socket or --lab-dir"),
    ],
)
def test_wrong_usage(sumwired: Sumwire, words, cause):
    assert cause in sumwired.fails(*words, status=2)


def test_hosts_need_a_lab(sumwired: Sumwire):
    assert "sumwire lab up star:hosts=2" in sumwired.fails("star:hosts=2")


def test_the_cli_finds_the_default_socket(sumwire: Sumwire, sumwired: Sumwire, topology: Path):
    process = sumwired.start(topology, "--mtu", "1500")
    socket = Path(process.stdout.readline().split()[-1])
    assert socket.parent == topology.parent
    assert [port["name"] for port in sumwire.json("port", "list")["ports"]] == ["vm"]
    assert sumwire.json("config", "show")["mtu"] == 1500
    assert "in use" in sumwired.fails(topology)
    assert socket.is_socket()
    process.terminate()
    finish(process)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_and_leaves_no_files(sumwired: Sumwire, topology: Path, how):
    process = sumwired.start(topology, "--ready-fd", "1", umask=0)
    assert process.stdout.read().endswith("\nready\n")
    made = set(topology.parent.iterdir()) - {topology}
    assert [path.stat().st_mode for path in made] == [stat.S_IFSOCK | 0o600] * 2
    process.send_signal(how)
    assert finish(process).stderr == ""
    assert list(topology.parent.iterdir()) == [topology]


def test_it_starts_over_the_sockets_of_a_killed_daemon(sumwired: Sumwire, topology: Path):
    for how, status in (signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0):
        process = sumwired.start(topology)
        assert "ready" in process.stdout.readline()
        process.send_signal(how)
        finish(process, status)
    assert list(topology.parent.iterdir()) == [topology]


def test_a_failed_start_tells_why_and_undoes_itself(sumwired: Sumwire, topology: Path):
    topology.write_text("switches: [{ports: ['vhost:vm', 'vhost:missing/vm2']}]")
    result = sumwired(topology, "--ready-fd", "1", status=1)
    assert 'port "vm2"' in result.stdout and "No such file or directory" in result.stdout
    assert result.stderr == f"sumwired: {result.stdout}"
    assert list(topology.parent.iterdir()) == [topology]


def test_bad_eal_arguments(sumwired: Sumwire, topology: Path):
    assert "EAL arguments" in sumwired.fails(topology, "--", "--no-such-option")
    assert "more memory" in sumwired.fails(topology, "--", *EAL[:-1], "32")
    assert list(topology.parent.iterdir()) == [topology]


def test_eal_arguments_bring_devices_and_pin_the_worker(site: Site):
    cpu = max(os.sched_getaffinity(0))
    options = ("--workers=1", "--", *EAL, f"--lcores=0@{cpu}", "--vdev", "net_null7,no-rx=1")
    daemon = site.daemon("dpdk:net_null7", options=options)
    assert os.sched_getaffinity(int(worker_task(daemon).name)) == {cpu}
    assert os.sched_getaffinity(daemon.process.pid) == os.sched_getaffinity(0)
    daemon("port", "del", "net_null7")
    daemon("port", "add", "again", "dpdk:net_null7")
    # A fresh net_null7 would lack no-rx, and make frames without end.
    assert daemon.ports()["again"]["rx_frames"] == 0


def test_an_idle_worker_sleeps_unpinned(site: Site, runtime_dir: Path):
    one, two = site.behind_veth("one"), site.behind_veth("two")
    daemon = site.daemon("iface:one", "iface:two", vhost(runtime_dir, "vm"))
    one.ping(two)
    task = worker_task(daemon)
    assert os.sched_getaffinity(int(task.name)) == os.sched_getaffinity(0)
    seen = []

    def stays_asleep() -> bool:
        lines = (task / "status").read_text().splitlines()
        seen.append([line for line in lines if line.startswith("State") or "ctxt" in line])
        return "sleeping" in seen[-1][0] and seen[-15:] == [seen[-1]] * 15

    wait_until(stays_asleep)
    two.ping(one)
