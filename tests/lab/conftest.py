"""Fixtures of the live tests.

    def test_ping(lab_up):
        lab = lab_up("star:hosts=2", "--rate", "1G")
        lab.exec("h1", "ping", "-c1", lab.address("h2"))
        assert lab.json("counters")["switches"]["s1"]

Meson makes a test of each test_*.py that is here when it configures.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from harness import WORKERS, Lab, Sumwire
from standalone import Site

PR_SET_CHILD_SUBREAPER = 36


@pytest.fixture(scope="session", autouse=True)
def adopt_daemons() -> None:
    """Detached daemons become our children, so that we see how they end."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0) == 0


@pytest.fixture
def runtime_dir() -> Iterator[Path]:
    """Not under tmp_path, whose length a socket's path cannot afford."""
    with tempfile.TemporaryDirectory(prefix="sumwire-test-", dir="/tmp") as path:
        yield Path(path)


@pytest.fixture
def sumwire(runtime_dir: Path) -> Iterator[Sumwire]:
    """sumwire("lab", "list"), sumwire.json(...), sumwire.fails(...), sumwire.start(...)."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("SUMWIRE_")}
    env["SUMWIRE_WORKERS"] = str(WORKERS)
    runner = Sumwire({**env, "SUMWIRE_RUNTIME_DIR": str(runtime_dir), "LC_ALL": "C.UTF-8"})
    yield runner
    runner.close()
    for folder in runtime_dir.glob("*.lab"):
        runner("lab", "down", "--lab", folder.stem)


@pytest.fixture
def lab_up(sumwire: Sumwire) -> Iterator[Callable[..., Lab]]:
    """lab_up(TOPOLOGY, *FABRIC_OPTIONS, name=None, runner=sumwire) starts a Lab.

    It goes down after the test, which fails if the daemon crashed, or logged a sanitizer's report
    or a warning that Lab.expect_warning did not announce.
    """
    numbers = itertools.count(1)
    with contextlib.ExitStack() as labs:

        def up(
            topology: object = "star:hosts=2",
            *options: object,
            name: str | None = None,
            runner: Sumwire = sumwire,
        ) -> Lab:
            name = name or f"lab{next(numbers)}"
            lab = Lab(runner, runner.json("lab", "up", topology, "--name", name, *options))
            labs.callback(lab.close)
            return lab

        yield up


@pytest.fixture
def lab(lab_up: Callable[..., Lab]) -> Lab:
    """Three hosts on unlimited links."""
    return lab_up("star:hosts=3")


@pytest.fixture
def site(sumwire: Sumwire) -> Iterator[Site]:
    """A network namespace for daemons that run alone: site.daemon("iface:one", ...)."""
    with contextlib.closing(Site(sumwire.env)) as made:
        yield made
