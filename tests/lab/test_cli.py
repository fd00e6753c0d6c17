"""The sumwire command as a user types it: text, JSON and exit status."""

from __future__ import annotations

import json
import re
from pathlib import Path

import pytest
from harness import slow, wait_until
from jobs import Job, allreduce

ROOT = Path(__file__).parents[2]
MAC = "02:00:00:00:00:0a"
ODD_NAMES = ['a"b', "a'b", "a\nb", "<script>", "%s%n", "\x1b[2J", "é", "x" * 64, ""]


def rows(result):
    return [line.split() for line in result.stdout.splitlines()]


def by_name(items):
    return {item["name"]: item for item in items}


def ports(lab, *options):
    return by_name(lab.json("port", "list", *options)["ports"])


def drops(lab, host, reason):
    """On the link of `host`, in both directions."""
    counters = lab.json("counters")
    return counters["switches"]["s1"]["drops"][reason] + counters["hosts"][host]["drops"][reason]


def drop_reasons():
    header = (ROOT / "dataplane/api/drop.h").read_text()
    reasons = re.findall(r'X\(\w+,[\s\\]*"(\w+)",[\s\\]*"([^"]+)"\)', header)
    assert len(reasons) == header.count("\tX(")
    return dict(reasons)


def test_every_command_has_help_and_is_in_the_manual(sumwire):
    listed = sumwire("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    commands = [re.split(r"\s\s+", line.strip())[0] for line in listed.splitlines()]
    assert {"lab up", "port add", "counters", "config show"} <= set(commands)
    manual = re.findall(r"^\| (.*?) \|", (ROOT / "docs/cli.md").read_text(), re.MULTILINE)
    for command in commands:
        text = sumwire(*command.split(), "--help").stdout
        assert text.startswith(f"Usage: sumwire {command}")
        assert "--json" in text
        assert command.startswith("lab ") or any(f"`{command}" in cell for cell in manual)
    assert sumwire("--version").stdout == f"sumwire {sumwire.json('--version')['version']}\n"


def test_the_manual_lists_the_drop_reasons():
    table = (ROOT / "docs/cli.md").read_text().partition("## Drop reasons")[2]
    assert dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", table, re.MULTILINE)) == drop_reasons()


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("", 2, "needs a command"),
        ("port", 2, "needs a command"),
        ("port li", 2, "port li"),
        ("counters --js", 2, "--js"),
        ("link set h1:s1 --rate fast", 2, "fast"),
        ("switch set all --keep-order maybe", 2, "--keep-order"),
        ("switch set all", 2, "what to change"),
        ("topo show fat-tree:k=4 --tcp fast", 2, "hash, flowlet, spray or resequence"),
        ("topo check fat-tree:k=3", 1, "even"),
        ("lab up fat-tree:k=16", 1, "1024 hosts and a lab holds 256"),
        ("link set h1:s1", 2, "what to change"),
        ("port add p pipe:x", 2, "vhost:PATH"),
        ("counters", 1, "sumwire lab up"),
        ("counters --lab gone", 1, "gone"),
        ("counters --socket gone.sock", 1, "no daemon listens"),
    ],
)
def test_failures_have_a_status_and_a_cause(sumwire, tmp_path, line, status, cause):
    text = sumwire(*line.split(), status=status, cwd=tmp_path)
    assert text.stdout == ""
    assert cause in text.stderr
    result = sumwire(*line.split(), "--json", status=status, cwd=tmp_path)
    assert cause in json.loads(result.stdout)["error"]
    assert result.stderr == text.stderr


def test_a_full_disk_is_a_failure(lab):
    with Path("/dev/full").open("w") as full:
        for words in (["--help"], ["link", "list"], ["config", "show", "--json"]):
            assert "No space left" in lab.fails(*words, stdout=full)


def test_the_target(sumwire, lab_up):
    def links(runner, *options):
        return len(runner.json(*options, "link", "list")["links"])

    one = lab_up("star:hosts=1", name="one")
    assert links(sumwire) == 1
    two = lab_up("star:hosts=2", name="two")
    assert "--lab" in sumwire.fails("link", "list")
    assert links(two) == 2  # by $SUMWIRE_LAB
    assert links(two, "--lab", "one") == 1
    assert links(two, "--socket", one.socket) == 1


