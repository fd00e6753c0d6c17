"""sumwire replay reads the files that people have, and says what is wrong with the rest."""

import gzip
import struct
import subprocess
from dataclasses import replace

import pytest
from replaying import TALK, Packet, datagram, mac, packets, spaced, tshark

pytest_plugins = ["replaying"]

NETLINK, WIRELESS = 253, 105
V4 = [("192.0.2.1", "192.0.2.2"), ("192.0.2.2", "192.0.2.1")]
V6 = [("2001:db8::1", "2001:db8::2"), ("2001:db8::2", "2001:db8::1")]
LITTLE, BIG = packets.Blocks("<"), packets.Blocks(">")


def test_every_encoding_gives_the_same_bytes(replay):
    plain = packets.pcap(TALK)
    in_microseconds = replace(TALK[2], time_ns=TALK[2].time_ns // 1000)
    sections = packets.pcapng(TALK[:2]) + BIG.section() + BIG.interface(resolution=6)
    encodings = [
        packets.pcap(TALK, order=">"),
        packets.pcap(TALK, unit_ns=1000),
        packets.pcap(TALK, order=">", unit_ns=1000),
        packets.pcapng(TALK, order=">"),
        sections + BIG.block(0xBAD, b"custom") + BIG.packet(0, in_microseconds),
        gzip.compress(plain[:50]) + gzip.compress(plain[50:]),
        packets.pcap([replace(p, frame=p.frame + b"FCS!") for p in TALK], link=0x24000001),
    ]
    output = replay(plain).output
    assert [(p.frame, p.time_ns) for p in output] == [(p.frame, p.time_ns) for p in TALK]
    first = replay.out.read_bytes()
    for number, encoding in enumerate(encodings):
        replay(encoding)
        assert replay.out.read_bytes() == first, number

    piped = gzip.compress(packets.pcapng(TALK))
    command = [*replay.sumwire.command, "replay", "-", "--out", "-"]
    assert subprocess.run(command, input=piped, capture_output=True, check=True).stdout == first


def test_tshark_reads_the_output_as_we_do(replay):
    cut = Packet(datagram(2, 1, bytes(500))[:60], missing=482)
    ours = replay(packets.pcap(spaced([datagram(1, 2), cut], gap_ns=123))).output
    fields = ["frame.interface_name", "frame.time_epoch", "frame.len", "frame.cap_len"]
    rows = tshark(replay.out, *fields, "frame.packet_flags_direction", "_ws.malformed")
    assert [list(row.values()) for row in rows] == [
        ["02:00:00:00:00:02", "1700000000.000000000", "47", "47", "0x00000002", ""],
        ["02:00:00:00:00:01", "1700000000.000000123", "542", "60", "0x00000002", ""],
    ]
    assert ours[1].frame == cut.frame


@pytest.mark.parametrize("link", [101, 113, 276])
def test_cooked_and_raw_packets_get_an_ethernet_header(replay, link):
    bodies = [packets.ip(*ends, packets.UDP, packets.udp(1, 2, b"x")) for ends in V4 + V6]
    bodies.append(packets.ip("192.0.2.1", "239.129.2.3", packets.UDP, packets.udp(1, 2, b"x")))

    def header(body):
        kind = 0x0800 if body[0] >> 4 == 4 else 0x86DD
        first = struct.pack("!HHH8sH", 0, 1, 6, mac(5), kind)
        return {113: first, 276: struct.pack("!H2xIHBB8s", kind, 2, 1, 4, 6, mac(5))}.get(link, b"")

    done = replay(packets.pcap(spaced([header(body) + body for body in bodies]), link))
    copies = [[frame for frame in done.frames if frame[14:] == body] for body in bodies]
    # A request floods to the three other sources, and teaches the switch the way back.
    assert [len(frames) for frames in copies] == [3, 1, 3, 1, 3]
    assert [frames[0][12:14].hex() for frames in copies[1:3]] == ["0800", "86dd"]
    assert copies[4][0][:6].hex(":") == "01:00:5e:01:02:03"


def test_frames_from_before_segmentation_leave_as_segments(replay):
    data = bytes(i % 251 for i in range(80000))
    sent = [packets.ip(*ends[0], packets.TCP, packets.tcp(1, 2, data)) for ends in (V4, V6)]
    jumbo = sent[1][:6] + b"\0" + sent[1][7:40] + struct.pack("!4BI", 6, 0, 0xC2, 4, 80028)
    frames = [packets.ethernet(mac(2), mac(1), body) for body in (*sent, jumbo + sent[1][40:])]
    capture = packets.pcap(spaced([*frames, datagram(2, 1, bytes(2000))]))
    assert replay(capture, "--mtu", 1500).drops == {"too_big": 1}
    rows = tshark(replay.out, "frame.len", "tcp.checksum.status", "tcp.seq_raw", "tcp.payload")
    assert max(int(row["frame.len"]) for row in rows) == 1514
    assert {row["tcp.checksum.status"] for row in rows} == {"1"}
    assert "".join(row["tcp.payload"] for row in rows) == 3 * data.hex()
    assert [row["tcp.seq_raw"] for row in rows[:3]] == ["1", "1461", "2921"]


def test_cut_and_short_frames_come_out_as_they_went_in(replay):
    large = packets.ethernet(mac(1), mac(2), packets.ip(*V4[0], 6, packets.tcp(1, 2, bytes(30000))))
    kept = spaced([datagram(1, 2)[:15], Packet(large[:96], missing=len(large) - 96)])
    done = replay(packets.pcap([*kept, Packet(large[:8], missing=90), Packet(datagram(1, 2)[:13])]))
    assert [(p.frame, p.missing) for p in done.output] == [(p.frame, p.missing) for p in kept]
    assert (done.report["skips"]["cut_short"], done.drops) == (1, {"runt": 1})


def test_time_may_be_absent_run_backwards_or_span_years(replay):
    years = [40, 10, 41, 500]
    times = [year * 365 * 86400 * 10**9 for year in years]
    frames = [datagram(1 + i % 2, 2 - i % 2) for i in range(4)]
    untimed = LITTLE.block(3, struct.pack("<I", len(frames[0])) + frames[0])
    capture = packets.pcapng([Packet(*pair) for pair in zip(frames[:3], times, strict=False)])
    done = replay(capture + untimed + LITTLE.packet(0, Packet(frames[3], times[3] // 2)))
    expected = [times[0], times[0], times[2], times[2], times[3] // 2]
    assert [packet.time_ns for packet in done.output] == expected
    assert done.report["retimed"] == 2


def test_a_link_type_that_cannot_be_switched_is_refused_or_skipped(replay):
    assert "NETLINK" in replay.fails(packets.pcap(TALK, NETLINK))
    alien = LITTLE.section() + LITTLE.interface(link=WIRELESS) + LITTLE.packet(0, TALK[0])
    assert "802.11" in replay.fails(alien)
    done = replay(alien + packets.pcapng(TALK))
    assert [done.report[key] for key in ("read", "skipped", "written")] == [4, 1, 3]
    assert "skipped 1 packet of link type IEEE802_11" in done.stderr


@pytest.mark.parametrize("write", [packets.pcap, packets.pcapng])
def test_a_cut_off_file_is_an_error_with_its_offset(replay, write):
    whole, start = write(TALK), len(write(TALK[:2]))
    error = replay.fails(whole[:-5], "--out", replay.out)
    assert f"cut off at offset {len(whole) - 5}" in error and f"starts at offset {start}" in error
    assert len(packets.read(replay.out)) == 2
    assert "gzip stream is cut off, at offset" in replay.fails(gzip.compress(whole)[:-4])


def test_what_is_no_capture_is_told_apart(replay):
    assert "it is empty" in replay.fails(b"")
    assert "neither pcap nor pcapng" in replay.fails(b"No.,Time,Source,Destination\n")
    assert "zstdcat" in replay.fails(b"\x28\xb5\x2f\xfd" + bytes(40))
    assert "absent.pcap: No such file" in replay.fails("absent.pcap")
    assert replay(packets.pcap([])).report["read"] == 0


def test_a_large_pcap_is_read_ahead_with_the_same_results(replay):
    sent = spaced(
        [datagram(1 + n % 2, 2 - n % 2, bytes([n % 251]) * (n % 8000)) for n in range(5000)]
    )
    whole = packets.pcap(sent)
    assert replay(whole).frames == [packet.frame for packet in sent]
    assert f"cut off at offset {len(whole) - 1}" in replay.fails(whole[:-1])
    assert "No space left" in replay.fails(whole, "--out", "/dev/full")
