"""Runs captures and traces beside a test, and reads their files with tshark."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import TIMEOUT_S, Result, Sumwire, finish


def listen(runner: Sumwire, *args: object, **popen: Any) -> subprocess.Popen[str]:
    """Starts `sumwire capture` or `sumwire trace`, and returns once it would see a packet."""
    process = runner.start(*args, **popen)
    assert process.stderr
    line = process.stderr.readline()
    assert line.startswith("sumwire: listening"), line
    return process


def interrupt(process: subprocess.Popen[str]) -> Result:
    process.send_signal(signal.SIGINT)
    return finish(process)


def draft_bytes(pid: int, folder: Path) -> int:
    """How much the process has written to files in the folder, with or without a name."""
    total = 0
    for entry in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if entry.readlink().parent == folder and entry.is_file():
                total += entry.stat().st_size
    return total


def tally(result: Result) -> tuple[int, int]:
    """What a capture says that it captured and missed."""
    said = re.search(r"(\d+) captured, (\d+) missed", result.stderr)
    assert said, result.stderr
    return int(said[1]), int(said[2])


def packets_of(result: Result) -> Any:
    return json.loads(result.stdout)["packets"]


# Wireshark 4.4 runs no user's Lua for root. This user can still read root's files.
NOT_ROOT = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
READS_ALL = ("--inh-caps=+dac_override", "--ambient-caps=+dac_override")
TSHARK = (*NOT_ROOT, *READS_ALL, "tshark") if os.geteuid() == 0 else ("tshark",)


def tshark(path: Path, *fields: str, options: Sequence[object] = ()) -> list[tuple[str, ...]]:
    """A row of those fields for each packet."""
    words = [*TSHARK, "-n", "-r", path, *options, "-T", "fields", *(f"-e{f}" for f in fields)]
    run = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=TIMEOUT_S)
    assert run.returncode == 0 and "Lua" not in run.stderr, run.stderr
    return [tuple(line.split("\t")) for line in run.stdout.splitlines()]
