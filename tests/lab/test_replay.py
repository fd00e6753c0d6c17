"""sumwire replay: how captures meet ports, and how results are compared and reported."""

import gzip
import json
import random
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from harness import program
from replaying import TALK, Packet, datagram, mac, packets, spaced

pytest_plugins = ["replaying"]

H1, H2, S1 = (bytes.fromhex("0253" + ip) for ip in ("c6120001", "c6120002", "c613fffe"))


def between(source, to, port="", direction=0):
    return Packet(packets.ethernet(to, source, bytes(46)), port=port, direction=direction)


def test_the_default_switch_does_what_a_model_of_a_learning_bridge_does(replay):
    draw = random.Random(1)
    pairs = [(draw.randint(1, 9), draw.randint(1, 11)) for _ in range(300)]
    sent = spaced([datagram(*pair, str(n).encode()) for n, pair in enumerate(pairs)])
    known, expected = set(), []
    for (source, to), packet in zip(pairs, sent, strict=True):
        known.add(source)
        for port in ({to} if to in known else set(range(1, 10))) - {source}:
            expected.append((packet.time_ns, mac(port).hex(":"), packet.frame))
    done = replay(packets.pcap(sent))
    assert sorted((p.time_ns, p.port, p.frame) for p in done.output) == sorted(expected)
    assert done.drops == {"same_port": sum(source == to for source, to in pairs)}


def test_sources_beyond_256_share_ports(replay):
    report = replay(packets.pcap(spaced([datagram(n, 1) for n in range(1, 1001)]))).report
    assert len(report["ports"]) == 256
    assert sum(port["in"] for port in report["ports"]) == 1000


def test_a_source_that_first_speaks_late_gets_its_port_then(replay):
    filler = [datagram(1, 1, bytes(8000))] * 1100
    done = replay(packets.pcap(spaced([datagram(1, 2), *filler, datagram(2, 1), datagram(1, 2)])))
    assert [packet.port for packet in done.output] == [
        "elsewhere",
        *(mac(n).hex(":") for n in (1, 2)),
    ]


def test_a_single_source_has_somewhere_to_send(replay):
    done = replay(packets.pcap(TALK[::2]))
    assert [(p.port, p.frame) for p in done.output] == [("elsewhere", p.frame) for p in TALK[::2]]
    assert not done.drops


def test_an_option_for_links_is_not_ignored_in_silence(replay):
    assert "--loss is for links" in replay(packets.pcap(TALK), "--loss", "50%").stderr


def test_the_report_keeps_out_of_dev_stdout(replay):
    command = [program("sumwire"), "replay", "-", "--out", "/dev/stdout"]
    piped = subprocess.run(command, input=packets.pcap(TALK), capture_output=True, check=True)
    replay(packets.pcap(TALK))
    assert piped.stdout == replay.out.read_bytes()


def test_captures_merge_by_time_and_a_filter_selects(replay):
    sent = spaced([datagram(1 + n % 2, 2 - n % 2, port=n) for n in range(6)])
    halves = packets.pcap(sent[1::2]), packets.pcapng(sent[::2])
    done = replay(*halves, "--filter", "not udp dst port 4")
    assert done.frames == [packet.frame for packet in sent[:4] + sent[5:]]
    assert (done.report["read"], done.report["skipped"]) == (6, 1)


def test_interfaces_become_ports_and_outbound_packets_are_no_input(replay):
    sent = [between(mac(1), mac(2), "a", packets.INBOUND), between(mac(3), mac(1), "b", 2)]
    done = replay(packets.pcapng(sent, ["a", "b", "", "b", "<é>"]))
    assert [packet.port for packet in done.output] == ["b", "if2", "b#2", "<é>"]
    assert done.report["skips"]["not_input"] == 1


def test_interfaces_take_the_place_of_configured_ports(replay):
    ports = "[iface:absent0, {spec: 'tap:absent1', name: up}, {spec: 'iface:absent2', up: false}]"
    config = replay.file("bridge.yaml", f"switches: [{{ports: {ports}}}]".encode())
    done = replay(
        packets.pcapng([between(mac(1), mac(2), "s1:up")], ["s1:up", "typo"]), "--config", config
    )
    assert [packet.port for packet in done.output] == ["absent0", "typo"]
    assert 'interface "typo" is no host or port' in done.stderr