def test_links_are_set_and_shown(lab):
    settings = "--rate 2.5Gbps --delay=1.5ms --jitter 50us --loss 1% --duplicate 0.001 --mtu 1500"
    assert lab("link", "set", "s1:h2", *settings.split(), "--down").stdout == ""
    expected = {
        "name": "h2:s1",
        "up": False,
        "rate_bps": 2_500_000_000,
        "delay_ns": 1_500_000,
        "jitter_ns": 50_000,
        "loss": 0.01,
        "duplicate": 0.001,
        "mtu": 1500,
    }
    assert lab.json("link", "list")["links"][1] == expected
    assert rows(lab("link", "list"))[1:3] == [
        ["h1:s1", "up", "unlimited", "0", "0", "0%", "0%", "9000"],
        ["h2:s1", "down", "2.5G", "1.5ms", "50us", "1%", "0.1%", "1500"],
    ]
    links = lab.json("link", "set", "all", "--rate", "1G", "--up")["links"]
    assert [link["rate_bps"] for link in links] == [10**9] * 3
    assert links[1] == {**expected, "rate_bps": 10**9, "up": True}
    assert "h1:h2" in lab.fails("link", "set", "h1:h2", "--down")
    assert "h9" in lab.fails("link", "set", "h9:s1", "--down")


def test_a_link_that_is_down_passes_nothing(lab):
    lab("link", "set", "h1:s1", "--down")
    assert not ports(lab)["h1"]["up"]
    assert "no switch answers" in lab.run(*allreduce("--timeout=2s"), hosts="h1", status=1).stderr
    assert drops(lab, "h1", "link_down") > 0
    lab("port", "set", "h1", "--up")
    assert lab.json("link", "list")["links"][0]["up"]
    lab.run(*allreduce("-n", "1"))


def test_loss_begins_under_a_running_job(lab):
    job = Job(lab, "t", "h1,h2")
    assert drops(lab, "h1", "link_loss") == 0
    lab("link", "set", "h1:s1", "--loss", "5%")
    wait_until(lambda: drops(lab, "h1", "link_loss") > 10)
    job.assert_progress()
    assert lab.json("counters")["hosts"]["h2"]["drops"]["link_loss"] == 0
    text = lab("counters").stdout
    assert re.search(rf"link_loss +{drop_reasons()['link_loss']}", text)
    assert "runt" not in text
    job.delete()


@slow
def test_a_link_that_drops_large_frames_gives_an_error(lab):
    lab("link", "set", "h1:s1", "--mtu", "1500")
    assert "MTU" in lab.run(*allreduce("--timeout=2s"), hosts="h1", status=1).stderr
    assert drops(lab, "h1", "link_mtu") > 0
    lab("link", "set", "h1:s1", "--mtu", "0")
    lab.run(*allreduce("-n", "1"))


def test_ports_come_and_go(lab, runtime_dir):
    socket = runtime_dir / "vm.sock"
    lab("port", "add", "vm", "vhost:vm.sock", cwd=runtime_dir)
    assert socket.is_socket()
    assert ["vm", "up", *"00000", f"vhost:{socket}"] in [r[:8] for r in rows(lab("port", "list"))]
    assert ports(lab)["vm"]["connections"] == 0

    before = lab.json("config", "show")
    assert "already" in lab.fails("port", "add", "vm", f"vhost:{runtime_dir}/other.sock")
    assert "link" in lab.fails("port", "add", "h1", f"vhost:{runtime_dir}/other.sock")
    assert "nowhere" in lab.fails("port", "add", "p", f"vhost:{runtime_dir}/nowhere/p.sock")
    assert "ghost" in lab.fails("port", "set", "ghost", "--down")
    assert "ghost" in lab.fails("port", "del", "ghost")
    assert "h1" in lab.fails("port", "del", "h1")
    assert "s2" in lab.fails("port", "list", "--switch", "s2")
    assert "connections" in lab.fails("fdb", "add", MAC, "vm")
    assert lab.json("config", "show") == before

    lab("port", "del", "vm", "--switch", "s1")
    assert not socket.exists()
    assert set(ports(lab)) == {"h1", "h2", "h3"}
    assert ports(lab, "--switch", "h1")["s1"]["spec"] == "link"


