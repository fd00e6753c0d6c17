"""Stock Linux TCP through a live fabric, with iperf3; and what a link's death loses, in sim."""

from __future__ import annotations

import contextlib
import functools
import json
import subprocess
from collections.abc import Iterator, Sequence

from bridge import shaped_bridge
from harness import (
    MIB,
    SIM_RATE_BPS,
    Bench,
    Row,
    Sections,
    interleave,
    judge,
    once,
    output_of,
    show,
)

SECONDS = 4
PATH_DELAYS_US = (100, 400, 700, 1000)
H1, H2 = "198.18.0.1", "198.18.0.2"

Enter = Sequence[object]  # the words that go before a command to run it on a host


def lab_host(bench: Bench, name: str) -> Enter:
    return (bench.build / "control/cli/sumwire", "lab", "exec", name, "--")


@contextlib.contextmanager
def background(bench: Bench, host: Enter, ready: str, *args: object) -> Iterator[None]:
    """Runs iperf3 on a host, from the line that has `ready` in it until the block ends."""
    words = [str(word) for word in (*host, "iperf3", *args, "--forceflush")]
    with subprocess.Popen(
        words, env=bench.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            if not any(ready in line for line in process.stdout or ()):
                raise subprocess.CalledProcessError(process.wait(), words)
            yield
        finally:
            process.terminate()


def flow_bps(bench: Bench, h1: Enter, h2: Enter, *options: object) -> float:
    """What h2 receives of one flow from h1."""
    with background(bench, h2, "listening", "-s", "-1"):
        report = output_of(*h1, "iperf3", "-c", H2, "-J", *options, env=bench.env)
    return float(json.loads(report)["end"]["sum_received"]["bits_per_second"])


def tcp_mbps(bench: Bench) -> float:
    """In the lab that is up, after the flow's first second."""
    return flow_bps(bench, lab_host(bench, "h1"), lab_host(bench, "h2"), "-O1", "-t", SECONDS) / 1e6


def unlimited(bench: Bench) -> Iterator[Row]:
    """The bridge's veths have all their offloads, as they do by default."""
    rounds, seconds = (3, 1) if bench.quick else (7, 2)
    for mtu in (9000, 1500):
        with bench.lab("star:hosts=2", "--mtu", mtu), shaped_bridge(2, None, mtu) as bridged:
            pairs: dict[str, list[Enter]] = {
                "Sumwire": [lab_host(bench, host.name) for host in bridged],
                "Linux bridge": [host.enter for host in bridged],
            }
            runs = {
                who: functools.partial(flow_bps, bench, h1, h2, "-t", seconds)
                for who, (h1, h2) in pairs.items()
            }
            rates = interleave(rounds, runs)
        name = f"iperf3, unlimited links, MTU {mtu}"
        yield from (show(f"{name}: {who}", rate / 1e9, "Gb/s") for who, rate in rates.items())
        yield judge(name, rates["Sumwire"] / rates["Linux bridge"], "x the bridge", ">=", 0.7)


def over_four_paths(bench: Bench, mode: str) -> tuple[float, int]:
    """The rate, and how many segments the receiver queued out of order."""
    paths = [f"path{i + 1}" for i in range(len(PATH_DELAYS_US))]
    links = [{"ends": "h1:left", "rate": "1G"}, {"ends": "h2:right", "rate": "1G"}]
    for path, delay_us in zip(paths, PATH_DELAYS_US, strict=True):
        links += [{"ends": f"left:{path}"}, {"ends": f"right:{path}", "delay": f"{delay_us}us"}]
    topology = bench.scratch / "paths.yaml"
    document = {"switches": ["left", "right", *paths], "hosts": 2, "links": links}
    topology.write_text(json.dumps({**document, "link_defaults": {"rate": "200M"}}))
    with bench.lab(topology, "--tcp", mode):
        rate = tcp_mbps(bench)
        counters = bench.sumwire("lab", "exec", "h2", "--", "nstat", "-aszj", "TcpExtTCPOFOQueue")
    return rate, json.loads(counters)["kernel"]["TcpExtTCPOFOQueue"]


def resequencing(bench: Bench) -> Iterator[Row]:
    name = "live TCP, four paths of 200 Mb/s"
    one_path, _ = over_four_paths(bench, "hash")
    sprayed, sprayed_late = over_four_paths(bench, "spray")
    ordered, ordered_late = over_four_paths(bench, "resequence")
    yield Row(f"{name}: hashed", one_path, "Mb/s")
    yield Row(f"{name}: sprayed", sprayed / one_path, "x hashed")
    yield judge(f"{name}: resequenced", ordered / one_path, "x hashed", ">=", 3.4)
    yield Row(f"{name}: out of order, sprayed", sprayed_late, "segments")
    fewer = 100 * (1 - ordered_late / sprayed_late)
    yield judge(f"{name}: out of order, resequenced", fewer, "% fewer", ">=", 90)


def against_udp_mbps(bench: Bench) -> float:
    """While h3 and h4 each send h1 as much as its link carries."""
    with contextlib.ExitStack() as floods:
        for port in (5301, 5302):
            server = ("-s", "-1", "-p", port)
            floods.enter_context(background(bench, lab_host(bench, "h1"), "listening", *server))
        for port, host in enumerate(("h3", "h4"), 5301):
            flood = ("-c", H1, "-p", port, "-u", "-b", "1G", "-t", SECONDS + 10)
            floods.enter_context(background(bench, lab_host(bench, host), "connected", *flood))
        rate = tcp_mbps(bench)
    return rate


def feedback(bench: Bench) -> Iterator[Row]:
    name = "live TCP at 1 Gb/s, reverse path saturated"
    with bench.lab("star:hosts=4", "--rate", "1G"):
        unloaded = tcp_mbps(bench)
        share = 100 * against_udp_mbps(bench) / unloaded
    yield judge(name, share, "% of unloaded", ">=", 90)
    with bench.lab("star:hosts=4", "--rate", "1G", "--feedback-priority", "off"):
        share = 100 * against_udp_mbps(bench) / unloaded
    yield Row(f"{name}, no priority", share, "% of unloaded")


def link_death(bench: Bench) -> Iterator[Row]:
    """Sim tells the switches at once, so only frames that were bound for the link may be lost."""
    run = bench.sim(
        "leaf-spine:leaves=8,spines=8,hosts=64",
        "permutation",
        *once(2 * MIB),
        *("--link", "leaf1:spine1,down,at=80us"),
    )
    # Each way a full queue and a link's worth, and what seven leaves had committed to the spine;
    # with every frame of data goes at most one of feedback.
    queue_frames, link_frames = 16, 2 + SIM_RATE_BPS // (8 * 9000 * 10**6)
    bound = 2 * 3 * (queue_frames + link_frames)
    name = "sim 8x8x64, a link dies under load"
    committed = sum(run["drops"].get(reason, 0) for reason in ("link_down", "no_route"))
    yield judge(f"{name}: lost on the way to it", committed, "frames", "<=", bound)
    yield judge(
        f"{name}: lost elsewhere", sum(run["drops"].values()) - committed, "frames", "<=", 0
    )


SECTIONS: Sections = {
    "iperf3": unlimited,
    "resequencing": resequencing,
    "feedback": feedback,
    "link-death": link_death,
}
