"""sumwire capture and sumwire trace in labs. tshark is the judge of the files."""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import TIMEOUT_S, finish, slow, wait_until
from watching import draft_bytes, interrupt, listen, packets_of, tally, tshark

INBOUND, OUTBOUND = "0x00000001", "0x00000002"
# Sends over TCP from one host's namespace to a listener that runs in the other's.
SINK = """
import socket
with socket.create_server(("", 5001)) as server:
    print(flush=True)
    print(len(server.accept()[0].makefile("rb").read()))
"""
SOURCE = """
import socket, sys
socket.socket(type=socket.SOCK_DGRAM).sendto(b"odd" * 33, (sys.argv[1], 5002))
with socket.create_connection((sys.argv[1], 5001)) as client:
    client.sendall(bytes(range(251)) * 1001)
"""
# Unlike ping, it waits for every answer, however busy the machine is.
ECHOES = """
import socket, sys
echo = socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP)
for _ in range(int(sys.argv[2])):
    echo.sendto(b"\\x08" + bytes(7 + int(sys.argv[3])), (sys.argv[1], 0))
    echo.recv(1)
"""


@pytest.fixture
def lab(lab):
    lab.require_taps()
    return lab


def ping(lab, *options, source="h1", target="h2", **run):
    return lab.exec(source, "ping", "-c1", *options, lab.address(target), **run)


def transfer(lab):
    sink = lab.start("lab", "exec", "h2", "--", sys.executable, "-ISc", SINK)
    sink.stdout.readline()
    lab.exec("h1", sys.executable, "-ISc", SOURCE, lab.address("h2"))
    assert int(finish(sink).stdout) == 251 * 1001


def statistics(path):
    """(received, dropped) of each statistics block: draft-ietf-opsawg-pcapng, section 4.6."""
    data, at, found = path.read_bytes(), 0, []
    while at < len(data):
        kind, length = struct.unpack_from("<II", data, at)
        if kind == 5:
            options = dict(struct.iter_unpack("<HxxQ", data[at + 20 : at + length - 8]))
            found.append((options[4], options[5]))
        at += length
    return found


def watches(lab):
    return Path(f"/proc/{lab.pid}/maps").read_text().count("sumwire-watch")


def test_a_file_has_ports_directions_and_the_time_of_day(lab, tmp_path):
    file = tmp_path / "a ping.pcapng"
    capture = listen(lab, "capture", "--json", "-w", file, "icmp")
    before = time.time()
    ping(lab)
    after = time.time()
    assert json.loads(interrupt(capture).stdout) == {"file": str(file), "captured": 4, "missed": 0}
    fields = "frame.interface_name", "frame.packet_flags_direction", "icmp.type", "frame.time_epoch"
    rows = tshark(file, *fields)
    assert [row[:3] for row in rows] == [
        ("s1:h1", INBOUND, "8"),
        ("s1:h2", OUTBOUND, "8"),
        ("s1:h2", INBOUND, "0"),
        ("s1:h1", OUTBOUND, "0"),
    ]
    assert all(before - 0.01 < float(row[3]) < after + 0.01 for row in rows)
    assert statistics(file) == [(2, 0), (2, 0), (0, 0)]


def test_several_at_once_each_take_their_own(lab, tmp_path):
    request, reply = (
        "198.18.0.1 > 198.18.0.2 ICMP echo request, 98 bytes",
        "198.18.0.2 > 198.18.0.1 ICMP echo reply, 98 bytes",
    )
    asked = "ARP who has 198.18.0.2, tell 198.18.0.1, 42 bytes"
    cases = {
        ("--port", "h2", "icmp"): [("s1:h2", "out", request), ("s1:h2", "in", reply)],
        ("--port", "s1:h1,h3", "--direction", "out", "icmp"): [("s1:h1", "out", reply)],
        ("--host", "h2", "--direction", "in", "--filter", "icmp[0] = 8"): [
            ("h2:s1", "in", request)
        ],
        ("--port", "h3", "arp", "or", "icmp"): [("s1:h3", "out", asked)],
    }
    captures = {words: listen(lab, "capture", "--json", *words) for words in cases}
    cut = listen(lab, "capture", "-c", 3, "-s", 40, "-w", tmp_path / "cut", "icmp")
    ping(lab)
    for words, expected in cases.items():
        seen = packets_of(interrupt(captures[words]))
        assert [(p["interface"], p["direction"], p["summary"]) for p in seen] == expected
    assert tally(finish(cut)) == (3, 0)
    assert tshark(tmp_path / "cut", "frame.len", "frame.cap_len") == [("98", "40")] * 3


