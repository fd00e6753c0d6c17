"""Checks that includes run one way, and that DPDK stays where it belongs."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_INCLUDE = {
    "base": ("base/",),
    "reduce": ("base/", "reduce/"),
    "dataplane/api": ("base/", "reduce/", "dataplane/api/"),
    "dataplane": ("base/", "reduce/", "dataplane/"),
    "control": ("base/", "reduce/", "dataplane/api/", "control/"),
    "switch": ("base/", "reduce/", "dataplane/", "control/", "switch/"),
}
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.S)
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.*)[">]')
DPDK = re.compile(r"\b(rte|RTE)_\w+")
# rte_ether_* and rte_eth_random_addr only handle addresses.
EAL_OR_ETHDEV = re.compile(r"\brte_(eal|ethdev|dev|vdev|vhost|eth(?!_random_addr))[_.]\w+")


def faults(root: Path, path: str, text: str) -> Iterator[str]:
    layer = next(layer for layer in MAY_INCLUDE if path.startswith(layer + "/"))
    banned = {"switch": None, "dataplane": EAL_OR_ETHDEV}.get(layer, DPDK)
    code = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    for number, line in enumerate(code.split("\n"), 1):
        if include := INCLUDE.match(line):
            name = include[1]
            ours = ".." in name or (root / name).is_file()
            if ours and (".." in name or not name.startswith(MAY_INCLUDE[layer])):
                yield f"{path}:{number}: {layer}/ may not include {name}"
        if banned and (use := banned.search(line)):
            yield f"{path}:{number}: {layer}/ may not use {use[0]}"


def check_the_check(root: Path) -> None:
    for path, text, count in [
        ("base/a.c", '#include "reduce/wire/message.h"', 1),
        ("control/a.c", '#include "dataplane/pools.h"', 1),
        ("control/a.c", '#include "dataplane/api/drop.h"', 0),
        ("reduce/a.c", '#include "../switch/eal.h"', 1),
        ("reduce/a.c", "#include <rte_mbuf.h>", 1),
        ("dataplane/api/a.h", "struct rte_mbuf;", 1),
        ("dataplane/a.c", "rte_eth_tx_burst(0, 0, frames, 1);", 1),
        ("dataplane/a.c", "rte_pktmbuf_free(frame); /* not rte_eal_init */", 0),
    ]:
        assert len(list(faults(root, path, text))) == count, (path, text)


def main() -> int:
    root = Path(__file__).resolve().parent.parent
    check_the_check(root)
    files = sorted({file for layer in MAY_INCLUDE for file in (root / layer).rglob("*.[ch]")})
    found = [
        fault
        for file in files
        for fault in faults(root, str(file.relative_to(root)), file.read_text(encoding="utf-8"))
    ]
    print(*found, f"{len(files)} files, {len(found)} faults", sep="\n")
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main())