@slow
def test_a_vhost_port_keeps_its_state_for_later_connections(lab, runtime_dir):
    def reduce_through_port(*options, **expected):
        env = ["env", f"SUMWIRE_VHOST={runtime_dir}/vm.sock", "SUMWIRE_ADDRESS=198.18.1.1"]
        return lab.run(*env, *allreduce("-n", "1", *options), hosts="h1", **expected)

    lab("port", "add", "vm", f"vhost:{runtime_dir}/vm.sock")
    lab("port", "set", "vm", "--down")
    assert not ports(lab)["vm"]["up"]
    assert "no switch answers" in reduce_through_port("--timeout=2s", status=1).stderr
    lab("port", "set", "vm", "--up")
    reduce_through_port()


def test_addresses(lab):
    def entries():
        return [entry for entry in lab.json("fdb", "list")["addresses"] if entry["mac"] == MAC]

    lab("fdb", "add", MAC.upper(), "h2", "--vlan", "7")
    lab("fdb", "add", MAC, "h1")
    assert entries() == [
        {"mac": MAC, "vlan": 0, "port": "h1", "static": True, "age_ns": None},
        {"mac": MAC, "vlan": 7, "port": "h2", "static": True, "age_ns": None},
    ]
    assert [MAC, "7", "h2", "yes", "-"] in rows(lab("fdb", "list"))
    assert "ghost" in lab.fails("fdb", "add", MAC, "ghost")
    assert "unicast" in lab.fails("fdb", "add", "01:00:5e:00:00:01", "h1")
    lab("fdb", "del", MAC, "--vlan", "7")
    assert MAC in lab.fails("fdb", "del", MAC, "--vlan", "7")
    assert [entry["port"] for entry in entries()] == ["h1"]

    job = Job(lab, "t", "h3")
    learned = {entry["mac"]: entry for entry in lab.json("fdb", "list")["addresses"]}
    entry = learned[job.show()["members"][0]["mac"]]
    assert (entry["port"], entry["static"]) == ("h3", False)
    job.delete()


def test_a_reserved_tree_admits_only_its_hosts(lab):
    assert lab.json("tree", "list") == {"trees": []}
    assert rows(lab("tree", "list"))[0][0] == "TREE"
    lab("tree", "create", "t", "--hosts", "h1, h2", "--lanes", "16")
    row = ["t", "reserved", "switch", "yes", "2", "0", "16", "48", "h1,h2"]
    assert rows(lab("tree", "list"))[1] == row
    assert "exists" in lab.fails("tree", "create", "t", "--hosts", "h3")
    assert "h9" in lab.fails("tree", "create", "u", "--hosts", "h1,h9")
    assert "h3" in lab.run(*allreduce("--tree", "t"), hosts="h1,h3", status=1).stderr
    assert "2 ranks, not 3" in lab.run(*allreduce("--tree", "t"), status=1).stderr

    job = Job(lab, "t", "h1,h2")
    tree = job.show()
    assert (tree["hosts"], tree["lanes"], tree["joined"]) == (["h1", "h2"], 16, 2)
    members = [[str(rank), host, lab.address(host)] for rank, host in enumerate(["h1", "h2"])]
    assert [row[:3] for row in rows(lab("tree", "show", "t"))[-2:]] == members
    assert "deleted" in job.delete()
    assert lab.json("tree", "list") == {"trees": []}
    for verb in ("show", "delete"):
        assert 'no tree "t"' in lab.fails("tree", verb, "t")