def test_hosts_of_a_fabric_get_their_frames_after_its_delays(replay):
    sent = spaced([between(H1, packets.BROADCAST, "h1"), between(mac(4), H1, "h4")], 10**6)
    fabric = "--config", "leaf-spine:leaves=2,spines=2,hosts=4", "--delay", "10us"
    output = replay(packets.pcapng(sent), *fabric).output
    arrivals = [(p.port, (p.time_ns - packets.START_NS) // 1000) for p in output]
    assert sorted(arrivals) == [("h1", 1040), ("h2", 20), ("h3", 40), ("h4", 40)]


def test_a_slow_link_holds_its_host_back_and_drains(replay):
    sent = [replace(between(H1, H2, "h1"), frame=H2 + H1 + bytes(1214))] * 2000
    done = replay(packets.pcapng(sent), "--config", "star:hosts=2", "--rate", "10M")
    assert (len(done.output), done.drops) == (2000, {})
    assert done.output[-1].time_ns - done.output[0].time_ns == 1999 * 10**6


def test_a_seed_decides_the_loss(replay):
    capture = packets.pcapng(spaced([between(H1, H2, "h1")] * 200))
    lossy = capture, "--config", "star:hosts=2", "--loss", "10%", "--seed"
    first, again, other = (replay(*lossy, seed).output for seed in (1, 1, 2))
    assert first == again != other


def test_dumps_of_taps_stand_for_their_hosts(replay):
    seen = spaced([between(H1, H2), between(H2, H1), between(S1, H1)])
    files = [replay.file(f"{host}.pcap", packets.pcap(seen)) for host in ("h1", "h2")]
    for captures in (files, [packets.pcap(seen)]):
        output = replay(*captures, "--config", "star:hosts=2").output
        assert [(p.port, p.frame) for p in output] == [("h2", seen[0].frame), ("h1", seen[1].frame)]


def test_a_recording_of_every_port_enters_once_and_suffers_no_second_loss(replay):
    path = [("h1:tap", 1), ("h1:s1", 2), ("s1:h1", 1), ("s1:h2", 2), ("h2:s1", 1), ("h2:tap", 2)]
    capture = packets.pcapng(spaced([between(H1, H2, *step) for step in path]))
    lossy = replay(capture, "--config", "star:hosts=2", "--loss", "99%")
    assert [packet.port for packet in lossy.output] == ["h2"]
    assert [packet.port for packet in replay(capture).output] == ["s1:h2"]


def change(packet, at, value):
    return replace(packet, frame=packet.frame[:at] + bytes([value]) + packet.frame[at + 1 :])


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (
            lambda o: [o[0], change(o[1], 22, 63), o[2]],
            "A gets 1 packet changed in ip.ttl; it is number 2: got 64, expected 63",
        ),
        (
            lambda o: [o[0], o[1], change(o[2], 43, 0)],
            "B gets 1 packet changed in udp.payload; it is number 3 (byte 1,",
        ),
        (lambda o: [replace(o[0], port="x"), *o[1:]], "x lacks 1 packet; it is number 1"),
        (
            lambda o: [replace(o[0], time_ns=o[0].time_ns - 5000), *o[1:]],
            "B gets 1 packet late by 5us; it is number 1",
        ),
        (
            lambda o: [*o[:2], replace(o[2], time_ns=o[2].time_ns + 7)],
            "B gets 1 packet early by 7ns; it is number 3",
        ),
        (lambda o: o[:2], "B gets 1 packet too many; it is number 3 of the actual output"),
        (lambda o: o + o[1:2], "A lacks 1 packet; it is number 4"),
        (lambda o: [o[2], o[1], o[0]], "B gets 1 packet reordered; it is number 1"),
        (lambda o: [o[1], o[0], o[2]], "A gets 1 packet reordered; it is number 1"),
    ],
)
def test_a_difference_names_packet_port_and_field(replay, edit, told):
    sent = [replace(packet, port=port) for packet, port in zip(TALK, "ABA", strict=True)]
    right = [replace(packet, port=port) for packet, port in zip(TALK, "BAB", strict=True)]
    done = replay(packets.pcapng(sent), "--expect", packets.pcapng(edit(right)), status=1)
    assert told in done.stderr
    assert told in done.report["difference"]["text"]
    assert len(done.output) == 3


