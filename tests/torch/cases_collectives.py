"""Each rank can make every rank's input, and so works out the answers with plain torch."""

import functools
import itertools

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed import ReduceOp

SIZE = 4
FP8 = (torch.float8_e4m3fn, torch.float8_e5m2)
FLOATS = (torch.float64, torch.float32, torch.bfloat16, torch.float16, *FP8)
INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
COPIED = (*FLOATS, *INTEGERS, torch.bool, torch.complex64, torch.uint16)


def values(dtype=torch.float32, shape=(12, 501)):
    generator = torch.Generator().manual_seed(1)
    if dtype in FLOATS:
        return list(torch.randn(SIZE, *shape, generator=generator).to(dtype))
    return list(torch.randint(-100, 100, (SIZE, *shape), generator=generator).to(dtype))


def any_bits(dtype, rows=12):
    """With NaNs of every kind, which a copy must keep."""
    shape = (SIZE, rows, 251 * dtype.itemsize)
    limit = 2 if dtype == torch.bool else 256
    generator = torch.Generator().manual_seed(2)
    return list(torch.randint(limit, shape, generator=generator, dtype=torch.uint8).view(dtype))


def fold(inputs, op=ReduceOp.SUM):
    """As docs/numerics.md has it: widened, in rank order, and rounded once."""
    dtype = inputs[0].dtype
    wide = [t.float() if dtype in FLOATS[1:] else t for t in inputs]
    step = {ReduceOp.MIN: torch.minimum, ReduceOp.MAX: torch.maximum}.get(op, torch.add)
    total = functools.reduce(step, wide)
    return (total / len(inputs) if op == ReduceOp.AVG else total).to(dtype)


def assert_bits(got, expected):
    if isinstance(got, list):
        for pair in zip(got, expected, strict=True):
            assert_bits(*pair)
        return
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    first, second = (t.detach().contiguous().view(-1).view(torch.uint8) for t in (got, expected))
    assert torch.equal(first, second), f"{got} is not {expected}"


def strided(tensor):
    """The same values, with gaps between them and the dimensions in the other order."""
    return torch.empty(*tensor.T.shape, 2, dtype=tensor.dtype)[..., 0].T.copy_(tensor)


LAYOUTS = (torch.clone, strided)


def blank(like, layout=torch.clone):
    return layout(torch.zeros(like.shape, dtype=like.dtype))


def case_reductions(rank, gloo):
    exact = (ReduceOp.SUM, ReduceOp.MIN, ReduceOp.MAX)
    pairs = [
        *itertools.product(FLOATS, (*exact, ReduceOp.AVG)),
        *itertools.product((*INTEGERS, torch.bool), exact),
    ]
    for (dtype, op), layout in zip(pairs, itertools.cycle([*LAYOUTS, *LAYOUTS, torch.clone])):
        inputs = values(dtype)
        if dtype in FP8:  # torch.minimum does not order the two zeros
            inputs = [(t.float() + 0).to(dtype) for t in inputs]
        expected = fold(inputs, op)
        dist.all_reduce(tensor := layout(inputs[rank]), op)
        assert_bits(tensor, expected)
        dist.reduce(tensor := layout(inputs[rank]), 2, op)
        assert_bits(tensor, expected if rank == 2 else inputs[rank])
        share = expected.chunk(SIZE)[rank]
        dist.reduce_scatter_single(output := blank(share, layout), layout(inputs[rank]), op)
        assert_bits(output, share)
        dist.reduce_scatter(output := blank(share, layout), list(inputs[rank].chunk(SIZE)), op)
        assert_bits(output, share)


def case_unsigned_reductions(rank, gloo):
    for dtype in (torch.uint16, torch.uint32, torch.uint64):
        top = 1 << (8 * dtype.itemsize - 1)
        dist.all_reduce(largest := torch.tensor([top - 2 + rank], dtype=dtype), ReduceOp.MAX)
        assert largest.item() == top + 1


def case_broadcast_and_all_gather(rank, gloo):
    for dtype, layout in itertools.product(COPIED, LAYOUTS):
        inputs = any_bits(dtype)
        dist.broadcast(tensor := layout(inputs[rank]), 1)
        assert_bits(tensor, inputs[1])
        dist.all_gather(outputs := [blank(t, layout) for t in inputs], layout(inputs[rank]))
        assert_bits(outputs, inputs)
        whole = torch.cat(inputs)
        dist.all_gather_single(output := blank(whole, layout), layout(inputs[rank]))
        assert_bits(output, whole)


def case_host_to_host(rank, gloo):
    for dtype, layout in itertools.product((torch.bool, torch.bfloat16, torch.int64), LAYOUTS):
        inputs = any_bits(dtype)
        expected = torch.cat([t.chunk(SIZE)[rank] for t in inputs])
        dist.all_to_all_single(output := blank(expected, layout), layout(inputs[rank]))
        assert_bits(output, expected)
        rows = [[0, 5, 3, 4], [12, 0, 0, 0], [1, 2, 3, 6], [3, 3, 6, 0]]
        parts = [t.split(rows[other])[rank] for other, t in enumerate(inputs)]
        output, received = blank(torch.cat(parts), layout), [len(part) for part in parts]
        dist.all_to_all_single(output, layout(inputs[rank]), received, rows[rank])
        assert_bits(output, torch.cat(parts))
        outputs = [blank(part, layout) for part in parts]
        dist.all_to_all(outputs, list(layout(inputs[rank]).split(rows[rank])))
        assert_bits(outputs, parts)
        outputs = [blank(t, layout) for t in inputs] if rank == 3 else None
        dist.gather(layout(inputs[rank]), outputs, 3)
        assert_bits(outputs or inputs, inputs)
        dist.scatter(output := blank(inputs[0], layout), inputs if rank == 1 else None, 1)
        assert_bits(output, inputs[rank])
    dist.gather_single(inputs[rank], output := blank(torch.cat(inputs)), 0)
    assert rank != 0 or torch.equal(output, torch.cat(inputs))


