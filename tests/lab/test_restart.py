"""A daemon that runs alone is killed under a job, and started again on the same file."""

from __future__ import annotations

import signal
import subprocess
from pathlib import Path

from harness import finish, program, slow, wait_until
from standalone import Daemon, Site, needs_taps, vhost

# Many calls' worth, even at the smallest MTU here.
CHUNKS = 3000


def start_loop(place, rank: int, **env: str) -> subprocess.Popen[str]:
    """All-reduces in place, and ends at the first wrong sum."""
    job = {"RANK": str(rank), "WORLD_SIZE": "2", "SUMWIRE_JOB": "job", **env}
    return place.start(program("library"), "endless", env=job)


def assert_survives(daemon: Daemon, ranks: list[subprocess.Popen[str]]) -> None:
    def has_gone_on() -> bool:
        for rank in ranks:
            assert rank.poll() is None, finish(rank, None)
        return daemon.counters()["chunks_reduced"] > CHUNKS

    wait_until(has_gone_on)
    for ending in signal.SIGKILL, signal.SIGKILL, signal.SIGTERM:
        daemon.stop(ending)
        daemon.launch()
        wait_until(has_gone_on)


def test_a_job_over_vhost_goes_on(site: Site, runtime_dir: Path):
    daemon = site.daemon(vhost(runtime_dir, "a"), vhost(runtime_dir, "b"))
    paths = (str(runtime_dir / name) for name in "ab")
    ranks = [start_loop(site, rank, SUMWIRE_VHOST=path) for rank, path in enumerate(paths)]
    assert_survives(daemon, ranks)
    assert set(daemon.ports()) == {"a", "a.1", "b", "b.1"}
    ranks[0].kill()
    assert "rank 0" in finish(ranks[1]).stdout


@slow
def test_a_job_over_udp_goes_on(site: Site):
    machines = [site.behind_veth("one"), site.behind_veth("two")]
    daemon = site.daemon("iface:one", "iface:two")
    ranks = [start_loop(place, rank, SUMWIRE_IFACE="eth0") for rank, place in enumerate(machines)]
    wait_until(lambda: daemon.counters()["chunks_reduced"])
    site.ip("link set two down")
    wait_until(lambda: not daemon.ports()["two"]["up"])
    site.ip("link set two up")
    before = daemon.counters()["chunks_reduced"]
    wait_until(lambda: daemon.counters()["chunks_reduced"] > before + CHUNKS)
    assert_survives(daemon, ranks)


@slow
def test_a_job_over_a_kept_tap_goes_on(site: Site):
    needs_taps()
    site.ip("tuntap add kept mode tap", "link set kept up", "address add 198.18.0.9/15 dev kept")
    one = site.behind_veth("one")
    daemon = site.daemon("tap:kept", "iface:one")
    ranks = [start_loop(site, 0, SUMWIRE_IFACE="kept"), start_loop(one, 1, SUMWIRE_IFACE="eth0")]
    assert_survives(daemon, ranks)


def test_a_job_goes_on_when_a_switch_of_a_lab_restarts(lab_up):
    lab = lab_up("leaf-spine:leaves=2,spines=1,hosts=4")
    job = lab.start("lab", "run", "--", program("library"), "endless")

    def epoch_at_work() -> str | None:
        assert job.poll() is None, finish(job, None)
        if not lab.json("tree", "list")["trees"]:
            return None
        tree = lab.json("tree", "show", "endless")
        return tree["epoch"] if tree["chunks_reduced"] > 300 else None

    epochs = [None, wait_until(epoch_at_work)]
    for name in "spine1", "leaf2":
        assert lab("switch", "restart", name).stdout == ""
        epochs.append(wait_until(lambda: (epoch := epoch_at_work()) not in epochs and epoch))
    assert "h1 is a host" in lab.fails("switch", "restart", "h1")
    assert "leaf9" in lab.fails("switch", "restart", "leaf9")
    job.terminate()
    finish(job, None)


def test_a_tap_of_the_daemons_is_made_again(site: Site):
    needs_taps()
    one = site.behind_veth("one")
    daemon = site.daemon("tap:own", "iface:one")
    daemon.stop(signal.SIGKILL)
    daemon.launch()
    site.ip("address add 198.18.0.9/15 dev own")
    site("ping", "-c1", "-i0.2", "-w10", one.address)
