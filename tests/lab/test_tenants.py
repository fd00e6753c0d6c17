"""Labs with VLANs: the hosts' addresses and routes, and jobs within and between tenants."""

import json
import os
from pathlib import Path

import pytest
import yaml
from harness import slow

EXAMPLE = Path(__file__).parents[2] / "examples/two-tenants.yaml"
PERF = ("sumwire-perf", "allreduce", "-b", "64K", "-e", "64K", "-n", "1", "-w", "0")


@pytest.fixture
def tenants(lab_up):
    lab = lab_up(EXAMPLE)
    lab.require_taps()
    return lab


def ip(lab, host, *words):
    return json.loads(lab.exec(host, "ip", "-j", *words).stdout)


def addresses(lab, host):
    (link,) = ip(lab, host, "address", "show", "eth0")
    return {f"{a['local']}/{a['prefixlen']}" for a in link["addr_info"] if a["scope"] == "global"}


def gateways(lab, host):
    return [
        r["gateway"] for v in ("-4", "-6") for r in ip(lab, host, v, "route", "show", "default")
    ]


def reaches(lab, host, *target):
    return lab.exec(host, "ping", "-c1", "-W1", *target, status=None).returncode == 0


def test_hosts_reach_their_own_tenant_by_name(tenants):
    assert addresses(tenants, "blue4") == {"10.2.2.2/24", "fd00:2:2::2/64"}
    assert gateways(tenants, "blue4") == ["10.2.2.254", "fd00:2:2::fe"]
    assert ip(tenants, "blue4", "link", "show", "eth0")[0]["mtu"] == 1500
    assert tenants.exec("blue4", "printenv", "SUMWIRE_MTU").stdout == "1500\n"
    for version in ("-4", "-6"):
        assert reaches(tenants, "red1", version, "red3")
        assert not reaches(tenants, "red1", version, "blue1")
    assert "not routed to each other" in tenants.fails("lab", "mpirun", "--", "true")


@slow
@pytest.mark.parametrize("transport", ["vhost", "udp"])
def test_jobs_run_within_a_tenant_only(tenants, transport):
    command = ("env", f"SUMWIRE_TRANSPORT={transport}", *PERF)
    for algorithm in ("switch", "direct"):
        tenants.run(*command, "--algo", algorithm, hosts="blue1,blue2,blue3,blue4")
    refused = tenants.run(*command, hosts="red1,blue1", status=None)
    assert refused.returncode == 1
    assert "are not routed to each other" in refused.stderr


@slow
@pytest.mark.skipif("TEST_OPENMPI_RANKS" not in os.environ, reason="no Open MPI")
def test_mpirun_between_subnets(tenants):
    ran = tenants("lab", "mpirun", "--hosts", "red1,red3", "--no-offload", "--", "hostname")
    assert sorted(ran.stdout.split()) == ["red1", "red3"]


@slow
def test_hosts_follow_an_applied_file(lab_up, tmp_path):
    tenants = lab_up(EXAMPLE, "--mtu", "4000", "--seed", "7")
    tenants.require_taps()
    text = EXAMPLE.read_text().replace("10.1.2.254/24", "10.1.9.1/25").replace("1:2::fe", "1:9::1")
    (tmp_path / "new.yaml").write_text(text.replace('[1-2]", vlan: 21', '[1-2]", vlan: 11'))
    tenants.exec("blue3", "ip", "route", "add", "192.0.2.0/24", "dev", "eth0")
    tenants("config", "apply", tmp_path / "new.yaml")
    assert addresses(tenants, "red3") == {"10.1.9.2/25", "fd00:1:9::2/64"}
    assert gateways(tenants, "red3") == ["10.1.9.1", "fd00:1:9::1"]
    assert tenants.exec("blue1", "printenv", "SUMWIRE_ADDRESS").stdout == "10.1.1.3\n"
    assert ip(tenants, "blue3", "route", "show", "192.0.2.0/24")
    for version in ("-4", "-6"):
        assert reaches(tenants, "blue1", version, "red3")
        assert not reaches(tenants, "blue1", version, "blue3")
    tenants.run(*PERF, hosts="blue1,red1,red3")


@slow
def test_ipv6_reaches_a_host_whose_ipv4_address_changed(tenants, tmp_path):
    assert reaches(tenants, "red1", "-6", "red3")
    (tmp_path / "new.yaml").write_text(EXAMPLE.read_text().replace("10.1.2.254/", "10.1.9.254/"))
    tenants("config", "apply", tmp_path / "new.yaml")
    assert reaches(tenants, "red1", "-6", "red3")


def test_a_shown_file_keeps_each_hosts_addresses_when_one_moves(tenants, tmp_path):
    shown = yaml.safe_load(tenants("config", "show").stdout)
    shown["hosts"][0] = {
        "name": "red[1-2]",
        "vlan": 12,
        "address": "10.1.2.11",
        "address6": "fd00:1:2::11",
    }
    (tmp_path / "new.yaml").write_text(yaml.safe_dump(shown))
    tenants("config", "apply", tmp_path / "new.yaml")
    assert addresses(tenants, "red3") == {"10.1.2.1/24", "fd00:1:2::1/64"}


@slow
def test_a_large_vlan_takes_no_room_in_the_neighbour_table(lab_up, tmp_path):
    (tmp_path / "large.yaml").write_text(
        "vlans: [{id: 7, subnet6: 'fd00::/64'}]\nhosts: [{name: 'h[1-17]', vlan: 7}]"
    )
    lab = lab_up(tmp_path / "large.yaml")
    lab.require_taps()
    assert reaches(lab, "h1", "-6", "h17")
    assert "extern_learn" in lab.exec("h1", "ip", "neigh", "show", "fd00::11").stdout
