"""PyTorch's own distributed_test: every CPU case that runs for Gloo, and those of all-to-all."""

import json
import os
import sys

from launching import ENV, HERE, TIMEOUT_S, chunks_reduced

SPARSE = "test_sparse_all_reduce_sum"


def test_distributed_test(lab_up):
    lab = lab_up("star:hosts=8")
    sockets = os.pathsep.join(host["vhost"] for host in lab.hosts.values())

    def upstream(*words):
        command = (sys.executable, HERE / "upstream.py", *words)
        result = lab.exec("h1", *command, env={**ENV, "TEST_VHOSTS": sockets}, timeout=TIMEOUT_S)
        return json.loads(result.stdout)

    ours, gloos = upstream("sumwire"), upstream("--list", "gloo")
    assert len(gloos) >= 115
    assert {name: ours[name]["ranks"] for name in gloos if name in ours} == gloos
    errors = {name: case["error"] for name, case in ours.items() if case["error"]}
    assert "sparse, quantized and nested tensors are not supported" in errors.pop(SPARSE)
    assert not errors, "\n".join(f"{name}: {error}" for name, error in errors.items())
    assert chunks_reduced(lab.json("counters")) > len(ours)