def test_an_expectation_is_rewritten_only_by_a_whole_run(replay):
    capture, expected = packets.pcap(TALK), replay.folder / "expected.pcapng.gz"
    assert "pass --update" in replay.fails(capture, "--expect", expected)
    replay(capture, "--expect", expected, "--update")
    assert gzip.decompress(expected.read_bytes()) == replay.out.read_bytes()
    replay.fails(capture[:-1], "--expect", expected, "--update")
    assert "difference" not in replay(capture, "--expect", expected).report
    assert sorted(path.name for path in replay.folder.iterdir()) == [
        expected.name,
        "in0",
        "out.pcapng",
    ]
    assert "cut off at offset" in replay.fails(capture, "--expect", replay.out.read_bytes()[:-1])


def test_a_folder_of_cases_reports_in_text_json_tap_and_junit(replay, sumwire):
    cases, odd = replay.folder / "cases", 'a <b> & "c"\n# SKIP'
    for name in (odd, "deep/broken", "good"):
        replay.file(f"cases/{name}/input.pcap", packets.pcap(TALK))
    sumwire("replay", cases, "--update")
    replay.file(f"cases/{odd}/topology.yaml", b"hosts: 1")
    replay.file("cases/deep/broken/input.pcap", packets.pcap(TALK)[:-1])

    text = sumwire("replay", cases, "--junit", replay.out, status=1).stdout
    assert text.endswith(f"ok      {cases}/good\n1 passed, 2 failed\n")
    suite = ElementTree.parse(replay.out).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [["failure"], ["error"], []]
    assert suite[0].get("name") == f'{cases}/a <b> & "c"?# SKIP'
    tap = sumwire("replay", cases, "--tap", status=1).stdout.splitlines()
    assert tap[:3] == ["TAP version 13", "1..3", f'not ok 1 - {cases}/a <b> & "c"?\\# SKIP']
    assert tap[-1] == f"ok 3 - {cases}/good"
    report = json.loads(sumwire("replay", cases, "--json", status=1).stdout)
    assert [case["passed"] for case in report["cases"]] == [False, False, True]
    (replay.folder / "empty").mkdir()
    assert "no case" in replay.fails(replay.folder / "empty")


def test_wrong_usage_is_refused_before_anything_is_written(replay):
    capture = replay.file("a.pcap", packets.pcap(TALK))
    for words, told in [
        ((), "CAPTURE"),
        ((capture, "--out", capture), "would overwrite the capture"),
        ((capture, "--expect", capture, "--update"), "would overwrite the capture"),
        ((capture, "--update"), "needs --expect"),
        ((capture, "--filter", "tcp prot 1"), "syntax error"),
        ((capture, "--time", "1us"), "give --expect"),
        ((replay.folder, "--time", "soon"), "a tolerance such as"),
        ((replay.folder, "--order", "any"), "exact, flow or ignore"),
        ((replay.folder, "--paths"), "needs --update"),
        ((capture, "--tap"), "name a folder"),
        ((capture, replay.folder), "not both"),
        (("-", "-"), "only once"),
        (("-", "--config", "-"), "only once"),
    ]:
        assert told in replay.fails(*words, status=2)
    assert capture.read_bytes() == packets.pcap(TALK)
    assert "No space left" in replay.fails(capture, "--out", "/dev/full")


def test_a_trace_tells_the_way_of_the_packets_that_match(replay, sumwire):
    sent = spaced([datagram(1, 2), datagram(2, 1, port=7), datagram(1, 3, port=7)], 10**14)
    words = replay.file("a.pcap", packets.pcap(sent)), "--trace", 1, "--trace-filter", "port 7"
    (trace,) = replay(*words).report["trace"]
    assert trace["time_ns"] == sent[1].time_ns
    text = sumwire("replay", *words).stdout
    assert trace["summary"] in text and mac(1).hex(":") in text
