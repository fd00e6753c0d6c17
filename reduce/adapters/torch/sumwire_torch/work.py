"""What a call returns: the means to wait for it, and its future."""

from __future__ import annotations

import contextlib
import functools
import threading
from datetime import timedelta
from typing import Any, Protocol

import torch.distributed as dist
from torch import Tensor
from torch._C._distributed_c10d import OpType  # type: ignore[attr-defined]
from torch.futures import Future

from . import profiling
from .library import SumwireError
from .worker import Notifier


class Group(Protocol):
    timeout: timedelta

    def abort(self, cause: str) -> None: ...


class _Question(threading.local):
    """How Work.held_by reaches through a holder: while it is open, get_future answers here."""

    is_open = False
    answer: Work | None = None


_question = _Question()


class Work(dist.Work):
    def __init__(
        self,
        group: Group,
        name: str,
        inputs: list[Tensor],
        outputs: list[Tensor],
        limit: timedelta | None,
    ) -> None:
        """`limit` is the call's own timeout, for each wait as a whole."""
        super().__init__()
        self.limit = limit
        self.source: int | None = None  # of a receive that has finished
        self._group = group
        self._description = name
        self._is_message = False
        self._outputs = outputs
        self._failure: str | None = None
        self._done = threading.Event()
        self._lock = threading.Lock()
        self._promises: list[tuple[int, Future[Any]]] = []
        self._end_event = profiling.begin(name, inputs)

    @classmethod
    def message(cls, group: Group, name: str, tensors: list[Tensor], peer: int | None) -> Work:
        """It may start long before its match, so the group's timeout runs only in a wait."""
        work = cls(group, name, tensors, tensors, None)
        work._is_message = True
        rank = "any rank" if peer is None else f"rank {peer}"
        work._description = f"send to {rank}" if name == "send" else f"recv from {rank}"
        return work

    @staticmethod
    def held_by(holder: dist.Work) -> Work | None:
        """Our work inside what a ProcessGroup returned, or None if it is another backend's."""
        if holder._get_op_type() != int(OpType.UNKNOWN):  # type: ignore[attr-defined]
            return None
        _question.is_open = True
        try:
            with contextlib.suppress(RuntimeError):  # not every work has a future
                dist.Work.get_future(holder)
            return _question.answer
        finally:
            _question.is_open, _question.answer = False, None

    def fail(self, failure: str) -> None:
        self._failure = self._failure or failure

    def complete(self, notifier: Notifier) -> None:
        if self._end_event:
            self._end_event()
        with self._lock:
            self._done.set()
        for depth, promise in self._promises:
            notifier.submit(depth, functools.partial(self._keep, promise))
        self._promises.clear()

    def _keep(self, promise: Future[Any]) -> None:
        if error := self.exception():
            promise.set_exception(error)
        else:
            promise.set_result(self._outputs)

    def finishes_within(self, limit_s: float | None) -> bool:
        try:
            return self._done.wait(limit_s and min(limit_s, threading.TIMEOUT_MAX))
        except BaseException as interruption:
            self._group.abort(f"interrupted by {type(interruption).__name__}")
            raise

    def wait(self, timeout: timedelta | None = None) -> bool:
        """A wait that ends early aborts the group, since the ranks are no longer in step."""
        limit = timeout or self.limit or (self._group.timeout if self._is_message else None)
        limit_s = limit.total_seconds() if limit else None
        if not self.finishes_within(limit_s):
            self._group.abort(f"{self._description} timed out after {limit_s:g} s")
            self._done.wait()
        if error := self.exception():
            raise error
        return True

    def get_future(self) -> Future[list[Tensor]]:
        promise: Future[Any] = Future()
        if _question.is_open:
            _question.answer = self
            return promise
        with self._lock:
            if self._done.is_set():
                self._keep(promise)
            else:
                self._promises.append((Notifier.current_depth(), promise))
        # To C++, and so to DDP, set_exception looks like a result. What a callback raises does not.
        return promise.then(lambda kept: kept.wait())

    def is_completed(self) -> bool:
        return self._done.is_set()

    def is_success(self) -> bool:
        return self._failure is None

    def exception(self) -> SumwireError | None:
        return SumwireError(self._failure) if self._failure else None

    def result(self) -> list[Tensor]:
        self.wait()
        return self._outputs

    def source_rank(self) -> int:
        if self.source is None:
            raise RuntimeError("sumwire: only a recv that has finished has a source rank")
        return self.source

    _source_rank = source_rank
