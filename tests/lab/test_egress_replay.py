"""Rules, QoS and PFC on virtual time: pcaps/ as tshark reads it, traces, and simulations."""

from decimal import Decimal

import pytest
from harness import slow
from replaying import CASES, packets, tshark

# isort: split
import egress

pytest_plugins = ["replaying"]
EXAMPLES = CASES.parent / "examples"
FIELDS = "frame.interface_name", "frame.time_epoch", "udp.srcport", "udp.dstport", "ip.src"
FIELDS += "ip.dsfield.dscp", "ip.dsfield.ecn", "udp.checksum.status", "ip.checksum.status"
PFC_FIELDS = "macc.opcode", "macc.cbfc.enbv", "macc.cbfc.pause_time.c3", "_ws.expert", "eth.dst"


def read(case, file="expected"):
    return tshark(CASES / case / f"{file}.pcapng.gz", *FIELDS, *PFC_FIELDS)


def datagrams(rows, port):
    found = [row for row in rows if row["frame.interface_name"] == port and row["udp.srcport"]]
    assert all(row["udp.checksum.status"] == row["ip.checksum.status"] == "1" for row in found)
    return found


def numbers(rows, field, value):
    return [int(row["udp.srcport"]) for row in rows if row[field] == str(value)]


def replay_case(replay, case, *options):
    folder = CASES / case
    return replay("--config", folder / "topology.yaml", folder / "input.pcapng.gz", *options)


def test_the_inputs_are_what_the_generator_writes(tmp_path):
    for name, (topology, steps) in egress.CASES.items():
        (tmp_path / name).write_bytes(egress.capture(steps()))
        assert packets.read(tmp_path / name) == packets.read(CASES / name / "input.pcapng.gz")
        assert (CASES / name / "topology.yaml").read_text() == topology


@slow
def test_each_rule_acts_on_the_frames_that_it_selects():
    rows = read("rules")
    at_h2 = datagrams(rows, "h2")
    assert numbers(at_h2, "udp.dstport", 5001) == [1, 2, *range(4, 13)]
    assert numbers(at_h2, "udp.dstport", 5002) == [1, 2, 3, 4, 7, 8, 9, 12]
    assert numbers(at_h2, "udp.dstport", 5003) == [1, 2, 3, 5, 6, 4, *range(7, 13)]
    assert numbers(at_h2, "udp.dstport", 5004) == [*range(1, 13)]
    assert [(row["udp.dstport"], row["udp.srcport"]) for row in datagrams(rows, "h3")] == [
        ("5004", number) for number in ("4", "8", "12")
    ]


@slow
def test_classes_have_their_priority_weight_limit_and_marks():
    rows = datagrams(read("qos"), "h2")
    order = [row["ip.dsfield.dscp"] for row in rows]
    # The first frame found the link idle. Ten of the strict class fit its 10,000 bytes.
    assert order[:11] == ["0"] + ["46"] * 10 and order.count("46") == 10
    assert order[11:51].count("10") in (30, 31)
    assert numbers(rows, "ip.dsfield.dscp", 0) == numbers(rows, "ip.dsfield.dscp", 10)
    # Frame n of 40 leaves 40 - n of 1,000 bytes behind.
    marks = [row["ip.dsfield.ecn"] == "3" for row in rows if row["ip.dsfield.dscp"] == "10"]
    assert marks == [True] * 20 + [False] * 20


@slow
def test_pfc_pauses_the_senders_and_obeys_the_receiver(replay):
    rows = read("pfc")
    at_c = datagrams(rows, "c")
    assert numbers(at_c, "ip.src", "192.0.2.1") == [*range(1, 31), 32, 31]
    assert numbers(at_c, "ip.src", "192.0.2.2") == [*range(1, 31)]
    for port in "ab":
        pauses = [r for r in rows if r["frame.interface_name"] == port and r["macc.opcode"]]
        assert {tuple(r[field] for field in PFC_FIELDS) for r in pauses} == {
            ("0x0101", "0x0008", quanta, "", "01:80:c2:00:00:01") for quanta in ("65535", "0")
        }
        assert [r["macc.cbfc.pause_time.c3"] for r in pauses[-2:]] == ["65535", "0"]
    # At 100 Mb/s a bit takes 10 ns: the PFC frame, its quanta, and the frame that had to wait.
    (sent,) = [r for r in read("pfc", "input") if r["macc.cbfc.pause_time.c3"] == "400"]
    waited_s = Decimal(at_c[-1]["frame.time_epoch"]) - Decimal(sent["frame.time_epoch"])
    assert waited_s * 10**8 == 84 * 8 + egress.PAUSE_QUANTA * 512 + 1024 * 8
    assert replay_case(replay, "pfc").drops == {"bad_pfc": 2}


@pytest.mark.parametrize(
    ("case", "lines"),
    [
        (
            "rules",
            [
                'rule "third" drops it',
                'rule "damage" corrupts it',
                "dropped at port s1, bad_fcs",
                'rule "late" delays it by 2.5ms',
                'rule "copy" mirrors it to h3',
            ],
        ),
        (
            "pfc",
            [
                "to port c, class tc3",
                "10000 bytes of class tc3 from port a are queued: it is paused",
                "PFC: class tc3 is paused for 2.048ms",
                "class tc3 is paused at port c",
            ],
        ),
    ],
)
def test_a_trace_tells_each_decision(sumwire, case, lines):
    folder = CASES / case
    words = "--config", folder / "topology.yaml", folder / "input.pcapng.gz", "--trace", 200
    text = sumwire("replay", *words).stdout
    assert [line for line in lines if line not in text] == []
    assert "still on its way" not in text


@slow
def test_the_third_chunk_of_rank_2_is_lost_once(sumwire, tmp_path):
    for action, reason in ("drop", "rule"), ("corrupt", "bad_fcs"):
        file = tmp_path / "fabric.yaml"
        file.write_text(
            f"hosts: 4\nrules: [{{name: r, host: h3, filter: chunk, nth: 3, {action}: true}}]"
        )
        for algorithm in "switch", "ring":
            words = "allreduce", "-b", "256K", "-e", "256K", "--algo", algorithm
            run = sumwire.json("sim", file, *words, "-n", 1, "-w", 0)
            (row,) = run["results"]
            assert (row["wrong"], row["retransmissions"]) == (0, 1)
            assert row["drops"] == {reason: 1}


def test_a_bystander_suffers_under_pfc_and_not_under_trimming(sumwire):
    def run(*options):
        workload = "--workload", EXAMPLES / "workloads/bystander.yaml"
        result = sumwire.json("sim", EXAMPLES / "bystander.yaml", *workload, *options)
        (row,) = result["results"]
        assert row["wrong"] == 0 and not row["drops"] and bool(row["trims"]) != bool(options)
        return {job["name"]: job["time_us"] for job in result["jobs"]}

    trimming, pfc = run(), run("--pfc-dscp", 11)
    alone_us, incast_us = (8 << 20) * 8 / 100e3, 8 * 16 * (256 << 10) * 8 / 100e3
    # The incast is served as well by both, so neither buys the bystander's time with it.
    assert all(incast_us < times["incast"] < 1.05 * incast_us for times in (trimming, pfc))
    assert trimming["bystander"] < 1.15 * alone_us
    assert pfc["bystander"] > 2 * trimming["bystander"]