def test_a_drop_has_its_reason_as_its_comment(lab, tmp_path):
    ping(lab)
    lab("link", "set", "h2:s1", "--loss", "100%")
    capture = listen(lab, "capture", "--drops", "--count", 1, "-w", tmp_path / "d", "icmp")
    ping(lab, "-W0.01", status=1)
    finish(capture)
    assert tshark(tmp_path / "d", "frame.interface_name", "icmp.type", "frame.comment") == [
        ("s1:h2", "8", "link_loss: lost on a link, at the configured rate")
    ]


def test_offloaded_frames_are_whole_and_their_checksums_right(lab, tmp_path):
    capture = listen(lab, "capture", "--port", "h1", "-w", tmp_path / "t", "tcp or udp")
    transfer(lab)
    interrupt(capture)
    check = ("-o", "tcp.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE")
    fields = "tcp.checksum.status", "udp.checksum.status", "tcp.len"
    rows = tshark(tmp_path / "t", *fields, options=check)
    assert {row[:2] for row in rows} == {("1", ""), ("", "1")}
    lengths = [int(row[2] or 0) for row in rows]
    assert sum(lengths) >= 251 * 1001 and max(lengths) > 9000


def test_a_pipe_gets_each_packet_at_once_and_may_close(lab):
    capture = listen(lab, "capture", "icmp")
    words = ["tshark", "-lnr-", "-c1", "-Tfields", "-eip.src"]
    with subprocess.Popen(words, stdin=capture.stdout, stdout=subprocess.PIPE, text=True) as reader:
        capture.stdout.close()
        ping(lab)
        assert reader.communicate(timeout=TIMEOUT_S)[0] == "198.18.0.1\n"
    assert capture.wait(TIMEOUT_S) == 0
    assert capture.stderr.read() == "sumwire: 4 captured, 0 missed\n"


def test_a_terminal_gets_lines_and_never_pcapng(lab):
    screen, terminal = pty.openpty()
    assert "not for a terminal" in lab.fails("capture", "-w", "-", stdout=terminal, status=2)
    capture = listen(lab, "capture", "-c", 1, "icmp", stdout=terminal)
    ping(lab)
    finish(capture)
    assert select.select([screen], [], [], TIMEOUT_S)[0]
    assert os.read(screen, 999)[15:] == (
        b" s1:h1 in  198.18.0.1 > 198.18.0.2 ICMP echo request, 98 bytes\r\n"
    )
    os.close(screen)
    os.close(terminal)


def test_a_stopped_reader_misses_packets_and_the_switch_does_not(lab, tmp_path):
    file = tmp_path / "some"
    capture = listen(lab, "capture", "--buffer", "1M", "--port", "h1", "-w", file, "icmp")
    echoes = ("h1", sys.executable, "-ISc", ECHOES, lab.address("h2"))
    capture.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, capture.pid, os.WSTOPPED)
    lab.exec(*echoes, 200, 8000)
    capture.send_signal(signal.SIGCONT)
    wait_until(lambda: draft_bytes(capture.pid, tmp_path) > 1_000_000)
    lab.exec(*echoes, 20, 8001)  # past the ring's end
    captured, missed = tally(interrupt(capture))
    assert captured + missed == 440 and missed >= 400 - (1 << 20) // 8042
    assert statistics(file) == [(440, missed)]
    rows = tshark(file, "icmp.checksum.status", "frame.len")
    assert rows == [("1", "8042")] * (captured - 40) + [("1", "8043")] * 40


