"""A thread that runs tasks in order. Unlike an executor's, it lives on until the exit handlers."""

from __future__ import annotations

import threading
from collections.abc import Callable
from queue import SimpleQueue


class Worker(threading.Thread):
    def __init__(self, name: str, depth: int = 0) -> None:
        super().__init__(name=name, daemon=True)
        self.depth = depth
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._ended = threading.Event()
        self.start()

    def submit(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)

    def stop(self) -> None:
        """Returns when the tasks so far are done. It may be called again after Ctrl-C."""
        self._tasks.put(None)
        if self is not threading.current_thread():
            self._ended.wait()
            self.join()

    def run(self) -> None:
        try:
            while task := self._tasks.get():
                task()
                del task  # or its tensors would live until the next one comes
        finally:
            self._ended.set()


class Notifier:
    """Completes futures, and so runs their callbacks, in the order in which it is given them.

    A callback may start a collective and wait for its future, as DDP's PowerSGD hook does. Such a
    future has a greater depth, and each depth has a thread of its own.
    """

    def __init__(self) -> None:
        self._workers: dict[int, Worker] = {}

    @staticmethod
    def current_depth() -> int:
        thread = threading.current_thread()
        return thread.depth + 1 if isinstance(thread, Worker) else 0

    def submit(self, depth: int, task: Callable[[], None]) -> None:
        if depth not in self._workers:
            self._workers[depth] = Worker("sumwire-callbacks", depth)
        self._workers[depth].submit(task)

    def stop(self) -> None:
        for worker in list(self._workers.values()):
            worker.stop()
