"""Large and long simulations: the estimate of their memory, and their progress."""

import json
import os
import pty
import re
import resource
import subprocess
import sys

import pytest
from harness import slow

MIB = 1 << 20
SIM = [os.environ["TEST_SUMWIRE"], "sim"]
ONCE = ["-n", "1", "-w", "0"]
CLOS = "leaf-spine:leaves=4,spines=4,hosts=32"

unsanitized = pytest.mark.skipif(
    os.environ["TEST_SANITIZE"] != "none", reason="a sanitizer takes memory of its own"
)


# A child's peak starts at its parent's, so it needs a parent that is smaller than pytest.
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


def run(*words, limits=None):
    """The exit status, the document and the peak of its memory."""

    def restrict():
        for kind, size in (limits or {}).items():
            resource.setrlimit(kind, (size, size))

    done = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *SIM, *words, "--json"],
        preexec_fn=restrict,
        capture_output=True,
        env={**os.environ, "MALLOC_PERTURB_": "0"},  # which would touch all that is allocated
    )
    return done.returncode, json.loads(done.stdout), int(done.stderr.split()[-1]) << 10


def sizes_in(text):
    found = re.findall(r"([\d.]+) ([MG])B", text)
    return [int(float(number) * (MIB if unit == "M" else 1024 * MIB)) for number, unit in found]


def test_a_run_that_no_machine_holds_is_refused_at_once():
    status, document, _ = run("fat-tree:k=24", "alltoall", "--rate", "400G", "--delay", "1ms")
    assert status == 1
    assert re.search(r"needs about [\d.]+ GB of memory, but .* only", document["error"])


@unsanitized
@pytest.mark.parametrize(
    "call", ["allreduce", "allreduce --algo ring", "allgather", "alltoall", "permutation", "incast"]
)
def test_the_estimate_covers_the_peak(call):
    words = [CLOS, *call.split(), "-b", "2M", "-e", "2M", *ONCE]
    status, document, _ = run(*words, limits={resource.RLIMIT_RSS: MIB})
    assert status == 1
    assert "ulimit -m allows only 1 MB" in document["error"]
    estimate = sizes_in(document["error"])[0]
    status, _, peak = run(*words, limits={resource.RLIMIT_RSS: estimate})
    assert status == 0
    assert peak <= estimate <= 2.5 * peak


@unsanitized
def test_the_address_space_that_it_asks_for_is_enough():
    words = [CLOS, "allreduce", "-b", "2M", "-e", "2M", *ONCE]
    status, document, _ = run(*words, limits={resource.RLIMIT_AS: 300 * MIB})
    assert status == 1
    assert "of address space, but ulimit -v allows only 300 MB" in document["error"]
    limits = {resource.RLIMIT_AS: sizes_in(document["error"])[1]}
    assert run(*words, limits=limits)[:2] == run(*words)[:2]


@slow
def test_progress_shows_on_a_terminal_and_is_wiped_before_a_row():
    """The sizes double until one takes long enough."""
    wiped = rb"\rallreduce of \d+[MG], call 1 of 1: \d+% \(\d+ s\) *\r +\r +\d+ +\d+ +f32"
    ours, theirs = pty.openpty()
    words = ["star:hosts=8", "allreduce", "-b", "16M", "-e", "1024G", *ONCE]
    sim = subprocess.Popen([*SIM, *words], stdout=theirs, stderr=theirs)
    with sim, open(ours, "rb", 0) as terminal:
        os.close(theirs)
        shown = b""
        try:
            while not re.search(wiped, shown):
                shown += terminal.read(4096)
                assert shown.count(b"\n") < 16, shown
        finally:
            sim.kill()
