"""What the soak does to its lab. Each change holds for a moment and is then undone."""

from __future__ import annotations

import contextlib
import random
import subprocess
import time
from collections.abc import Callable, Iterator

from harness import Bench, output_of

LEAVES, SPINES, HOSTS_PER_LEAF = 3, 2, 2
TOPOLOGY = f"leaf-spine:leaves={LEAVES},spines={SPINES},hosts={LEAVES * HOSTS_PER_LEAF}"
HOSTS = [f"h{n + 1}" for n in range(LEAVES * HOSTS_PER_LEAF)]
LEAF_NAMES = [f"leaf{n + 1}" for n in range(LEAVES)]
SPINE_NAMES = [f"spine{n + 1}" for n in range(SPINES)]
SWITCHES = LEAF_NAMES + SPINE_NAMES
LINKS = [f"{host}:{LEAF_NAMES[n // HOSTS_PER_LEAF]}" for n, host in enumerate(HOSTS)]
LINKS += [f"{leaf}:{spine}" for leaf in LEAF_NAMES for spine in SPINE_NAMES]

LINK_OPTIONS = {"--rate": "50M", "--delay": "20us", "--jitter": "50us"}
LINK_OPTIONS |= {"--loss": "1%", "--duplicate": "0.5%"}
OTHER_LINK_OPTIONS = {"--rate": ["10M", "200M"], "--delay": ["0", "3ms"], "--jitter": ["2ms"]}
OTHER_LINK_OPTIONS |= {"--loss": ["0", "15%"], "--duplicate": ["20%"]}
# The first of each is the default.
SETTINGS = {
    "--balance": ["adaptive", "hash", "flowlet", "spray", "random"],
    "--tcp": ["hash", "flowlet", "spray", "resequence"],
    "--querier": ["off", "on"],
    **{f"--{name}": ["on", "off"] for name in ("ecn", "trim", "feedback-priority", "snooping")},
}
# Under the 2 s that a closing rank waits for the others, so that no job has cause to fail.
HOLD_MAX_S = 1.0

Words = tuple[object, ...]
Change = Callable[[Bench, random.Random], None]


@contextlib.contextmanager
def changed(bench: Bench, do: Words, undo: Words) -> Iterator[None]:
    bench.sumwire(*do)
    yield
    bench.sumwire(*undo)


@contextlib.contextmanager
def reserved(bench: Bench, tree: str, hosts: list[str]) -> Iterator[None]:
    """Waits while one of the hosts is cut off, since the tree is then rightly refused."""
    create = (bench.build / "control/cli/sumwire", "tree", "create", tree, "--hosts")
    for tries_left in range(50, -1, -1):
        try:
            output_of(*create, ",".join(hosts), env=bench.env, stderr=subprocess.PIPE)
            break
        except subprocess.CalledProcessError as refusal:
            if "cut off" not in refusal.stderr or not tries_left:
                raise OSError(refusal.stderr) from None
            time.sleep(0.2)
    yield
    bench.sumwire("tree", "delete", tree)


def hold(bench: Bench, rng: random.Random, do: Words, undo: Words) -> None:
    with changed(bench, do, undo):
        time.sleep(rng.uniform(0, HOLD_MAX_S))


def cut_link(bench: Bench, rng: random.Random) -> None:
    link = ("link", "set", rng.choice(LINKS))
    hold(bench, rng, (*link, "--down"), (*link, "--up"))


def silence_link(bench: Bench, rng: random.Random) -> None:
    link = ("link", "set", rng.choice(LINKS), "--loss")
    hold(bench, rng, (*link, "100%"), (*link, LINK_OPTIONS["--loss"]))


def restart_switch(bench: Bench, rng: random.Random) -> None:
    bench.sumwire("switch", "restart", rng.choice(SWITCHES))


def shape_link(bench: Bench, rng: random.Random) -> None:
    option = rng.choice(list(LINK_OPTIONS))
    link = ("link", "set", rng.choice([*LINKS, "all"]), option)
    other = rng.choice(OTHER_LINK_OPTIONS[option])
    hold(bench, rng, (*link, other), (*link, LINK_OPTIONS[option]))


def set_switch(bench: Bench, rng: random.Random) -> None:
    option, (usual, *others) = rng.choice(list(SETTINGS.items()))
    switch = ("switch", "set", rng.choice([*SWITCHES, "all"]), option)
    hold(bench, rng, (*switch, rng.choice(others)), (*switch, usual))


def add_port(bench: Bench, rng: random.Random) -> None:
    spec = rng.choice([f"vhost:{bench.scratch}/spare", "dpdk:net_null0,no-rx=1"])
    port = ("spare", "--switch", rng.choice(SWITCHES))
    hold(bench, rng, ("port", "add", *port, spec), ("port", "del", *port))


def add_group(bench: Bench, rng: random.Random) -> None:
    group = f"239.1.{rng.randrange(256)}.{rng.randrange(256)}"
    members = ",".join(rng.sample(HOSTS, rng.randint(1, len(HOSTS))))
    hold(bench, rng, ("mcast", "add", group, members), ("mcast", "del", group))


def reserve_tree(bench: Bench, rng: random.Random) -> None:
    with reserved(bench, "spare", rng.choices(HOSTS, k=rng.randint(1, 8))):
        time.sleep(rng.uniform(0, HOLD_MAX_S))


def look(bench: Bench, rng: random.Random) -> None:
    lists = [(kind, "list") for kind in ("port", "link", "switch", "fdb", "mcast", "tree")]
    bench.sumwire(*rng.choice([*lists, ("counters",), ("config", "show")]))


# One of each list is under way at a time.
CHANGES: list[list[Change]] = [
    [cut_link, silence_link, restart_switch, shape_link],
    [set_switch, add_port, add_group, reserve_tree, look],
]
