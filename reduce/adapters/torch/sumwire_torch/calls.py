"""Checks a collective's tensors and turns them into a call of libsumwire. Nothing is sent here."""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from .buffers import Buffer, check, readable, writable
from .library import Op, Type

# PyTorch accepts either in its options, and always gives back the first.
Operator: TypeAlias = "ReduceOp | ReduceOp.RedOpType"

TYPES = {
    torch.float32: Type.F32,
    torch.bfloat16: Type.BF16,
    torch.float8_e4m3fn: Type.E4M3,
    torch.float8_e5m2: Type.E5M2,
    torch.float16: Type.F16,
    torch.float64: Type.F64,
    torch.int32: Type.I32,
    torch.int64: Type.I64,
}
# Reduced as int32. Narrowing the result wraps as their own sum would, and makes bool's an "or".
WIDENED = (torch.bool, torch.uint8, torch.int8, torch.int16)
# Collectives that only copy keep every bit, so any tensor can travel as a one-byte type.
BYTE = Type.E4M3


@dataclass(frozen=True)
class Call:
    """sumwire_NAME_start, with the arguments between the communicator and the request."""

    name: str
    arguments: tuple[object, ...] = ()  # a tensor stands for its address, and is kept alive
    output: Buffer | None = None

    def deliver(self) -> None:
        if self.output:
            self.output.deliver()


def allreduce(tensor: Tensor, op: Operator) -> Call:
    dtype, how = _reduction([tensor], op)
    data = readable([tensor], dtype)
    return Call("allreduce", (data.flat, data.flat, tensor.numel(), *how), data)


def reduce(tensor: Tensor, op: Operator, root: int, rank: int) -> Call:
    dtype, how = _reduction([tensor], op)
    data = readable([tensor], dtype)
    arguments = (data.flat, data.flat, tensor.numel(), *how, root)
    return Call("reduce", arguments, data if rank == root else None)


def reduce_scatter(output: Tensor, inputs: Sequence[Tensor], op: Operator, size: int) -> Call:
    dtype, how = _reduction([output, *inputs], op)
    _check_shares("reduce_scatter's input", inputs, output, size)
    result = writable([output], dtype)
    arguments = (readable(inputs, dtype).flat, result.flat, output.numel(), *how)
    return Call("reduce_scatter", arguments, result)


def broadcast(tensor: Tensor, root: int, rank: int) -> Call:
    check([tensor], tensor.dtype)
    data = (readable if rank == root else writable)([tensor], tensor.dtype)
    arguments = (data.flat, data.flat, tensor.nbytes, BYTE, root)
    return Call("broadcast", arguments, None if rank == root else data)


def allgather(outputs: Sequence[Tensor], tensor: Tensor, size: int) -> Call:
    check([tensor, *outputs], tensor.dtype)
    _check_shares("all_gather's output", outputs, tensor, size)
    result = writable(outputs, tensor.dtype)
    arguments = (readable([tensor], tensor.dtype).flat, result.flat, tensor.nbytes, BYTE)
    return Call("allgather", arguments, result)


def gather(outputs: Sequence[Tensor], tensor: Tensor, root: int, rank: int, size: int) -> Call:
    to_root, from_all = _rooted("gather's output", outputs, tensor, root, rank, size)
    # The root's tensor may be a part of its output, which all-to-all does not allow.
    if rank == root:
        return _exchange(outputs, from_all, [tensor.detach().clone()], to_root)
    return _exchange([], from_all, [tensor], to_root)


def scatter(tensor: Tensor, inputs: Sequence[Tensor], root: int, rank: int, size: int) -> Call:
    from_root, to_all = _rooted("scatter's input", inputs, tensor, root, rank, size)
    return _exchange([tensor], from_root, inputs if rank == root else [], to_all)


def alltoall(outputs: Sequence[Tensor], inputs: Sequence[Tensor], size: int) -> Call:
    if len(outputs) != size or len(inputs) != size:
        raise ValueError(
            f"sumwire: all_to_all has {len(inputs)} inputs and {len(outputs)} outputs, and needs "
            f"one of each for each of the {size} ranks"
        )
    return _exchange(outputs, [t.numel() for t in outputs], inputs, [t.numel() for t in inputs])


def alltoall_single(
    output: Tensor, output_rows: list[int], tensor: Tensor, input_rows: list[int], size: int
) -> Call:
    received, sent = _split(output, output_rows, size), _split(tensor, input_rows, size)
    return _exchange([output], received, [tensor], sent)


def _exchange(
    outputs: Sequence[Tensor], received: list[int], inputs: Sequence[Tensor], sent: list[int]
) -> Call:
    """`received` and `sent` count the elements for each rank."""
    dtype = [*inputs, *outputs][0].dtype
    check([*inputs, *outputs], dtype)
    result = writable(outputs, dtype)
    sending = (readable(inputs, dtype).flat, *_byte_ranges(sent, dtype))
    return Call("alltoallv", (*sending, result.flat, *_byte_ranges(received, dtype), BYTE), result)


def _byte_ranges(counts: list[int], dtype: torch.dtype) -> tuple[object, object]:
    array = ctypes.c_uint64 * len(counts)
    lengths = [count * dtype.itemsize for count in counts]
    return array(*lengths), array(*itertools.accumulate(lengths[:-1], initial=0))


def _split(tensor: Tensor, rows: list[int], size: int) -> list[int]:
    total = tensor.size(0)
    rows = rows or [total // size] * size
    if len(rows) != size or sum(rows) != total or min(rows) < 0:
        raise ValueError(
            f"sumwire: all_to_all_single cannot split {total} rows into {rows} for {size} ranks; "
            "give one split size for each rank, which add up to the tensor's first dimension"
        )
    return [count * math.prod(tensor.shape[1:]) for count in rows]


def _rooted(
    what: str, shares: Sequence[Tensor], own: Tensor, root: int, rank: int, size: int
) -> tuple[list[int], list[int]]:
    """The counts, by rank, of a gather's or scatter's own tensor and of the root's shares."""
    if not 0 <= root < size:
        raise ValueError(f"sumwire: root {root} is not from 0 to {size - 1}")
    if rank == root:
        _check_shares(what, shares, own, size)
    count = own.numel()
    return [count * (other == root) for other in range(size)], [count * (rank == root)] * size


def _check_shares(what: str, shares: Sequence[Tensor], one: Tensor, size: int) -> None:
    counts = [tensor.numel() for tensor in shares]
    if counts not in ([one.numel() * size], [one.numel()] * size):
        raise ValueError(
            f"sumwire: {what} has {counts} elements, and needs {one.numel()} for each of the "
            f"{size} ranks"
        )


def _reduction(tensors: Sequence[Tensor], op: Operator) -> tuple[torch.dtype, tuple[Type, Op]]:
    """The type in which the tensors are reduced, and libsumwire's type and operator."""
    check(tensors, tensors[0].dtype)
    dtype = torch.int32 if tensors[0].dtype in WIDENED else tensors[0].dtype
    name: str = op.op.name  # type: ignore[union-attr]
    if name not in Op.__members__:
        raise NotImplementedError(
            f"sumwire: ReduceOp.{name} is not supported, only SUM, AVG, MIN and MAX; use "
            'new_group(backend="gloo") for this call'
        )
    if dtype not in TYPES:
        known = ", ".join(str(other).removeprefix("torch.") for other in (*TYPES, *WIDENED))
        raise NotImplementedError(f"sumwire: cannot reduce {dtype}, only {known}")
    return dtype, (TYPES[dtype], Op[name])
