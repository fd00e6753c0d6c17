"""What PyTorch builds on a backend. Where there is a result, Gloo's is the reference."""

import contextlib
import itertools
import shutil
import tempfile

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import torch.distributed.checkpoint as checkpoint
from cases_collectives import SIZE, assert_bits
from cases_groups import subgroup
from torch._subclasses import FakeTensorMode
from torch.distributed import ReduceOp
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor
from torch.nn.parallel import DistributedDataParallel
from training import make_model, train

CPU = torch.device("cpu")


def on_both(gloo, run):
    return run(dist.group.WORLD), run(gloo)


def case_every_reduction_that_gloo_takes(rank, gloo):
    """Small whole numbers, so that the order of a sum makes no difference."""
    names = "bool uint8 int8 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
    operators = "SUM AVG PRODUCT MIN MAX BAND BOR BXOR"
    numbers = torch.randint(-3, 4, (SIZE, 2, 200), generator=torch.Generator().manual_seed(3))
    real, imaginary = numbers[rank]
    taken = 0
    for name, operator in itertools.product(names.split(), operators.split()):
        dtype, op = getattr(torch, name), getattr(ReduceOp, operator)
        ours = (real + 1j * imaginary if dtype.is_complex else real).to(dtype, copy=True)
        try:
            gloo.allreduce([theirs := ours.clone()], op).wait()
        except (RuntimeError, ValueError):
            continue
        dist.group.WORLD.allreduce([ours], op).wait()
        assert torch.equal(ours, theirs), (name, operator)
        taken += 1
    assert taken >= 5 * 7 + 4 * 5 + 2 * 2


def case_methods_of_the_group(rank, gloo):
    def run(group):
        tensors = [torch.arange(3.0) + 10 * rank + 100 * n for n in range(8)]
        group.allreduce(tensors[0]).wait()
        group.broadcast(tensors[1], 1).wait()
        group.allreduce(tensors[2:4], ReduceOp.MAX).wait()
        options = dist.BroadcastOptions()
        options.rootRank, options.rootTensor = 2, 1
        group.broadcast(tensors[4:6], options).wait()
        lists = [[torch.zeros(3) for _ in range(2 * SIZE)] for _ in range(2)]
        group.allgather(lists, tensors[6:8]).wait()
        shares = [torch.arange(float(length)) + rank for length in range(SIZE)]
        dist.reduce_scatter(own := torch.zeros(rank), shares, group=group)
        return [*tensors, *lists[0], *lists[1], own]

    assert_bits(*on_both(gloo, run))
    assert (dist.group.WORLD.name(), gloo.name()) == ("sumwire", "gloo")


def case_capabilities(rank, gloo):
    backend = dist.group.WORLD._get_backend(CPU)
    names = [name for name in dir(gloo._get_backend(CPU)) if name.startswith("supports_")]
    assert [name for name in names if getattr(backend, name) is True] == ["supports_splitting"]
    before = backend._get_sequence_number_for_group()
    dist.barrier()
    assert dist.group.WORLD._get_sequence_number_for_group() == before + 1


def case_work_of_other_backends_is_left_alone(rank, gloo):
    for group in (None, gloo):
        work = dist.all_reduce(torch.ones(2), group=group, async_op=True)
        assert work.wait() and work.is_completed()
        assert work.result()[0].tolist() == [SIZE] * 2
    if rank < 2:
        assert rank == 1 or dist.recv(torch.ones(1), group=gloo) == 1
        assert rank == 0 or dist.send(torch.ones(1), 0, gloo) is None


def case_fake_and_meta_tensors(rank, gloo):
    """Only rank 0 makes these calls, so they must not reach the switch."""
    if rank == 0:
        dist.all_reduce(torch.ones(4, device="meta"))
        with FakeTensorMode():
            dist.all_reduce(torch.ones(4))
            dist.all_gather_single(torch.ones(16), torch.ones(4))
    dist.all_reduce(total := torch.ones(1))
    assert total == SIZE


def case_compile(rank, gloo):
    def losses(group):
        model = DistributedDataParallel(make_model(), process_group=group)
        return train(torch.compile(model, backend="eager"), 3)

    ours, theirs = on_both(gloo, losses)
    assert ours == pytest.approx(theirs, rel=1e-5)

    @torch.compile(backend="aot_eager", fullgraph=True)
    def traced(tensor):
        dist.all_reduce(tensor)
        return functional.all_reduce(tensor + 1, "sum", dist.group.WORLD)

    assert traced(torch.ones(1)) == SIZE * (SIZE + 1)


def case_ddp_join(rank, gloo):
    def weights(group):
        model = DistributedDataParallel(make_model(), process_group=group)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        with model.join():
            for step in range(1 + rank):
                optimizer.zero_grad()
                model(torch.full((2, 32), 0.1 * (step + rank))).mean().backward()
                optimizer.step()
        return list(model.parameters())

    torch.testing.assert_close(*on_both(gloo, weights))


def case_asynchronous_checkpoint(rank, gloo):
    dist.broadcast_object_list(folder := [tempfile.mkdtemp() if rank == 0 else None])
    mesh, whole = init_device_mesh("cpu", (SIZE,)), torch.arange(1000.0)
    saved, loaded = ({"w": distribute_tensor(t, mesh, [Shard(0)])} for t in (whole, whole * 0))
    checkpoint.async_save(saved, checkpoint_id=folder[0]).result()
    checkpoint.load(loaded, checkpoint_id=folder[0])
    assert_bits(loaded["w"].full_tensor(), whole)
    if rank == 0:
        shutil.rmtree(folder[0])


def case_profiler(rank, gloo):
    with torch.profiler.profile(record_shapes=True) as profile:
        dist.all_reduce(torch.ones(2, 3))
        dist.barrier()
    events = [event for event in profile.events() if event.name.startswith("sumwire:")]
    assert [(event.name, event.input_shapes) for event in events] == [
        ("sumwire:all_reduce", [[2, 3]]),
        ("sumwire:barrier", []),
    ]
    assert events[0].time_range.end <= events[1].time_range.start


def case_mixed_backends(rank, gloo):
    for text in ("cpu:sumwire,cuda:gloo", "cuda:gloo,cpu:sumwire"):
        with subgroup(backend=text) as group:
            names = [group._get_backend(torch.device(kind)).name() for kind in ("cpu", "cuda")]
            assert names == ["sumwire", "gloo"]
            work = dist.all_reduce(total := torch.ones(1), group=group, async_op=True)
            assert work.wait() and work.is_completed() and total == SIZE


def case_split(rank, gloo):
    half = dist.group.WORLD.split_group([rank % 2, rank % 2 + 2], group_name=f"half{rank % 2}")
    half.allreduce(total := torch.tensor(10**rank)).wait()
    assert (half.rank(), total) == (rank // 2, 1010 if rank % 2 else 101)
    half.shutdown()


def case_debug_detail(rank, gloo):
    """PyTorch then wraps the backend, and compares the ranks' calls over Gloo."""
    with contextlib.ExitStack() as stack:
        dist.set_debug_level(dist.DebugLevel.DETAIL)
        stack.callback(dist.set_debug_level, dist.DebugLevel.OFF)
        group = stack.enter_context(subgroup())
        work = dist.all_reduce(total := torch.ones(1), group=group, async_op=True)
        assert work.wait() and work.is_completed() and total == SIZE
        assert group.name() == "sumwire"
    with pytest.raises(dist.DistBackendError, match="has been destroyed"):
        group._get_backend(CPU).wrapped_pg.allreduce([total], dist.AllreduceOptions())
