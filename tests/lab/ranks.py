"""Jobs whose ranks a test starts one by one, to give them different arguments or fates."""

from __future__ import annotations

import subprocess
import uuid

import pytest
from harness import Lab, finish, wait_for_value

TRANSPORTS = ["vhost", "udp"]


def need_taps(lab: Lab) -> None:
    if lab.exec("h1", "printenv", "SUMWIRE_IFACE", status=None).returncode != 0:
        pytest.skip("this system allows no taps, so there is no UDP")


def await_no_trees(lab: Lab) -> None:
    wait_for_value(lambda: lab.json("tree", "list")["trees"], [])


def outputs(ranks: list[subprocess.Popen[str]]) -> list[str]:
    """Without each rank's number. A failure shows all, since the first may only blame another."""
    results = [finish(rank, status=None) for rank in ranks]
    assert not any(it.returncode for it in results), "".join(it.stderr for it in results)
    return [result.stdout.strip().partition(" ")[2] for result in results]


class Job:
    def __init__(self, lab: Lab, size: int = 3, transport: str = "vhost") -> None:
        self.lab = lab
        self.env = {
            "WORLD_SIZE": size,
            "SUMWIRE_JOB": uuid.uuid4(),
            "SUMWIRE_TRANSPORT": transport,
        }
        if transport == "udp":
            need_taps(lab)

    def start(
        self, rank: int, *command: object, stdin: int = subprocess.DEVNULL, **env: object
    ) -> subprocess.Popen[str]:
        settings = [f"{name}={value}" for name, value in {**self.env, "RANK": rank, **env}.items()]
        host = f"h{rank + 1}"
        return self.lab.start("lab", "exec", host, "--", "env", *settings, *command, stdin=stdin)
