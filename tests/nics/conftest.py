"""One boot serves all the tests."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator

import pytest
from rig import Rig
from standalone import Site


@pytest.fixture(scope="session")
def rig() -> Iterator[Rig]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("SUMWIRE_")}
    assert os.access("/dev/net/tun", os.R_OK | os.W_OK), "the NICs' taps need /dev/net/tun"
    with tempfile.TemporaryDirectory(prefix="sumwire-nics-", dir="/tmp") as folder:
        try:
            site = Site({**env, "SUMWIRE_RUNTIME_DIR": folder})
        except pytest.skip.Exception as cause:
            pytest.fail(str(cause))
        with contextlib.closing(site):
            yield Rig(site)
