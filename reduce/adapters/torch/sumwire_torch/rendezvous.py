"""How the ranks of a group agree on a job id and a tree's name, through PyTorch's store.

A store may outlive the ranks, as torchrun's does over a restart, so any fixed key may hold an old
value. Each rank therefore asks with a random word, and trusts only the answer under that word.
"""

from __future__ import annotations

import json
import os
import secrets
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from torch._C._distributed_c10d import Store

from .library import SumwireError

POLL_MAX_S = 0.05
RANKS_NAMED_MAX = 8


class Meeting(NamedTuple):
    job: str
    tree: str


def propose(group_name: str, job: str | None) -> Meeting:
    """The tree's name is always new, since a launcher's job id may span restarts."""
    label = "".join(letter for letter in group_name if letter.isascii() and letter.isalnum())
    job = job or os.environ.get("SUMWIRE_JOB") or secrets.token_hex(16)
    return Meeting(job, f"torch-{label[:16]}-{secrets.token_hex(6)}")


def meet(store: Store, rank: int, size: int, proposal: Meeting, timeout: timedelta) -> Meeting:
    """Returns rank 0's proposal, when all ranks have come."""
    if rank != 0:
        return _ask(store, rank, timeout)
    missing = list(range(1, size))
    for _ in _polls(timeout):
        missing = [other for other in missing if not _answer(store, other, proposal)]
        if not missing:
            store.set(f"{proposal.tree}/outcome", "met")
            return proposal
    named = ", ".join(map(str, missing[:RANKS_NAMED_MAX]))
    more = f" and {len(missing) - RANKS_NAMED_MAX} more" if missing[RANKS_NAMED_MAX:] else ""
    text = _absence(f"rank {named}{more}", timeout)
    store.set(f"{proposal.tree}/outcome", text)
    raise SumwireError(text)


def _answer(store: Store, rank: int, meeting: Meeting) -> bool:
    """Returns whether the rank has the answer."""
    if store.check([f"{meeting.tree}/heard/{rank}"]):
        return True
    if store.check([f"question/{rank}"]):
        store.set(f"answer/{store.get(f'question/{rank}').decode()}", json.dumps(meeting))
    return False


def _ask(store: Store, rank: int, timeout: timedelta) -> Meeting:
    word = secrets.token_hex(16)
    store.set(f"question/{rank}", word)
    meeting = Meeting(*json.loads(_hear(store, f"answer/{word}", timeout)))
    store.set(f"{meeting.tree}/heard/{rank}", "yes")
    # Rank 0 began its own timeout earlier, and then says who is missing.
    outcome = _hear(store, f"{meeting.tree}/outcome", timeout + timedelta(seconds=1))
    if outcome != "met":
        raise SumwireError(outcome)
    return meeting


def _hear(store: Store, key: str, timeout: timedelta) -> str:
    for _ in _polls(timeout):
        if store.check([key]):
            return store.get(key).decode()
    raise SumwireError(_absence("rank 0", timeout))


def _absence(who: str, timeout: timedelta) -> str:
    return (
        f"sumwire: {who} did not come to make the group within {timeout.total_seconds():g} s; "
        "all ranks must call init_process_group and new_group, in the same order"
    )


def _polls(timeout: timedelta) -> Iterator[None]:
    """Unlike the store's own wait, this lets Ctrl-C through."""
    deadline = time.monotonic() + timeout.total_seconds()
    pause_s = 0.001
    yield
    while time.monotonic() < deadline:
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, POLL_MAX_S)
        yield
