"""Work in the background, subgroups, and failures that end a group but not its process."""

import contextlib
import os
import signal
import sys
import threading
import time
import traceback
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from sumwire_torch import Backend, Options
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from training import make_model, train


@contextlib.contextmanager
def subgroup(**options):
    group = dist.new_group(**options)
    yield group
    dist.destroy_process_group(group)


def case_work_proceeds_while_python_computes(rank, gloo):
    tensor = torch.ones(1 << 20)
    view = memoryview(tensor.numpy())
    if rank == 0:
        dist.barrier(gloo)
    work = dist.all_reduce(tensor, async_op=True)
    if rank != 0:
        assert not work.is_completed()
        dist.barrier(gloo)
    # This thread keeps the GIL, and never enters the backend, until the sum is there.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    while view[-1] != 4:
        pass
    sys.setswitchinterval(interval)
    assert work.wait() and work.is_completed() and work.is_success()
    assert work.get_future().wait()[0].eq(4).all()


def case_dropped_work_keeps_its_buffers(rank, gloo):
    outputs = torch.zeros(20, 4, 10_000)
    for number, output in enumerate(outputs):
        dist.all_gather_single(output, torch.full((10_000,), 4.0 * number + rank), async_op=True)
    dist.barrier()
    assert outputs.eq(torch.arange(80.0).view(20, 4, 1)).all()


def case_callbacks_may_wait_for_collectives(rank, gloo):
    threads = []

    def again(future):
        threads.append(threading.current_thread().name)
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()

    if rank == 0:
        dist.barrier(gloo)
    future = dist.all_reduce(torch.ones(3), async_op=True).get_future().then(again).then(again)
    if rank != 0:
        dist.barrier(gloo)
    assert future.wait()[0].tolist() == [64] * 3
    assert rank == 0 or threads == ["sumwire-callbacks"] * 2


def case_ddp_hooks(rank, gloo):
    def losses(group, hook, state):
        # PowerSGD's callbacks would race with the all-reduce that finds unused parameters.
        unused = hook is not powerSGD_hook.powerSGD_hook
        model = DistributedDataParallel(
            make_model(), process_group=group, find_unused_parameters=unused, bucket_cap_mb=100
        )
        model.register_comm_hook(state, hook)
        return train(model, 6)

    def power(group):
        return powerSGD_hook.PowerSGDState(group, start_powerSGD_iter=2)

    for hook, state, error in [
        (default_hooks.fp16_compress_hook, lambda group: group, 1e-2),
        (powerSGD_hook.powerSGD_hook, power, 1e-3),
    ]:
        expected = losses(gloo, hook, state(gloo))
        assert losses(None, hook, state(None)) == pytest.approx(expected, rel=error)


def case_hybrid_sharding(rank, gloo):
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("replicate", "shard"))
    assert {group.name() for group in mesh.get_all_groups()} == {"sumwire"}
    model = make_model()
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    expected = train(DistributedDataParallel(make_model(), process_group=gloo), 5)
    assert train(model, 5) == pytest.approx(expected, rel=1e-4)


def case_subgroups(rank, gloo):
    members = [[0, 1], [1, 2, 3], [2], [0, 3]]
    groups = [(ranks, dist.new_group(ranks)) for ranks in members]
    mine = [(ranks, group, torch.tensor(10.0**rank)) for ranks, group in groups if rank in ranks]
    works = [dist.all_reduce(tensor, group=group, async_op=True) for _, group, tensor in mine]
    for (ranks, group, tensor), work in zip(mine, works, strict=True):
        work.wait()
        assert tensor == sum(10.0**member for member in ranks)
        dist.broadcast(tensor.fill_(rank), ranks[-1], group)
        assert tensor == ranks[-1]
        assert Backend.of(group).job == os.environ["SUMWIRE_JOB"]
        dist.destroy_process_group(group)


def case_options(rank, gloo):
    large = torch.tensor([448.0]).to(torch.float8_e4m3fn)
    dist.all_reduce(tensor := large.clone())
    assert tensor.item() == 448
    with subgroup(pg_options=Options(lanes=8, saturate=False)) as group:
        dist.all_reduce(large, group=group)
    assert large.float().isnan()


def case_destroy_finishes_work_and_frees_all(rank, gloo):
    def held():
        return threading.active_count(), len(os.listdir("/proc/self/fd"))

    before = held()
    with subgroup() as group:
        dist.all_reduce(tensor := torch.ones(100_000), group=group, async_op=True).get_future()
    assert tensor.eq(4).all()
    assert held() == before
    with pytest.raises(dist.DistBackendError, match="has been destroyed"):
        group.allreduce([tensor])


def case_mismatch(rank, gloo):
    with subgroup() as group, pytest.raises(dist.DistBackendError, match=r"rank \d"):
        dist.all_reduce(torch.ones(5 if rank == 1 else 4), group=group)


def case_timeout_names_the_late_rank(rank, gloo):
    with subgroup(timeout=timedelta(seconds=3)) as group:
        if rank != 2:
            with pytest.raises(dist.DistBackendError, match="rank 2"):
                dist.all_reduce(torch.ones(4), group=group)
        dist.barrier(gloo)


def case_timeout_of_one_wait(rank, gloo):
    with subgroup() as group:
        if rank == 0:
            with pytest.raises(dist.DistBackendError, match="timed out after 0.05 s"):
                dist.barrier(group, async_op=True).wait(timedelta(milliseconds=50))
        dist.barrier(gloo)


def case_a_timeout_may_grow(rank, gloo):
    with subgroup() as group:
        dist.set_timeout(timedelta(seconds=0.2), group)
        time.sleep(0.6 * (rank == 1))
        dist.barrier(group, timeout=timedelta(minutes=1))
        dist.set_timeout(timedelta(hours=1), group)
        time.sleep(0.6 * (rank == 1))
        dist.barrier(group)


def case_ctrl_c(rank, gloo):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with subgroup() as group:
        if rank == 1:
            work = dist.barrier(group, async_op=True)
            threading.Thread(target=interrupt_wait).start()
            with pytest.raises(KeyboardInterrupt):
                work.wait()
        elif rank != 0:
            with pytest.raises(dist.DistBackendError, match="rank 1.*KeyboardInterrupt"):
                dist.barrier(group)
        dist.barrier(gloo)


def interrupt_wait():
    def callers():
        stack = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident])
        return {frame.f_code.co_qualname for frame, _ in stack}

    while not callers() >= {"Work.wait", "Condition.wait"}:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
