"""sumwire sim. Its times are virtual, so they are held to closed forms."""

import json
import shlex
import shutil

import numpy as np
import pytest
from harness import Sumwire, program
from tensors import Files

MIB = 1 << 20
STAR = "star:hosts=5"
CLOS = "leaf-spine:leaves=3,spines=2,hosts=6"
ONCE = "-n 1 -w 0"
COLLECTIVES = ["allreduce", "reduce", "broadcast", "reducescatter", "allgather"]


@pytest.fixture
def sim(sumwire):
    return lambda line, *args, **how: sumwire("sim", *shlex.split(line), *args, **how)


@pytest.fixture
def rows(sim):
    return lambda line, *args: json.loads(sim(line, "--json", *args).stdout)["results"]


@pytest.fixture
def row(rows):
    return lambda line, size="1M": rows(f"{ONCE} {line} -b {size} -e {size}")[0]


def wire_us(size, rate_bps=100e9):
    return size * 8 / rate_bps * 1e6


def test_hosts_are_ranked_as_given(sim, row):
    """Only h5 has a slow link. As the root it takes two messages, and otherwise sends one."""
    line = f"{STAR} incast --link h5:s1,rate=1G --hosts"
    for hosts, messages in ("h5,h2,h1", 2), ("h1,h[4-5]", 1), ("h[1-3]", 0.02):
        result = row(f"{line} {hosts}", size="1M")
        assert result["time_us"] == pytest.approx(messages * wire_us(MIB, 1e9), rel=0.05)
        assert result["bound_us"] == pytest.approx(result["time_us"], rel=0.05)
    for hosts, cause in ("h1,h1", "h1 twice"), ("h1,s1", "s1 is a switch"), ("h9", '"h9"'):
        assert cause in sim(f"{line} {hosts}", status=2).stderr


@pytest.mark.parametrize("pattern", ["dispatch", "combine"])
def test_tokens_go_to_their_experts(row, pattern):
    line = f"star:hosts=4 {pattern} -d bf16 --hidden 256"
    # With top-k of all experts, every rank gets two copies of each token of the three others.
    everywhere = row(f"{line} --experts 8 --top-k 8", size="256K")
    assert (everywhere["imbalance"], everywhere["wrong"]) == (1, 0)
    assert everywhere["bound_us"] == pytest.approx(wire_us(6 * MIB / 4) + 2, rel=0.01)
    # By Zipf's law, the first of four experts gets 1 / (1 + 1/2 + 1/3 + 1/4) of the tokens.
    skewed = row(f"{line} --top-k 1 --skew 1", size="2M")
    assert skewed["imbalance"] == pytest.approx(4 * 12 / 25, rel=0.03)
    assert skewed["bound_us"] == pytest.approx(wire_us(3 * 2 * MIB * 12 / 25), rel=0.03)
    for result in everywhere, skewed:
        assert result["bound_us"] <= result["time_us"] <= 1.1 * result["bound_us"]
    # Dispatch gathers the copies on the popular rank, and combine sends them from there.
    sent = 3 * 12 / 25 if pattern == "combine" else 22 / 25
    assert skewed["tx_bytes_per_host"] == pytest.approx(sent * 2 * MIB, rel=0.08)


def test_whose_time_is_shown(row):
    """Rank 4 is 100 us further from the switch. All wait for its part; it waits for the result."""
    line = f"{STAR} allreduce --link h5:s1,delay=101us"
    times = [row(f"{line} -a {average}", size=8)["time_us"] for average in range(4)]
    assert times == pytest.approx([102, 122, 102, 202], abs=0.1)


def test_calls_that_do_not_block_overlap(row):
    """A call takes a round trip of 200 us, and ten at once take no longer."""
    line = f"{STAR} allreduce --delay 100us -n 5 -m 2"
    results = [row(f"{line} -z {blocking}", size=8) for blocking in range(4)]
    assert [each["time_us"] for each in results] == pytest.approx([20, 200, 200, 100], abs=0.1)
    assert [each["wrong"] for each in results] == [0] * 4


def test_every_root_unchecked(rows):
    results = rows(f"{STAR} incast -r all -c 0 -b 64K -e 64K --link h5:s1,rate=1G {ONCE}")
    assert [(each["root"], each["wrong"]) for each in results] == [(n, None) for n in range(5)]
    # The slow link carries one message, or to its own host four.
    times = [each["time_us"] / wire_us(64 << 10, 1e9) for each in results]
    assert times == pytest.approx([1, 1, 1, 1, 4], rel=0.05)


