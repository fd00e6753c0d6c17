"""What makes a case fail, and how the failure is told."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from harness import slow
from replaying import CASES, Packet, datagram, packets, spaced

pytest_plugins = ["replaying"]

COUNT, LONG_FROM = 400, 30
H1, H2 = (bytes([2, 0, 198, 18, 0, n]) for n in (1, 2))
INPUTS = ["h1.pcap", "h2.pcap", "topology.yaml"]
SPINES = [f"spine{n}" for n in range(1, 5)]


def topology(uplinks=("", "", "", ""), balance="spray"):
    links = [f"{{ends: leaf1:{s}, {more}}}" for s, more in zip(SPINES, uplinks, strict=True)]
    links += ["h1:leaf1", "h2:leaf2", *(f"leaf2:{spine}" for spine in SPINES)]
    return (
        f"switch_defaults: {{balance: {balance}, spray_dscp: [0]}}\nhosts: 2\n"
        f"switches: [leaf1, leaf2, {', '.join(SPINES)}]\nlinks: [{', '.join(links)}]\n"
    )


def numbered(number, size=100, port=9):
    body = packets.udp(9, port, number.to_bytes(4, "big").ljust(size, b"\0"))
    ip = packets.ip("198.18.0.1", "198.18.0.2", packets.UDP, body)
    return packets.ethernet(H2, H1, ip)


class Case:
    def __init__(self, sumwire, folder):
        self.sumwire, self.folder = sumwire, folder
        folder.mkdir()
        frames = [numbered(n, 100 if n < LONG_FROM else 1400) for n in range(COUNT)]
        (folder / "h1.pcap").write_bytes(packets.pcap(spaced(frames, 10_000)))
        hello = packets.ethernet(b"\xff" * 6, H2, bytes(46), kind=0x88B5)  # so that h2 is learned
        early = [Packet(hello, packets.START_NS - 10**6)]
        (folder / "h2.pcap").write_bytes(packets.pcap(early))
        self.write("topology.yaml", topology())

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def run(self, *options, status=0):
        return self.sumwire("replay", self.folder, *options, status=status).stdout

    def told(self, *options):
        (result,) = json.loads(self.run("--json", *options, status=1))["cases"]
        return (
            [result["error"]] if "error" in result else [d["text"] for d in result["differences"]]
        )

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture
def new_case(sumwire, tmp_path):
    return Case(sumwire, tmp_path / "case")


@pytest.fixture
def case(new_case):
    new_case.run("--update")
    return new_case


def test_other_paths_fail_a_case_whose_packets_are_the_same(case):
    case.write("topology.yaml", topology(balance="hash"))
    assert f"leaf1 counted 0 sprayed, expected {COUNT}" in case.told()
    case.write("topology.yaml", topology(["", *["up: false"] * 3]))
    told = case.told()
    assert f"link leaf1:spine1 carried {COUNT} frames, expected {COUNT // 4}" in told
    assert not any("packet" in line for line in told)
    case.write("topology.yaml", topology())
    case.run()
    assert case.files() == ["expected-paths.json", "expected.pcapng", *INPUTS]


def test_a_case_without_paths_gets_them_only_when_asked(case):
    (case.folder / "expected-paths.json").unlink()
    case.run("--update")
    case.run("--balance", "hash")
    case.run("--update", "--paths")
    case.run("--balance", "hash", status=1)


@slow
def test_an_update_leaves_a_released_case_as_it_is(sumwire, tmp_path):
    released = CASES.parent / "tests/compat/0.1.0/cases/classes-order"
    copy = shutil.copytree(released, tmp_path / "case")
    sumwire("replay", copy, "--update")
    assert {path.name for path in copy.iterdir()} == {path.name for path in released.iterdir()}
    assert packets.read(copy / "expected.pcapng.gz") == packets.read(
        released / "expected.pcapng.gz"
    )


@slow
def test_only_what_both_releases_count_is_compared(case):
    paths = json.loads((case.folder / "expected-paths.json").read_text())
    del paths["counters"]["leaf1"]["sprayed"]
    paths["counters"]["leaf1"]["retired"] = 5
    paths["known"]["counters"].append("retired")
    case.write("expected-paths.json", json.dumps(paths))
    assert case.told() == [f"leaf1 counted {COUNT} sprayed, expected 0"]
    paths["known"]["counters"].remove("sprayed")
    case.write("expected-paths.json", json.dumps(paths))
    case.run()
    case.write("expected-paths.json", "[]")
    assert "--update --paths" in case.told()[0]


def test_a_black_hole_is_told_alike_in_every_form(case, tmp_path):
    case.write("topology.yaml", topology(["mtu: 1280", *["up: false"] * 3]))
    line = (
        f"h2 lacks {COUNT - LONG_FROM} packets, dropped as link_mtu on leaf1:spine1; "
        f"the first is number {LONG_FROM + 2}"
    )
    assert f"FAILED  {case.folder}: {line}\n" in case.run(status=1)
    assert f"\n# {line}\n" in case.run("--tap", "--junit", tmp_path / "j.xml", status=1)
    failure = ElementTree.parse(tmp_path / "j.xml").find(".//failure")
    assert failure.get("message") == line and "actual-output.pcapng" in failure.text
    assert len(packets.read(case.folder / "actual-output.pcapng")) == LONG_FROM + 1


def test_random_loss_is_told_by_link(case):
    case.write("topology.yaml", topology(["", "loss: 5%", "", ""]))
    told = case.told()
    arrived = {packet.frame for packet in packets.read(case.folder / "actual-output.pcapng")}
    expected = packets.read(case.folder / "expected.pcapng")
    lost = [n for n, packet in enumerate(expected, 1) if packet.frame not in arrived]
    assert [line for line in told if line.startswith("h2")] == [
        f"h2 lacks {len(lost)} packets, dropped as link_loss on leaf1:spine2; "
        f"the first is number {lost[0]}"
    ]


@slow
def test_a_segmented_frame_that_is_dropped_whole_explains_all_its_segments(case):
    body = packets.ip("198.18.0.1", "198.18.0.2", 6, packets.tcp(1, 2, bytes(14600)))
    frame = packets.ethernet(H2, H1, body)
    (case.folder / "h1.pcap").write_bytes(packets.pcap(spaced([frame])))
    case.run("--update", "--mtu", 1500)
    case.write("topology.yaml", topology(["mtu: 1280"] * 4))
    assert case.told("--mtu", 1500)[0].startswith("h2 lacks 10 packets, dropped as link_mtu")


@slow
def test_time_can_be_given_a_tolerance(case):
    case.write("topology.yaml", topology(["delay: 3us"] * 4))
    late = ["h1 gets 1 packet late by 3us; it is number 1"]
    late += [f"h2 gets {COUNT} packets late by up to 3us; the first is number 2"]
    assert case.told() == case.told("--time", "2999ns") == late
    case.run("--time", "3us")
    case.write("assert.yaml", "time: ignore")
    case.run()
    assert case.told("--time", "exact") == late
    case.write("topology.yaml", topology(["delay: 15us", "", "", ""]))
    assert "packets reordered" in case.told()[0] and "reordered" in case.told("--order", "flow")[0]
    case.run("--order", "ignore")


@slow
def test_flows_may_pass_each_other_but_not_themselves(replay):
    frames = [numbered(0), numbered(1, port=7), numbered(2), numbered(2)]
    sent = packets.pcapng([replace(p, port="A") for p in spaced(frames)], ["A", "B"])

    def run(order, *options, status=0):
        expected = [replace(p, port="B") for p in spaced([frames[n] for n in order])]
        options = "--expect", packets.pcapng(expected), "--time", "ignore", *options
        return replay(sent, *options, status=status).stderr

    assert "reordered" in run([1, 0, 2, 3], status=1)
    run([1, 0, 2, 3], "--order", "flow")
    assert "reordered" in run([2, 1, 0, 3], "--order", "flow", status=1)
    assert "too many" in run([2, 1, 0], "--order", "ignore", status=1)


@slow
def test_losses_are_counted_exactly_beyond_what_is_read_ahead(case):
    count = 9000
    frames = [numbered(n, 8000) for n in range(count)]
    (case.folder / "h1.pcap").write_bytes(packets.pcap(spaced(frames, 10_000)))
    case.run("--update", "--mtu", 9000)
    down = "script: [{at: 11ms, do: link set h2:leaf2 --loss 100%}, {at: 81ms, do: %s}]"
    case.write("topology.yaml", topology() + down.replace("%s", "link set h2:leaf2 --loss 0"))
    assert [line for line in case.told("--mtu", 9000) if line.startswith("h2")] == [
        "h2 lacks 7000 packets, dropped as link_loss on leaf2:h2; the first is number 1002"
    ]


def test_a_case_may_have_only_bounds(new_case):
    new_case.write(
        "assert.yaml",
        "counters: {sprayed: {min: 1}, leaf2:hashed: 0}\ndrops: {link_mtu: 0}\n"
        "links: {spine2:leaf1: {min: 90}, leaf1:spine1: {from: leaf1, max: 110}}\n",
    )
    new_case.run("--update", "--delay", "1us")
    assert new_case.files() == ["assert.yaml", *INPUTS]
    new_case.write("topology.yaml", topology(["mtu: 1280", *["up: false"] * 3]))
    assert new_case.told() == [
        f"the fabric dropped {COUNT - LONG_FROM} as link_mtu, expected 0",
        "link leaf1:spine2 both ways carried 0 frames, expected at least 90",
        f"link leaf1:spine1 from leaf1 carried {COUNT} frames, expected at most 110",
        "the fabric counted 0 sprayed, expected at least 1",
    ]


@slow
def test_a_mistake_in_the_assertions_is_an_error_that_names_it(new_case, sumwire, tmp_path):
    mistakes = {
        "counters: {sprayd: 1}": '"sprayd"',
        "counters: {leaf9:sprayed: 1}": "leaf9",
        "drops: {link_los: 0}": '"link_los"',
        "links: {leaf1:spine9: 0}": "spine9",
        "links: {leaf1:spine1: {from: h1, min: 1}}": '"h1" is not an end',
        "counter: {sprayed: 1}": '"counter"',
        "drops: {all: {mx: 1}}": '"mx"',
        "drops: {all: {}}": "needs min or max",
        "drops: {all: }": "not a bound",
        "drops: {all: {min: 2, max: 1}}": "min is above max",
        "drops: {all: many}": "many",
        "drops: 0": "a bound for each name",
        "time: 5": "a tolerance",
    }
    for number, text in enumerate(mistakes):
        copy = shutil.copytree(new_case.folder, tmp_path / f"cases/{number:02}")
        (copy / "assert.yaml").write_text(f"\n{text}\n")
    results = json.loads(sumwire("replay", tmp_path / "cases", "--json", status=1).stdout)["cases"]
    for result, told in zip(results, mistakes.values(), strict=True):
        assert "assert.yaml:2: " in result["error"] and told in result["error"]


def test_an_update_that_breaks_a_bound_writes_nothing(case):
    case.write("assert.yaml", "counters: {sprayed: {min: 1}}")
    before = {name: (case.folder / name).read_bytes() for name in case.files()}
    assert "counted 0 sprayed" in case.told("--update", "--balance", "hash", "--delay", "1us")[0]
    assert {name: (case.folder / name).read_bytes() for name in case.files()} == before
    case.write("assert.yml", "")
    assert "keep one" in case.told()[0]


def test_a_ports_name_stays_text(replay, sumwire):
    odd = "<a>&\n\x1b]]>\nok 2"
    sent = [Packet(datagram(1, 2), packets.START_NS, "A")]
    replay.file("case/in.pcapng", packets.pcapng(sent, ["A", odd]))
    replay.file("case/expected.pcapng", packets.pcapng([], ["A"]))
    tap = sumwire("replay", replay.folder / "case", "--tap", "--junit", replay.out, status=1).stdout
    assert all(line.startswith("# ") for line in tap.splitlines()[3:])
    failure = ElementTree.parse(replay.out).find(".//failure")
    assert failure.text.startswith("<a>&??]]>?ok 2 gets 1 packet too many")
