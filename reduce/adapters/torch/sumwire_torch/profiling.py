"""Shows a call in PyTorch's profiler from its start to its end, as "sumwire:all_reduce"."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch._C import _autograd
from torch.futures import Future


def begin(name: str, inputs: Sequence[Tensor]) -> Callable[[], None] | None:
    """If a profiler is on, returns what ends the event. Any thread may call that."""
    if not _autograd._profiler_enabled():
        return None
    event = _autograd._record_function_with_args_enter(f"sumwire:{name}", *inputs)
    # The profiler's state is the thread's own, and a future's callback carries it along.
    ended: Future[None] = Future()
    torch.ops.profiler._call_end_callbacks_on_jit_fut._RecordFunction(event, ended)
    return functools.partial(ended.set_result, None)
