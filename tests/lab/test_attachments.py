"""What a job and a lab's host see when an interface fails, or when there are very many of them."""

from __future__ import annotations

import json
import signal

from harness import Lab, finish, program, slow, wait_for_value, wait_until
from ranks import Job
from standalone import Site, needs_taps

# Many calls' worth.
CHUNKS = 1500
OUTAGES = {
    "link set eth0 down": "link set eth0 up",
    "address del 198.18.0.2/15 dev eth0": "address add 198.18.0.2/15 dev eth0",
    "link set eth0 mtu 1280": "link set eth0 mtu 1500",
    "link del eth0": "",
}


def by_udp(rank: int) -> dict[str, str]:
    return {"RANK": str(rank), "WORLD_SIZE": "2", "SUMWIRE_JOB": "job", "SUMWIRE_IFACE": "eth0"}


def test_a_udp_rank_outlasts_every_outage_of_its_interface(site: Site):
    machines = [site.behind_veth("one"), site.behind_veth("two")]
    daemon = site.daemon("iface:one", "iface:two")
    ranks = [m.start(program("library"), "endless", env=by_udp(r)) for r, m in enumerate(machines)]

    def chunks() -> int:
        for rank in ranks:
            assert rank.poll() is None, finish(rank, None)
        return int(daemon.counters()["chunks_reduced"])

    wait_until(chunks)
    for outage, repair in OUTAGES.items():
        machines[1].ip(outage)
        wait_until(lambda: chunks() == chunks(), "the job to stall")
        before = chunks()
        if repair:
            machines[1].ip(repair)
        else:
            site.ip(f"link add two up type veth peer name eth0 netns {machines[1].pid}")
            machines[1].configure(1500)
        wait_until(lambda before=before: chunks() > before + CHUNKS, f"the job after {outage}")


@slow
def test_an_outage_longer_than_the_timeout_is_named(lab: Lab):
    job = Job(lab, size=1, transport="udp")
    rank = job.start(0, program("library"), "endless", TEST_TIMEOUT_MS=2000)
    assert rank.stdout and "running" in rank.stdout.readline()
    lab.exec("h1", "ip", "link", "set", "eth0", "down")
    assert "interface eth0 did not work within 2" in (text := finish(rank).stdout)
    assert "it is down" in text


def test_a_udp_rank_may_have_any_address_and_port(site: Site):
    """These are the first byte and the ports that vhost ranks have."""
    machines = [site.behind_veth("one"), site.behind_veth("two")]
    machines[1].ip("link set eth0 address 56:11:22:33:44:55")
    machines[1]("sh", "-c", "echo 61000 65535 > /proc/sys/net/ipv4/ip_local_port_range")
    site.daemon("iface:one", "iface:two")
    command = (program("sumwire-perf"), "alltoall", "-b", "4K", "-e", "4K")
    for rank in [machine.start(*command, env=by_udp(r)) for r, machine in enumerate(machines)]:
        finish(rank)


def test_a_host_has_carrier_while_one_of_its_links_is_up(lab_up, tmp_path):
    topology = tmp_path / "two-links.yaml"
    topology.write_text(
        "hosts: [h1, h2]\nswitches: [{name: s1}, {name: s2}]\nlinks: [h1:s1, h1:s2, h2:s1, s1:s2]\n"
    )
    lab = lab_up(topology)
    lab.require_taps()

    def carriers() -> list[bool]:
        shown = (lab.exec(host, "ip", "link", "show", "eth0").stdout for host in ("h1", "h2"))
        return ["LOWER_UP" in text for text in shown]

    lab("link", "set", "h1:s1", "--down")
    assert carriers() == [True, True]
    lab("port", "set", "h1", "--switch", "s2", "--down")
    assert carriers() == [False, True]
    lab("link", "set", "h1:s1", "--up")
    assert carriers() == [True, True]
    lab.exec("h1", "ping", "-c1", "-i0.2", "-w30", lab.address("h2"))


def test_what_the_kernel_drops_at_a_tap_is_a_named_drop(site: Site):
    needs_taps()
    daemon = site.daemon("tap:one")
    one = site.behind_tap("one")
    count = one.link("eth0")["txqlen"] + 500
    daemon.pause()
    with one.raw_socket() as sender:
        for _ in range(count):
            sender.send(b"\xff" * 6 + one.mac + b"\x88\xb5" + bytes(50))
    daemon.process.send_signal(signal.SIGCONT)
    lost = one.link("eth0")["stats64"]["tx"]["dropped"]
    assert lost >= 500
    wait_for_value(daemon.drops, {"device_overrun": lost, "no_port": count - lost})


@slow
def test_a_lab_takes_more_than_a_thousand_communicators(lab_up):
    lab = lab_up("star:hosts=8", "--mtu", "1280")
    ran = lab.run("env", "TEST_COUNT=140", program("library"), "many")
    assert sorted(ran.stdout.splitlines()) == [f"{rank} ok: " for rank in range(8)]


def test_a_rank_is_told_of_its_own_limit_on_descriptors(lab: Lab):
    limited = ("prlimit", "--nofile=40:40", "env", "TEST_COUNT=20")
    told = lab.run(*limited, program("library"), "many", hosts="h1").stdout
    assert told.startswith("0 system: ") and "limit of 40 open files" in told


def test_the_arp_entries_of_a_large_lab_take_no_room_from_the_machine(lab_up):
    """Linux counts no entry that is `extern_learn` against gc_thresh3."""
    lab = lab_up("star:hosts=40", "--mtu", "1280")
    lab.require_taps()
    lab.exec("h1", "ping", "-c1", "-w30", lab.address("h40"))
    for host, other in ("h1", "h40"), ("h40", "h1"):
        entries = json.loads(lab.exec(host, "ip", "-4", "-j", "neigh").stdout)
        assert len(entries) == 39 and all("extern_learn" in entry for entry in entries)
        resolved = {entry["dst"]: entry["lladdr"] for entry in entries if "lladdr" in entry}
        assert resolved == {lab.address(other): lab.hosts[other]["mac"]}
