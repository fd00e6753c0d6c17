"""sumwire-perf in a lab, and through it the switch's results against numpy and the vectors."""

import json
import re
import shlex
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from harness import Sumwire, finish, program, slow, wait_until
from ranks import TRANSPORTS, Job, await_no_trees, need_taps
from tensors import Files

VECTORS = Path(__file__).resolve().parents[1] / "vectors"
SIZES = {"f32": 4, "bf16": 2, "e4m3": 1, "e5m2": 1, "f16": 2, "f64": 8, "i32": 4, "i64": 8}
OPS = ["sum", "min", "max", "avg"]
INTEGER_OPS = ["band", "bor", "bxor", "land", "lor", "lxor"]
# So long that an error which waited for it would fail the test instead.
NO_TIMEOUT = ("--timeout", "10min")


def perf(*args):
    return (program("sumwire-perf"), *args)


def rows(lab, *args):
    return json.loads(lab.run(*perf(*args, "--json")).stdout)["results"]


def file_arguments(folder, inputs):
    for rank, data in enumerate(inputs):
        if data is not None:
            (folder / f"in.{rank}").write_bytes(bytes(data))
    return ("allreduce", "--input", folder / "in.{rank}", "--output", folder / "out.{rank}")


def reduce_files(lab, folder, inputs, *args):
    lab.run(*perf(*file_arguments(folder, inputs), *args))
    (output,) = {(folder / f"out.{rank}").read_bytes() for rank in range(len(inputs))}
    return output


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_every_type_and_operator(lab, transport):
    if transport == "udp":
        need_taps(lab)
    command = perf("allreduce", *shlex.split("-b 100K -e 100K -n 2 -w 0 -d all -o all --json"))
    report = json.loads(lab.run("env", f"SUMWIRE_TRANSPORT={transport}", *command).stdout)
    assert (report["transport"], report["ranks"]) == (transport, 3)
    results = report["results"]
    floats = ["f32", "bf16", "e4m3", "e5m2", "f16", "f64"]
    integers = [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)]
    expected = [(name, op) for name in floats + integers for op in (*OPS, "prod")]
    expected += [(name, op) for name in integers for op in INTEGER_OPS]
    assert sorted((r["type"], r["op"]) for r in results) == sorted(expected)
    for row in results:
        assert (row["bytes"], row["wrong"], row["algo"]) == (102400, 0, "switch")
        assert 0 < row["time_us"] <= row["p99_us"]
        assert row["tx_bytes_per_host"] > row["bytes"]
    assert lab.json("counters")["switches"]["s1"]["chunks_reduced"] > 118 * 2 * 102400 // 9000


@pytest.mark.parametrize(
    ("algo", "options"), [("switch", ["--in-place"]), ("direct", ["--in-place"]), ("ring", [])]
)
def test_every_collective(lab, algo, options):
    common = (*shlex.split("-b 100K -e 100K -n 2 -w 0 -d bf16 -r 2 --algo"), algo, *options)
    # A third of 100K, cut to a multiple of 16 bytes, is 34,128.
    sizes = {"reduce": 102400, "broadcast": 102400, "reducescatter": 102384, "allgather": 102384}
    for pattern, size in sizes.items():
        (row,) = rows(lab, pattern, *common)
        assert (row["bytes"], row["algo"], row["wrong"]) == (size, algo, 0), pattern


def test_host_to_host_patterns(lab):
    patterns = ["alltoall", "alltoall --uneven", "permutation", "incast"]
    for pattern in [*patterns, "dispatch --skew 1", "combine"]:
        (row,) = rows(lab, *shlex.split(f"{pattern} -b 300K -e 300K -n 2 -w 0"))
        assert (row["algo"], row["wrong"]) == ("direct", 0), pattern
        assert row["tx_bytes_per_host"] > row["bytes"] / 2


def test_other_patterns_take_files(lab, tmp_path):
    for pattern in ["reduce", "broadcast", "reducescatter", "allgather", "alltoall"]:
        (tmp_path / pattern).mkdir()
        files = Files(tmp_path / pattern, pattern, ranks=3)
        lab.run(*perf(pattern, *files.arguments))
        files.check()


def test_sizes_are_cut_to_whole_elements(lab):
    results = rows(lab, "allreduce", *shlex.split("-b 3 -e 30 -f 3 -n 1 -w 0 -d double --in-place"))
    assert [(r["bytes"], r["count"], r["wrong"]) for r in results] == [
        (0, 0, 0),
        (8, 1, 0),
        (24, 3, 0),
    ]


