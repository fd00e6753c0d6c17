"""The life of one libsumwire communicator: opening it, running calls on it, and closing it.

A call starts on the caller's thread. The collector, a thread of the communicator's own, then waits
inside the library without the GIL. It runs no code of the user's, so nothing can stall it.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from datetime import timedelta

from torch import Tensor

from . import library
from .calls import Call
from .library import Options, SumwireError
from .rendezvous import Meeting
from .work import Work
from .worker import Notifier, Worker

# All ranks have met by then, so only a missing switch takes this long.
OPEN_LIMIT_S = 60


def _open(
    meeting: Meeting, rank: int, size: int, timeout: timedelta, options: Options
) -> ctypes.c_void_p:
    """On a thread, which is left behind at Ctrl-C and need not use up a timeout of 30 minutes."""
    sumwire = library.load()
    settings = library.OpenOptions(
        struct_size=ctypes.sizeof(library.OpenOptions),
        job=meeting.job.encode(),
        timeout_ms=max(1, timeout // timedelta(milliseconds=1)),
        lanes=options.lanes,
        no_saturate=not options.saturate,
    )
    opened: Future[ctypes.c_void_p] = Future()

    def join() -> None:
        handle = ctypes.c_void_p()
        result = sumwire.sumwire_open(handle, meeting.tree.encode(), rank, size, settings)
        try:
            if result == library.RESULT_OK:
                opened.set_result(handle)
            else:
                opened.set_exception(SumwireError(library.last_error()))
        except InvalidStateError:
            sumwire.sumwire_close(handle)

    threading.Thread(target=join, name="sumwire-open", daemon=True).start()
    try:
        return opened.result(OPEN_LIMIT_S)
    except TimeoutError:
        raise SumwireError(
            f'sumwire: tree "{meeting.tree}" did not open within {OPEN_LIMIT_S} s; check that '
            "SUMWIRE_VHOST or SUMWIRE_IFACE leads every rank to a running switch"
        ) from None
    finally:
        opened.cancel()


class Communicator:
    def __init__(
        self, meeting: Meeting, rank: int, size: int, timeout: timedelta, options: Options
    ) -> None:
        self._library = library.load()
        self._handle = _open(meeting, rank, size, timeout, options)
        self._pid = os.getpid()
        # Keeps the collector's order that of the library, and the handle open while it is used.
        self._lock = threading.RLock()
        self._closing = False
        self._failure: str | None = None
        self._collector = Worker("sumwire-collector")
        self._notifier = Notifier()
        atexit.register(self._exit)

    def start(self, calls: Sequence[Call], outputs: list[Tensor], limit: timedelta | None) -> Work:
        """The work is complete when these calls and all earlier ones are."""
        work = Work(outputs, limit, self.abort)
        requests = [ctypes.c_void_p() for _ in calls]
        with self._lock:
            if self._closing:
                raise SumwireError("sumwire: the group has been destroyed")
            try:
                for call, request in zip(calls, requests, strict=True):
                    self._start_one(call, request)
            finally:
                # Whatever has started needs its buffers, also after an error or Ctrl-C.
                self._collector.submit(functools.partial(self._collect, calls, requests, work))
        return work

    def _start_one(self, call: Call, request: ctypes.c_void_p) -> None:
        function = getattr(self._library, f"sumwire_{call.name}_start")
        arguments = [a.data_ptr() if isinstance(a, Tensor) else a for a in call.arguments]
        result = function(self._handle, *arguments, request)
        if result != library.RESULT_OK:
            kind = ValueError if result == library.RESULT_INVALID else SumwireError
            raise kind(library.last_error())

    def _collect(
        self, calls: Sequence[Call], requests: Sequence[ctypes.c_void_p], work: Work
    ) -> None:
        for call, request in zip(calls, requests, strict=True):
            if not request:
                break
            if self._library.sumwire_wait(request) != library.RESULT_OK:
                self._failure = self._failure or library.last_error()
                continue
            try:
                call.deliver()
            except RuntimeError as error:
                self._failure = self._failure or f"sumwire: cannot store a result: {error}"
                self.abort(str(error))
        work.complete(self._failure, self._notifier)

    def abort(self, cause: str) -> None:
        with self._lock:
            self._library.sumwire_abort(self._handle, cause.encode(errors="replace"))

    def close(self) -> None:
        """Finishes the calls that were started, unless Ctrl-C aborts them."""
        if os.getpid() != self._pid:
            return
        with self._lock:
            if self._closing:
                return
            self._closing = True
        try:
            self._collector.stop()
        except BaseException as interruption:
            self.abort(f"interrupted by {type(interruption).__name__}")
            self._collector.stop()
            raise
        finally:
            with self._lock:
                handle, self._handle = self._handle, ctypes.c_void_p()
            self._library.sumwire_close(handle)
            atexit.unregister(self._exit)
            self._notifier.stop()

    def _exit(self) -> None:
        """A rank that ends with an exception tells the others which, and waits for nothing."""
        if uncaught := getattr(sys, "last_value", None):
            self.abort(f"{type(uncaught).__name__}: {uncaught}".removesuffix(": "))
        with contextlib.suppress(KeyboardInterrupt):
            self.close()