def test_one_rank_or_tree_too_many_is_refused_and_the_rest_goes_on(lab_up, tmp_path):
    # A tree takes lanes * (ranks + 1) buffers: room for two trees of 64 lanes and two ranks.
    topology = tmp_path / "small.yaml"
    topology.write_text("hosts: 3\nswitches: [{name: s1, tree_buffers: 384}]\n")
    lab = lab_up(topology)
    lab("tree", "create", "first", "--hosts", "h1,h2", "--lanes", "64")
    job = Job(lab, "first", "h1,h2")

    refusal = lab.fails("tree", "create", "wide", "--hosts", "h1,h2,h3", "--lanes", "64")
    assert 'tree "wide": s1 has room for 48 of the 64 lanes' in refusal
    lab("tree", "create", "second", "--hosts", "h2,h3", "--lanes", "64")
    assert 'tree "third": s1' in lab.fails("tree", "create", "third", "--hosts", "h1")
    late = lab.run(*allreduce("--tree", "late"), status=1, env={"SUMWIRE_STRICT": "1"})
    assert "s1 has room for 0 of the 64 lanes" in late.stderr

    job.assert_progress()
    lab.run(*allreduce("--tree", "second", "-n", "1"), hosts="h2,h3")
    job.delete()
    lab("tree", "create", "wide", "--hosts", "h1,h2,h3", "--lanes", "48")


def test_counters_count_and_buffers_come_back(lab, tmp_path):
    before = lab.json("counters")
    assert set(before["hosts"]) == {"h1", "h2", "h3"}
    for node in (before["switches"]["s1"], before["hosts"]["h1"]):
        assert list(node["drops"]) == list(drop_reasons())
    assert before["switches"]["s1"]["chunks_reduced"] == 0
    assert list(lab.json("counters", "--switch", "h2")["hosts"]) == ["h2"]

    # In E4M3, 0x7e is 448, the largest finite value: five of these sums overflow.
    (tmp_path / "in").write_bytes(bytes([0x7E] * 5 + [0] * 3))
    files = ("--input", tmp_path / "in", "--output", tmp_path / "out.{rank}")
    lab.run(*allreduce()[:2], "-d", "e4m3", *files)
    switch = lab.json("counters")["switches"]["s1"]
    assert switch["elements_saturated"] == 5
    assert switch["chunks_reduced"] > 0
    assert rows(lab("counters"))[1][:3] == ["s1", str(switch["chunks_reduced"]), "5"]
    wait_until(lambda: lab.json("counters")["pools"] == before["pools"], "the buffers")


def test_switch_list(lab):
    (switch,) = lab.json("switch", "list")["switches"]
    assert (switch["name"], switch["ports"], switch["ageing_ns"]) == ("s1", 3, 300 * 10**9)
    assert rows(lab("switch", "list"))[1][:2] == ["s1", "198.19.255.254"]


def test_config_is_current_and_loads_again(lab_up, runtime_dir, tmp_path):
    first = lab_up("star:hosts=2", "--mtu", "1500", "--seed", "7")
    first("link", "set", "h1:s1", "--rate", "250M", "--loss", "0.5%")
    first("port", "set", "h2", "--down")
    first("port", "add", "vm", f'vhost:{runtime_dir}/it\'s "<b>" #1.sock')
    first("port", "set", "vm", "--down")
    config, links, listed = first.json("config", "show"), first.json("link", "list"), ports(first)
    assert (config["mtu"], config["seed"], config["links"][0]["rate"]) == (1500, 7, "250M")
    (tmp_path / "saved.yaml").write_text(first("config", "show").stdout)
    first("lab", "down")

    second = lab_up(tmp_path / "saved.yaml")
    assert second.json("config", "show") == config
    assert second.json("link", "list") == links
    assert ports(second)["vm"] == listed["vm"]
    assert [port["up"] for port in ports(second).values()] == [True, False, False]


def test_odd_names_are_refused_as_plain_text(lab, runtime_dir):
    for name in ODD_NAMES:
        for status, words in (
            (2, ["tree", "create", name, "--hosts", "h1"]),
            (2, ["tree", "create", "t", "--hosts", name]),
            (2, ["port", "add", name, f"vhost:{runtime_dir}/p.sock"]),
            (1, ["link", "set", f"{name}:s1", "--down"]),
        ):
            result = lab("--json", *words, status=status)
            message = json.loads(result.stdout)["error"]
            assert message.isprintable()
            assert result.stderr.splitlines()[0] == f"sumwire: {message}"
    assert lab.json("tree", "list") == {"trees": []}
    assert len(ports(lab)) == 3
