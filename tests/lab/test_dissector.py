"""The Wireshark dissector, run by tshark on captures from a lab.

Each field is compared with what this file reads from the same bytes by the tables of
docs/protocol.md, docs/transport.md and docs/remote-memory.md, and
the main ones with what the job was told to do.
"""

import json
import socket
import struct
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy
import pytest
from harness import TIMEOUT_S, slow
from watching import TSHARK, interrupt, listen, tshark

LUA = ("-X", f"lua_script:{Path(__file__).parents[2] / 'wireshark/sumwire.lua'}")
# A host's port may by chance be another protocol's.
HEURISTICS_FIRST = ("-o", "udp.try_heuristic_first:TRUE")
COLLECTIVE = "kind:B element_type:B op:B mode:B"
CHUNK = f"chunk:Q stamp:Q count:Q sequence:I root:H span:H {COLLECTIVE}"
FEEDBACK = "stamp:Q seen:Q delay_ns:I received:I marked:I absent:H absent_rank:H ranges:H"
CONTROL = """job:Q nonce:Q ticket:Q finished:Q attempt:I lease_ms:I target_delay_ns:I
    ack_delay_ns:I rank:H size:H mtu:H lanes:H fault:H"""
DATA = f"packet:Q stamp:Q call:Q index:Q count:Q root:H {COLLECTIVE}"
LIMIT = "limit.call:Q limit.index:Q stamp:Q"
# The fixed part, and what the rest is made of. "*" is all that is left.
BODIES = {
    1: (CHUNK, "payload:*"),
    2: (CHUNK, "payload:*"),
    3: (FEEDBACK, "range.first:Q range.count:H"),
    4: (FEEDBACK, "range.first:Q range.count:H"),
    64: (DATA, "payload:*"),
    96: (f"{LIMIT} floor:Q senders:H delay_ns:I received:I marked:I", "arrived:*"),
    97: (f"{LIMIT} packet:Q senders:H", ""),
    98: ("call:Q", ""),
    99: (DATA, ""),
    100: ("", ""),
}
REMOTE = """packet:Q stamp:Q call:Q index:Q remote.opcode:B remote.offset:7s remote.handle:I
    element_type:B op:B"""
PARAMETERS = "remote.value:Q remote.request:I remote.origin:H remote.status:H remote.expected:Q"
OPTIONS = {
    1: ("name:*", ""),
    2: ("positions.base:Q", "positions.ahead:*"),
    3: ("", "stripes.ip:4s stripes.upper:B stripes.lanes:H"),
    4: ("text:*", ""),
    5: ("peers.first:H", "peer.ip:4s peer.port:H peer.mac:6s peer.nonce:Q"),
    6: (
        "path.rate_bps:Q path.round_trip_ns:Q path.host_pause_ns:Q",
        "path.jitter_ns:Q path.version:I path.first_call:Q path.started:Q",
    ),
    7: ("peers.bypass:Q", ""),
    8: ("", "order.rank:H order.merges:H"),
    9: ("prefix:B", ""),
    10: ("positions.lanes:H", ""),
    11: ("algorithm:B", ""),
    12: ("", "place.domain:H place.index:H place.rail:H"),
    13: (
        "networks.domains:H networks.wiring:B networks.rails_meet:B"
        " scale_up.rate_bps:Q scale_up.delay_ns:Q scale_up.frame_ns:Q"
        " scale_out.rate_bps:Q scale_out.delay_ns:Q scale_out.frame_ns:Q",
        "axis.size:H axis.wraps:B axis.rate_bps:Q axis.delay_ns:Q axis.frame_ns:Q",
    ),
}


