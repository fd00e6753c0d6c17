"""`config apply` of a large file to a running lab, from the start of the command to its end."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator

from harness import Bench, Row, Samples, Sections, judge, show

ROUTES, RULES = 10_000, 100
FABRIC = """\
vlans:
  - {id: 10, subnet: 10.1.0.0/24, gateway: 10.1.0.254}
  - {id: 20, subnet: 10.2.0.0/24, gateway: 10.2.0.254}
hosts:
  - {name: h1, vlan: 10, address: 10.1.0.1}
  - {name: h2, vlan: 20, address: 10.2.0.1}
"""


def large_file() -> str:
    routes = (
        f"  - {{to: 10.{16 + i // 256}.{i % 256}.0/24, via: 10.{1 + i % 2}.0.9}}\n"
        for i in range(ROUTES)
    )
    rules = (
        f"  - {{name: r{i}, link: h1:s1, filter: udp dst port {5000 + i}, drop: true}}\n"
        for i in range(RULES)
    )
    return f"{FABRIC}routes:\n{''.join(routes)}rules:\n{''.join(rules)}"


def config(bench: Bench) -> Iterator[Row]:
    def timed_ms(*words: object) -> float:
        start = time.perf_counter()
        bench.sumwire(*words)
        return 1000 * (time.perf_counter() - start)

    small, large = bench.scratch / "small.yaml", bench.scratch / "large.yaml"
    small.write_text(FABRIC)
    large.write_text(large_file())
    loads, additions = [], []
    with bench.lab(small):
        for _ in range(1 if bench.quick else 5):
            loads.append(timed_ms("config", "apply", large))
            routes = json.loads(bench.sumwire("route", "list", "--json"))["routes"]
            rules = json.loads(bench.sumwire("rule", "list", "--json"))["rules"]
            if (sum(it["type"] == "static" for it in routes), len(rules)) != (ROUTES, RULES):
                raise OSError("the fabric lacks some of the file's routes or rules")
            additions.append(timed_ms("route", "add", "192.0.2.0/24", "--via", "10.1.0.9"))
            bench.sumwire("config", "apply", small)
    yield judge(f"config apply, {ROUTES} routes and {RULES} rules", Samples(loads), "ms", "<", 1000)
    yield show("route add, beside those", Samples(additions), "ms")


SECTIONS: Sections = {"config": config}