def test_the_table_is_printed_once(lab):
    lines = lab.run(*perf("allreduce", "-e", "16", "-d", "bf16")).stdout.splitlines()
    table = [line.split() for line in lines if not line.startswith("#")]
    assert [row[:4] + row[-1:] for row in table] == [
        ["8", "4", "bf16", "sum", "0"],
        ["16", "8", "bf16", "sum", "0"],
    ]
    assert lines[-1].endswith("0 OK")


def test_barrier(lab):
    (row,) = rows(lab, "barrier", "-n", "50")
    assert (row["bytes"], row["type"], row["wrong"]) == (0, "none", 0)


def test_a_rank_alone_needs_no_job(lab):
    finish(Job(lab, size=1).start(0, *perf("allreduce", "-e", "1K"), SUMWIRE_JOB=""))


def test_two_runs_at_once(lab):
    command = perf("allreduce", "-b", "64K", "-e", "64K", "-n", "200", "--json")
    runs = [lab.start("lab", "run", "--", *command) for _ in range(2)]
    reports = [json.loads(finish(run).stdout) for run in runs]
    assert reports[0]["tree"] != reports[1]["tree"]


def test_a_wrong_result_is_counted_and_fails(lab):
    """Ranks of different seeds give other data than their neighbour expects."""
    job = Job(lab, size=2)
    arguments = shlex.split("allreduce -b 4000 -e 4000 -n 1 -w 0 -d i64 --json")
    first, second = (job.start(rank, *perf(*arguments, "--seed", rank)) for rank in range(2))
    finish(second, status=1)
    result = finish(first, status=1)
    assert json.loads(result.stdout)["results"][0]["wrong"] == 1000
    assert "1000 results were wrong" in result.stderr


def test_with_no_check_a_wrong_result_is_not_seen(lab):
    job = Job(lab, size=2)
    arguments = shlex.split("allreduce -b 4000 -e 4000 -n 1 -w 0 -d i64 -c 0")
    first, second = (job.start(rank, *perf(*arguments, "--seed", rank)) for rank in range(2))
    finish(second)
    table = finish(first).stdout
    assert " N/A\n" in table and "not checked" in table


@pytest.mark.parametrize("options", ["-z 0 -a 1", "-z 1 -a 0 -u 1", "-z 2 -a 2", "--in-place -a 3"])
def test_the_options_of_nccl_tests(lab, options):
    line = f"reduce -b 20K -e 20K -n 10 -m 8 -w 0 -t 1 -g 1 -r all -S 1 {options}"
    results = rows(lab, *shlex.split(line))
    assert [(row["root"], row["wrong"]) for row in results] == [(0, 0), (1, 0), (2, 0)]
    for row in results:
        assert row["time_us"] > 0 and row["tx_bytes_per_host"] > row["bytes"]
        assert re.fullmatch(r"[\d-]{10} [\d:]{8}", row["timestamp"])
    assert lab.json("counters")["switches"]["s1"]["chunks_reduced"] >= 3 * 80 * 3


@pytest.mark.parametrize(("name", "dtype"), [("f32", "<f4"), ("f16", "<f2")])
def test_files_against_numpy(lab, tmp_path, name, dtype):
    inputs = np.random.default_rng(1).normal(0, 100, (3, 200_001)).astype(dtype)
    a, b, c = inputs.astype(np.float32)
    total = (a + b) + c
    expected = {"sum": total, "avg": total / np.float32(3)}
    expected |= {"min": inputs.min(axis=0), "max": inputs.max(axis=0)}
    for op in OPS:
        output = reduce_files(lab, tmp_path, inputs, "-d", name, "-o", op)
        assert output == expected[op].astype(dtype).tobytes(), op


@slow
def test_files_against_the_vectors(lab_up, tmp_path):
    lab = lab_up("star:hosts=8")
    columns = {5: ["--no-saturate"], 4: [], 8: ["-o", "min"], 9: ["-o", "max"]}
    for name, size in SIZES.items():
        cases = defaultdict(list)
        for line in (VECTORS / f"reduce_{name}.txt").read_text().splitlines():
            if not line.startswith("#"):
                cases[int(line.split()[1], 16)].append(line.split())

        def column(index, size=size, cases=cases[8]):
            return b"".join(int(case[index], 16).to_bytes(size, "little") for case in cases)

        inputs = [column(10 + rank) for rank in range(8)]
        assert inputs[0]
        for index, args in columns.items():
            assert reduce_files(lab, tmp_path, inputs, "-d", name, *args) == column(index), name


