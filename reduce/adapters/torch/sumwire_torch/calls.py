"""Checks a call's tensors and turns them into calls of libsumwire. Nothing is sent here."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from .buffers import Buffer, check, readable, writable
from .library import Op, Status, Type

# PyTorch accepts either in its options, and always gives back the first.
Operator: TypeAlias = "ReduceOp | ReduceOp.RedOpType"

TYPES = {
    torch.float32: Type.F32,
    torch.bfloat16: Type.BF16,
    torch.float8_e4m3fn: Type.E4M3,
    torch.float8_e5m2: Type.E5M2,
    torch.float16: Type.F16,
    torch.float64: Type.F64,
    torch.int8: Type.I8,
    torch.int16: Type.I16,
    torch.int32: Type.I32,
    torch.int64: Type.I64,
    torch.uint8: Type.U8,
    torch.uint16: Type.U16,
    torch.uint32: Type.U32,
    torch.uint64: Type.U64,
    torch.bool: Type.U8,
}
BITWISE = (Op.BAND, Op.BOR, Op.BXOR)
# For a rank that gives several tensors to one all-reduce. An average is over the ranks alone.
FOLDS: dict[Op, Callable[[Tensor, Tensor], Tensor]] = {
    Op.SUM: torch.add,
    Op.AVG: torch.add,
    Op.PRODUCT: torch.mul,
    Op.MIN: torch.minimum,
    Op.MAX: torch.maximum,
    Op.BAND: torch.bitwise_and,
    Op.BOR: torch.bitwise_or,
    Op.BXOR: torch.bitwise_xor,
}
# Collectives that only copy keep every bit, so any tensor can travel as bytes.
BYTE = Type.U8


@dataclass(frozen=True)
class Call:
    """sumwire_NAME_start, with the arguments between the communicator and the request."""

    name: str
    arguments: tuple[object, ...] = ()  # a tensor stands for its address, and is kept alive
    outputs: Sequence[Buffer] = ()
    status: Status | None = None  # of a receive

    def deliver(self) -> None:
        for output in self.outputs:
            output.deliver()


def allreduce(tensors: Sequence[Tensor], op: Operator) -> Call:
    """Several tensors are reduced with each other too, and all get the result."""
    _check_alike("all_reduce", tensors)
    count, type_, how = _reduction(tensors, op)
    if len(tensors) == 1:
        data = readable(tensors, tensors[0].dtype)
        outputs = [data]
    else:
        total = functools.reduce(FOLDS[how], [tensor.detach() for tensor in tensors])
        data = readable([total], total.dtype)
        outputs = [Buffer(data.flat, [tensor]) for tensor in tensors]
    return Call("allreduce", (data.flat, data.flat, count, type_, how), outputs)


def reduce(tensor: Tensor, op: Operator, root: int, rank: int) -> Call:
    reduction = _reduction([tensor], op)
    data = readable([tensor], tensor.dtype)
    return Call("reduce", (data.flat, data.flat, *reduction, root), [data] if rank == root else [])


def reduce_scatter(
    output: Tensor, inputs: Sequence[Tensor], op: Operator, rank: int, size: int
) -> list[Call]:
    if len(inputs) == size and len({share.numel() for share in inputs}) > 1:
        return [_reduce_share(output, share, op, root, rank) for root, share in enumerate(inputs)]
    reduction = _reduction([output, *inputs], op)
    _check_shares("reduce_scatter's input", inputs, output, size)
    result = writable([output], output.dtype)
    arguments = (readable(inputs, output.dtype).flat, result.flat, *reduction)
    return [Call("reduce_scatter", arguments, [result])]


def _reduce_share(output: Tensor, share: Tensor, op: Operator, root: int, rank: int) -> Call:
    """Shares of unequal sizes take one reduce each."""
    reduction = _reduction([share, output], op)
    data = readable([share], share.dtype).flat
    if rank != root:
        return Call("reduce", (data, None, *reduction, root))
    if share.numel() != output.numel():
        raise ValueError(
            f"sumwire: reduce_scatter's output has {output.numel()} elements, and needs the "
            f"{share.numel()} of input {rank}"
        )
    result = writable([output], output.dtype)
    return Call("reduce", (data, result.flat, *reduction, root), [result])


def broadcast(tensors: Sequence[Tensor], chosen: int, root: int, rank: int) -> Call:
    """Every tensor gets the values of the root's `chosen` one."""
    _check_alike("broadcast", tensors)
    if not 0 <= chosen < len(tensors):
        raise ValueError(f"sumwire: root tensor {chosen} is not from 0 to {len(tensors) - 1}")
    tensor = tensors[chosen]
    check(tensors, tensor.dtype)
    data = (readable if rank == root else writable)([tensor], tensor.dtype)
    copies = [Buffer(data.flat, [other]) for other in tensors if other is not tensor]
    arguments = (data.flat, data.flat, tensor.nbytes, BYTE, root)
    return Call("broadcast", arguments, copies if rank == root else [data, *copies])


