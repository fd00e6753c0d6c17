"""`config show`, `config apply` and SIGHUP: a fabric follows its file, all or nothing."""

from __future__ import annotations

import json
import signal

import pytest
from harness import finish, program, slow, wait_for_value, wait_until
from standalone import vhost
from test_state import MAC, Switch, switch

__all__ = ["switch"]

FABRIC = """\
vlans:
  - {id: 10, subnet: 10.1.0.0/24, gateway: 10.1.0.254}
  - {id: 20, subnet: 10.2.0.0/24, gateway: 10.2.0.254}
switches: [s1, s2]
hosts:
  - {name: h1, vlan: 10, address: 10.1.0.1}
  - {name: h2, vlan: 20, address: 10.2.0.1}
  - {name: h3, vlan: 10, address: 10.1.0.3}
links: [h1:s1, h2:s2, h3:s1, {ends: s1:s2, rate: 10G}]
"""
COMMANDS = [
    "link set h3:s1 --delay 5us --loss 1%",
    "switch set s2 --ecn off --ageing 7s --tree-buffers 50000 --tree-quota 9000",
    "switch set all --pfc-dscp 26",
    "qos set tc5 --dscp 40-47 --weight 9 --buffer 1M",
    "vlan add 30 --subnet 10.3.0.0/24",
    "vlan set 30 --gateway 10.3.0.254 --vrf red",
    "route add 192.0.2.0/24 --via 10.1.0.8,10.1.0.9",
    "route add 198.51.100.0/24 --via 10.3.0.9 --vrf red",
    "route add 203.0.113.0/24 --via blackhole",
    "neighbour add 10.1.0.9 02:00:00:00:00:09",
    "rule add third --link s1:s2 --from s2 --filter icmp --nth 3 --drop",
    "mcast add 239.1.1.1 h1,h3 --vlan 10",
    "host set h2 --vlan 10",
    f"fdb add {MAC} s2 --vlan 10 --switch s1",
    "tree create held --hosts h1,h3 --lanes 8",
]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "fabric.yaml"
    path.write_text(FABRIC)
    return path


def keys(result):
    return [change["key"] for change in result["changes"]]


def texts(sumwire, kind):
    return [event["text"] for event in sumwire.json("log", "--kind", kind)["events"]]


def test_what_commands_do_a_file_does_and_undoes(lab_up, file, tmp_path):
    lab = lab_up(file)
    fresh = lab.json("config", "show")
    for line in COMMANDS:
        assert lab(*line.split()).stdout == ""
    assert lab.json("host", "list")["hosts"][1]["address"] == "10.1.0.2"
    assert "vlan 30 is still in use" in lab.fails("vlan", "del", "30")
    changed, shown = lab.json("config", "show"), tmp_path / "shown.yaml"
    shown.write_text(lab("config", "show").stdout)
    assert len(shown.read_text().splitlines()) < 50 and not shown.read_text().startswith("{")
    assert "No changes" in lab("config", "apply", shown).stdout

    def effects():
        addresses = lab.json("fdb", "list", "--switch", "s1")["addresses"]
        return (
            [it["mac"] for it in addresses if it["static"]],
            [it["name"] for it in lab.json("tree", "list")["trees"]],
            list(lab.json("counters")["rules"]),
        )

    plan = lab.json("config", "apply", file, "--dry-run")
    assert not plan["applied"] and lab.json("config", "show") == changed
    assert {"rule third", "tree held", "vlan 30", "link h3:s1 loss"} < set(keys(plan))
    assert "~ link h3:s1 loss: 1% -> 0" in lab("config", "apply", file, "--dry-run").stdout
    assert keys(lab.json("config", "apply", file)) == keys(plan)
    assert lab.json("config", "show") == fresh and effects() == ([], [], [])
    lab("config", "apply", "-", input=shown.read_text())
    assert lab.json("config", "show") == changed and effects() == ([MAC], ["held"], ["third"])


def test_a_file_that_cannot_be_applied_changes_nothing(lab_up, file):
    lab = lab_up(file)
    before = lab.json("config", "show")
    faster = FABRIC.replace("10G", "40G")
    for text, cause in [
        (faster + "colour: red\n", "fabric.yaml:10"),
        (faster + "mtu: 1500\n", "restart"),
        (faster.replace("h3:s1", "h3:s2"), "restart"),
        (faster + "script: [{at: 1s, do: lab down}]\n", "fabric.yaml:10: script: `lab down`"),
        (faster.replace("[s1,", "[{name: s1, ports: [iface:absent0]},"), "absent0"),
        (faster + "trees: [{name: t, hosts: [h1, nobody]}]\n", "nobody"),
    ]:
        file.write_text(text)
        assert cause in lab.fails("config", "apply", file)
        assert lab.json("config", "show") == before
    assert lab.json("link", "list")["links"][3]["rate_bps"] == 10e9
    assert texts(lab, "config") == []


