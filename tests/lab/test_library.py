"""libsumwire against a live switch. The checks of each scenario are in library.c."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import FULL, descriptors_at_rest, finish, is_running, program, slow, wait_for_value
from ranks import TRANSPORTS, Job, await_no_trees, need_taps, outputs

ROOT = Path(__file__).resolve().parents[2]
CYCLES = 300 if FULL else 24


def run(lab, scenario, transport="vhost"):
    """Returns each rank's output, without the rank's number."""
    job = Job(lab, transport=transport)
    return outputs([job.start(rank, program("library"), scenario) for rank in range(3)])


def start_endless(job, scenario="endless", **options):
    """Returns the ranks and their pids, once all have finished a checked all-reduce."""
    ranks = [job.start(rank, program("library"), scenario, **options) for rank in range(3)]
    lines = [rank.stdout.readline() for rank in ranks]
    assert all("running" in line for line in lines), [finish(rank, None) for rank in ranks]
    return ranks, [int(line.split()[-1]) for line in lines]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_lengths_in_place_and_apart(lab, transport):
    assert run(lab, "shapes", transport) == [f"{transport} 9000"] * 3
    assert lab.json("counters")["switches"]["s1"]["chunks_reduced"] > 2 * 4 * 700001 // 9000
    await_no_trees(lab)


def test_transports_and_mtus_mix_on_bad_links(lab_up):
    lab = lab_up("star:hosts=3", "--loss", "2%", "--duplicate", "2%", "--jitter", "50us")
    need_taps(lab)
    job = Job(lab)
    settings = [{"SUMWIRE_TRANSPORT": "udp"}, {"SUMWIRE_MTU": 4000}, {"SUMWIRE_ADDRESS": ""}]
    ranks = [job.start(r, program("library"), "shapes", **env) for r, env in enumerate(settings)]
    assert [finish(r).stdout for r in ranks] == ["0 udp 4000\n", "1 vhost 4000\n", "2 vhost 4000\n"]


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_background_progress_threads_and_costs(lab, transport):
    for scenario in ["asynchronous", "shared-by-threads", "frugal"]:
        run(lab, scenario, transport)


def test_bad_arguments_leave_the_communicator_working(lab):
    run(lab, "invalid")


def test_threads_of_one_process_as_ranks(lab):
    lab.run(program("library"), "ranks-in-threads", hosts="h1")


@slow
def test_idle_ranks_keep_their_lease_and_sleep(lab):
    run(lab, "idle")


def test_abort_ends_a_call_of_another_thread_and_tells_the_others(lab):
    first, *others = run(lab, "aborted")
    assert first == 'aborted: tree "aborted": 100% out of patience'
    for text in others:
        assert re.fullmatch(r"peer: .*rank 0 \(h1.*100% out of patience", text)


@slow
def test_a_rank_that_never_sends_is_named(lab):
    texts = run(lab, "silent")[:2]
    assert all("rank 2" in text for text in texts), texts
    assert any(text.startswith("timeout: ") for text in texts), texts


def test_a_rank_that_closes_early_is_named(lab):
    for text in run(lab, "closes-early")[:2]:
        assert re.match(r"peer: .*rank 2 .*closed", text)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_killed_rank_is_named_and_its_tree_freed(lab, transport):
    ranks, pids = start_endless(Job(lab, transport=transport))
    os.kill(pids[2], signal.SIGKILL)
    for rank in ranks[:2]:
        assert re.search(r"peer: .*rank 2 \(h3", finish(rank).stdout)
    await_no_trees(lab)


def test_a_forked_child_does_not_keep_its_parent_alive(lab):
    job = Job(lab)
    others = [job.start(r, program("library"), "endless", TEST_TREE="forks") for r in (0, 1)]
    parent = job.start(2, program("library"), "forks", stdin=subprocess.PIPE)
    pid = int(parent.stdout.readline().split()[-1])
    assert all("running" in rank.stdout.readline() for rank in others)
    child = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
    os.kill(pid, signal.SIGKILL)
    for rank in others:
        assert re.search(r"peer: .*rank 2 .*process ended", finish(rank).stdout)
    assert is_running(child)


@pytest.mark.parametrize("transport", TRANSPORTS)
@slow
def test_calls_fail_when_the_daemon_dies(lab, transport):
    ranks, _ = start_endless(Job(lab, transport=transport), TEST_TIMEOUT_MS=2000)
    lab.kill_daemon()
    for rank in ranks:
        assert re.search(r"system: .*sumwired has ended", finish(rank).stdout)


def test_a_second_job_cannot_take_the_name(lab):
    ranks, _ = start_endless(Job(lab))
    second = ("--grace", "50s", "--", program("sumwire-perf"), "barrier", "--tree", "endless")
    assert lab.fails("lab", "run", *second).count("another job is using this name") == 3
    assert all(rank.poll() is None for rank in ranks)
    lab("tree", "delete", "endless")
    for rank in ranks:
        assert re.search(r"refused: .*deleted", finish(rank).stdout)


def test_cycles_of_join_run_and_sigkill_leak_nothing(lab):
    def held():
        counters = lab.json("counters")
        return {
            "trees": lab.json("tree", "list")["trees"],
            "tree buffers": counters["switches"]["s1"]["buffers"]["trees"],
            "buffers": [pool["size"] - pool["free"] for pool in counters["pools"].values()],
            "descriptors": descriptors_at_rest(lab.pid),
            "mappings": Path(f"/proc/{lab.pid}/maps").read_text().count("memfd:sumwire"),
        }

    # A first sample may catch a frame on its way, such as a host's router solicitation.
    before = {**held(), "buffers": [0, 0]}
    for cycle in range(CYCLES):
        ranks, pids = start_endless(Job(lab), TEST_TREE=f"cycle{cycle}")
        victims = range(3) if cycle % 4 == 3 else [cycle % 4]
        for victim in victims:
            ranks[victim].kill()
            assert ranks[victim].pid == pids[victim]
        for rank in ranks:
            finish(rank, status=None)
    wait_for_value(held, before)


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]])
def test_the_documented_example(lab, tmp_path, compiler):
    if not shutil.which(compiler[0]):
        pytest.skip(f"there is no {compiler[0]}")
    source = ROOT / "examples/allreduce.c"
    libraries = program("libsumwire").parent
    sanitizers = os.environ["TEST_SANITIZE"]
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/reduce/libsumwire/include"]
    flags += [f"-fsanitize={sanitizers}"] if sanitizers != "none" else []
    links = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lsumwire"]
    subprocess.run([*compiler, *flags, source, *links, "-o", tmp_path / "example"], check=True)
    assert lab.run(tmp_path / "example").stdout == "3 ranks, whose numbers add up to 3\n" * 3


def test_the_library_exports_its_header_and_nothing_else():
    header = (ROOT / "reduce/libsumwire/include/sumwire.h").read_text()
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", program("libsumwire")])
    released = (ROOT / "tests/compat/0.1.0/sumwire.h").read_text()
    versions = dict.fromkeys(re.findall(r"\b(sumwire_\w+)\(", header), "SUMWIRE_0.2")
    versions |= dict.fromkeys(re.findall(r"\b(sumwire_\w+)\(", released), "SUMWIRE_0.1")
    declared = {f"{name}@@{version}" for name, version in versions.items()}
    assert set(symbols.decode().split()) == declared | set(versions.values())
