"""Checks that includes and calls run one way, and that DPDK stays where it belongs.

It reads the source and needs no build. x.c and x.h count as one file. A call is any use of a
function or variable that another file defines. `layers.py FOLDER...` checks only those folders.
"""

import re
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os.path import commonpath, dirname
from pathlib import Path

# For each folder that has subfolders: its subfolders ("x/") and files ("x") from top to bottom.
# Each may use only those after it. "*" stands for the files that are not named.
ORDER = {
    "": "switch/ control/ dataplane/ reduce/ base/",
    "reduce": "adapters/ perf/ libsumwire/ rank/ remote/ algorithms/ engine/ transport/ "
    "wire/ numeric/",
    "reduce/perf": "main live_workload measure workload/ *",
    "reduce/perf/workload": "load yaml/ chakra/ *",
    "reduce/adapters": "mpi/",
    "reduce/algorithms": "hosts table forest/ *",
    "reduce/adapters/mpi": "fortran/ *",
    "reduce/libsumwire": "* netdev/ descriptor environment include/",
    "reduce/transport": "hop/ peer/ *",
    "reduce/numeric": "fold variant kernel/ *",
    "switch": "* offline/ cluster/ state/ rpc/ runtime/ running/ ports/ workers/ capture/ "
    "fabric/ dpdk/",
    "switch/offline": "* sim/ replay/ runner/",
    "switch/ports": "types vhost/ ethdev/ *",
    "control/report": "page/ * draw/ bound/",
    "control": "cli/ lab/ report/ metrics/ rpc/ manager/ places/ trees/ routes/ topology/ pcap/",
    "control/cli": "main manual complete help command_table commands/ script change_table parse"
    " fabric/ top/ capture/ *",
    "control/manager": "daemons manager reserve view requests job history mismatch forming liveness"
    " notify isolation install path_version directory admission state routing link_health io",
    "control/trees": "planner fold_order layout lanes stripes place degraded reach shape domains"
    " draft paths plan",
    "control/topology": "load write fingerprint patch check diff json options preset preset_file"
    " yaml/ items/ *",
    "control/topology/yaml": "file nodes links groups calibration daemons items settings reader",
    "base": "yaml/ net/ *",
    "base/yaml": "emit record document input",
    "dataplane": "node prefetch shard_input admin input local/ l3/ aggregate/ l2/ fabric/ egress/ "
    "monitor/ shard/ network/ drop/ capture/ state/ packet/ api/ pch/",
    "dataplane/l2": "bridge flood validate mcast/ loop/ fdb/",
}
# Of dataplane/, control/ sees only api/.
VISIBLE = {("control/", "dataplane/"): "dataplane/api/"}

PUBLIC_HEADER = "sumwire.h"
COMMENT_OR_LITERAL = re.compile(
    r"""(#include "[^"]*")|/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'""", re.S
)
INCLUDE = re.compile(r'^#\s*include\s*["<](.*)[">]', re.M)
DIRECTIVE = re.compile(r"^#(?:.*\\\n)*.*", re.M)
# clang-format puts a function's braces in the first column.
FUNCTION_BODY = re.compile(r"^\{$.*?^\}", re.M | re.S)
INNERMOST_BRACES = re.compile(r"\{[^{}]*\}")
INITIALISER = re.compile(r"=[^;]*")
ATTRIBUTE = re.compile(
    r"\b(?:__attribute__|_Alignas|alignas)\s*\((?:[^()]|\((?:[^()]|\(.*?\))*\))*\)"
)
TAG = re.compile(r"\b(?:struct|enum|union)\b(?: [A-Z_]+\b)?\s*\w*")
FUNCTION = re.compile(r"\w[\s*]+(\w+)\(.*@body", re.S)
VARIABLE = re.compile(r"[^(]*\w[\s*]+(?:\(\*)?(\w+)\s*(?:\[.*\]|\)\(.*\))?\s*$", re.S)
LOCAL = re.compile(r"\b(?!return |else |sizeof )\w+ \**(\w+)(?= =|[;,)[])")
NAME = re.compile(r"(?:\.|->|\b(?:struct|enum|union|goto) )\w+|(\w+)")
DPDK = re.compile(r"\b(rte|RTE)_\w+")
# rte_ether_* and rte_eth_random_addr only handle addresses.
EAL_OR_ETHDEV = re.compile(r"\brte_(eal|ethdev|dev|vdev|vhost|eth(?!_random_addr))[_.]\w+")

# For each file, without its suffix: the files that it uses, each with one include or symbol.
Graph = dict[str, dict[str, str]]
# The path that a fault belongs to, and its message.
Fault = tuple[str, str]


