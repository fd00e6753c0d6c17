"""What a collective returns: the means to wait for it, and its future."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from .library import SumwireError
from .worker import Notifier


class Work(dist.Work):
    def __init__(
        self, outputs: list[Tensor], limit: timedelta | None, abort: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._outputs = outputs
        self._limit = limit
        self._abort = abort
        self._failure: str | None = None
        self._done = threading.Event()
        self._lock = threading.Lock()
        self._promises: list[tuple[int, Future[Any]]] = []

    def complete(self, failure: str | None, notifier: Notifier) -> None:
        with self._lock:
            self._failure = failure
            self._done.set()
        for depth, promise in self._promises:
            notifier.submit(depth, functools.partial(self._keep, promise))
        self._promises.clear()

    def _keep(self, promise: Future[Any]) -> None:
        if error := self.exception():
            promise.set_exception(error)
        else:
            promise.set_result(self._outputs)

    def wait(self, timeout: timedelta | None = None) -> bool:
        """A wait that ends early aborts the group, since the ranks are no longer in step."""
        limit = timeout or self._limit
        limit_s = limit.total_seconds() if limit else None
        try:
            in_time = self._done.wait(limit_s)
        except BaseException as interruption:
            self._abort(f"interrupted by {type(interruption).__name__}")
            raise
        if not in_time:
            self._abort(f"a collective timed out after {limit_s:g} s")
            self._done.wait()
        if error := self.exception():
            raise error
        return True

    def get_future(self) -> Future[list[Tensor]]:
        promise: Future[Any] = Future()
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
