"""monitored_barrier: every rank reports to rank 0, which names the late ones or releases all.

The errors begin with Gloo's words, which programs and PyTorch's own tests look for.
"""

from __future__ import annotations

import time
from datetime import timedelta

import torch

from . import calls
from .communicator import Communicator
from .library import SumwireError
from .work import Work

TAG = -1  # users' tags are not negative
NOTHING = torch.empty(0, device="cpu")


def watch(communicator: Communicator, size: int, timeout: timedelta, name_all: bool) -> None:
    """Rank 0's part. A failure aborts the group, so that the ranks that came do not wait on."""
    deadline = time.monotonic() + timeout.total_seconds()
    reports = {rank: _receive(communicator, rank) for rank in range(1, size)}
    late = [
        rank
        for rank, work in reports.items()
        if not (work.finishes_within(deadline - time.monotonic()) and work.is_success())
    ]
    if not late:
        for release in [_send(communicator, rank) for rank in reports]:
            release.wait()
        return
    if not timeout:
        what = "Rank 0 timed out in monitoredBarrier"
    elif name_all:
        what = f"Ranks {', '.join(map(str, late))} failed to pass monitoredBarrier"
    else:
        what = f"Rank {late[0]} failed to pass monitoredBarrier"
    text = f"{what} in {timeout // timedelta(milliseconds=1)} ms"
    cause = reports[late[0]].exception()
    communicator.abort(text)
    raise SumwireError(f"sumwire: {text}") from cause


def report(communicator: Communicator, rank: int, timeout: timedelta) -> None:
    """Another rank's part. Rank 0 may itself come as late as the group's timeout allows."""
    try:
        for work in (_send(communicator, 0), _receive(communicator, 0)):
            work.wait(timeout + communicator.timeout)
    except SumwireError as error:
        raise SumwireError(
            f"sumwire: Rank {rank} successfully reached monitoredBarrier, but received errors "
            f"while waiting for send/recv from rank 0: {str(error).removeprefix('sumwire: ')}"
        ) from None


def _send(communicator: Communicator, to: int) -> Work:
    work = Work.message(communicator, "send", [], to)
    communicator.start(work, [calls.send(NOTHING, to, TAG)])
    return work


def _receive(communicator: Communicator, source: int) -> Work:
    work = Work.message(communicator, "recv", [], source)
    communicator.start(work, [calls.receive(NOTHING, source, TAG)])
    return work
