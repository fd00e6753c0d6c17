"""sumwire record. What a lab has lost is taken from ping's own account."""

import json
import re
import signal
import struct

import pytest
from harness import finish, slow
from replaying import packets

FABRIC = """\
switches: [leaf1, leaf2, spine1, spine2]
hosts: 2
links: [h1:leaf1, h2:leaf2, leaf1:spine1, leaf1:spine2, leaf2:spine1, leaf2:spine2]
"""
PINGS = 60
ECHO_REPLY = b"\x01\x00"  # the IP protocol, and then ICMP's type


@pytest.fixture
def case(tmp_path):
    return tmp_path / "cases/ping"


@pytest.fixture
def lab(lab_up, tmp_path):
    (tmp_path / "f.yaml").write_text(FABRIC)
    lab = lab_up(tmp_path / "f.yaml")
    lab.require_taps()
    lab.exec("h1", "ping", "-c3", "-i0.01", "-w30", "198.18.0.2")
    return lab


def start(lab, case):
    recording = lab.start("record", case)
    assert "listening" in recording.stderr.readline()
    return recording


def stop(recording):
    recording.send_signal(signal.SIGINT)
    return finish(recording).stderr


def ping(lab, *changes):
    """The numbers of the pings that were answered. Each change waits for one to be lost or back."""
    words = "ping", "-nO", f"-c{PINGS}", "-i0.01", "-W1", lab.address("h2")
    pinging = lab.start("lab", "exec", "h1", "--", *words)
    seen = ""
    for number, change in enumerate(changes):
        for line in pinging.stdout:
            seen += line
            if ("no answer" if number % 2 else "bytes from") in line:
                break
        lab(*change.split())
    return replies(seen + pinging.stdout.read())


def replies(output):
    return {int(number) for number in re.findall(r"bytes from .* icmp_seq=(\d+)", output)}


def answered(capture, port="h1"):
    frames = [packet.frame for packet in packets.read(capture) if packet.port == port]
    return {struct.unpack_from("!H", f, 40)[0] for f in frames if f[23:35:11] == ECHO_REPLY}


RULE = "rule add r --link h2:leaf2 --filter icmp"


@pytest.mark.parametrize(
    ("before", "meanwhile"),
    [
        pytest.param([], ["link set h2:leaf2 --down", "link set h2:leaf2 --up"], marks=slow),
        pytest.param([], [f"{RULE} --drop", "rule del r"], marks=slow),
        pytest.param([f"{RULE} --every 7 --corrupt"], [], marks=slow),
        pytest.param([f"{RULE} --share 20% --burst 2 --drop"], [], marks=slow),
        pytest.param(
            [], ["link set h1:leaf1 --loss 30%", "link set h1:leaf1 --loss 9%"], marks=slow
        ),
        (["link set all --loss 5% --duplicate 10% --jitter 100us"], []),
    ],
)
def test_the_replay_loses_the_pings_that_the_lab_lost(lab, case, before, meanwhile):
    lab.expect_warning("link ")
    for change in before:
        lab(*change.split())
        lab.exec("h1", "ping", "-c2", "-i0.01", "-W0.1", "198.18.0.2", status=None)
    recording = start(lab, case)
    live = ping(lab, *meanwhile)
    assert "warning" not in stop(recording)
    assert answered(case / "expected.pcapng") == live and 0 < len(live) < PINGS
    lab("replay", case)


@slow
def test_a_frame_that_escapes_the_labs_drop_is_lost_all_the_same(lab, case):
    """The drop is made up, since a lab's routes lag for too short a time to aim at."""
    recording = start(lab, case)
    live = ping(lab)
    stop(recording)
    sent = [packet for packet in packets.read(case / "input.pcapng") if packet.port == "h2:tap"]
    first = next(packet for packet in sent if packet.frame[23:35:11] == ECHO_REPLY)
    drop = packets.Packet(first.frame, first.time_ns, "spine1:leaf2 no_route")
    (case / "lab-drops.pcapng").write_bytes(packets.pcapng([drop]))
    lab("replay", case, "--update")
    assert answered(case / "expected.pcapng") == live - {1}


@slow
def test_a_daemon_is_recorded_with_a_ports_loss(site, case):
    one, two = site.behind_veth("one"), site.behind_veth("two")
    daemon = site.daemon("iface:one", "iface:two")
    one.ping(two)
    recording = start(daemon, case)
    daemon("port", "set", "one", "--loss", "20%")
    seen = one("ping", "-n", f"-c{PINGS}", "-i0.01", "-W0.3", two.address).stdout
    stop(recording)
    assert answered(case / "expected.pcapng", "one") == replies(seen) < set(range(1, PINGS + 1))


@slow
def test_a_fault_that_the_lab_did_not_have_fails_the_case(lab, case):
    recording = start(lab, case)
    assert len(ping(lab)) == PINGS
    lab("lab", "down")
    finish(recording)
    assert "dropped as link_loss" in lab("replay", case, "--loss", "5%", status=1).stdout
    (case / "expected-paths.json").unlink()
    lab("replay", case)
    lab("replay", case, "--loss", "5%", status=1)
    lab("replay", case, "--loss", "100%", "--update", "--paths")
    assert answered(case / "expected.pcapng") == set()


