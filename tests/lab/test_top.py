"""sumwire top: its samples against known traffic, the slowest rank, and its screen."""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import termios

import pyte
import pytest
from harness import Sumwire, finish, program, slow, wait_until
from jobs import allreduce
from ranks import Job

CLOS = "leaf-spine:leaves=2,spines=2,hosts=4"
SECOND_SCREEN, FIRST_SCREEN, CURSOR_ON = b"\033[?1049h", b"\033[?1049l", b"\033[?25h"


class Samples:
    def __init__(self, lab, interval="50ms"):
        self.process = lab.start("top", "--json", "--interval", interval)
        self.seen = []
        self.next()

    def next(self):
        self.seen.append(json.loads(self.process.stdout.readline()))
        return self.seen[-1]

    def until(self, condition):
        return wait_until(lambda: condition(self.next()) and self.seen[-1])

    def total(self, rate_of):
        return sum(rate_of(sample) * sample["interval_ns"] / 1e9 for sample in self.seen)


def slowest(sample):
    return next((tree["slowest"] for tree in sample["trees"]), None) or {}


def is_slowest(sample, rank, host):
    return (slowest(sample).get("rank"), slowest(sample).get("name")) == (rank, host)


def start_ranks(lab, size):
    job = Job(lab, 4)
    return [job.start(rank, *allreduce("-n", "1000000", size=size)) for rank in range(4)]


def test_rates_add_up_to_what_was_dropped(lab_up):
    lab = lab_up("star:hosts=2")
    lab.require_taps()
    lab.exec("h1", "ping", "-c1", lab.address("h2"))
    lab("link", "set", "h2:s1", "--mtu", "1000")
    samples = Samples(lab)
    lab.exec("h1", "ping", "-c7", "-i0.01", "-W0.01", "-s2000", lab.address("h2"), status=1)
    last = samples.until(lambda sample: any(drop["total"] == 7 for drop in sample["drops"]))
    assert [(drop["node"], drop["reason"]) for drop in last["drops"]] == [("s1", "link_mtu")]
    dropped = samples.total(lambda sample: sample["totals"]["drops_per_s"])
    assert dropped == pytest.approx(7, abs=0.01)


def test_the_rank_behind_a_slow_link_lags_and_its_link_comes_first(lab_up):
    lab = lab_up(CLOS, "--rate", "1G")
    lab("link", "set", "h3:leaf2", "--rate", "10M")
    start_ranks(lab, "128K")
    samples = Samples(lab, "300ms")
    # Its chunks take 105 ms to cross, one after another: half of that on average.
    samples.until(
        lambda it: is_slowest(it, 2, "h3") and 30e6 < (slowest(it)["lag_ns"] or 0) < 110e6
    )
    sample = samples.until(lambda sample: 0.5 < sample["ports"][0]["load"] < 1.1)
    busiest = sample["ports"][0]
    assert busiest["link"] == "h3:leaf2"
    wire_bps = busiest["tx_bps"] + 8 * 24 * busiest["tx_frames_per_s"]
    assert wire_bps == pytest.approx(busiest["load"] * 10e6, abs=0.1e6)
    nodes = lab.json("tree", "show", sample["trees"][0]["name"])["nodes"]
    late = {node.get("host"): node["late_ns"] for node in nodes}
    assert late["h3"] > 2 * late["h4"]


def test_a_stopped_rank_is_named_across_levels(lab_up):
    lab = lab_up(CLOS, "--rate", "100M")
    ranks = start_ranks(lab, "64K")
    samples = Samples(lab)
    samples.until(lambda sample: any(tree["chunks_per_s"] for tree in sample["trees"]))
    ranks[3].send_signal(signal.SIGSTOP)
    sample = samples.until(lambda sample: (slowest(sample).get("awaited_ns") or 0) > 5e8)
    ranks[3].send_signal(signal.SIGCONT)
    assert is_slowest(sample, 3, "h4")
    assert sample["trees"][0]["chunks_per_s"] == 0
    samples.until(
        lambda sample: sample["trees"][0]["chunks_per_s"] and not sample["trees"][0]["stalled_ns"]
    )