@slow
def test_ctrl_c_ends_those_whose_readers_have_stalled(lab):
    commands = [("capture", "-w", "-"), ("capture", "--text"), ("trace", "-c", 1000)]
    commands.append(("trace", "-c", 1000, "--json"))
    stalled = [listen(lab, *command, "icmp") for command in commands]
    for process in stalled:
        fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, 4096)
    lab.exec("h1", sys.executable, "-ISc", ECHOES, lab.address("h2"), 100, 100)
    for process in stalled:
        process.send_signal(signal.SIGINT)
    for process in stalled:
        assert process.wait(TIMEOUT_S) == -signal.SIGINT
        assert "the reader has stalled" in process.stderr.read()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_comes_twice_loses_no_file(lab, tmp_path, number):
    capture = listen(lab, "capture", "--port", "h1", "-w", file := tmp_path / "f", "icmp")
    lab.exec("h1", sys.executable, "-ISc", ECHOES, lab.address("h2"), 3, 100)
    status = Path(f"/proc/{capture.pid}/status")
    os.kill(lab.pid, signal.SIGSTOP)  # so that the capture is still there for the second
    for _ in range(2):
        capture.send_signal(number)
        wait_until(lambda: capture.poll() is not None or f"ShdPnd:\t{0:016}" in status.read_text())
    os.kill(lab.pid, signal.SIGCONT)
    assert tally(finish(capture)) == (6, 0)
    assert len(tshark(file, "frame.len")) == 6


def test_a_killed_capture_leaves_the_old_file(lab, tmp_path):
    (file := tmp_path / "old.pcapng").write_text("good")
    capture = listen(lab, "capture", "-w", file)
    ping(lab)
    capture.kill()
    capture.wait()
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(file, "good")]


def test_a_killed_reader_makes_room_for_another(lab):
    captures = [listen(lab, "capture", "--text", "--buffer", "1M") for _ in range(8)]
    assert "8 captures and traces are running" in lab.fails("trace")
    assert watches(lab) == 8
    for capture in captures:
        capture.kill()
    wait_until(lambda: watches(lab) == 0)
    ping(lab)
    assert tally(lab("capture", "--text", "--duration", "10ms", "tcp")) == (0, 0)


def test_a_later_port_is_included_and_the_file_outlives_the_lab(lab, tmp_path):
    capture = listen(lab, "capture", "--host", "h1", "--port", "vhost", "-w", tmp_path / "v")
    lab.run("sumwire-perf", "barrier", "-n", 1, "-w", 0)
    lab("lab", "down")
    result = finish(capture)
    assert "the daemon has ended" in result.stderr
    rows = tshark(tmp_path / "v", "frame.interface_name")
    assert set(rows) == {("h1:vhost.1",)} and tally(result) == (len(rows), 0)


