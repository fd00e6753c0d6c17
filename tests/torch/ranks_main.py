"""Runs the cases named, or all, on four ranks. Rank 0 prints the chunks reduced in each."""

import faulthandler
import inspect
import json
import subprocess
import sys
from datetime import timedelta

import cases_collectives
import cases_features
import cases_groups
import cases_messages
import torch.distributed as dist
from launching import TIMEOUT_S, chunks_reduced


def count_chunks():
    """Once all ranks are here, by a path that the switch does not count."""
    dist.barrier(gloo)
    chunks = 0
    if dist.get_rank() == 0:
        chunks = chunks_reduced(
            json.loads(subprocess.check_output(["sumwire", "--json", "counters"]))
        )
    dist.barrier(gloo)
    return chunks


faulthandler.dump_traceback_later(TIMEOUT_S - 30, exit=True)
dist.init_process_group("sumwire", timeout=timedelta(seconds=120))
gloo = dist.new_group(backend="gloo")
chunks = {}
for module in (cases_collectives, cases_groups, cases_messages, cases_features):
    for name, case in inspect.getmembers(module, inspect.isfunction):
        if name.startswith("case_") and name in (sys.argv[1:] or [name]):
            before = count_chunks()
            case(dist.get_rank(), gloo)
            chunks[name] = count_chunks() - before
if dist.get_rank() == 0:
    print(json.dumps(chunks))
dist.destroy_process_group()