def test_without_a_terminal_it_prints_samples(lab):
    lab("tree", "create", "kept", "--hosts", "h1,h2")
    lab("link", "set", "h3:s1", "--down")
    text = lab("top", "--count", "3", "--interval", "10ms").stdout
    assert text.count(f'lab "{lab.name}" at ') == text.count("links: h3:s1 down\n") == 3
    assert "\033" not in text and "kept  reserved" in text
    assert len(lab("top", "--json", "-c", "2", "--interval", "10ms").stdout.splitlines()) == 2


def test_wrong_usage_and_no_lab(sumwire):
    for option, value in ("--interval", "1ms"), ("--interval", "5"), ("--count", "0"):
        assert f"sumwire: {option}: " in sumwire.fails("top", option, value, status=2)
    assert "no lab" in sumwire.fails("top")


def test_it_says_when_the_lab_is_killed(lab):
    top = Samples(lab).process
    lab.kill_daemon()
    result = finish(top, status=1)
    assert result.stderr == f'sumwire: lab "{lab.name}" has gone away\n'
    assert "gone away" in json.loads(result.stdout.splitlines()[-1])["error"]


class Terminal:
    """Runs top on a terminal of its own, and keeps the picture."""

    def __init__(self, lab, *options):
        self.outside, self.inside = pty.openpty()
        self.modes = termios.tcgetattr(self.inside)
        self.screen, self.output = pyte.Screen(80, 24), b""
        self.stream = pyte.ByteStream(self.screen)
        self.resize(80, 24)
        runner = Sumwire(lab.env, ["setsid", "--ctty", program("sumwire")])
        streams = {"stdin": self.inside, "stdout": self.inside}
        self.process = runner.start("top", *options, env={"TERM": "xterm"}, **streams)
        lab.started.append(self.process)
        self.wait_for("NODE")

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.outside, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def text(self):
        while select.select([self.outside], [], [], 0)[0]:
            self.output += (data := os.read(self.outside, 65536))
            self.stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def wait_for(self, words):
        wait_until(lambda: words in self.text(), words)

    def end(self, status=0):
        """It must leave the terminal as it was."""
        wait_until(lambda: self.text() and self.process.poll() is not None)
        self.text()
        assert termios.tcgetattr(self.inside) == self.modes
        assert self.output.count(SECOND_SCREEN) == 1
        assert self.output.endswith(CURSOR_ON + FIRST_SCREEN)
        os.close(self.inside)
        os.close(self.outside)
        return finish(self.process, status).stderr


def test_the_screen_fits_and_follows_its_size(lab_up):
    lab = lab_up("star:hosts=12")
    terminal = Terminal(lab, "--interval", "60min")
    ports = len(lab.json("top", "-c1", "--interval", "10ms")["ports"])
    for columns, lines, last_heading in (120, 20, "RX-FRAMES/S"), (43, 9, "RX-BIT/S"):
        terminal.resize(columns, lines)
        # Two lines of summary, an empty one, the heading, and the one that counts the rest.
        terminal.wait_for(f"... and {ports - (lines - 5)} more")
        shown = terminal.text().splitlines()
        assert shown[3].endswith(last_heading) and shown[-1].startswith("... and")
    terminal.resize(1, 1)
    os.write(terminal.outside, b"xq")
    assert terminal.end() == ""


@slow
@pytest.mark.parametrize("key", [b"q", b"\003"])
def test_it_quits_while_the_daemon_does_not_answer(lab, key):
    terminal = Terminal(lab, "--interval", "10ms")
    os.kill(lab.pid, signal.SIGSTOP)
    try:
        if key == b"q":
            terminal.wait_for("no answer from the daemon")
        os.write(terminal.outside, key)
        assert terminal.end() == ""
    finally:
        os.kill(lab.pid, signal.SIGCONT)


def test_the_screen_ends_at_once_when_the_lab_goes_down(lab):
    terminal = Terminal(lab, "--interval", "60min")
    lab("lab", "down")
    assert "has gone away" in terminal.end(status=1)
