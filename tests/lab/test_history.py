"""`sumwire log`, failed jobs' trees, and counters that are cleared."""

from __future__ import annotations

import json
import re
import socket
import urllib.request

from harness import finish, program, slow, wait_until

NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def test_the_log_tells_what_happened_in_order(lab):
    follower = lab.start("log", "--follow", "--json", "--kind", "restart")
    job = {"WORLD_SIZE": "2", "SUMWIRE_JOB": "job"}
    words = "--", program("library"), "endless"
    ranks = [
        lab.start("lab", "exec", f"h{rank + 1}", *words, env={"RANK": str(rank), **job})
        for rank in range(2)
    ]
    wait_until(lambda: "running" in lab("tree", "list").stdout)
    lab("link", "set", "h3:s1", "--down")
    wait_until(lambda: lab.json("log", "--kind", "link")["events"])
    ranks[1].kill()
    finish(ranks[0], None)
    lab("switch", "restart", "s1")
    restart = json.loads(follower.stdout.readline())

    events = lab.json("log")["events"]
    assert [it["sequence"] for it in events] == list(range(1, len(events) + 1))
    assert restart in events
    told = [(it["kind"], it["subject"]) for it in events]
    job_event = ("job", "endless")
    wanted = [job_event, ("config", "link h3:s1 up"), ("link", "h3:s1"), job_event]
    later = iter(told)
    assert all(it in later for it in [*wanted, ("restart", "s1")]), told
    assert re.search(r"^\d{4}-\d\d-\d\d [\d:.]{12}  job .*rank 1", lab("log").stdout, re.M)

    tree = lab.json("tree", "show", "endless")
    assert tree["state"] == "failed" and "rank 1" in tree["note"] and tree["switches"] == ["s1"]
    assert "rank 1" in lab("tree", "show", "endless").stdout
    assert tree["chunks_reduced"] is None and lab.json("tree", "list")["trees"] == []
    assert [it["name"] for it in lab.json("tree", "list", "--all")["trees"]] == ["endless"]


@slow
def test_the_log_is_bounded_and_says_what_it_has_lost(lab):
    batch = [
        {"jsonrpc": "2.0", "method": "link.set", "params": {"link": "all", "rate": rate}}
        for rate in (1e9, 2e9) * 50
    ]
    last = {"jsonrpc": "2.0", "id": 1, "method": "log.list", "params": {"after": 4490}}
    with socket.socket(socket.AF_UNIX) as client, client.makefile() as answers:
        client.connect(str(lab.socket))
        client.sendall("".join(json.dumps(it) + "\n" for it in [*[batch] * 15, last]).encode())
        latest = json.loads(answers.readline())["result"]
    log = lab.json("log")
    assert log["last"] == 4500 and log["events"][0]["sequence"] == log["last"] - 4095
    assert log["lost"] == log["last"] - 4096 and f"{log['lost']} earlier" in lab("log").stderr
    assert latest["lost"] == 0 and latest["events"][0]["sequence"] == 4491


def test_cleared_counters_start_from_0_and_metrics_go_on(lab_up):
    lab = lab_up("star:hosts=2", "--metrics", "0")
    lab.require_taps()

    def ping(count):
        words = ("ping", f"-c{count}", "-i0.01", "-W0.05", lab.address("h2"))
        lab.exec("h1", *words, status=1)

    def counted():
        counters = lab.json("counters")
        nodes = {**counters["switches"], **counters["hosts"]}
        drops = [node["drops"]["rule"] for node in nodes.values()]
        ports = [port for node in counters["port_drops"].values() for port in node.values()]
        at_ports = [port.get("rule", 0) for port in ports]
        (rule,) = lab.json("rule", "list")["rules"]
        assert counters["rules"]["r"]["hits"] == rule["hits"] == sum(drops) == sum(at_ports)
        return rule["hits"]

    def add_rule():
        lab("rule", "add", "r", "--link", "h2:s1", "--from", "s1", "--filter", "icmp", "--drop")

    add_rule()
    ping(3)
    assert counted() == 3
    assert re.search(r"^s1 +h2 +3 +rule$", lab("counters").stdout, re.M)
    assert lab("counters", "--clear").stdout == "" and counted() == 0
    ping(2)
    assert counted() == 2
    ports = {it["name"]: it for it in lab.json("port", "list")["ports"]}
    assert ports["h2"]["drops_by_reason"] == {"rule": 2}

    with NO_PROXY.open(lab.shown["metrics"]) as answer:
        metrics = answer.read().decode().splitlines()
    assert 'sumwire_rule_hits_total{rule="r"} 5' in metrics
    assert 'sumwire_drops_total{node="s1",reason="rule"} 5' in metrics
    assert 'sumwire_port_drops_by_reason_total{node="s1",port="h2",reason="rule"} 5' in metrics

    lab("rule", "del", "r")
    add_rule()
    assert lab.json("rule", "list")["rules"][0]["hits"] == 0
