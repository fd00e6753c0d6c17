"""The cases in pcaps/. Replay wrote their expectations, so these are judged by other means too."""

import os
import shutil
import signal
import struct
import subprocess
import sys
from collections import Counter, defaultdict

import pytest
from harness import program, wait_until
from replaying import CASES, packets, tshark

# isort: split
import golden
import hosts
from record import ALLREDUCES

pytest_plugins = ["replaying"]

UP, DOWN, OUR_PORT = 1, 2, 21335
TENSOR_MIN = 100  # elements; sumwire-perf reduces a few figures of its own too
CHUNK = struct.Struct("!2sxB6x8xQ8xQ9xBBx")  # docs/protocol.md


def expected(case):
    return CASES / case / "expected.pcapng.gz"


def recorded(case):
    return packets.read(CASES / case / "input.pcapng.gz")


def chunks(capture, wanted):
    """Yields ((host, type, operator), number, payload) for the UPs or DOWNs of a capture."""
    for packet in capture:
        message = packet.frame[42:]
        if OUR_PORT in struct.unpack_from("!HH", packet.frame, 34) and len(message) > CHUNK.size:
            magic, kind, number, count, element, operator = CHUNK.unpack_from(message)
            if (magic, kind) == (b"SW", wanted) and count >= TENSOR_MIN:
                host = packet.port.split(":")[-1]
                job = host, list(golden.SIZES)[element], golden.OPERATORS[operator]
                yield job, number, message[CHUNK.size :]


def results(capture):
    """The tensor that each host was sent for each type and operator."""
    pieces = defaultdict(dict)
    for job, number, payload in chunks(capture, DOWN):
        assert pieces[job].setdefault(number, payload) == payload
    return {job: b"".join(got[number] for number in sorted(got)) for job, got in pieces.items()}


def right_results(case, wide=False):
    """The hosts of the stored recordings do not ask for the wide average."""
    right = {operator: case.tensors().result(operator, wide) for operator in golden.OPERATORS}
    return {(f"h{n + 1}", case.kind, op): right[op] for n in range(case.ranks) for op in right}


def test_every_case_replays_to_its_expectation(sumwire):
    report = sumwire.json("replay", CASES)
    assert report["passed"] == len(list(CASES.glob("*/expected.*"))) >= len(ALLREDUCES) + 3


@pytest.mark.parametrize("name", ALLREDUCES)
def test_replay_and_the_live_switch_sent_the_golden_vectors_results(name):
    assert results(packets.read(expected(name))) == results(recorded(name))
    assert results(recorded(name)) == right_results(ALLREDUCES[name])


@pytest.mark.parametrize("name", [name for name in ALLREDUCES if "lossy" in name])
def test_the_lossy_recordings_hold_repeats_both_ways(name):
    for kind in (UP, DOWN):
        assert max(Counter(chunks(recorded(name), kind)).values()) > 1


def test_an_allgather_gives_each_host_what_the_others_sent():
    ups = chunks(recorded("allgather"), UP)
    # The short ones only list chunks for which their host has no data.
    sent = {number: (job[0], data) for job, number, data in ups if len(data) > 100}
    assert sum(len(data) for _, data in sent.values()) == 6 * 1024
    assert {host for host, _ in sent.values()} == {"h1", "h2", "h3"}
    for capture in recorded("allgather"), packets.read(expected("allgather")):
        got = {(job[0], number): data for job, number, data in chunks(capture, DOWN)}
        for number, (source, data) in sent.items():
            assert all(got[host, number] == data for host in {"h1", "h2", "h3"} - {source})


def test_a_star_needs_no_topology_and_a_pipe_yields_its_tickets(replay):
    case = "allreduce-bf16"
    with subprocess.Popen(["cat", CASES / case / "input.pcapng.gz"], stdout=subprocess.PIPE) as cat:
        output = replay("-", stdin=cat.stdout).output
    assert results(output) == right_results(ALLREDUCES[case])


@pytest.mark.parametrize("name", ["allreduce-f32-lossy-udp", "allreduce-i32-leaf-spine"])
def test_a_recording_keeps_its_lanes_and_mtu_under_other_fabric_options(replay, name):
    other = "--config", CASES / name / "topology.yaml", "--mtu", 9000, "--delay", "200us"
    done = replay(CASES / name / "input.pcapng.gz", *other, "--rate", "100G")
    assert results(done.output) == right_results(ALLREDUCES[name])


def test_a_deep_tree_asks_for_its_topology(replay):
    done = replay(CASES / "allreduce-i32-leaf-spine/input.pcapng.gz")
    assert "recorded on several switches" in done.stderr


def test_chunks_that_were_cut_or_lack_their_joins_are_never_summed(replay):
    whole = recorded("allreduce-f32")
    cut = [
        packets.Packet(p.frame[:200], p.time_ns, p.port, p.direction, len(p.frame[200:]))
        for p in whole
    ]
    late = [packet for packet in whole if len(packet.frame) > 200]
    for capture, told in (cut, "snap length"), (late, "before the ranks join"):
        done = replay(packets.pcapng(capture), "--mtu", 1280)
        assert told in done.stderr and not results(done.output)


