"""The process group: PyTorch's methods, by PyTorch's names, on one communicator."""

# PyTorch's stubs overload these methods with forms that torch.distributed never calls.
# mypy: disable-error-code="override, assignment"

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import NoReturn, Protocol, TypeVar

import torch.distributed as dist
from torch import Tensor
from torch._C import _distributed_c10d as c10d

from . import calls, library, rendezvous
from .communicator import Communicator
from .library import Options
from .work import Work

Tensors = list[Tensor]
Item = TypeVar("Item")


class Timed(Protocol):
    timeout: timedelta


def create_group(
    place: c10d._DistributedBackendOptions, options: object = None
) -> ProcessGroupSumwire:
    if options is not None and not isinstance(options, Options):
        raise TypeError(f"sumwire: pg_options must be a sumwire_torch.Options, not {options!r}")
    library.load()
    # The groups of a process are one job, and so share its quota in the switches.
    world = dist.group.WORLD
    job = world.job if isinstance(world, ProcessGroupSumwire) else None
    proposal = rendezvous.propose(place.group_id, job)
    rank, size = place.group_rank, place.group_size
    meeting = rendezvous.meet(place.store, rank, size, proposal, place.timeout)
    return ProcessGroupSumwire(
        place.store, rank, size, place.timeout, meeting, options or Options()
    )


class ProcessGroupSumwire(dist.ProcessGroup):
    def __init__(
        self,
        store: c10d.Store,
        rank: int,
        size: int,
        timeout: timedelta,
        meeting: rendezvous.Meeting,
        options: Options,
    ) -> None:
        super().__init__(store, rank, size)
        self.job, self.tree = meeting
        self._name = self._description = ""
        self._timeout = timeout
        self._limit: timedelta | None = None
        self._communicator = Communicator(meeting, rank, size, timeout, options)

    def _start(self, batch: Sequence[calls.Call], outputs: Tensors, opts: Timed | None) -> Work:
        limit = opts.timeout if opts and opts.timeout > timedelta(0) else self._limit
        return self._communicator.start(batch, outputs, limit)

    def allreduce(self, tensors: Tensors, opts: c10d.AllreduceOptions | None = None) -> Work:
        return self.allreduce_coalesced([_only(tensors)], opts)

    def allreduce_coalesced(
        self, tensors: Tensors, opts: c10d.AllreduceOptions | None = None
    ) -> Work:
        op = (opts or c10d.AllreduceOptions()).reduceOp
        return self._start([calls.allreduce(tensor, op) for tensor in tensors], tensors, opts)

    def reduce(self, tensors: Tensors, opts: c10d.ReduceOptions) -> Work:
        call = calls.reduce(_only(tensors), opts.reduceOp, opts.rootRank, self.rank())
        return self._start([call], tensors, opts)

    def broadcast(self, tensors: Tensors, opts: c10d.BroadcastOptions) -> Work:
        call = calls.broadcast(_only(tensors), opts.rootRank, self.rank())
        return self._start([call], tensors, opts)

    def allgather(self, outputs: list[Tensors], inputs: Tensors, opts: Timed | None = None) -> Work:
        pairs = zip(outputs, inputs, strict=True)
        batch = [calls.allgather(shares, tensor, self.size()) for shares, tensor in pairs]
        return self._start(batch, [share for shares in outputs for share in shares], opts)

    def allgather_coalesced(
        self, outputs: list[Tensors], inputs: Tensors, opts: Timed | None = None
    ) -> Work:
        """Here the outputs come by rank, then by input."""
        return self.allgather([list(shares) for shares in zip(*outputs, strict=True)], inputs, opts)

    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: Timed | None = None) -> Work:
        return self.allgather([[output]], [tensor], opts)

    def all_gather_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Timed | None = None
    ) -> Work:
        return self.allgather([[output] for output in outputs], inputs, opts)

    def reduce_scatter(
        self, outputs: Tensors, inputs: list[Tensors], opts: c10d.ReduceScatterOptions | None = None
    ) -> Work:
        op = (opts or c10d.ReduceScatterOptions()).reduceOp
        pairs = zip(outputs, inputs, strict=True)
        batch = [calls.reduce_scatter(output, shares, op, self.size()) for output, shares in pairs]
        return self._start(batch, outputs, opts)

    def reduce_scatter_single(
        self, output: Tensor, tensor: Tensor, opts: c10d.ReduceScatterOptions | None = None
    ) -> Work:
        return self.reduce_scatter([output], [[tensor]], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: c10d.ReduceScatterOptions | None = None
    ) -> Work:
        return self.reduce_scatter(outputs, [[tensor] for tensor in inputs], opts)

    def gather(self, outputs: list[Tensors], inputs: Tensors, opts: c10d.GatherOptions) -> Work:
        shares = _only(outputs) if outputs else []
        call = calls.gather(shares, _only(inputs), opts.rootRank, self.rank(), self.size())
        return self._start([call], shares, opts)

    def gather_single(self, output: Tensor, tensor: Tensor, opts: c10d.GatherOptions) -> Work:
        return self.gather([[output]], [tensor], opts)

    def scatter(self, outputs: Tensors, inputs: list[Tensors], opts: c10d.ScatterOptions) -> Work:
        shares = _only(inputs) if inputs else []
        call = calls.scatter(_only(outputs), shares, opts.rootRank, self.rank(), self.size())
        return self._start([call], outputs, opts)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Timed | None = None) -> Work:
        return self._start([calls.alltoall(outputs, inputs, self.size())], outputs, opts)

    def all_to_all_single(
        self,
        output: Tensor,
        tensor: Tensor,
        output_rows: list[int],
        input_rows: list[int],
        opts: Timed | None = None,
    ) -> Work:
        call = calls.alltoall_single(output, output_rows, tensor, input_rows, self.size())
        return self._start([call], [output], opts)

    def barrier(self, opts: Timed | None = None) -> Work:
        return self._start([calls.Call("barrier")], [], opts)

    def start_coalescing(self, device: object) -> None:
        """Calls start at once, as they do outside _coalescing_manager."""

    def end_coalescing(self, device: object) -> Work:
        return self._start([], [], None)

    def send(self, *arguments: object) -> NoReturn:
        raise NotImplementedError(
            'sumwire: send and recv are not supported; use new_group(backend="gloo") for them'
        )

    def set_timeout(self, timeout: timedelta) -> None:
        if timeout > self._timeout:
            raise ValueError(
                f"sumwire: the timeout cannot grow beyond the group's {self._timeout}; pass the "
                "longest to init_process_group or new_group"
            )
        self._limit = timeout

    def abort(self) -> None:
        self._communicator.abort("the process group was aborted")
        self._communicator.close()

    def shutdown(self) -> None:
        self._communicator.close()

    # PyTorch's C++ keeps these names in a group's backends, and a group in Python has none.
    def getBackendName(self) -> str:
        return "sumwire"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
    recv = recv_anysource = recvAnysource = send


def _only(items: Sequence[Item]) -> Item:
    if len(items) != 1:
        raise ValueError(f"sumwire: a rank gives one tensor to a collective, not {len(items)}")
    return items[0]