def test_the_report_counts_saturated_results(lab, tmp_path):
    """In E4M3, three 256s saturate and three 1s do not."""
    _, *files = file_arguments(tmp_path, [b"\x78\x38\xf8" * 4000] * 3)
    for pattern in "allreduce", "reduce", "reducescatter":
        (row,) = rows(lab, pattern, *files, "-d", "e4m3")
        assert row["saturated"] == 8000, pattern
    assert rows(lab, "allreduce", *files, "-d", "e4m3", "--no-saturate")[0]["saturated"] == 0
    simulated = lab(
        "sim", "leaf-spine:leaves=3,spines=1,hosts=3", "allreduce", *files, "-d", "e4m3"
    )
    assert "# saturated elements: 8000\n" in simulated.stdout


def test_empty_files(lab, tmp_path):
    assert reduce_files(lab, tmp_path, [b""] * 3) == b""


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (None, r"cannot read .*in\.2: No such file"),
        (bytes(7), r"in\.2: 7 bytes are not whole f32 elements"),
        (bytes(80000), r"differ in length.*rank 2"),
        (b"", r"differ in length.*rank 2"),
    ],
    ids=["missing", "ragged", "longer", "empty"],
)
def test_a_bad_file_is_named_to_every_rank(lab, tmp_path, last, cause):
    job = Job(lab)
    arguments = file_arguments(tmp_path, [bytes(8), bytes(8), last])
    for rank in [job.start(rank, *perf(*arguments, *NO_TIMEOUT)) for rank in range(3)]:
        assert re.search(cause, finish(rank, status=1).stderr)
    assert not list(tmp_path.glob("out.*"))
    await_no_trees(lab)


def test_an_output_that_cannot_be_written_fails(lab, tmp_path):
    arguments = (*file_arguments(tmp_path, [bytes(8)] * 3), "--output", tmp_path / "no/{rank}")
    assert "cannot write" in lab.run(*perf(*arguments), status=1).stderr


@pytest.mark.parametrize(
    ("args", "env", "cause"),
    [
        (["-d", "i32"], {}, "type"),
        (["-o", "max"], {}, "operator"),
        (["-b", "64", "-e", "64"], {}, "length"),
        (["--no-saturate"], {}, "saturation"),
        ([], {"WORLD_SIZE": 4}, "size"),
    ],
)
def test_ranks_that_differ_are_all_told_how(lab, args, env, cause):
    job = Job(lab)
    common = perf("allreduce", "-e", "8", *NO_TIMEOUT)
    ranks = [job.start(0, *common), job.start(1, *common), job.start(2, *common, *args, **env)]
    for rank in ranks:
        assert f"ranks differ in {cause}" in finish(rank, status=1).stderr


def test_a_rank_that_never_joins_is_named(lab):
    job = Job(lab)
    first = job.start(0, *perf("barrier", "--json", *NO_TIMEOUT))
    wait_until(lambda: lab.json("tree", "list")["trees"], "rank 0 to join")
    second = job.start(1, *perf("barrier", "--timeout", "1s"))
    assert "rank 2 has not joined" in finish(second, status=1).stderr
    assert "rank 2 has not joined" in json.loads(finish(first, status=1).stdout)["error"]


def test_a_size_beyond_memory_is_refused(lab):
    failure = lab.run(*perf("allreduce", "-e", "100000G", *NO_TIMEOUT), status=1)
    assert "not enough memory" in failure.stderr


def test_usage_outside_a_lab():
    command = Sumwire({}, perf())
    assert "--minbytes" in command("--help").stdout
    assert "sumwire lab run" in command.fails("allreduce", status=2)
    assert "no pattern" in command.fails("gather", status=2)
    place = {"RANK": "0", "WORLD_SIZE": "1"}
    assert "SUMWIRE_VHOST" in command.fails("allreduce", env=place)
    assert "RANK: " in command.fails("allreduce", status=2, env={**place, "RANK": "1"})


def test_a_bypass_attachment_gets_no_advice_on_socket_buffers(lab):
    words = perf("allreduce", "-e", 8, "-n", 1, "--lanes", 512)
    assert not lab.run("env", "SUMWIRE_TRANSPORT=vhost", *words).stderr
