"""Messages and remote memory: the API (library_messages.c, library_windows.c), and the patterns."""

import json

import pytest
from harness import program, slow
from ranks import TRANSPORTS, Job, await_no_trees, outputs
from watching import interrupt, listen

PATTERNS = ["sendrecv", "put", "get", "atomic", "accumulate", "multistore", "loadreduce"]
BAD_LINKS = ("--loss", "2%", "--duplicate", "2%", "--jitter", "50us")


def start(lab, scenario, size=3, transport="vhost", **env):
    job = Job(lab, size, transport)
    return [job.start(rank, program("library"), scenario, **env) for rank in range(size)]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_every_operation_across_bad_links(lab_up, transport):
    lab = lab_up("leaf-spine:leaves=2,spines=2,hosts=4", *BAD_LINKS)
    outputs(start(lab, "messages", 3, transport))
    outputs(start(lab, "windows", 4, transport))
    await_no_trees(lab)


def test_one_rank_and_a_job_without_a_tree(lab):
    outputs(start(lab, "windows", 1))
    outputs(start(lab, "windows", SUMWIRE_ALGO="direct"))


@pytest.mark.parametrize(
    ("sender", "told"),
    [
        ("closes", 'peer: tree "unmatched": rank 1 closed without matching a receive'),
        ("sends-more", "rank 1 sends 28 bytes with tag 3 to rank 0, whose receive has room for 20"),
        ("waits", "receive from rank 1 with tag 3 made no progress for 200ms: no send matches it"),
    ],
)
def test_a_receive_that_cannot_finish_says_why(lab, sender, told):
    receiver, other = outputs(start(lab, "unmatched", 2, TEST_SENDER=sender))
    assert told in receiver
    assert sender == "closes" or told in other


@slow
def test_ranks_go_on_without_one_that_has_closed(lab):
    first, _, third = outputs(start(lab, "leaver"))
    assert first.startswith("peer:") and "rank 1 (h2) closed without making call 2" in first
    assert third == 'peer: tree "leaver": rank 1 refused a get, as it has closed'


def test_a_calibrated_host_takes_as_long_for_a_load_as_for_a_reduce(sumwire):
    options = ("-b", "16K", "-e", "16K", "-n", 1, "--calibrated")
    reduce, load = (
        sumwire.json("sim", "dgx-h100:nodes=1", pattern, *options)["results"][0]["time_us"]
        for pattern in ("reduce", "loadreduce")
    )
    assert reduce < load < 1.2 * reduce


@slow
def test_a_long_store_to_all_times_no_rank_out(lab_up):
    lab = lab_up("star:hosts=2", "--rate", "20M")
    lab.run("sumwire-perf", "multistore", "-b", "4M", "-e", "4M", "-n", 1, "-w", 0, "-T", 1)


def test_a_second_tree_that_does_not_fit_is_a_fallback_or_a_refusal(lab_up, tmp_path):
    topology = tmp_path / "small.yaml"
    topology.write_text("hosts: 3\nswitches:\n  - {name: s1, tree_buffers: 100}\n")
    lab = lab_up(topology)
    perf = ("sumwire-perf", "loadreduce", "-b", "64K", "-e", "64K", "-n", 1, "--lanes", 16)
    result = lab.run(*perf, "--json")
    assert json.loads(result.stdout)["results"][0]["algo"] == "direct"
    assert result.stderr.count("falling back to the direct") == 1
    assert "multimem" in lab.run("env", "SUMWIRE_STRICT=1", *perf, status=1).stderr


def test_the_example(lab):
    lines = lab.run(program("tickets")).stdout.splitlines()
    lists = {line.split("] ")[-1] for line in lines}
    assert len(lists) == 1 and sorted(map(int, lists.pop().split())) == list(range(len(lines)))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_pattern_live(lab, pattern):
    sweep = ("-b", 8, "-e", "256K", "-f", 32, "-n", 2, "-w", 1, "-m", 3, "-r", 1, "-d", "bf16")
    rows = json.loads(lab.run("sumwire-perf", pattern, *sweep, "--json").stdout)["results"]
    assert {row["wrong"] for row in rows} == {0}
    assert rows[-1]["bytes"] == (2 if pattern == "atomic" else 256 * 1024)
    assert rows[-1]["algo"] == ("switch" if pattern in PATTERNS[-2:] else "direct")


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_pattern_simulated(sumwire, pattern):
    size = 20000 if pattern != "atomic" else 0
    sweep = ("-b", 20000, "-e", 20000, "-d", "all", "-o", "all", "-n", 1, "-w", 0, "-r", 2)
    fabric = "leaf-spine:leaves=2,spines=2,hosts=4"
    rows = sumwire.json("sim", fabric, pattern, *sweep, "--loss", "3%", "--duplicate", "3%")[
        "results"
    ]
    assert {row["wrong"] for row in rows} == {0}
    assert all(row["time_us"] >= row["bound_us"] and row["bytes"] >= size for row in rows)


@pytest.mark.parametrize(("pattern", "key"), [("multistore", "tx"), ("loadreduce", "rx")])
def test_the_origin_of_a_multimem_operation_moves_its_bytes_once(sumwire, pattern, key):
    run = ("sim", "star:hosts=8", pattern, "-b", "1M", "-e", "1M", "-n", 1)
    checked, timed = (sumwire.json(*run, *more)["results"][0] for more in ([], ["--timing-only"]))
    assert 1 < checked[f"{key}_bytes_per_host"] / 2**20 < 1.02
    assert timed["time_us"] == checked["time_us"]


def test_the_trace_names_the_operations(lab):
    trace = listen(lab, "trace", "-c", 100, "udp[11] = 64 and udp[13] = 2")
    for pattern in ("put", "sendrecv"):
        lab.run("sumwire-perf", pattern, "-b", 16, "-e", 16, "-n", 1, "-w", 0)
    told = interrupt(trace).stdout
    for words in ("PUT at 128 of window 0", "SIGNAL_ADD at 0 of window 0", "EAGER with tag 0"):
        assert words in told
