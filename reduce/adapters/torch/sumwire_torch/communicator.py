"""The life of one libsumwire communicator: opening it, running calls on it, and closing it.

A call starts on the caller's thread. The collector, a thread of the communicator's own, then waits
inside the library without the GIL, for whichever request finishes next. It runs no code of the
user's, so nothing can stall it.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Request:
    call: Call
    works: list[Work]  # that wait for it


def _milliseconds(timeout: timedelta) -> int:
    return max(1, timeout // timedelta(milliseconds=1))


def _open(
    meeting: Meeting, rank: int, size: int, timeout: timedelta, options: Options
) -> ctypes.c_void_p:
    """On a thread, which is left behind at Ctrl-C and need not use up a timeout of 30 minutes."""
    sumwire = library.load()
    settings = library.OpenOptions(
        struct_size=ctypes.sizeof(library.OpenOptions),
        job=meeting.job.encode(),
        timeout_ms=_milliseconds(timeout),
        lanes=options.lanes,
        no_saturate=not options.saturate,
    )
    opened: Future[ctypes.c_void_p] = Future()

    def join() -> None:
        handle = ctypes.c_void_p()
        result = sumwire.sumwire_open(handle, meeting.tree.encode(), rank, size, settings)
        try:
            if result == library.RESULT_OK:
                # So no rank can abort the group while another still opens it. A failure of the
                # barrier is final, and the first call reports it.
                sumwire.sumwire_barrier(handle)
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
        self.timeout = timeout
        self.failed = False
        # Keeps the requests as the library has them, and the handle open while it is used.
        self._lock = threading.RLock()
        self._closing = False
        self._requests: dict[int, Request] = {}  # by address
        self._holds: Counter[Work] = Counter()
        self._applied_timeout = timeout
        self._collector = Worker("sumwire-collector")
        self._notifier = Notifier()
        atexit.register(self._exit)

    def start(self, work: Work, calls: Sequence[Call]) -> None:
        """The work is complete when all of the calls are."""
        handles = [ctypes.c_void_p() for _ in calls]
        with self._lock:
            if self._closing:
                raise SumwireError("sumwire: the group has been destroyed")
            self._hold(work)
            try:
                for call, handle in zip(calls, handles, strict=True):
                    self._start_one(call, handle)
            finally:
                # Whatever has started needs its buffers, also after an error or Ctrl-C.
                for call, handle in zip(calls, handles, strict=True):
                    if handle.value:
                        self._requests[handle.value] = Request(call, [work])
                        self._hold(work)
                        self._collector.submit(self._collect)
                self._release(work)

    def _start_one(self, call: Call, handle: ctypes.c_void_p) -> None:
        function = getattr(self._library, f"sumwire_{call.name}_start")
        arguments = [a.data_ptr() if isinstance(a, Tensor) else a for a in call.arguments]
        result = function(self._handle, *arguments, handle)
        if result != library.RESULT_OK:
            kind = ValueError if result == library.RESULT_INVALID else SumwireError
            raise kind(library.last_error())

    def join(self, whole: Work, parts: Sequence[Work]) -> None:
        """Makes `whole` complete when all of the parts are."""
        with self._lock:
            self._hold(whole)
            for error in filter(None, (part.exception() for part in parts)):
                whole.fail(str(error))
            for request in self._requests.values():
                if request.works[0] in parts:
                    request.works.append(whole)
                    self._hold(whole)
            self._release(whole)

    def _hold(self, work: Work) -> None:
        """A work is complete when every hold on it is released. Each of its requests has one."""
        self._holds[work] += 1
        if work.limit:
            self._apply_timeout()

    def _release(self, work: Work) -> None:
        self._holds[work] -= 1
        if self._holds[work]:
            return
        del self._holds[work]
        if work.limit:
            self._apply_timeout()
        work.complete(self._notifier)

    def _collect(self) -> None:
        """Runs once for each request, but need not get that one."""
        address = self._library.sumwire_wait_any(self._handle)
        if not address:  # it was cancelled
            return
        with self._lock:
            result = self._library.sumwire_wait(address)
            self._finish(self._requests.pop(address), self._explain(result))

    def _explain(self, result: int) -> str | None:
        if result == library.RESULT_OK:
            return None
        if result == library.RESULT_TIMEOUT:
            limit_s = self._applied_timeout.total_seconds()
            return f"{library.last_error()} (the group's timeout is {limit_s:g} s)"
        return library.last_error()

    def _finish(self, request: Request, failure: str | None) -> None:
        failure = failure or self._deliver(request.call)
        self.failed |= failure is not None
        for work in request.works:
            if failure:
                work.fail(failure)
            elif request.call.status:
                work.source = request.call.status.source
            self._release(work)

    def _deliver(self, call: Call) -> str | None:
        try:
            call.deliver()
        except RuntimeError as error:
            self.abort(str(error))
            return f"sumwire: cannot store a result: {error}"
        return None

    def set_timeout(self, timeout: timedelta) -> None:
        with self._lock:
            self.timeout = timeout
            self._apply_timeout()

    def _apply_timeout(self) -> None:
        """A call's own timeout may be longer than the group's, and holds until the call ends."""
        longest = max([self.timeout, *(work.limit for work in self._holds if work.limit)])
        if longest != self._applied_timeout:
            self._applied_timeout = longest
            self._library.sumwire_set_timeout(self._handle, _milliseconds(longest))

    def abort(self, cause: str) -> None:
        with self._lock:
            self.failed = True
            self._library.sumwire_abort(self._handle, cause.encode(errors="replace"))

    def close(self) -> None:
        """Finishes the calls that were started, unless Ctrl-C aborts them."""
        if os.getpid() != self._pid:
            return
        with self._lock:
            if self._closing:
                return
            self._closing = True
            self._cancel_receives()
            sends = [each.works[0] for each in self._requests.values() if each.call.name == "send"]
        try:
            # The collector has no timeout for a send that nobody receives, and a wait has.
            with contextlib.suppress(SumwireError):
                for send in sends:
                    send.wait()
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

    def _cancel_receives(self) -> None:
        """Those that no message has matched, which might wait for ever."""
        for address, request in list(self._requests.items()):
            if request.call.status and self._library.sumwire_cancel(address) == library.RESULT_OK:
                del self._requests[address]
                self._finish(request, "sumwire: the group was destroyed before a message came")

    def _exit(self) -> None:
        """A rank that ends with an exception tells the others which, and waits for nothing."""
        if uncaught := getattr(sys, "last_value", None):
            self.abort(f"{type(uncaught).__name__}: {uncaught}".removesuffix(": "))
        with contextlib.suppress(KeyboardInterrupt):
            self.close()
