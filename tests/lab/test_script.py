"""One script in a lab, a stand-alone daemon, a replay and a simulation."""

from __future__ import annotations

import json

import pytest
from harness import program, slow, wait_until
from replaying import Packet, datagram, packets, replay
from test_state import Switch, switch

__all__ = ["replay", "switch"]

FABRIC = """\
hosts: 2
script:
  - {at: 0, do: "rule add quoted --link h1:s1 --filter 'udp port 7' --drop"}
  - {at: 2ms, do: rule del absent}
  - {at: 3ms, do: sumwire link set s1:h2 --rate=1G}
  - {at: 1ms, do: link set h2:s1 --rate 2G}
  - {at: 3600s, do: link set h2:s1 --down}
"""
STEPS = [
    "at 0: rule add quoted --link h1:s1 --filter 'udp port 7' --drop",
    "at 1ms: link set h2:s1 --rate 2G",
    "at 2ms: rule del absent",
    "the script's `rule del absent` failed: there is no rule absent; "
    "`sumwire rule list` shows them",
    "at 3ms: sumwire link set s1:h2 --rate=1G",
]
FAILURE = "the script's `rule del absent` at 2ms failed: there is no rule absent"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "f.yaml"
    path.write_text(FABRIC)
    return path


def steps(events):
    return [event["text"] for event in events if event["kind"] in ("script", "error")]


def at(offset_ns, source=1, to=2, port=9):
    return Packet(datagram(source, to, port=port), time_ns=packets.START_NS + offset_ns)


def test_a_lab_runs_it(lab_up, file):
    lab = lab_up(file)
    lab.expect_warning("rule del absent")
    assert lab.json("rule", "list")["rules"][0]["filter"] == "udp port 7"
    wait_until(lambda: steps(lab.json("log")["events"]) == STEPS)
    assert lab.json("link", "list")["links"][1]["rate_bps"] == 1e9

    # The same script is left to run, and another starts anew.
    lab("config", "apply", file)
    assert steps(lab.json("log")["events"]) == STEPS
    file.write_text("hosts: 2\nscript: [{at: 1ms, do: link set h1:s1 --down}]\n")
    lab("config", "apply", file)
    wait_until(lambda: not lab.json("link", "list")["links"][0]["up"])


def test_a_replay_runs_it_from_its_first_packet(replay, file):
    capture = replay.file("h1.pcap", packets.pcap([at(0, port=7), at(0), at(5_000_000, port=7)]))
    assert FAILURE in replay.fails(capture, "--config", file, "--out", replay.out)
    assert not replay.out.exists()
    file.write_text(FABRIC.replace("del absent", "del quoted"))
    replayed = replay(capture, "--config", file)
    assert steps(replayed.report["log"]) == [*STEPS[:2], "at 2ms: rule del quoted", STEPS[4]]
    times = [it["time_ns"] for it in replayed.report["log"] if it["kind"] == "script"]
    assert times == [packets.START_NS + ms * 1_000_000 for ms in range(4)]
    assert replayed.frames == [datagram(1, 2), datagram(1, 2, port=7)]
    assert replayed.drops == {"rule": 1} and "ended before" in replayed.stderr


def test_a_replays_script_keeps_its_times_across_skipped_gaps(replay, file):
    day_ns = 86400 * 10**9
    file.write_text(
        "switches: [{name: s1, ports: [tap:a, tap:b]}]\nscript:\n"
        "  - {at: 86400s, do: port del b}\n"
        "  - {at: 172800s, do: port add c tap:c}\n"
        "  - {at: 172800s, do: counters --clear}\n"
    )
    offsets = [0, day_ns - 1, day_ns, 2 * day_ns - 1, 2 * day_ns]
    replayed = replay(replay.file("a.pcap", packets.pcap([*map(at, offsets)])), "--config", file)
    assert [it.time_ns - packets.START_NS for it in replayed.output] == [0, day_ns - 1, 2 * day_ns]
    assert {it["name"]: it["out"] for it in replayed.report["ports"]} == {"a": 0, "b": 2, "c": 1}
    assert replayed.drops == {}


def test_a_simulation_runs_it_as_it_runs_its_own_option(sumwire, file):
    def run(*options, status=0):
        done = sumwire(
            "sim", file, "allreduce", "-b", "64M", "-e", "64M", *once, *options, status=status
        )
        return json.loads(done.stdout), done.stderr

    once = ("-n", 1, "-w", 0, "--timing-only", "--json")
    file.write_text(FABRIC.replace("2G", "50G").replace("=1G", "=25G"))
    assert FAILURE in run(status=1)[1]
    file.write_text(file.read_text().replace("del absent", "del quoted"))
    scripted, warnings = run()
    expected = [step.replace("2G", "50G").replace("=1G", "=25G") for step in STEPS]
    assert steps(scripted["log"]) == [*expected[:2], "at 2ms: rule del quoted", expected[4]]
    assert "ended before the script's `link set h2:s1 --down`" in warnings
    file.write_text("hosts: 2\n")
    typed, _ = run("--link", "h2:s1,rate=50G,at=1ms", "--link", "h2:s1,rate=25G,at=3ms")
    times = [[it["results"][0][key] for key in ("time_us", "bound_us")] for it in (scripted, typed)]
    assert times[0] == times[1] and times[0][1] == pytest.approx(2**26 * 8 / 100e3, rel=0.05)
    # 12.5 MB cross in the first millisecond, 12.5 MB in the next two, and the rest at 25G.
    assert times[0][0] == pytest.approx(3000 + (2**26 - 25e6) * 8 / 25e3, rel=0.05)


@slow
def test_a_daemon_goes_on_with_it_after_a_crash(switch: Switch):
    script = "[{at: 0, do: vlan add 7}, {at: 1s, do: vlan add 8}]"
    switch.file.write_text(f"switches: [s1]\nscript: {script}\n")
    switch.launch()
    switch.crash()
    switch.launch()
    wait_until(lambda: [it["id"] for it in switch.json("vlan", "list")["vlans"]] == [7, 8])
    assert "warning" not in switch.stop()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("link set h1:s1 --down; touch x", "has no option --down;"),
        ("link set h1:s1 --rate fast", "--rate"),
        ("link set h1:s9 --down", "s9"),
        ("link set h1:s1 --down --lab other", "drop --lab"),
        ("rule add r --link h1:s1", "needs one action"),
        ("rule add r --link h1:s1 --drop --filter 'udp", "is not closed"),
        ("rule add r --link h1:s1 --drop --filter 'udp prot 5'", "udp prot 5"),
        ("rule add r --link h1:s1 --drop --filter inbound", "--direction"),
        ("link list", "commands that a script can run"),
        ("lab exec h1 -- true", "commands that a script can run"),
    ],
)
def test_a_bad_command_is_refused_with_its_line(sumwire, file, command, cause):
    file.write_text(f"hosts: 2\nscript:\n  - {{at: 9s, do: {json.dumps(command)}}}\n")
    refusal = sumwire.fails("topo", "check", file)
    assert "f.yaml:3: script: " in refusal and cause in refusal


def test_every_way_of_running_a_file_checks_its_script(sumwire, replay, file):
    file.write_text("hosts: 2\nscript: [{at: 1s, do: link sit}]\n")
    for refusal in (
        sumwire.fails("lab", "up", file),
        sumwire.fails("sim", file, "barrier"),
        replay.fails(packets.pcap([at(0)]), "--config", file),
        type(sumwire)(sumwire.env, [program("sumwired")]).fails(file),
    ):
        assert "f.yaml:2: script: `link sit`" in refusal