@pytest.mark.parametrize("algo", ["switch", "direct", "ring"])
@pytest.mark.parametrize("pattern", COLLECTIVES)
def test_collectives_in_every_type(rows, pattern, algo):
    cases = "-d all -o all -b 3 -e 30003 -i 30000"
    results = rows(f"{CLOS} {pattern} --algo {algo} -r 4 {cases} {ONCE}")
    assert len(results) == 2 * (6 * 5 + 8 * 11 if "reduce" in pattern else 14)  # floats, integers
    assert {(row["algo"], row["wrong"]) for row in results} == {(algo, 0)}


@pytest.mark.parametrize("pattern", ["alltoall", "alltoall --uneven", "permutation", "incast -r 3"])
def test_host_to_host_patterns_under_loss(row, pattern):
    result = row(f"{CLOS} {pattern} -d e4m3 --loss 2% --duplicate 2% --jitter 2us")
    assert (result["algo"], result["op"], result["wrong"]) == ("direct", "none", 0)
    assert result["retransmissions"] > 0
    assert result["drops"]["link_loss"] > 0


@pytest.mark.parametrize(
    ("line", "tensors"),
    [
        ("allreduce", 1),
        ("allreduce --algo direct", 2 * 4 / 5),
        ("allreduce --algo ring", 2 * 4 / 5),
        ("allgather --algo ring", 4 / 5),
        ("permutation", 1),
        ("incast", 4),
    ],
)
def test_time_is_that_of_the_busiest_link(row, line, tensors):
    result = row(f"{STAR} {line}", "8M")
    assert 1 < result["time_us"] / wire_us(tensors * 8 * MIB) < 1.1


def test_a_small_call_takes_one_round_trip(row):
    assert 2 < row(f"{STAR} allreduce", 8)["time_us"] < 2.1
    assert 20 < row(f"{STAR} barrier --delay 10us")["time_us"] < 20.1


def test_the_topology_and_the_options_outrank_the_defaults(row, tmp_path):
    path = tmp_path / "slow.yaml"
    path.write_text("hosts: 2\nlink_defaults: {rate: 1G}\n")
    for line, rate_bps in [(path, 1e9), (f"{path} --rate 10G", 10e9)]:
        result = row(f"{line} allreduce")
        assert 1 < result["time_us"] / wire_us(MIB, rate_bps) < 1.05
        assert 1 < result["tx_bytes_per_host"] / MIB < 1.03


def test_the_seed_decides_everything(sim):
    line = f"{CLOS} permutation -b 1M -e 1M --loss 1% --jitter 1us --json --seed"
    first, again, other = (sim(f"{line} {seed}").stdout for seed in (7, 7, 8))
    assert first == again
    assert json.loads(first)["partners"] != json.loads(other)["partners"]


def test_a_link_changes_from_the_start_or_on_time(row):
    def time_us(links):
        return row(f"{STAR} allreduce {links}", "4M")["time_us"]

    clean = time_us("")
    assert time_us("--link s1:h2,rate=50G") == pytest.approx(2 * clean, rel=0.02)
    slowed = time_us("--link h2:s1,rate=50G,at=100us")
    assert slowed == pytest.approx(2 * clean - 100, rel=0.03)
    mended = time_us("--link 'h2:s1, at=200us, rate=100G' --link h2:s1,rate=50G,at=100us")
    assert mended == pytest.approx(clean + 50, rel=0.03)


def test_a_dead_link_is_routed_around(row):
    result = row(f"{CLOS} alltoall --link leaf1:spine1,down,at=20us")
    assert result["drops"]["link_down"] > 0
    assert result["retransmissions"] > 0


def test_the_counters_explain_an_incast(row):
    told = row("star:hosts=33 incast", "256K")
    assert told["ecn_marks"] > 0
    assert told["retransmissions"] >= told["trims"] > 0
    hidden = row("star:hosts=33 incast --trim off --ecn off", "256K")
    assert (hidden["ecn_marks"], hidden["trims"]) == (0, 0)


def test_a_change_that_never_came_is_told(sim):
    assert "ended before --link" in sim(f"{STAR} barrier --link h1:s1,down,at=1s").stderr