@dataclass
class Source:
    code: str  # without comments and the contents of literals
    exported: set[str]
    used: set[
        str
    ]  # the names in its functions, initialisers and macros, less its static and local ones


def parse(text: str) -> Source:
    code = COMMENT_OR_LITERAL.sub(lambda found: found[1] or " ", text)
    uses = [line for line in DIRECTIVE.findall(code) if line.startswith("#define")]
    outline = DIRECTIVE.sub("", code).replace("extern   {", "")
    bodies = FUNCTION_BODY.findall(outline)
    local = set(LOCAL.findall("".join(bodies)))
    outline = FUNCTION_BODY.sub("@body;", outline)
    uses += bodies + INITIALISER.findall(outline)
    nested = 1
    while nested:
        outline, nested = INNERMOST_BRACES.subn(" ", outline)
    exported: set[str] = set()
    for statement in INITIALISER.sub("", ATTRIBUTE.sub("", outline)).split(";"):
        declaration = TAG.sub("tag ", statement)
        words = declaration.split()
        found = FUNCTION.search(declaration) or VARIABLE.match(declaration)
        if "@body" in words:
            local.update(LOCAL.findall(statement))
        if found and "extern" not in words and "typedef" not in words:
            (local if "static" in words or "INLINE" in words else exported).add(found[1])
    return Source(code, exported - {"main"}, set(NAME.findall("\n".join(uses))) - local)


def stem(path: str) -> str:
    return path.removesuffix(".c").removesuffix(".h")


def build_graph(sources: Mapping[str, Source]) -> Graph:
    graph: Graph = {stem(path): {} for path in sources}
    definer = {name: path for path, source in sources.items() for name in source.exported}
    public = [path for path in sources if path.endswith("/" + PUBLIC_HEADER)]
    for path, source in sources.items():
        edges = graph[stem(path)]
        for name in sorted(source.used & definer.keys() - source.exported):
            edges.setdefault(stem(definer[name]), name)
        for name in INCLUDE.findall(source.code):
            for header in public if name == PUBLIC_HEADER else (name, f"{dirname(path)}/{name}"):
                if header in sources:
                    edges.setdefault(stem(header), f"#include in {Path(path).name}")
        edges.pop(stem(path), None)
    return graph


def text_faults(path: str, source: Source) -> Iterator[Fault]:
    for name in INCLUDE.findall(source.code):
        if ".." in name:
            yield path, f"{path}: include {name} by its path from the project's root"
    banned = DPDK
    if path.startswith("dataplane/") and not path.startswith("dataplane/api/"):
        banned = EAL_OR_ETHDEV
    if not path.startswith("switch/") and (use := banned.search(source.code)):
        yield path, f"{path}: only switch/ may use {use[0]}"


def symbol_faults(sources: Mapping[str, Source]) -> Iterator[Fault]:
    definer: dict[str, str] = {}
    for path, source in sources.items():
        for name in sorted(source.exported):
            if definer.setdefault(name, path) != path:
                yield path, f"{path}: {name} is also defined in {definer[name]}"


def entry(folder: str, file: str) -> str:
    """The subfolder or file of folder that holds file, as ORDER spells it."""
    name, slash, _ = file.removeprefix(folder).lstrip("/").partition("/")
    return name + slash


def position(order: Mapping[str, str], folder: str, file: str) -> int | None:
    entries = order.get(folder, "*").split()
    name = entry(folder, file)
    if name not in entries and not name.endswith("/"):
        name = "*"
    return entries.index(name) if name in entries else None


def order_faults(order: Mapping[str, str], graph: Graph) -> Iterator[Fault]:
    for file, edges in graph.items():
        folder = file
        while folder:
            folder = dirname(folder)
            if position(order, folder, file) is None:
                yield file, f'ORDER["{folder}"] lacks {entry(folder, file)}'
        for other, reason in edges.items():
            folder = commonpath((dirname(file), dirname(other)))
            user, used = entry(folder, file), entry(folder, other)
            above, below = position(order, folder, file), position(order, folder, other)
            if above is not None and below is not None and above > below:
                yield file, f"{file} uses {other} ({reason}), but {used} is above {user}"
            elif not other.startswith(visible := VISIBLE.get((user, used), "")):
                yield file, f"{file} uses {other} ({reason}), but {user} sees only {visible}"


def shortest_circle(graph: Graph, start: str) -> list[str]:
    paths = deque([[start]])
    seen = {start}
    while paths:
        path = paths.popleft()
        for other in graph[path[-1]]:
            if other == start:
                return path
            if other not in seen:
                seen.add(other)
                paths.append([*path, other])
    return []


