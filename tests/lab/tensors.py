"""Input files for a pattern of sumwire-perf or sim, and what numpy says its outputs must be."""

from __future__ import annotations

from pathlib import Path

import numpy as np

ROOT = 1


class Files:
    def __init__(self, folder: Path, pattern: str, ranks: int) -> None:
        self.folder = folder
        inputs = np.random.default_rng(1).integers(-(1 << 20), 1 << 20, (ranks, ranks, 3001), "<i4")
        total = inputs.sum(axis=0, dtype="<i4")
        self.expected = {
            "allreduce": dict.fromkeys(range(ranks), total),
            "reduce": {ROOT: total},
            "broadcast": dict.fromkeys(range(ranks), inputs[ROOT]),
            "reducescatter": dict(enumerate(total)),
            "allgather": dict.fromkeys(range(ranks), inputs),
            "alltoall": dict(enumerate(inputs.swapaxes(0, 1))),
        }[pattern]
        for rank in [ROOT] if pattern == "broadcast" else range(ranks):
            inputs[rank].tofile(folder / f"in.{rank}")
        files = ("--input", folder / "in.{rank}", "--output", folder / "out.{rank}")
        self.arguments = ("-d", "i32", "-r", ROOT, *files)

    def check(self) -> None:
        written = {int(path.suffix[1:]): path.read_bytes() for path in self.folder.glob("out.*")}
        assert written == {rank: tensor.tobytes() for rank, tensor in self.expected.items()}
