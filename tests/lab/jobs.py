"""A checked all-reduce that runs until a test ends it, for tests that change things meanwhile."""

from __future__ import annotations

from typing import Any

from harness import Lab, finish, program, wait_until


def allreduce(*options: object, size: str = "64K") -> list[object]:
    return [program("sumwire-perf"), "allreduce", "-b", size, "-e", size, "-w", "0", *options]


class Job:
    """It is reducing by the time the constructor returns."""

    def __init__(self, lab: Lab, tree: str, hosts: str) -> None:
        self.lab = lab
        self.tree = tree
        command = allreduce("--tree", tree, "-n", "1000000")
        self.process = lab.start("lab", "run", "--hosts", hosts, "--", *command)
        wait_until(self._is_running, f"tree {tree} to form")
        self.assert_progress()

    def _is_running(self) -> bool:
        assert self.process.poll() is None, self.process.communicate()
        trees = self.lab.json("tree", "list")["trees"]
        return any(tree["name"] == self.tree and tree["state"] == "running" for tree in trees)

    def show(self) -> Any:
        return self.lab.json("tree", "show", self.tree)

    def assert_progress(self) -> None:
        before = self.show()["chunks_reduced"]
        wait_until(lambda: self.show()["chunks_reduced"] > before, "more chunks")

    def delete(self) -> str:
        """Deletes the tree, and returns what the ranks say to that."""
        self.lab("tree", "delete", self.tree)
        return finish(self.process, status=1).stderr