@pytest.mark.parametrize("pattern", ["allreduce", "permutation"])
@pytest.mark.parametrize("change", ["down", "down,at=10us", "mtu=1500"])
def test_a_job_that_cannot_finish_fails(sim, pattern, change):
    failure = sim(f"{STAR} {pattern} -b 1M -e 1M --json --link h3:s1,{change}", status=1)
    cause = json.loads(failure.stdout)["error"]
    assert "rank 2" in cause
    assert cause in failure.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--link h1:s1,down,at=10us", "rank 0 (h1) is cut off: h1 has no working link"),
        ("--link h4:s1,down,at=10us --algo ring", "rank 3 (h4) is cut off: h4 has no working link"),
        ("--link h1:s1,down,at=10us --timeout 10ms", "rank 0 (h1) is cut off"),
        ("--link h1:s1,loss=100%,at=10us", "rank 0 (h1) has been silent"),
        ("--link h1:s1,down", "rank 0 has not joined"),
    ],
)
def test_the_error_is_of_a_rank_that_the_switch_reached(sim, line, cause):
    assert cause in sim(f"{STAR} allreduce -b 1M -e 1M {line}", status=1).stderr


def test_with_all_ranks_cut_off_the_error_is_their_own(sim):
    cuts = "--link h1:s1,down,at=10us --link h2:s1,down,at=10us"
    failure = sim(f"star:hosts=2 allreduce -b 1M -e 1M {cuts}", status=1)
    assert "the switch does not answer rank" in failure.stderr


@pytest.mark.parametrize("words", [("sim", STAR, "barrier"), ("replay", "/dev/null")])
def test_a_missing_offline_program_is_named(sumwire, tmp_path, words):
    alone = Sumwire(sumwire.env, [shutil.copy(program("sumwire"), tmp_path)])
    assert f"cannot find sumwire-offline, which runs {words[0]}" in alone(*words, status=1).stderr


def test_no_room_shows_as_direct(sim, tmp_path):
    path = tmp_path / "small.yaml"
    path.write_text("switches: [{name: s1, tree_buffers: 0}]\nhosts: 3\n")
    line = f"{path} allreduce -e 8 --json"
    fallen = sim(line)
    assert json.loads(fallen.stdout)["results"][0]["algo"] == "direct"
    assert fallen.stderr.count("direct") == 1
    assert "s1" in sim(line, status=1, env={"SUMWIRE_STRICT": "1"}).stderr


def test_the_table(sim):
    lines = sim(f"{STAR} reduce -r 1 -b 1K -e 2K -d bf16 -o max").stdout.splitlines()
    assert "reduce on 5 ranks with root 1 of star:hosts=5, simulated: algo switch" in lines[0]
    assert [line.split()[:4] for line in lines if not line.startswith("#")] == [
        ["1024", "512", "bf16", "max"],
        ["2048", "1024", "bf16", "max"],
    ]
    assert lines[-3:] == [
        "# retransmissions 0, timeouts 0, trims 0, ECN marks 0",
        "# drops: none",
        "# wrong elements: 0 OK",
    ]


@pytest.mark.parametrize("pattern", [*COLLECTIVES, "alltoall"])
def test_files_against_numpy(sim, tmp_path, pattern):
    files = Files(tmp_path, pattern, ranks=5)
    sim(f"{STAR} {pattern}", *files.arguments)
    files.check()


def test_files_must_fit_the_pattern(sim, tmp_path):
    for rank in range(2):
        np.zeros(3 + 2 * rank, "<f4").tofile(tmp_path / f"in.{rank}")
    for name, pattern, cause in [
        ("in.{rank}", "allreduce", "rank 0 has 12 bytes and rank 1 has 20"),
        ("in.0", "reducescatter", "3 elements are not 2 equal parts"),
        ("none", "reduce", "No such file"),
    ]:
        assert cause in sim(f"star:hosts=2 {pattern} --input", tmp_path / name, status=1).stderr


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("", 2, "name a topology and a pattern"),
        ("allreduce", 2, "name a topology and a pattern"),
        (f"{STAR} gather", 2, "no pattern"),
        (f"{STAR} reduce -r 5", 2, "ranks are 0 to 4"),
        ("star:hosts=1 permutation", 2, "two ranks"),
        (f"{STAR} barrier --rate fast", 2, "--rate"),
        (f"{STAR} barrier --link h1:s1,at=1us", 2, "say what changes"),
        (f"{STAR} barrier --link h1:s1,broken", 2, "broken"),
        (f"{STAR} barrier --link h1:s1,down,at=soon", 2, "soon"),
        (f"{STAR} barrier --link h1:h2,down", 1, "h1"),
        ("nowhere.yaml barrier", 1, "nowhere.yaml"),
    ],
)
def test_mistakes_are_named(sim, line, status, cause):
    failure = sim(line, "--json", status=status)
    assert cause in failure.stderr
    assert cause in json.loads(failure.stdout)["error"]


def test_help_lists_all_kinds_of_option(sim, sumwire):
    text = sim("--help").stdout
    assert all(word in text for word in ("--minbytes", "--balance", "--link", "incast"))
    assert sumwire.json("sim", STAR, "barrier")["ranks"] == 5
