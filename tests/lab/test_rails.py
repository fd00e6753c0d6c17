"""Hosts with a scale-up network and rails: live, simulated, shown and drawn."""

import numpy
import pytest
from harness import program, slow
from jobs import Job
from test_forwarding import transfer
from test_mcast import copies, hosts_of  # noqa: F401
from test_mpi import mpirun, ranks, report

MIB = 1 << 20
# h1, h3 and h5 are a node, so that h2 is in another node and on another rail than h3.
NO_SPINE = """
hosts: 6
switches: [up1, up2, "leaf[1-3]"]
links:
  - {ends: "h[1-5/2]:up1", rate: 4G}
  - {ends: "h[2-6/2]:up2", rate: 4G}
  - {ends: "h[1,4,3,6,5,2]:leaf[1-3]", blocks: 3, rate: 1G}
"""


def sent(lab, switch):
    return sum(port["tx_bytes"] for port in lab.json("port", "list", "--switch", switch)["ports"])


@slow
def test_rails_need_no_spine(lab_up, hosts_of, tmp_path):  # noqa: F811
    (tmp_path / "rails.yaml").write_text(NO_SPINE)
    lab = lab_up(tmp_path / "rails.yaml")
    transfer(lab, lab.address("h2"), tmp_path)
    assert sent(lab, "leaf3") > 3 * MIB > sent(lab, "leaf1") + sent(lab, "leaf2")
    hosts = hosts_of(lab)  # after the transfer, which would fill their sockets
    assert copies(hosts, "239.1.2.3") == [1] * 5
    lab.run(program("sumwire-perf"), "alltoall", "-b", "192K", "-e", "192K", "-n", 1)
    job = Job(lab, "t", ",".join(lab.hosts))
    assert [stripe["root"] for stripe in job.show()["stripes"]] == ["leaf1", "leaf2", "leaf3"]
    lab("link", "set", "h1:leaf1", "--down")
    job.assert_progress()
    lab.exec("h1", "ping", "-c1", "-w10", lab.address("h6"))
    assert copies(hosts, "239.1.2.3", b"by the other rails") == [1] * 5
    job.delete()


@slow
def test_a_lab_of_two_nodes(lab_up):
    lab = lab_up("dgx-h100:nodes=2", "--scale-up-rate", "9G", "--rate", "1G")
    rates = {link["name"]: link["rate_bps"] for link in lab.json("link", "list")["links"]}
    assert (rates["h9:nvs2"], rates["h9:leaf1"]) == (9e9, 1e9)
    lab.run(program("sumwire-perf"), "allreduce", "-b", "1M", "-e", "1M", "-n", 1)
    assert min(sent(lab, f"leaf{rail}") for rail in range(1, 9)) > MIB / 8
    lab.require_taps()
    assert report(mpirun(lab, *ranks("sum"))) == {("Allreduce", "switch"): 16}


def time_us(sumwire, topology, pattern, size, *options):
    once = ("-b", size, "-e", size, "-n", 1, "-w", 0)
    (row,) = sumwire.json("sim", topology, pattern, *once, *options)["results"]
    assert not row["wrong"]
    return row["time_us"]


@pytest.mark.parametrize("spine", ["on", "off"])
def test_an_all_reduce_fills_every_rail(sumwire, spine):
    """A node's eight rails carry 400 GB/s, and six links of 1 us lie between call and result."""
    ideal_us = 16 * MIB / 400e3 + 6
    preset = f"dgx-h100:nodes=2,spine={spine}"
    assert 1 < time_us(sumwire, preset, "allreduce", "16M", "--timing-only") / ideal_us < 1.15


def test_a_tree_takes_no_rail_that_the_hosts_could_not(sumwire):
    """h9 is alone in its node, so the tensor crosses its one rail of 50 GB/s."""
    call = ("dgx-h100:nodes=2", "allreduce", "16M", "--hosts", "h[1-9]", "--timing-only")
    for algo in "switch", "hosts":
        assert 1 < time_us(sumwire, *call, "--algo", algo) / (16 * MIB / 50e3) < 1.15


def test_the_hosts_give_the_bits_of_the_switches(sumwire, tmp_path):
    for rank in range(6):
        numpy.random.default_rng(rank).standard_normal(16384, "f4").tofile(tmp_path / f"in{rank}")

    def results(*options):
        files = ("--input", tmp_path / "in{rank}", "--output", tmp_path / "{rank}")
        hosts = ("--hosts", "h[1-3],h12,h17,h24")
        sumwire("sim", "dgx-h100:nodes=3,spine=off", "allreduce", *hosts, *files, *options)
        return {(tmp_path / str(rank)).read_bytes() for rank in range(6)}

    (switch,) = results()
    assert results("--algo", "direct") == {switch}
    assert results("--link", "h1:leaf1,down") == {switch}


def test_domains_and_rails_are_shown(sumwire):
    def shown(*words):
        lines = sumwire("topo", "show", *words).stdout.splitlines()
        return [line.split(maxsplit=1)[1] for line in lines if line.startswith(("Dom", "Rails"))]

    assert shown("dgx-h100:nodes=4") == ["4, switched at 3.6T", "8, of 400G"]
    assert shown("dgx-h100:nodes=4", "--rate", "1G") == ["4, switched at 1G", "8, of 1G"]
    assert shown("gaudi3:nodes=2") == ["2, a mesh at 600G", "8, of 600G"]
    assert shown("torus:x=3,y=5") == ["1, a torus of 5 x 3 at 360G", "-"]
    dot = sumwire("topo", "draw", "dgx-h100:nodes=2").stdout
    assert 'label="h11\\ndomain 2, rail 3"' in dot
    assert "A line to a scale-up switch: 3.6T\\nA line from hosts: 400G" in dot
    refusal = sumwire.fails("topo", "show", "nvl72", "--scale-up-rate", "1G")
    assert "--scale-up-rate: this fabric has one network; use --rate" in refusal
