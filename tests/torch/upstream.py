"""Runs the CPU cases of the installed PyTorch's distributed_test on one backend.

Usage: upstream.py [--list] BACKEND [CASE...]. It prints JSON: for each case, its number of ranks
and its error or null. Rank r attaches to the r-th socket in $TEST_VHOSTS. PyTorch is imported
once, and each rank of each case is a fork.
"""

import argparse
import functools
import gc
import importlib.util
import json
import multiprocessing
import multiprocessing.connection
import os
import re
import sys
import tempfile
import types
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

# conda-forge lacks this package, from which PyTorch's TestCase takes nothing that these cases use.
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)

import torch.distributed as dist  # noqa: E402
from torch.testing._internal import common_distributed  # noqa: E402

MODULE = "torch.testing._internal.distributed.distributed_test"
SOURCE = importlib.util.find_spec(MODULE).origin
# A case gets the first number of ranks that it accepts.
SIZES = (3, 2, 4, 8)
SKIPS = {skip.exit_code: name for name, skip in common_distributed.TEST_SKIPS.items()}
# The cases sleep for most of their time.
CASES_AT_ONCE = 4
CASE_LIMIT_S = 200
FORK = multiprocessing.get_context("fork")


@functools.cache
def compile_for(backend):
    """The module goes by names, so `backend` takes Gloo's place in its source."""
    source = Path(SOURCE).read_text()
    if backend != "gloo":
        # But not where it checks that DDP logs Gloo's own settings.
        gloo = r'(?<!"backend_name"\) == )"gloo"|dist\.Backend\.GLOO'
        source = re.sub(gloo, f'"{backend}"', source)
        source = source.replace('BACKEND != "mpi", "Only MPI supports', 'False, "')
        for backends in common_distributed.DistTestCases.backend_feature.values():
            backends.add(backend)
    return compile(source, SOURCE, "exec")


@functools.cache
def load(backend, size):
    """Returns the module, with its cases in the class `Cases`."""
    os.environ.update(BACKEND=backend, WORLD_SIZE=str(size), INIT_METHOD="file://")
    module = sys.modules[MODULE] = types.ModuleType(MODULE)
    exec(compile_for(backend), vars(module))
    module.Cases = type("Cases", (module.TestDistBackend, module.DistributedTest._DistTestBase), {})
    return module


def enter(backend, size, folder):
    module = sys.modules[MODULE] = load(backend, size)
    module.INIT_METHOD = f"file://{folder}/init"
    os.environ.update(BACKEND=backend, WORLD_SIZE=str(size), TEMP_DIR=folder)
    os.dup2(os.open(f"{folder}/log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    os.dup2(1, 2)
    return module.Cases


def try_alone(backend, size, name, folder):
    """With no group, a case ends at once: by the status of a skip, or else by an error."""
    case = enter(backend, size, folder)(name)
    case.rank = 0
    try:
        getattr(case, name)()
    except Exception:
        sys.exit(0)


def choose_size(backend, name):
    """Returns None for a case that needs a GPU or another backend."""
    for size in SIZES:
        if getattr(getattr(load(backend, size).Cases, name), "__unittest_skip__", False):
            continue
        with tempfile.TemporaryDirectory() as folder:
            probe = FORK.Process(target=try_alone, args=(backend, size, name, folder))
            probe.start()
            probe.join()
        if probe.exitcode not in SKIPS:
            return size
        if not SKIPS[probe.exitcode].endswith("worldsize"):
            break
    return None


def run_rank(backend, size, name, folder, rank):
    os.environ["SUMWIRE_VHOST"] = os.environ["TEST_VHOSTS"].split(os.pathsep)[rank]
    _kept_open, pipe = FORK.Pipe()
    enter(backend, size, folder)._run(rank, name, f"{folder}/store", pipe)


def run_ranks(backend, size, name):
    """Returns the ranks' output if one of them fails, or even skips."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("barrier", "test_dir"):
            Path(folder, part).mkdir()
        ranks = [
            FORK.Process(target=run_rank, args=(backend, size, name, folder, rank))
            for rank in range(size)
        ]
        for rank in ranks:
            rank.start()
        running = {rank.sentinel: rank for rank in ranks}
        while running and not any(rank.exitcode for rank in ranks):
            ended = multiprocessing.connection.wait(running, CASE_LIMIT_S)
            if not ended:
                break
            running.pop(ended[0]).join()
        statuses = [rank.exitcode for rank in ranks]
        for rank in running.values():
            rank.kill()
            rank.join()
        if statuses == [0] * size:
            return None
        return f"exit statuses {statuses}\n{Path(folder, 'log').read_text()}"


def run_case(backend, name):
    size = choose_size(backend, name)
    return size and {"ranks": size, "error": run_ranks(backend, size, name)}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--list", action="store_true", help="only give each case's ranks")
    parser.add_argument("backend")
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    assert dist.is_backend_available(arguments.backend)
    modules = [load(arguments.backend, size) for size in SIZES]
    names = arguments.cases or unittest.defaultTestLoader.getTestCaseNames(modules[0].Cases)
    task = functools.partial(choose_size if arguments.list else run_case, arguments.backend)
    gc.freeze()
    with ProcessPoolExecutor(CASES_AT_ONCE, FORK) as pool:
        results = zip(names, pool.map(task, names), strict=True)
        print(json.dumps({name: result for name, result in results if result}))


if __name__ == "__main__":
    main()
