"""Loading a topology, and the route planner, which runs at every change of a link."""

from __future__ import annotations

import json
from collections.abc import Iterator

from harness import Bench, Row, Sections, judge, output_of

PLAN_BOUNDS_MS = {
    "leaf-spine:leaves=8,spines=8,hosts=64": 1,
    "fat-tree:k=16": 500,
    "planes:planes=18,hosts=576": 500,
}


def routes(bench: Bench) -> Iterator[Row]:
    for preset, bound in PLAN_BOUNDS_MS.items():
        times = json.loads(output_of(bench.build / "tests/unit/routes/bench-routes", preset))
        yield Row(f"{preset}, loading", times["load_ms"], "ms")
        yield judge(f"{preset}, planning routes", times["plan_ms"], "ms", "<", bound)


SECTIONS: Sections = {"routes": routes}