@pytest.mark.parametrize("name", ["allreduce-e4m3", "allreduce-f32", "allreduce-i32-leaf-spine"])
def test_a_fresh_recording_replays_to_its_live_results(sumwire, tmp_path, name):
    path = f"{program('sumwire').parent}:{os.environ['PATH']}"
    command = [sys.executable, CASES / "record.py", name, "--into", tmp_path]
    subprocess.run(command, env={**sumwire.env, "PATH": path}, check=True)
    live, replayed = (
        packets.read(tmp_path / name / f"{f}.pcapng.gz") for f in ("input", "expected")
    )
    assert results(replayed) == results(live) == right_results(ALLREDUCES[name], wide=True)


def test_dumps_of_taps_with_partial_checksums_replay_to_the_live_results(replay, lab, tmp_path):
    lab.require_taps()
    if not shutil.which("dumpcap"):
        pytest.skip("needs dumpcap")
    data, files = golden.Tensors("f32", 3, 20000), [tmp_path / f"{h}.pcap" for h in lab.hosts]
    dumps = []
    for rank, file in enumerate(files):
        (tmp_path / f"in.{rank}").write_bytes(data.input(rank))
        dumps.append(
            lab.start("lab", "exec", file.stem, "--", "dumpcap", "-qP", "-i", "eth0", "-w", file)
        )
    perf = (
        "sumwire-perf",
        "allreduce",
        "-d",
        "f32",
        "--input",
        "in.{rank}",
        "--output",
        "out.{rank}",
    )
    for dump in dumps:
        assert any(line.startswith("File:") for line in dump.stderr)
    lab.run("env", "SUMWIRE_TRANSPORT=udp", *perf, cwd=tmp_path)
    for dump, file in zip(dumps, files, strict=True):
        wait_until(lambda file=file: data.result("sum")[-2000:] in file.read_bytes())
        dump.send_signal(signal.SIGINT)
        dump.wait()
    done = replay(*files, "--config", "star:hosts=3")
    notes = [row["_ws.expert.message"] for row in tshark(files[0], "_ws.expert.message")]
    assert any(note.startswith(("Bad checksum", "Partial (pseudo header)")) for note in notes)
    assert results(done.output) == {(host, "f32", "sum"): data.result("sum") for host in lab.hosts}


def test_pings_go_to_their_target_alone():
    rows = tshark(
        expected("ping"), "frame.interface_name", "icmp.type", "icmpv6.type", "arp.opcode"
    )
    seen = Counter((port, *filter(None, kinds)) for port, *kinds in map(dict.values, rows))
    assert [seen[key] for key in [("h2", "8"), ("h1", "0"), ("h2", "128"), ("h1", "129")]] == [
        3
    ] * 4
    assert seen["h3", "1"] == 1  # the ARP request
    assert not any(seen["h3", kind] for kind in ("8", "0", "128", "129", "2"))


def test_tcp_arrives_whole_in_segments_of_the_mtu():
    assert max(len(packet.frame) for packet in recorded("tcp")) > 1514
    fields = "frame.interface_name", "frame.len", "tcp.checksum.status", "tcp.seq", "tcp.payload"
    rows = [row for row in tshark(expected("tcp"), *fields) if row["tcp.seq"]]
    assert {(row["frame.interface_name"], row["tcp.checksum.status"]) for row in rows} == {
        ("h1", "1"),
        ("h2", "1"),
    }
    assert max(int(row["frame.len"]) for row in rows) == 1514
    stream = bytearray(len(hosts.TEXT))
    for row in rows:
        start, data = int(row["tcp.seq"]) - 1, bytes.fromhex(row["tcp.payload"])
        stream[start : start + len(data)] = data
    assert stream == hosts.TEXT


def test_reports_that_end_at_the_switch_are_accounted_for(replay):
    path = CASES / "multicast/input.pcapng.gz"
    kinds = [{*row.values()} for row in tshark(path, "igmp.type", "icmpv6.type")]
    reports = sum(bool(row & {"0x16", "0x17", "0x22", "131", "132", "143"}) for row in kinds)
    assert replay(path).report["membership_reports"] == reports


def test_multicast_follows_joins_and_leaves():
    reports = tshark(CASES / "multicast/input.pcapng.gz", "igmp.type", "icmpv6.type")
    assert {"0x22", "0x16", "143", "131"} <= {kind for row in reports for kind in row.values()}
    rows = tshark(expected("multicast"), "udp.payload", "eth.type", "frame.interface_name")
    copies = Counter((bytes.fromhex(word), *rest) for word, *rest in map(dict.values, rows) if word)
    wanted = [(b"first", "h2"), (b"second", "h2"), (b"second", "h3"), (b"third", "h3")]
    assert copies == {
        (word, kind, host): 1 for word, host in wanted for kind in ("0x0800", "0x86dd")
    }
