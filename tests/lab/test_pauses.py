"""Ranks and daemons that stand still, as at a breakpoint, and ranks that are really dead."""

import os
import re
import signal
import time

from harness import finish, program, slow, wait_until
from ranks import TRANSPORTS, Job, need_taps

PAUSE_S = 7  # longer than a lease, and shorter than the timeout


def pids_once_running(ranks):
    lines = [rank.stdout.readline() for rank in ranks]
    assert all("running" in line for line in lines), [finish(rank, None) for rank in ranks]
    return [int(line.split()[-1]) for line in lines]


class Loop:
    """Three ranks that all-reduce, and end at the first error or wrong sum."""

    def __init__(self, lab, tree, transport, **env):
        job = Job(lab, transport=transport)
        self.lab, self.tree = lab, tree
        words = program("library"), "endless"
        self.ranks = [job.start(rank, *words, TEST_TREE=tree, **env) for rank in range(3)]
        self.pids = pids_once_running(self.ranks)

    def chunks(self):
        for rank in self.ranks:
            assert rank.poll() is None, (self.tree, finish(rank, None))
        return self.lab.json("tree", "show", self.tree)["chunks_reduced"]

    def assert_progress(self):
        before = self.chunks()
        wait_until(lambda: self.chunks() > before + 100, f"{self.tree} to go on")


def send(pids, number):
    for pid in pids:
        os.kill(pid, number)


@slow
def test_jobs_outlast_a_pause_of_anybody(lab_up):
    """All cases share one wait. Each loop is held up as soon as it runs, to spare the cores."""
    labs = {name: lab_up("star:hosts=3") for name in ("ranks", "daemon", "all")}
    need_taps(labs["ranks"])
    loops, stopped = [], []

    def start(lab, tree, transport, stop=slice(0), **env):
        loops.append(Loop(labs[lab], f"{tree}-{transport}", transport, **env))
        send(loops[-1].pids[stop], signal.SIGSTOP)
        stopped.extend(loops[-1].pids[stop])
        return loops[-1]

    try:
        for transport in TRANSPORTS:
            start("ranks", "one", transport, stop=slice(1))
            # Their timeout is shorter than the pause, of which they see nothing.
            start("ranks", "all", transport, stop=slice(3), TEST_TIMEOUT_MS=5000)
            start("all", "all", transport, stop=slice(3), TEST_TIMEOUT_MS=5000)
            send(start("ranks", "handler", transport).pids[:1], signal.SIGUSR1)
        for transport in TRANSPORTS:
            start("daemon", "none", transport)
        stopped += [labs["daemon"].pid, labs["all"].pid]
        send(stopped, signal.SIGSTOP)
        time.sleep(PAUSE_S)
    finally:
        send(reversed(stopped), signal.SIGCONT)
    for loop in loops:
        loop.assert_progress()
        send(loop.pids, signal.SIGKILL)


@slow
def test_a_rank_that_stays_stopped_is_named_at_the_timeout(lab):
    loop = Loop(lab, "stopped", "vhost", TEST_TIMEOUT_MS=3500)
    send(loop.pids[2:], signal.SIGSTOP)
    for rank in loop.ranks[:2]:
        assert re.search(r"timeout: .*rank 2 \(h3\) has been silent", finish(rank).stdout)
    send(loop.pids[2:], signal.SIGCONT)
    assert "has been silent" in finish(loop.ranks[2]).stdout


def start_behind_veths(site, subnet):
    machines = [site.behind_veth("one"), site.behind_veth("two")]
    for number, machine in enumerate(machines, 1):
        machine.ip("address flush dev eth0", f"address add {subnet.format(number)} dev eth0")
    site.daemon("iface:one", "iface:two")
    job = {"WORLD_SIZE": "2", "SUMWIRE_JOB": "job", "SUMWIRE_IFACE": "eth0"}
    ranks = [
        machine.start(program("library"), "endless", env={**job, "RANK": str(rank)})
        for rank, machine in enumerate(machines)
    ]
    return ranks, pids_once_running(ranks)


@slow
def test_a_killed_udp_rank_is_named_though_it_has_no_route_to_the_switch(site):
    ranks, pids = start_behind_veths(site, "10.0.0.{}/24")
    send(pids[1:], signal.SIGKILL)
    assert re.search(r"peer: .*rank 1 .*process ended", finish(ranks[0]).stdout)


@slow
def test_a_udp_rank_is_named_when_its_interface_goes_with_it(site):
    ranks, pids = start_behind_veths(site, "198.18.0.{}/15")
    site.ip("link del two")
    send(pids[1:], signal.SIGKILL)
    assert re.search(r"peer: .*rank 1 .* is gone", finish(ranks[0]).stdout)