@slow
def test_a_job_goes_on_in_its_tree_while_all_else_changes(lab_up, file):
    lab = lab_up(file)
    job = lab.start("lab", "run", "--hosts", "h1,h2", "--", program("library"), "endless")

    def tree():
        assert job.poll() is None, finish(job, None)
        return json.loads(lab("--json", "tree", "show", "endless", status=None).stdout)

    before = wait_until(lambda: (shown := tree()).get("chunks_reduced") and shown)
    routes = "".join(f"  - {{to: 172.16.{i}.0/24, via: 10.1.0.9}}\n" for i in range(250))
    moved = FABRIC.replace("vlan: 10, address: 10.1.0.3", "vlan: 20, address: 10.2.0.3")
    file.write_text(f"{moved}routes:\n{routes}rules: [{{name: r, link: h3:s1, drop: true}}]\n")
    assert len(keys(lab.json("config", "apply", file))) == 253
    assert texts(lab, "config")[-1] == "and 221 more changes"
    after = tree()
    wait_until(lambda: tree()["chunks_reduced"] > after["chunks_reduced"])
    assert tree()["epoch"] == before["epoch"]


@slow
def test_a_file_longer_than_a_message_is_applied(switch: Switch):
    switch.file.write_text("switches: [s1]\n")
    switch.launch("--mtu", 1500)
    routes = [f"10.{9 + i // 256}.{i % 256}.0/24" for i in range(3000)]
    other = switch.directory / "routes.yaml"
    other.write_text(
        "switches: [s1]\nvlans: [{id: 5, subnet: 10.1.0.0/24, gateway: 10.1.0.254}]\nroutes:\n"
        + "".join(f"  - {{to: {to}, via: 10.1.0.9}}\n" for to in routes)
    )
    switch("config", "apply", other)
    switch.crash()
    switch.launch("--mtu", 1500)
    assert [it["to"] for it in switch.json("route", "list")["routes"]] == ["10.1.0.0/24", *routes]


def test_a_port_keeps_its_peer_when_its_replacement_cannot_be_opened(switch: Switch):
    switch.launch()
    job = {"RANK": "0", "WORLD_SIZE": "1", "SUMWIRE_JOB": "job"}
    path = str(switch.directory / "a")
    rank = switch.site.start(program("library"), "endless", env={"SUMWIRE_VHOST": path, **job})
    wait_until(lambda: "a.1" in switch.ports())
    before, text = switch.ports(), switch.file.read_text()
    other = switch.directory / "other.yaml"
    other.write_text(text.replace("vhost:a,", "vhost:new, {name: a, spec: iface:absent0},"))
    assert 'port "a" (iface:absent0)' in switch.fails("config", "apply", other)
    assert switch.ports() == before and not (switch.directory / "new").exists()
    assert rank.poll() is None and len(texts(switch, "job")) <= 1

    # Two ports exchange their devices, and a third gets another.
    swapped = "{name: gone, spec: vhost:moved}, {name: moved, spec: vhost:gone}"
    text = text.replace("vhost:gone, vhost:moved", swapped)
    other.write_text(text.replace("vhost:quiet", "{name: quiet, spec: vhost:new}"))
    switch("config", "apply", other)
    specs = {it["name"]: it["spec"] for it in switch.json("port", "list")["ports"]}
    assert specs["gone"] == vhost(switch.directory, "moved") and switch.ports() == before
    sockets = {it.name for it in switch.directory.iterdir() if it.is_socket()}
    assert sockets == {"ctl", "a", "gone", "moved", "new", "z"}


def test_sighup_applies_the_file_and_a_bad_one_changes_nothing(switch: Switch):
    def link():
        (shown,) = switch.json("link", "list")["links"]
        return shown["rate_bps"], shown["delay_ns"]

    switch.launch("--delay", "3us")
    switch.add("b")
    good = switch.file.read_text().replace("[s1:s2]", "[{ends: s1:s2, rate: 2G}]")
    switch.file.write_text(good + "colour: red\n")
    switch.process.send_signal(signal.SIGHUP)
    assert "switch.yaml:6" in wait_until(lambda: texts(switch, "error"))[0]
    assert link() == (0, 3000) and "b" in switch.ports()

    switch.file.write_text(good)
    switch.process.send_signal(signal.SIGHUP)
    wait_for_value(link, (2e9, 3000))
    assert "b" not in switch.ports() and not switch.state.exists()

    # A later change counts from the edited file, and so does not conflict with it.
    switch("link", "set", "s1:s2", "--rate", "3G")
    switch.crash()
    switch.launch("--delay", "3us")
    assert link() == (3e9, 3000)


@slow
def test_the_new_items_outlive_a_crash(switch: Switch):
    switch.launch()
    for line in (
        "vlan add 10 --subnet 10.1.0.0/24 --gateway 10.1.0.254",
        f"port add b {vhost(switch.directory, 'b')} --switch s1 --vlan 10 --rate 1G --loss 2%",
        "port set quiet --switch s1 --vlans 10",
        "rule add first --port b --switch s1 --every 2 --mirror s1/a",
        "rule add second --link s1:s2 --share 1% --burst 3 --delay 1ms",
        "route add 0.0.0.0/0 --via 10.1.0.9",
        "neighbour add 10.1.0.9 02:00:00:00:00:09",
        "qos set tc3 --dscp 26 --strict on --switch s2",
    ):
        switch(*line.split())
    changed = switch.everything()
    switch.crash()
    switch.launch()
    assert switch.everything() == changed
    assert "warning" not in switch.stop()
