"""The MPI adapter and `sumwire lab mpirun`. The ranks check their own results: see mpi/ranks.h."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import Sumwire, finish, is_running, program, slow, wait_until
from test_lab_privileges import as_nobody  # noqa: F401

pytestmark = pytest.mark.skipif("TEST_OPENMPI_RANKS" not in os.environ, reason="no Open MPI")
needs_fortran = pytest.mark.skipif("TEST_OPENMPI_F08" not in os.environ, reason="no gfortran")
needs_mpich = pytest.mark.skipif("TEST_MPICH_RANKS" not in os.environ, reason="no -Dmpich=enabled")
FORTRAN = ("collectives", "communicators", "requests", "failure")
FORTRAN_REPORT = {
    ("Allreduce", "switch"): 3 * (13 + 13),
    ("Iallreduce", "switch"): 3 * 11,
    ("Reduce", "switch"): 3,
    ("Reduce_scatter_block", "switch"): 3,
    ("Allgather", "switch"): 3,
    ("Bcast", "switch"): 3 * 2,
}
LANGUAGES_REPORT = {("Allreduce", "switch"): 9, ("Bcast", "switch"): 3, ("Barrier", "switch"): 3}
CALLBACKS_REPORT = {
    ("Bcast", "switch"): 3 * 22 * 3,
    ("Allgather", "switch"): 3 * 22,
    ("Allreduce", "switch"): 3 * (2 * 40 + 5),
    ("Iallreduce", "switch"): 3,
}
NO_SUCH_COLLECTIVE = "MPI: the switch does not have this collective"
HOST_TO_HOST = "host to host: the switch only forwards an all-to-all"
UNATTACHED = "MPI: a rank could not attach one more communicator"
# Each collective's path, and the integers that three ranks together give it in mpi/forms.c.
COLLECTIVES = {
    **dict.fromkeys(["Allreduce", "Reduce", "Reduce_scatter_block", "Bcast"], ("switch", 9)),
    **dict.fromkeys(["Reduce_scatter", "Allgatherv"], ("switch", 3)),
    "Allgather": ("switch", 9),
    "Barrier": ("switch", 0),
    **dict.fromkeys(["Alltoall", "Alltoallv"], (HOST_TO_HOST, 27)),
    "Alltoallw": (NO_SUCH_COLLECTIVE, 27),
    **dict.fromkeys(["Gather", "Scatter", "Scan", "Exscan"], (NO_SUCH_COLLECTIVE, 9)),
    **dict.fromkeys(["Gatherv", "Scatterv"], (NO_SUCH_COLLECTIVE, 3)),
    **{f"Neighbor_allgather{v}": (NO_SUCH_COLLECTIVE, 9) for v in ("", "v")},
    **{f"Neighbor_alltoall{v}": (NO_SUCH_COLLECTIVE, 18) for v in ("", "v", "w")},
}
SMALL_SWITCH = "hosts: 3\nswitches:\n  - {name: s1, tree_buffers: 16}\n"
# The adapter is preloaded ahead of a sanitizer's runtime, and MPI itself leaks.
SANITIZED = "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"
CUT_OFF_H3 = (
    "sh",
    "-c",
    '[ $SUMWIRE_HOST != h3 ] || SUMWIRE_VHOST=$SUMWIRE_VHOST.none; exec "$@"',
    "-",
)


def ranks(*scenarios, mpi="openmpi"):
    return (program(f"{mpi}-ranks"), *scenarios)


def by_rank(*commands):
    """One command that runs another on each rank."""
    cases = [f"{rank}) exec {shlex.join(map(str, words))};;" for rank, words in enumerate(commands)]
    return ("sh", "-c", f"case $OMPI_COMM_WORLD_RANK$PMI_RANK in {' '.join(cases)} esac")


def in_every_binding(*scenarios, mpi="openmpi"):
    return [(program(f"{mpi}-{name}"), *scenarios) for name in ("mpifh", "usempi", "f08")]


def start(lab, *command, options=("--report",), env=(), **popen):
    env = dict([SANITIZED.split("=", 1)], **dict(env))
    return lab.start("lab", "mpirun", *options, "--", *command, env=env, **popen)


def mpirun(lab, *command, status=0, **options):
    return finish(start(lab, *command, **options), status)


def report(result):
    """{(call, path): calls}"""
    rows = re.findall(r"^MPIX?_(\w+) +(\d+) +\d+  (.*)$", result.stderr, re.M)
    return {(call, path): int(calls) for call, calls, path in rows}


def forms_of(name):
    return (name, f"I{name.lower()}", f"{name}_init")


def repeats_of(name):
    """mpi/forms.c makes an offloaded call with a buffer a second time, in place."""
    return 1 if name == "Barrier" or COLLECTIVES[name][0] == NO_SUCH_COLLECTIVE else 2


def forms_report(calls):
    return {(f, path): calls(n) for n, (path, _) in COLLECTIVES.items() for f in forms_of(n)}


PARTS_REPORT = {
    **{(form, "switch"): 3 * 32 for form in forms_of("Allgatherv")},
    **{(form, "switch"): 3 * 8 for form in forms_of("Reduce_scatter")},
    **{(form, HOST_TO_HOST): 3 * 32 for form in forms_of("Alltoallv")},
    ("Alltoallv", HOST_TO_HOST): 3 * 33,
}


def reduced(lab):
    return sum(switch["chunks_reduced"] for switch in lab.json("counters")["switches"].values())


def trees(lab):
    return lab.json("tree", "list")["trees"]


def test_every_blocking_collective_gives_what_mpi_gives(lab_up):
    lab = lab_up("leaf-spine:leaves=2,spines=2,hosts=4")
    result = mpirun(lab, *ranks("reductions", "datatypes"))
    assert report(result) == {
        ("Allreduce", "switch"): 4 * 144,
        ("Reduce", "switch"): 4 * 144,
        ("Reduce_scatter_block", "switch"): 4 * 144,
        ("Barrier", "switch"): 4,
        ("Bcast", "switch"): 4 * 9,
        ("Allgather", "switch"): 4 * 16,
    }
    assert reduced(lab) >= 2 * 144


def test_every_form_of_every_collective_gives_what_mpi_gives_and_is_counted(lab):
    result = mpirun(lab, *ranks("forms"))
    assert report(result) == forms_report(lambda name: 3 * repeats_of(name))
    assert dict(re.findall(r"^MPIX?_(\w+) +\d+ +(\d+)  ", result.stderr, re.M)) == {
        form: str(4 * integers * repeats_of(name))
        for name, (_, integers) in COLLECTIVES.items()
        for form in forms_of(name)
    }


@slow
def test_uneven_parts_in_any_layout_and_every_operator_on_integers(lab):
    result = mpirun(lab, *ranks("parts", "integers"))
    assert report(result) == {**PARTS_REPORT, ("Allreduce", "switch"): 3 * 192}


@slow
def test_persistent_requests_start_in_any_order_and_fail_alone(lab):
    result = mpirun(lab, *ranks("persistent", "persistent-mismatch"))
    assert report(result) == {("Allreduce_init", "switch"): 3 * 117, ("Allreduce", "switch"): 3}
    assert len(re.findall("sumwire: MPIX?_Allreduce_init: .*differ in length", result.stdout)) == 2
    wait_until(lambda: not trees(lab))


@slow
def test_too_many_persistent_requests_go_to_mpi(lab):
    result = mpirun(lab, *ranks("many-persistent"))
    calls = report(result)
    assert (
        calls.pop(("Allreduce_init", "MPI: the communicator has too many persistent requests")) == 6
    )
    assert sum(calls.values()) == 3 * 64
    assert not [path for _, path in calls if path.startswith("MPI")]
    assert len(re.findall("persistent request falls back to MPI.*64", result.stderr)) == 1


def test_the_rest_is_left_to_mpi_and_the_report_says_why(lab):
    assert report(mpirun(lab, *ranks("others"))) == {
        ("Allreduce", "switch"): 3,
        ("Gather", NO_SUCH_COLLECTIVE): 3,
        ("Alltoall", "MPI: an intercommunicator, or one made out of the adapter's sight"): 3,
        ("Allreduce", "MPI: the switch does not reduce this datatype"): 3,
        ("Allreduce", "MPI: the switch does not have this operator"): 12,
        ("Allreduce", "MPI: an intercommunicator, or one made out of the adapter's sight"): 3,
        ("Bcast", "MPI: an argument is not valid"): 6,
    }


@slow
def test_a_tree_lives_from_first_use_until_its_communicator_is_freed(lab):
    job = start(lab, *ranks("communicators", "pause"), stdin=subprocess.PIPE)
    assert job.stdout.readline() == "paused\n"
    # MPI_COMM_WORLD and each rank's MPI_COMM_SELF.
    wait_until(lambda: sorted(len(tree["hosts"]) for tree in trees(lab)) == [1, 1, 1, 3])
    assert report(mpirun(lab, *ranks("sum"))) == {("Allreduce", "switch"): 3}
    assert report(finish(job, input="\n")) == {("Allreduce", "switch"): 3 * 11 + 2}
    wait_until(lambda: not trees(lab))


def test_requests_complete_in_every_form_and_nothing_blocks_progress(lab):
    assert report(mpirun(lab, *ranks("requests", "early", "progress"))) == {
        ("Iallreduce", "switch"): 3 * (2 * 9 + 2),
        ("Iscan", NO_SUCH_COLLECTIVE): 3 * 9,
        ("Allreduce", "switch"): 3,
        ("Barrier", "switch"): 6,
    }
    assert reduced(lab) >= 9 * 20000 * 8 / 9000


@slow
def test_threads_use_their_own_communicators_at_once(lab):
    assert report(mpirun(lab, *ranks("threads"))) == {
        ("Iallreduce", "switch"): 180,
        ("Allreduce", "switch"): 180,
    }


@pytest.mark.parametrize("scenario", ["threads-windows", pytest.param("windows", marks=slow)])
def test_windows_work_and_are_served_during_a_collective(lab, scenario):
    result = mpirun(lab, *ranks(scenario))
    calls = 6 if "threads" in scenario else 3
    assert report(result) == {("Barrier", "switch"): calls, ("Allreduce", "switch"): calls}
    assert result.stdout == ""


def test_a_failure_reaches_the_error_handler_with_its_cause(lab):
    unequal, *texts = mpirun(lab, *ranks("unequal", "mismatch")).stdout.splitlines()
    assert "a broadcast of 4 bytes" in unequal
    assert "a broadcast of 8 bytes" in unequal
    assert [text.split(": ")[1] for text in texts] == ["MPI_Allreduce"] + ["MPI_Iallreduce"] * 9
    assert all(re.search(r'tree "mpi-\w+": .*rank 1', text) for text in texts)


def test_odd_datatypes_and_calls_in_attribute_callbacks_are_offloaded(lab):
    result = mpirun(lab, *ranks("odd-datatypes", "callbacks"))
    assert result.stdout == "finalized\n"
    assert report(result) == CALLBACKS_REPORT


@needs_fortran
def test_the_three_fortran_bindings_are_offloaded_in_one_job(lab):
    assert report(mpirun(lab, *by_rank(*in_every_binding(*FORTRAN)))) == FORTRAN_REPORT
    assert reduced(lab) > 0


@slow
@needs_fortran
def test_every_form_from_the_three_fortran_bindings(lab):
    assert report(mpirun(lab, *by_rank(*in_every_binding("forms")))) == forms_report(lambda _: 3)


@needs_fortran
def test_c_and_fortran_meet_in_one_call(lab):
    mixed = by_rank(ranks("languages"), *in_every_binding("languages")[1:])
    assert report(mpirun(lab, *mixed)) == LANGUAGES_REPORT


@slow
@pytest.mark.parametrize("absent", [2, pytest.param(0, marks=slow)])
def test_a_rank_without_the_adapter_sends_the_job_to_mpi(lab, absent):
    commands = [ranks("languages")] * 3
    commands[absent] = ("env", "-u", "LD_PRELOAD", *commands[absent])
    result = mpirun(lab, *by_rank(*commands), env={"SUMWIRE_MPI_TIMEOUT": "3"})
    assert len(re.findall(f"back to MPI.*rank {absent} has not loaded", result.stderr)) == 1
    assert reduced(lab) == 0


def test_communicators_leave_descriptors_to_the_program(lab):
    result = mpirun(lab, "sh", "-c", 'ulimit -n 120; exec "$@"', "-", *ranks("many"))
    assert report(result) == {
        ("Allreduce", "switch"): 3 * 10,
        ("Allreduce", UNATTACHED): 3 * 20,
    }
    assert len(re.findall("back to MPI.*ulimit -n", result.stderr)) == 1


@slow
def test_all_ranks_fall_back_when_one_lacks_descriptors_for_a_nonblocking_call(lab):
    limited = ("sh", "-c", '[ $SUMWIRE_HOST != h2 ] || ulimit -n 120; exec "$@"', "-")
    result = mpirun(lab, *limited, *ranks("many-nonblocking"))
    assert report(result) == {("Iallreduce", "switch"): 3 * 10, ("Iallreduce", UNATTACHED): 3 * 20}
    assert len(re.findall("back to MPI.*ulimit -n", result.stderr)) == 1


@slow
def test_one_rank_without_a_switch_sends_its_communicators_to_mpi(lab):
    result = mpirun(lab, *CUT_OFF_H3, *ranks("requests", "sum", "without-last"))
    assert report(result) == {
        ("Iallreduce", "MPI: a rank cannot reach a switch"): 3 * 2 * 9,
        ("Iscan", NO_SUCH_COLLECTIVE): 3 * 9,
        ("Allreduce", "MPI: a rank cannot reach a switch"): 3 + 1,
        ("Allreduce", "switch"): 2,
    }
    assert len(re.findall("back to MPI.*rank 2 .*h3.vhost.none", result.stderr)) == 1

    result = mpirun(lab, *CUT_OFF_H3, *ranks("sum"), env={"SUMWIRE_STRICT": "1"}, status=None)
    assert result.returncode != 0
    assert "sumwire: MPI_Allreduce: rank 2 cannot reach a switch" in result.stderr


@slow
def test_a_full_switch_leaves_the_same_sums_to_the_hosts_and_says_so_once(lab_up, tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL_SWITCH)
    lab = lab_up(tmp_path / "small.yaml")
    result = mpirun(lab, *ranks("rounding", "requests", "early"))
    assert report(result) == {
        ("Allreduce", "direct: the hosts computed it"): 6,
        ("Iallreduce", "direct: the hosts computed it"): 3 * (2 * 9 + 2),
        ("Iscan", NO_SUCH_COLLECTIVE): 3 * 9,
    }
    assert len(re.findall("falls back to the hosts.*lanes", result.stderr)) == 1
    assert reduced(lab) == 0

    result = mpirun(lab, *ranks("sum"), env={"SUMWIRE_STRICT": "1"}, status=None)
    assert result.returncode != 0
    assert re.search("sumwire: MPI_Allreduce: .*lanes", result.stderr)


@slow
def test_a_rank_may_be_later_than_the_timeout(lab):
    result = mpirun(lab, *ranks("late"), env={"SUMWIRE_MPI_TIMEOUT": "2"})
    assert report(result) == {("Allreduce", "switch"): 6}


@slow
def test_mpi4py_gives_the_same_with_and_without_the_adapter(lab):
    pytest.importorskip("mpi4py")
    script = ("/usr/bin/python3", Path(__file__).parent / "mpi/with_mpi4py.py")
    plain = mpirun(lab, *script, options=["--no-offload"])
    assert reduced(lab) == 0
    offloaded = mpirun(lab, *script)
    assert offloaded.stdout == plain.stdout != ""
    assert len(report(offloaded)) == 9
    left_to_mpi = {call for call, path in report(offloaded) if path != "switch"}
    assert left_to_mpi == {"Gather", "Gatherv"}
    assert reduced(lab) > 0


def beside_one_host(lab, *command, **env):
    """A user's own launcher, with no job id. All its ranks share h1's attachment."""
    words = [f"{name}={value}" for name, value in env.items()]
    return lab.start(
        "lab", "exec", "h1", "--", "env", SANITIZED, "SUMWIRE_MPI_REPORT=1", *words, *command
    )


def plain_mpirun(lab, tmp_path, *scenarios, **env):
    options = ("--allow-run-as-root", "--oversubscribe", "-n", 3, "--mca", "btl", "self,vader")
    preload = ("-x", f"LD_PRELOAD={program('openmpi-adapter')}")
    command = ("mpirun.openmpi", *options, *preload, *ranks(*scenarios))
    # Otherwise Open MPI 5's ranks reach mpirun by eth0, which goes with the daemon.
    env |= {"PMIX_MCA_ptl_base_if_include": "lo", "OMPI_MCA_mpi_yield_when_idle": 1}
    return beside_one_host(lab, *command, TMPDIR=tmp_path, **env)


def test_a_plain_mpirun_needs_no_job_id(lab, tmp_path):
    assert report(finish(plain_mpirun(lab, tmp_path, "rounding"))) == {("Allreduce", "switch"): 3}
    assert reduced(lab) > 0


@slow
def test_a_lost_switch_ends_the_job_long_before_its_patience(lab, tmp_path):
    job = plain_mpirun(lab, tmp_path, *["late"] * 9, SUMWIRE_MPI_TIMEOUT=2)
    wait_until(lambda: reduced(lab))
    lab.kill_daemon()
    result = finish(job, None)
    assert result.returncode != 0
    assert "the switch has not answered" in result.stderr


def mpich(lab, *command):
    preload = ("-genv", "LD_PRELOAD", program("mpich-adapter"))
    return finish(beside_one_host(lab, "mpirun.mpich", "-n", 3, *preload, *command))


@needs_mpich
def test_mpich_with_odd_datatypes_and_callbacks(lab):
    assert report(mpich(lab, *ranks("odd-datatypes", "callbacks", mpi="mpich"))) == CALLBACKS_REPORT


@needs_mpich
@needs_fortran
def test_mpich_with_fortran(lab):
    assert report(mpich(lab, *by_rank(*in_every_binding(*FORTRAN, mpi="mpich")))) == FORTRAN_REPORT
    mixed = [ranks("languages", mpi="mpich"), *in_every_binding("languages", mpi="mpich")[1:]]
    large = {("Allreduce", "switch"): 8, ("Bcast", "switch"): 2}
    large |= {("Allreduce_c", "switch"): 1, ("Bcast_c", "switch"): 1}
    assert report(mpich(lab, *by_rank(*mixed))) == LANGUAGES_REPORT | large
    forms = by_rank(*in_every_binding("forms", mpi="mpich"))
    assert report(mpich(lab, *forms)) == forms_report(lambda _: 3)


@needs_mpich
def test_mpich_with_large_counts_on_one_rank(lab):
    commands = [ranks(name, mpi="mpich") for name in ("forms", "large-forms", "forms")]
    expected = forms_report(lambda name: 3 if name == "Barrier" else 2 * repeats_of(name))
    for (form, path), calls in forms_report(repeats_of).items():
        if "arrier" not in form:
            expected[f"{form}_c", path] = calls
    assert report(mpich(lab, *by_rank(*commands))) == expected


@needs_mpich
def test_mpich_with_uneven_parts_integers_and_persistent_requests(lab):
    scenarios = ("parts", "integers", "persistent", "persistent-mismatch")
    assert report(mpich(lab, *ranks(*scenarios, mpi="mpich"))) == PARTS_REPORT | {
        ("Allreduce", "switch"): 3 * 193,
        ("Allreduce_init", "switch"): 3 * 117,
    }


@needs_mpich
def test_mpich(lab):
    result = mpich(lab, *ranks("communicators", "requests", "early", "mismatch", mpi="mpich"))
    assert report(result)["Iallreduce", "switch"] == 3 * (2 * 9 + 2)
    assert report(result)["Allreduce", "switch"] == 3 * 11 + 2
    assert result.stdout.count("sumwire: MPI_") == 10
    assert reduced(lab) > 0


def test_the_adapter_exports_mpi_names_alone():
    command = ["nm", "--dynamic", "--defined-only", "-j", program("openmpi-adapter")]
    names = subprocess.check_output(command, text=True).split()
    assert "MPI_Allreduce" in names
    prefixes = ("MPI_", "MPIX_", "mpi_", "mpix_", "__odr_asan")
    assert [name for name in names if not name.startswith(prefixes)] == []


def test_ranks_follow_the_hosts(lab):
    lab.require_taps()
    result = mpirun(lab, *ranks("where"), options=["--hosts", "h3,h1"])
    assert sorted(result.stdout.splitlines()) == ["0/2 h3 h3", "1/2 h1 h1"]
    assert "sumwire" not in result.stderr
    assert lab("lab", "rsh", "h2", "echo", "$SUMWIRE_HOST;", "uname -n").stdout == "h2\nh2\n"


@slow
def test_the_status_is_passed_on_and_nothing_is_left(lab):
    files = set(lab.directory.iterdir())
    script = "[ $SUMWIRE_HOST = h2 ] || exit 0; setsid sleep 600 <&- >&- 2>&- & echo $!; exit 7"
    quick = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}
    assert not is_running(int(mpirun(lab, "sh", "-c", script, env=quick, status=7).stdout))

    job = start(lab, "sh", "-c", "echo $$; exec sleep 600")
    pids = [int(job.stdout.readline()) for _ in lab.hosts]
    job.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, pids)) and set(lab.directory.iterdir()) == files)


def test_what_is_missing_is_named(lab, tmp_path):
    assert "install Open MPI" in lab.fails(
        "lab", "mpirun", "--", "true", env={"PATH": str(tmp_path)}
    )
    (tmp_path / "mpirun").write_text("#!/bin/sh\necho 'HYDRA build details:'\n")
    (tmp_path / "mpirun").chmod(0o755)
    assert "does not name Open MPI" in lab.fails(
        "lab", "mpirun", "--", "true", env={"PATH": str(tmp_path)}
    )
    alone = Sumwire(lab.env, [shutil.copy(program("sumwire"), tmp_path)])
    assert "install libopenmpi-dev" in alone.fails("lab", "mpirun", "--", "true")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can drop privileges")
@pytest.mark.parametrize("tun_mode", ["666", "600"])
def test_a_plain_user_with_or_without_taps(as_nobody, lab_up, tun_mode):  # noqa: F811
    user = as_nobody(tun_mode)
    home = Path(user.env["HOME"])
    built = home / "reduce/adapters/mpi"
    for folder, name in [(built, "openmpi-adapter"), (home / "control/cli", "sumwire")]:
        folder.mkdir(parents=True)
        shutil.copy(program(name), folder)
    lab = lab_up("star:hosts=3", runner=user)
    lab.command[-1] = home / "control/cli/sumwire"
    result = mpirun(lab, shutil.copy(program("openmpi-ranks"), home), "threads-windows", "where")
    assert report(result) == {("Barrier", "switch"): 6, ("Allreduce", "switch"): 6}
    assert sorted(line.split()[2] for line in result.stdout.splitlines()) == ["h1", "h2", "h3"]
    assert ("has no taps" in result.stderr) == (tun_mode == "600")
