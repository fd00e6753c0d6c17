"""The few methods that PyTorch 2.14 does not pass on to a backend that is written in Python.

Each is wrapped once in PyTorch's own class. For other backends it behaves as before.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch.distributed as dist
from torch import Tensor
from torch._C import _distributed_c10d as c10d
from torch.nn.parallel import DistributedDataParallel

from .backend import NAME, Backend
from .work import Work

# C++ puts our Work in a holder, which passes on only wait and get_future.
WORK_METHODS = ("is_completed", "is_success", "exception", "result", "source_rank", "_source_rank")

Method = Callable[..., Any]


@functools.cache
def extend() -> None:
    for name in WORK_METHODS:
        _wrap(dist.Work, name, functools.partial(_ask_work, name))
    for name in ("gather_single", "gather_into_tensor"):
        _wrap(dist.ProcessGroup, name, _gather_single)
    for name in ("name", "_get_backend_name"):
        _wrap(dist.ProcessGroup, name, _group_name)
    _wrap(DistributedDataParallel, "_get_ddp_logging_data", _logging_data)


def _wrap(owner: type, name: str, replacement: Method) -> None:
    """`replacement` gets the original method before the call's arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments: object, **named: object) -> object:
        return replacement(original, *arguments, **named)

    setattr(owner, name, method)


def _ask_work(name: str, original: Method, holder: dist.Work) -> object:
    work = Work.held_by(holder)
    return getattr(work, name)() if work else original(holder)


def _gather_single(
    original: Method,
    group: dist.ProcessGroup,
    output: Tensor,
    input: Tensor,
    opts: c10d.GatherOptions | None = None,
) -> object:
    opts = opts or c10d.GatherOptions()
    if not (input.is_cpu and Backend.of(group)):
        return original(group, output, input, opts)
    return group.gather([[output]] if group.rank() == opts.rootRank else [], [input], opts)


def _group_name(original: Method, group: dist.ProcessGroup) -> object:
    """C++ calls every backend that it does not know "custom"."""
    name = original(group)
    return NAME if name == "custom" and Backend.of(group) else name


def _logging_data(original: Method, model: DistributedDataParallel) -> object:
    data = original(model)
    if Backend.of(model.process_group):
        data["backend_name"] = model.process_group.name()
    return data
