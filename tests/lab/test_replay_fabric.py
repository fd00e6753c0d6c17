"""The generated cases in pcaps/: tshark finds in their expectations what the fabric promises."""

from collections import Counter, defaultdict

from replaying import CASES, packets, tshark

# isort: split
import generate
from generate import ENCAPSULATIONS, KINDS, NAMED, flow_address

FLOWS = {flow_address(kind, *form): (kind, form) for kind in KINDS for form in ENCAPSULATIONS}
TRIMMED_AT_THE_LAST_HOP = "19"


def arrivals(case, host, *fields, file="expected"):
    """The IP packets at a host. "source", "dscp" and "ecn" are of either version."""
    either = {
        "source": ("ip.src", "ipv6.src"),
        "dscp": ("ip.dsfield.dscp", "ipv6.tclass.dscp"),
        "ecn": ("ip.dsfield.ecn", "ipv6.tclass.ecn"),
    }
    common = "frame.interface_name", "frame.len", "ip.checksum.status", "vlan.id"
    rows = tshark(CASES / case / f"{file}.pcapng.gz", *common, *sum(either.values(), ()), *fields)
    for row in rows:
        row |= {name: row[v4] + row[v6] for name, (v4, v6) in either.items()}
        if row["source"] and row["frame.interface_name"] == host:
            row["kind"], row["form"] = FLOWS[row["source"]]
            assert row["ip.checksum.status"] == ("1" if row["form"][0] == 4 else "")
            assert int(row["vlan.id"] or 0) == row["form"][1]
            yield row


def test_the_inputs_are_what_the_generator_writes(tmp_path):
    for name, (topology, steps) in generate.CASES.items():
        (tmp_path / name).write_bytes(generate.capture(steps()))
        assert packets.read(tmp_path / name) == packets.read(CASES / name / "input.pcapng.gz")
        assert (CASES / name / "topology.yaml").read_text() == topology


def test_only_what_tolerates_it_is_reordered():
    lengths = defaultdict(list)
    for row in arrivals("classes-order", "h2"):
        lengths[row["kind"], row["form"]].append(int(row["frame.len"]))
    assert {flow for flow in FLOWS.values() if not flow[0].is_feedback} == set(lengths)
    for (kind, form), got in lengths.items():
        assert len(set(got)) == len(got) == 6
        assert (got != sorted(got)) == kind.tolerates_reordering, (kind.name, form)


def test_feedback_passes_a_full_queue_and_nothing_else_does():
    rows = list(arrivals("classes-feedback", "h3", "eth.src", "infiniband.bth.opcode"))
    last = max(i for i, row in enumerate(rows) if row["eth.src"].endswith(":01"))
    probes = [(i, row) for i, row in enumerate(rows) if row["eth.src"].endswith(":02")]
    assert {row["source"]: i < last for i, row in probes} == {
        source: kind.is_feedback for source, (kind, _) in FLOWS.items()
    }
    opcodes = {row["infiniband.bth.opcode"] for _, row in probes if "RoCE" in row["kind"].name}
    assert opcodes == {"4", "17", "129"}


def test_a_growing_queue_marks_what_is_capable_of_it():
    rows = list(arrivals("ecn", "h3", "tcp.checksum.status", "udp.checksum.status"))
    assert len(rows) == 64
    assert {row["tcp.checksum.status"] + row["udp.checksum.status"] for row in rows} == {"1"}
    incapable = NAMED["other UDP"]
    assert {row["ecn"] for row in rows if row["kind"] == incapable} == {"0"}
    capable = [row for row in rows if row["kind"] != incapable]
    # The first finds no queue, and the last leaves none behind.
    assert (capable[0]["ecn"], capable[-1]["ecn"]) == ("2", "2")
    assert {row["source"] for row in capable if row["ecn"] == "3"} == {r["source"] for r in capable}


def test_a_full_queue_trims_what_may_be_trimmed_and_loses_none_of_it():
    fields = "ip.len", "ipv6.plen", "udp.length", "udp.checksum"
    rows = list(arrivals("trim", "h3", *fields))
    sent = {row["source"]: row for row in arrivals("trim", "h1", *fields, file="input")}
    assert Counter(row["source"] for row in rows) == dict.fromkeys(sent, 8)
    cut = [row for row in rows if row["frame.len"] != sent[row["source"]]["frame.len"]]
    assert {(row["kind"].name, row["form"]) for row in cut} == {
        (name, form) for name in ("UET RUD", "MRC write") for form in ENCAPSULATIONS
    }
    for row in cut:
        version, vlan = row["form"]
        assert (row["frame.len"], row["dscp"]) == ("128", TRIMMED_AT_THE_LAST_HOP)
        ip_bytes = int(row["ip.len"]) if version == 4 else 40 + int(row["ipv6.plen"])
        assert ip_bytes == 128 - 14 - 4 * bool(vlan)
        assert all(row[field] == sent[row["source"]][field] for field in fields[2:])