def test_mistakes_are_named(lab, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("an earlier capture")
    for words, status, text in [
        (("tcp", "prot", "80"), 2, 'filter "tcp prot 80": '),
        (("--filter", "tcp and"), 2, "syntax error"),
        (("--direction", "up"), 2, "in, out or both"),
        (("--drops", "--direction", "in"), 2, "a drop has no direction"),
        (("-c", "0"), 2, "--count"),
        (("--duration", "5"), 2, '"5"'),
        (("--buffer", "4G"), 2, "1M to 1G"),
        (("--port", "h9"), 1, 'no switch has a port "h9"'),
        (("--host", "h1", "--port", "h2"), 1, 'h1 has no port "h2"'),
        (("--switch", "s2"), 1, '"s2"'),
    ]:
        assert text in lab.fails("capture", "-w", kept, *words, status=status)
    assert kept.read_text() == "an earlier capture"
    assert "No such file" in lab.fails("capture", "-w", tmp_path / "no/where")
    assert "No space left" in lab.fails("capture", "-w", "/dev/full")
    wait_until(lambda: watches(lab) == 0)


def steps(packet, *events):
    return [(s["node"], s.get("port")) for s in packet["steps"] if s["event"] in events]


def test_a_trace_crosses_the_fabric_and_waits_for_slow_links(lab_up):
    lab = lab_up("leaf-spine:leaves=2,spines=1,hosts=4", "--delay", "10ms")
    lab.require_taps()
    trace = listen(lab, "trace", "--json", "-c", 2, "ether broadcast or icmp")
    ping(lab, target="h3")
    flooded, request = packets_of(finish(trace))
    assert flooded["summary"].startswith("ARP who has 198.18.0.3")
    assert sorted(steps(flooded, "delivered")) == [("h2", "tap"), ("h3", "tap"), ("h4", "tap")]
    assert steps(request, "received", "delivered") == [
        ("h1", "tap"),
        ("leaf1", "h1"),
        ("spine1", "leaf1"),
        ("leaf2", "spine1"),
        ("h3", "leaf2"),
        ("h3", "tap"),
    ]
    assert {node for node, _ in steps(request, "decision")} >= {"leaf1", "spine1"}
    assert request["complete"] and request["steps"][-1]["after_ns"] >= 40_000_000


def test_a_trace_follows_segments_and_ends_at_a_drop(lab):
    lab("link", "set", "h2:s1", "--rate", "1G")
    trace = listen(lab, "trace", "--json", "-c", 1, "tcp and greater 20000")
    transfer(lab)
    (packet,) = packets_of(finish(trace))
    delivered = [step["bytes"] for step in packet["steps"] if step["event"] == "delivered"]
    headers = 14 + 20 + 32
    assert max(delivered) == 9014
    assert sum(size - headers for size in delivered) == packet["bytes"] - headers

    lab("link", "set", "h2:s1", "--loss", "100%")
    trace = listen(lab, "trace", "-c", 1, "icmp[0] = 8")
    ping(lab, "-W0.01", status=1)
    lines = finish(trace).stdout.splitlines()
    assert lines[0].endswith(": 198.18.0.1 > 198.18.0.2 ICMP echo request, 98 bytes")
    assert lines[-2].endswith(
        "s1  dropped at port h2, link_loss: lost on a link, at the configured rate"
    )


def test_a_trace_whose_reader_has_left_ends_quietly(lab):
    trace = listen(lab, "trace", "-c", 100, "icmp")
    trace.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, trace.pid, os.WSTOPPED)
    ping(lab)
    trace.stdout.close()
    trace.send_signal(signal.SIGCONT)
    assert trace.wait(TIMEOUT_S) == 0
    assert trace.stderr.read() == "sumwire: 2 traced, 0 steps missed\n"


def test_a_trace_names_our_messages_and_finds_what_a_switch_makes(lab):
    large = "udp and greater 4000"
    ups = listen(lab, "trace", "--json", "-c", 3, "--direction", "in", large)
    down = listen(lab, "trace", "--json", "-c", 1, f"{large} and src port 21335")
    size = ("-b", "4K", "-e", "4K", "-n", 1, "-w", 0, "--algo", "switch")
    lab.run("sumwire-perf", "allreduce", "-d", "bf16", "-o", "max", *size)
    (result,) = packets_of(finish(down))
    words = result["summary"].partition(" Sumwire ")[2]
    assert words.startswith("DOWN chunk ") and " of allreduce bf16 max, epoch " in words
    assert result["steps"][0]["node"] == "s1" and result["steps"][-1]["event"] == "delivered"
    assert packets_of(finish(ups))[0]["summary"].endswith(words.replace("DOWN", "UP"))


def test_a_name_that_ends_in_gz_is_gzipped(lab, tmp_path):
    file = tmp_path / "ping.pcapng.gz"
    capture = listen(lab, "capture", "-i", "h1", "--direction", "IN", "-w", file, "icmp")
    ping(lab)
    interrupt(capture)
    assert file.read_bytes().startswith(b"\x1f\x8b")
    assert tshark(file, "frame.interface_name", "icmp.type") == [("s1:h1", "8")]


def test_dev_stdout_is_standard_output(lab):
    assert "both need standard output" in lab.fails(
        "capture", "--json", "-w", "/dev/stdout", status=2
    )