def circle_faults(graph: Graph) -> Iterator[Fault]:
    """Shows every file that is on a circle at least once."""
    shown: set[str] = set()
    for circle in sorted((shortest_circle(graph, file) for file in graph), key=len):
        if not shown.issuperset(circle):
            shown.update(circle)
            steps = zip(circle, [*circle[1:], circle[0]], strict=True)
            path = "".join(f" -[{graph[file][other]}]-> {other}" for file, other in steps)
            yield circle[0], f"circle: {circle[0]}{path}"


def find_faults(order: Mapping[str, str], texts: Mapping[str, str]) -> list[Fault]:
    sources = {path: parse(text) for path, text in texts.items()}
    graph = build_graph(sources)
    return [
        *(fault for path, source in sources.items() for fault in text_faults(path, source)),
        *symbol_faults(sources),
        *order_faults(order, graph),
        *circle_faults(graph),
    ]


def check_the_check() -> None:
    order = {"": ORDER[""], "dataplane": "top up/ * api/"}

    def expect(message: str, texts: Mapping[str, str]) -> None:
        found = [text for _, text in find_faults(order, texts)]
        assert len(found) == bool(message) and message in "".join(found), (texts, found)

    def include(user: str, header: str) -> dict[str, str]:
        return {user: f'#include "{header}"', header: ""}

    def function(name: str, body: str = "") -> str:
        return f"int {name}(void)\n{{\n\t{body}\n}}\n"

    expect("reduce/ is above base/", include("base/a.c", "reduce/b.h"))
    expect("sees only dataplane/api/", include("control/a.c", "dataplane/b.h"))
    expect("", include("control/a.c", "dataplane/api/b.h"))
    expect("", include("dataplane/top.c", "dataplane/up/b.h"))
    expect("top is above up/", include("dataplane/up/b.c", "dataplane/top.h"))
    expect("up/ is above a", include("dataplane/a.c", "dataplane/up/b.h"))
    expect('ORDER["dataplane"] lacks new/', {"dataplane/new/a.c": ""})
    expect('ORDER["dataplane/up"] lacks new/', {"dataplane/up/new/a.c": ""})
    expect("from the project's root", {"reduce/a.c": '#include "../switch/dpdk/eal.h"'})
    expect("rte_mbuf", {"reduce/a.c": "#include <rte_mbuf.h>"})
    expect("rte_mbuf", {"dataplane/api/a.h": "struct rte_mbuf;"})
    expect("rte_eth_tx_burst", {"dataplane/a.c": function("a", "rte_eth_tx_burst(0, 0, m, 1);")})
    expect("", {"dataplane/a.c": function("a", "rte_pktmbuf_free(m); /* not rte_eal_init */")})
    expect("circle", include("base/a.c", "base/b.h") | include("base/b.c", "base/a.h"))
    expect("", include("base/a.c", "base/a.h"))

    a_calls_b = {"base/a.c": "const struct s table[] = {{1}};\n" + function("a", "b();")}
    for message, text in [
        ("circle: base/a -[b]-> base/b -[a]-> base/a", function("b", "a();")),
        ("-[table]->", function("b", "return table[0].x;")),
        ("-[a]->", function("b") + "static const struct ops ops = {.run = a};"),
        ("-[a]->", function("b") + "#define A() \\\n\ta()"),
        ("", function("b", 'x.a = y->a("a()"); /* a() */') + "int a(void);"),
        ("", function("b", "int a = 1;\n\treturn a;").replace("void", "char *table")),
        ("", "static " + function("a") + function("b", "a();")),
        ("", "extern const struct s table[];\nstruct table {\n\tint a;\n};\n" + function("b")),
        ("a is also defined in base/a.c", function("a")),
        ("table is also defined in base/a.c", "int table;"),
    ]:
        expect(message, a_calls_b | {"base/b.c": text})
    expect("reduce/ is above base/", a_calls_b | {"reduce/b.c": function("b")})


def main() -> int:
    check_the_check()
    root = Path(__file__).resolve().parent.parent
    tops = ORDER[""].split()
    texts = {
        str(file.relative_to(root)): file.read_text(encoding="utf-8")
        for top in tops
        for file in sorted((root / top).rglob("*.[ch]"))
    }
    checked = tuple(sys.argv[1:] or tops)
    files = sum(path.startswith(checked) for path in texts)
    faults = {text: None for path, text in find_faults(ORDER, texts) if path.startswith(checked)}
    print(*faults, f"{files} files, {len(faults)} faults", sep="\n")
    return 1 if faults or not files else 0


if __name__ == "__main__":
    sys.exit(main())