def allgather(outputs: Sequence[Sequence[Tensor]], inputs: Sequence[Tensor], size: int) -> Call:
    """There is a list of outputs for each input, and each gets all inputs of all ranks."""
    _check_alike("all_gather", inputs)
    if len(outputs) != len(inputs):
        raise ValueError(
            f"sumwire: all_gather has {len(outputs)} lists of outputs, and needs {len(inputs)}"
        )
    dtype = inputs[0].dtype
    for shares in outputs:
        check([*inputs, *shares], dtype)
        _check_shares("all_gather's output", shares, inputs[0], size * len(inputs))
    data, result = readable(inputs, dtype), writable(outputs[0], dtype)
    copies = [Buffer(result.flat, shares) for shares in outputs[1:]]
    return Call("allgather", (data.flat, result.flat, data.flat.nbytes, BYTE), [result, *copies])


def allgather_coalesced(
    outputs: Sequence[Sequence[Tensor]], inputs: Sequence[Tensor], size: int
) -> list[Call]:
    if [len(shares) for shares in outputs] != [len(inputs)] * size:
        raise ValueError(
            f"sumwire: all_gather_coalesced needs a list of {len(inputs)} outputs for each of the "
            f"{size} ranks"
        )
    pairs = zip(zip(*outputs, strict=True), inputs, strict=True)
    return [allgather([shares], [tensor], size) for shares, tensor in pairs]


def send(tensor: Tensor, to: int, tag: int) -> Call:
    check([tensor], tensor.dtype)
    return Call("send", (readable([tensor], tensor.dtype).flat, tensor.nbytes, to, tag))


def receive(tensor: Tensor, source: int, tag: int) -> Call:
    """A shorter message leaves the rest of the tensor as it is."""
    check([tensor], tensor.dtype)
    data, status = readable([tensor], tensor.dtype), Status()
    return Call("receive", (data.flat, tensor.nbytes, source, tag, status), [data], status)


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
    receiving = (result.flat, *_byte_ranges(received, dtype))
    return Call("alltoallv", (*sending, *receiving, BYTE), [result])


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


def _check_alike(what: str, tensors: Sequence[Tensor]) -> None:
    shapes = [tuple(tensor.shape) for tensor in tensors]
    if len(set(shapes)) != 1:
        raise ValueError(f"sumwire: {what} needs one or more tensors of one shape, not {shapes}")


def _reduction(tensors: Sequence[Tensor], op: Operator) -> tuple[int, Type, Op]:
    """libsumwire's count, type and operator for the first of the tensors."""
    dtype = tensors[0].dtype
    check(tensors, dtype)
    name: str = op.op.name  # type: ignore[union-attr]
    if name not in Op.__members__:
        known = ", ".join(Op.__members__)
        raise NotImplementedError(f"sumwire: ReduceOp.{name} is not supported, only {known}")
    how, real = Op[name], dtype.to_real()
    if real not in TYPES:
        known = ", ".join(str(other).removeprefix("torch.") for other in TYPES)
        raise NotImplementedError(f"sumwire: cannot reduce {dtype}, only {known} and complex")
    if dtype.is_complex and how not in (Op.SUM, Op.AVG):
        raise NotImplementedError(f"sumwire: ReduceOp.{name} cannot reduce {dtype}; SUM can")
    if dtype.is_floating_point and how in BITWISE:
        raise NotImplementedError(f"sumwire: ReduceOp.{name} needs integers, not {dtype}")
    if dtype == torch.bool and how == Op.SUM:
        how = Op.BOR
    return tensors[0].nbytes // real.itemsize, TYPES[real], how