@slow
def test_a_reduction_loses_again_what_the_switch_sent(lab_up, case):
    lab = lab_up("star:hosts=2", "--rate", "1G", "--loss", "2%", "--mtu", 1500)
    lab.expect_warning("link ")
    recording = start(lab, case)
    lab.run("sumwire-perf", "allreduce", "-b", "256K", "-e", "256K", "-n", 2, "-w", 0)
    stop(recording)
    lost = sum(p.port == "s1:h1 link_loss" for p in packets.read(case / "lab-drops.pcapng"))
    lost += sum(p.port == "s1:h2 link_loss" for p in packets.read(case / "lab-drops.pcapng"))
    replayed = json.loads((case / "expected-paths.json").read_text())["drops"]["s1"]["link_loss"]
    assert lost > 10 and replayed >= 0.8 * lost  # when the switch sends an ACK is up to its clock


@slow
def test_a_routed_lab_keeps_the_neighbours_that_it_had(lab_up, case, tmp_path):
    (tmp_path / "routed.yaml").write_text(
        "vlans:\n"
        "  - {id: 10, subnet: 10.1.0.0/24, gateway: 10.1.0.254}\n"
        "  - {id: 20, subnet: 10.2.0.0/24, gateway: 10.2.0.254}\n"
        "hosts: [{name: h1, vlan: 10}, {name: h2, vlan: 20}]\n"
    )
    lab = lab_up(tmp_path / "routed.yaml")
    lab.require_taps()
    lab.expect_warning("link ")
    lab.exec("h1", "ping", "-c1", "-w30", lab.address("h2"))
    lab("link", "set", "h2:s1", "--loss", "10%")
    recording = start(lab, case)
    live = ping(lab)
    stop(recording)
    assert answered(case / "expected.pcapng") == live and 0 < len(live) < PINGS


CHANGES = """\
link set leaf1:spine1 --rate 1G --delay 5us --jitter 1us --duplicate 0.1% --mtu 1400
link set leaf1:spine1 --mtu 0 --rate unlimited
switch set leaf1 --balance hash --trim off --spray-dscp 26,40-47 --tree-quota 99 --ageing 9s
switch set leaf1 --tree-quota none
switch set all --ecn off --flowlet-gap 1ms
qos set tc3 --dscp 30 --weight 5 --strict on --ecn-probability 10%
qos set tc3 --switch leaf2 --weight default --strict off
qos set tc3 --ecn-min 10K --ecn-max 20K
switch set all --pfc-dscp 31
switch set all --trim-dscp 31 --pfc-dscp none
switch set leaf1 --ecn on
qos set tc3 --switch leaf1 --weight 7
vlan add 10 --subnet 10.1.0.0/24 --gateway 10.1.0.254 --mtu 1400
vlan set 10 --mtu none
vlan add 20
port add p vhost:SOCKET --switch leaf1 --vlan 10 --loss 1% --down
port set p --switch leaf1 --vlans 10,20 --loss 0 --up
host set h2 --vlan 10 --address 10.1.0.7
route add 10.9.0.0/16 --via 10.1.0.8,10.1.0.9
neighbour add 10.1.0.8 02:00:00:00:00:08
fdb add 02:00:00:00:00:09 spine1 --switch leaf1 --vlan 10
mcast add 239.1.1.1 h2,leaf1/p --vlan 10
rule add m --port leaf1/p --direction in --filter udp_port_9 --nth 3 --delay 1ms
rule add n --link h1:leaf1 --from h1 --filter udp_port_9 --mirror h2
switch restart spine1
port set tap --switch h2 --down
mcast del 239.1.1.1 h2 --vlan 10
route del 10.9.0.0/16
neighbour del 10.1.0.8
mcast del 239.1.1.1 --vlan 10
port set p --switch leaf1 --vlan 0
port del p --switch leaf1
vlan del 20
"""


def changes_in(log):
    return [event["text"] for event in log if event["kind"] in ("config", "restart")]


@slow
def test_every_kind_of_change_is_made_again(lab, case, tmp_path):
    lab.expect_warning("link |restarted")
    (tmp_path / "start.yaml").write_text(lab("config", "show").stdout)
    recording = start(lab, case)
    lab("tree", "create", "t", "--hosts", "h1,h2", "--lanes", 8)
    lab("tree", "delete", "t")
    for line in CHANGES.replace("SOCKET", str(lab.directory / "p")).splitlines():
        lab(*(word.replace("_", " ") if word.startswith("udp") else word for word in line.split()))
    swapped = {
        "host h1 address": "198.18.0.9",
        "port leaf2 q": {"spec": f"vhost:{lab.directory}/q"},
    }
    lab("config", "patch", json.dumps(swapped))
    routes = {f"route 10.8.{n}.0/24": {"via": "10.1.0.8"} for n in range(200)}
    lab("config", "patch", json.dumps(routes))
    lab("config", "apply", tmp_path / "start.yaml")
    lab.exec("h1", "ping", "-c1", "-W0.1", "198.18.0.2", status=None)
    stop(recording)
    assert "config patch --more" in (case / "topology.yaml").read_text()
    (replayed,) = lab.json("replay", case)["cases"]
    lacking = set(changes_in(lab.json("log")["events"])) - set(changes_in(replayed["log"]))
    assert [text for text in lacking if "order rules" not in text and "more" not in text] == []


def test_a_recording_spares_what_is_there_and_needs_frames(sumwire, lab_up, case):
    assert "lab" in sumwire.fails("record", case) and not case.parent.exists()
    case.parent.mkdir()
    lab = lab_up("star:hosts=2")
    (case.parent / "mine").write_text("kept")
    assert "is not empty" in lab.fails("record", case.parent)
    done = lab("--json", "record", case, "--duration", "1ns", status=1)
    assert "no frame" in json.loads(done.stdout)["error"] and not case.exists()
