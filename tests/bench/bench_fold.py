"""The fold kernels against memcpy."""

from __future__ import annotations

import json
from collections.abc import Iterator

from harness import Bench, Row, Sections, judge, output_of

FOLD_TARGETS = {"f32": 0.8, "bf16": 0.8, "e4m3": 0.5, "e5m2": 0.5}


def fold(bench: Bench) -> Iterator[Row]:
    results = json.loads(output_of(bench.build / "tests/bench/bench-fold"))["results"]
    best = results[0]["variant"]  # the one that fold() uses
    ratios = {(result["variant"], result["type"]): result["ratio"] for result in results}
    for element, bound in FOLD_TARGETS.items():
        name = f"fold 8 x 8 KB {element}, {best}"
        ratio = ratios.pop((best, element))
        if best.startswith("avx512"):
            yield judge(name, ratio, "x memcpy", ">=", bound)
        else:
            yield Row(name, ratio, "x memcpy", f">= {bound}", "not judged: no AVX-512")
    for (variant, element), ratio in ratios.items():
        if element in FOLD_TARGETS:
            yield Row(f"fold 8 x 8 KB {element}, {variant}", ratio, "x memcpy")


SECTIONS: Sections = {"fold": fold}