@pytest.fixture(autouse=True)
def no_installed_copy(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WIRESHARK_PLUGIN_DIR", str(tmp_path))


def unpack(fields, data, layout, repeated=""):
    """Adds to `fields` in tshark's spelling, and returns what is left of `data`."""
    for name, form in (word.split(":") for word in layout.split()):
        form = f"!{len(data)}s" if form == "*" else f"!{form}"
        (value,), data = struct.unpack_from(form, data), data[struct.calcsize(form) :]
        if name in ("name", "text"):
            value = value.decode()
        elif name.endswith(".ip"):
            value = socket.inet_ntoa(value)
        elif name == "remote.offset":
            value = int.from_bytes(value, "big")
        elif isinstance(value, bytes):
            value = value.hex(":")
        elif name.endswith(("magic", "flags", "epoch", "job", "nonce", "ticket", "bypass")):
            value = f"{value:#0{2 + 2 * struct.calcsize(form)}x}"
        fields[name].append(str(value))
    while data and repeated:
        data = unpack(fields, data, repeated)
    return data


def decode(datagram):
    fields, kind = defaultdict(list), datagram[3]
    last = (
        "level:B stripe:H child:H epoch:Q" if kind < 64 else "channel:B saturated:H rank:H nonce:Q"
    )
    body = unpack(fields, datagram, f"magic:H version:B type:B flags:B {last}")
    is_batch = kind <= 2 and datagram[48:50] != b"\0\1"
    layout = (CHUNK, "distance:h") if is_batch else BODIES.get(kind, (CONTROL,))
    if kind == 64 and datagram[5] == 2:
        layout = (f"{REMOTE} {PARAMETERS if datagram[50] >= 3 else ''}", "payload:*")
    if kind == 96 and len(body) > 46 + 128:
        layout = (layout[0] + " arrived:128s", "block.distance:I block.arrived:8s")
    options = unpack(fields, body, *layout)
    while options:
        value, length = unpack(fields, options, "option:B option.length:H"), options[1:3]
        size = int.from_bytes(length, "big")
        unpack(fields, value[:size], *OPTIONS.get(options[0], ("option.value:*",)))
        options = value[size:]
    return fields


def gather(pairs):
    """Flattens tshark's tree, in which keys repeat, into a list of the leaves."""
    return [leaf for k, v in pairs for leaf in (v if isinstance(v, list) else [(k, v)])]


def dissect(path):
    """Each of our messages as a dictionary of lists. They must agree with `decode`."""
    words = [*TSHARK, "-nr", path, *LUA, *HEURISTICS_FIRST, "-Yudp", "-Tjson", "-Judp sumwire"]
    run = subprocess.run(words, capture_output=True, timeout=TIMEOUT_S, check=True)
    messages = []
    for leaves in json.loads(run.stdout, object_pairs_hook=gather):
        fields = defaultdict(list)
        for name, value in leaves:
            assert name != "_ws.lua.error", leaves
            if name.startswith("sumwire."):
                fields[name.removeprefix("sumwire.")].append(value)
        derived = [name for name in fields if name.startswith("flags.") or name == "element"]
        datagram = bytes.fromhex(dict(leaves)["udp.payload"].replace(":", ""))
        assert {k: v for k, v in fields.items() if k not in derived} == decode(datagram)
        messages.append(fields)
    return messages


def of_type(messages, number, **wanted):
    wanted = {"type": number, **wanted}
    return [m for m in messages if all(m[k] == [str(v)] for k, v in wanted.items())]


def test_an_all_reduce_on_the_switch(lab_up, tmp_path):
    lab = lab_up("star:hosts=2", "--mtu", 1500, "--loss", "10%")
    inputs = [numpy.arange(20000, dtype="<f4") * scale for scale in (0.5, -2)]
    for rank, values in enumerate(inputs):
        values.tofile(tmp_path / f"in.{rank}")
    capture = listen(lab, "capture", "-w", tmp_path / "c", "udp")
    files = ("--input", tmp_path / "in.{rank}", "--output", tmp_path / "out.{rank}")
    lab.run("sumwire-perf", "allreduce", "-d", "f32", "--tree", "seen", "-n", 1, "-w", 0, *files)
    interrupt(capture)
    messages = dissect(tmp_path / "c")
    assert {int(m["type"][0]) for m in messages} >= {1, 2, 4, 16, 17, 32, 34}
    joins = {(m["name"][0], m["rank"][0], m["size"][0], m["mtu"][0]) for m in of_type(messages, 16)}
    assert joins == {("seen", "0", "2", "1500"), ("seen", "1", "2", "1500")}
    assert of_type(messages, 34)[0]["stripes.ip"] == ["224.0.0.254"]
    results = of_type(messages, 2, count=20000, kind=0, element_type=0, op=0)
    assert {m["epoch"][0] for m in results} == {of_type(messages, 34)[0]["epoch"][0]}
    first = min(int(m["chunk"][0]) for m in results)
    for message in results:
        at = (int(message["chunk"][0]) - first) * 1408 // 4
        assert list(map(float, message["element"])) == list(sum(inputs)[at : at + 8])
    assert {m["flags.repeat"][0] for m in of_type(messages, 1)} == {"0", "1"}


def test_a_broadcast_across_switches(lab_up, tmp_path):
    lab = lab_up("leaf-spine:leaves=2,spines=2,hosts=4", "--mtu", 1500)
    capture = listen(lab, "capture", "--switch", "leaf2", "-w", tmp_path / "c", "udp")
    lab.run("sumwire-perf", "broadcast", "-b", "32K", "-e", "32K", "-n", 1, "-w", 0)
    interrupt(capture)
    messages = dissect(tmp_path / "c")
    assert of_type(messages, 34)[0]["flags.deep"] == ["1"]
    assert of_type(messages, 39)[0]["order.merges"] == ["0", "1", "0", "2"]  # (0 + 1) + (2 + 3)
    assert {m["stripe"][0] for m in of_type(messages, 2, kind=3, level=1)} == {"0", "1"}
    assert any(m["distance"] for m in of_type(messages, 1, kind=3))


def test_a_ring_between_hosts(lab_up, tmp_path):
    lab = lab_up("star:hosts=3", "--mtu", 1500)
    capture = listen(lab, "capture", "--direction", "in", "-w", tmp_path / "c", "udp")
    answers = listen(lab, "capture", "--direction", "out", "-w", tmp_path / "a", "udp port 21335")
    size = ("-b", "12K", "-e", "12K", "-n", 1, "-w", 0)
    lab.run("sumwire-perf", "allreduce", "-d", "i64", "-o", "max", "--algo", "ring", *size)
    interrupt(capture)
    interrupt(answers)
    messages = dissect(tmp_path / "c")
    data = of_type(messages, 64, count=12 * 1024 // 8, kind=0, element_type=7, op=2)
    assert {m["rank"][0] for m in data} == {"0", "1", "2"} and of_type(messages, 96)
    assert {m["flags.hosts"][0] for m in of_type(messages, 16)} == {"1"}
    directory = of_type(dissect(tmp_path / "a"), 39)[0]
    assert directory["peer.ip"] == ["198.18.0.1", "198.18.0.2", "198.18.0.3"]
    assert {m["nonce"][0] for m in data} == set(directory["peer.nonce"])


@slow
def test_messages_and_remote_memory(lab_up, tmp_path):
    lab = lab_up("star:hosts=3", "--mtu", 1500)
    capture = listen(lab, "capture", "--direction", "in", "-w", tmp_path / "c", "udp")
    for pattern in ("sendrecv", "accumulate", "get", "atomic", "loadreduce"):
        lab.run("sumwire-perf", pattern, "-d", "u16", "-o", "bxor", "-b", 3000, "-e", 3000, "-n", 1)
    interrupt(capture)
    remote = of_type(dissect(tmp_path / "c"), 64, channel=2)
    assert {int(m["remote.opcode"][0]) for m in remote} >= {1, 2, 3, 4, 7, 8, 11, 13, 16}
    assert of_type(remote, 64, element_type=13, op=7, **{"remote.opcode": 1})[0]["element"]
    told = "\n".join(
        row[0] for row in tshark(tmp_path / "c", "_ws.col.Info", options=LUA + HEURISTICS_FIRST)
    )
    for words in ("OFFER of 3000 bytes", "GET of 3000 bytes at 64 of window 0", "REPLY at 1408 of"):
        assert words in told


def write_pcap(path, packets):
    """Each is a datagram, its UDP port, its DSCP, and how many of its bytes were captured."""
    records = [struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 228)]
    for datagram, port, dscp, captured in packets:
        size = 28 + len(datagram)
        headers = (0x45, dscp << 2, size, 0, 64, 17, 0, 1, 2, 40001, port, size - 20, 0)
        packet = struct.pack("!BBHIBBHII4H", *headers) + datagram[:captured]
        records.append(struct.pack("<4I", 0, 0, len(packet), size) + packet)
    path.write_bytes(b"".join(records))
    return path


def message(kind, body, flags=0, version=1):
    return b"SW" + struct.pack("!4BHHQ", version, kind, flags, 0, 0, 3, 0xE90C) + body


def up(element_type, payload):
    return message(1, struct.pack("!3QI2H4B", 7, 0, 9, 0, 0, 1, 0, element_type, 0, 0) + payload)


def test_rare_messages_and_small_floats(tmp_path):
    counting = bytes(range(1, 99))
    datagrams = [
        message(3, counting[:32] + b"\0\2" + counting[:20]),
        message(37, counting[:58] + b"\4\0\4gone" + b"\xc8\0\1?"),
        message(97, counting[:34], flags=32),
        message(98, counting[:8]),
        message(99, counting[:46], flags=16),
        up(1, bytes.fromhex("803f 49c0 807f")),
        up(2, bytes.fromhex("01 7e fe 7f")),  # OCP 8-bit floating point, table 2
        up(3, bytes.fromhex("01 7b fc 7d")),
        up(4, numpy.array([-1.5, 65504], "<f2").tobytes()),
        up(7, struct.pack("<q", -(2**62) - 1)),
        message(96, (counting * 3)[: 46 + 128 + 2 * 12]),
        message(34, counting[:58] + b"\x0a\0\2\x10\0"),
    ]
    packets = [(d, 21335 if d[3] < 64 else 40002, 11, None) for d in datagrams]
    messages = dissect(write_pcap(tmp_path / "rare", packets))
    assert messages[2]["flags.refused"] == messages[4]["flags.idle"] == ["1"]
    assert [m["element"] for m in messages[5:10]] == [
        ["1", "-3.140625", "inf"],
        [str(2**-9), "448", "-448", "nan"],
        [str(2**-16), "57344", "-inf", "nan"],
        ["-1.5", "65504"],
        [str(-(2**62) - 1)],
    ]


def test_cut_messages_and_those_of_others(tmp_path):
    data = message(64, struct.pack("!5QH4B", 5, 0, 2, 0, 0, 0, 6, 0, 0, 0) + bytes(22), flags=1)
    join = message(16, bytes(58) + b"\1\0\4name")
    cases = [
        (up(1, b""), 21335, 0, None, "UP chunk 7, all-reduce bf16 sum", ""),
        (
            data,
            40002,
            15,
            None,
            "DATA packet 5 of call 2, all-to-all [trimmed] [repeat]",
            "trimmed",
        ),
        (data, 40002, 0, None, "40001 → 40002 Len=86", ""),
        (b"not ours at all, this", 21335, 11, None, "40001 → 21335 Len=21", ""),
        (message(1, b"", version=2), 21335, 0, None, "Unknown", "Unknown version"),
        (join, 21335, 0, 30, "JOIN", ""),
        (join[:-1], 21335, 0, None, "JOIN", "too early"),
        *((join[:length], 21335, 0, None, "", "too early") for length in range(2, 76)),
    ]
    path = write_pcap(tmp_path / "cut", [case[:4] for case in cases])
    rows = tshark(path, "_ws.col.Info", "_ws.expert.message", options=LUA)
    for (*_, info, note), row in zip(cases, rows, strict=True):
        assert row[0].startswith(info) and "Lua" not in row[1], row
        assert note in row[1] if note else not row[1], row