def case_objects(rank, gloo):
    things = [{"rank": other, "text": "é" * other * 5000} for other in range(SIZE)]
    dist.all_gather_object(gathered := [None] * SIZE, things[rank])
    assert gathered == things
    dist.broadcast_object_list(received := list(things) if rank == 2 else [None] * SIZE, 2)
    assert received == things
    dist.gather_object(things[rank], gathered := [None] * SIZE if rank == 0 else None)
    assert rank != 0 or gathered == things
    dist.scatter_object_list(received := [None], things)
    assert received == [things[rank]]


def case_coalesced(rank, gloo):
    batch = [values(shape=(8, 3)), values(shape=(4, 1000))]
    sums = [fold(inputs) for inputs in batch]
    shares = [total.chunk(SIZE)[rank] for total in sums]
    wholes = [torch.cat(inputs) for inputs in batch]
    own = [inputs[rank] for inputs in batch]
    for device in (None, torch.device("cpu")):
        with dist._coalescing_manager(device=device):
            for tensor in (tensors := [t.clone() for t in own]):
                dist.all_reduce(tensor)
        assert_bits(tensors, sums)
        for call, expected in [
            (dist.all_gather_single, wholes),
            (dist.reduce_scatter_single, shares),
        ]:
            with dist._coalescing_manager(device=device):
                for pair in zip(outputs := [blank(t) for t in expected], own, strict=True):
                    call(*pair)
            assert_bits(outputs, expected)
    dist.all_gather_coalesced(outputs := [[blank(t) for t in own] for _ in range(SIZE)], own)
    assert_bits(outputs, [[inputs[other] for inputs in batch] for other in range(SIZE)])
    dist.group.WORLD._allgather_base(output := blank(wholes[0]), own[0]).wait()
    assert_bits(output, wholes[0])
    dist.group.WORLD._reduce_scatter_base(output := blank(shares[0]), own[0]).wait()
    assert_bits(output, shares[0])


def case_functional(rank, gloo):
    """These reach the group from C++, by its name."""
    inputs, world = values(), dist.group.WORLD
    assert_bits(
        functional.all_reduce(inputs[rank], "avg", world).wait(), fold(inputs, ReduceOp.AVG)
    )
    assert_bits(functional.all_gather_single(inputs[rank], 0, world).wait(), torch.cat(inputs))
    share = functional.reduce_scatter_single(inputs[rank], "sum", 0, world).wait()
    assert_bits(share, fold(inputs).chunk(SIZE)[rank])
    exchanged = functional.all_to_all_single(inputs[rank], None, None, world).wait()
    assert_bits(exchanged, torch.cat([t.chunk(SIZE)[rank] for t in inputs]))


def case_odd_tensors(rank, gloo):
    for shape in [(), (0,), (0, 3), (1, 1), (1_000_003,)]:
        inputs = values(shape=shape)
        dist.all_reduce(tensor := inputs[rank].clone())
        assert_bits(tensor, fold(inputs))
    inputs = values()
    dist.all_reduce(parameter := torch.nn.Parameter(strided(inputs[rank])))
    assert_bits(parameter, fold(inputs))
    with torch.inference_mode():
        dist.all_reduce(tensor := strided(inputs[rank]))
    assert_bits(tensor, fold(inputs))
    whole = torch.cat([t if other == rank else blank(t) for other, t in enumerate(inputs)])
    dist.all_gather_single(whole, whole.chunk(SIZE)[rank])
    assert_bits(whole, torch.cat(inputs))


def case_refusals(rank, gloo):
    one, other = torch.ones(4), (rank + 1) % SIZE
    unsupported = {
        "PREMUL_SUM is not": lambda: dist.all_reduce(one, dist._make_nccl_premul_sum(2.0)),
        "BXOR needs integers": lambda: dist.all_reduce(one, ReduceOp.BXOR),
        "MAX cannot reduce": lambda: dist.group.WORLD.allreduce(one * 1j, ReduceOp.MAX),
        "sparse": lambda: dist.all_reduce(one.to_sparse()),
        "reduce torch.float8_e8m0fnu": lambda: dist.all_reduce(one.to(torch.float8_e8m0fnu)),
    }
    invalid = {
        "needs 4 for each of the 4": lambda: dist.all_gather_single(torch.ones(15), one),
        "float32 and torch.float64": lambda: dist.all_gather_single(torch.ones(16).double(), one),
        "cannot split 5 rows": lambda: dist.all_to_all_single(torch.ones(5), torch.ones(5)),
        "overlap": lambda: dist.all_to_all_single(one, one),
        "tag -1 is negative": lambda: dist.send(one, other, tag=-1),
        "rank 4 is not from 0 to 3": lambda: dist.send(one, 4),
        "rank -1 is not from 0 to 3": lambda: dist.recv(one, group_src=-1),
        "root 4 is not from 0 to 3": lambda: dist.broadcast(one, 4),
    }
    for kind, attempts in [(NotImplementedError, unsupported), (ValueError, invalid)]:
        for text, attempt in attempts.items():
            with pytest.raises(kind, match=text):
                attempt()
    dist.all_reduce(one)
    assert one.tolist() == [SIZE] * 4
