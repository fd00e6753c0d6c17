"""The c10d backend: PyTorch's methods, by PyTorch's names, on one communicator.

PyTorch's own ProcessGroup stands in front. It hands over the calls on real CPU tensors.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C import _distributed_c10d as c10d

from . import calls, library, monitor, rendezvous
from .communicator import Communicator
from .library import Options
from .work import Work

NAME = "sumwire"
CPU = torch.device("cpu")

Tensors = list[Tensor]
Item = TypeVar("Item")

# The wrapper of TORCH_DISTRIBUTED_DEBUG=DETAIL keeps only the C++ half of a backend alive.
_backends: WeakKeyDictionary[object, Backend] = WeakKeyDictionary()


class Timed(Protocol):
    timeout: timedelta


def create_backend(place: c10d._DistributedBackendOptions, options: object = None) -> Backend:
    if options is not None and not isinstance(options, Options):
        raise TypeError(f"sumwire: pg_options must be a sumwire_torch.Options, not {options!r}")
    common = c10d.Backend.Options(NAME, place.timeout)
    common.group_name = place.group_id
    backend = Backend(place.store, place.group_rank, place.group_size, common, options or Options())
    _backends[place.process_group] = backend
    return backend


class Backend(c10d.Backend):
    job: str
    tree: str

    # All must be given: PyTorch 2.14 recurses without end on one that is inherited.
    supports_splitting = True
    supports_coalescing = False
    supports_reconfigure = False
    supports_shrinking = False
    supports_time_estimate = False
    supports_window = False

    def __init__(
        self, store: c10d.Store, rank: int, size: int, common: c10d.Backend.Options, own: Options
    ) -> None:
        super().__init__(rank, size)
        library.load()
        # The groups of a process are one job, and so share its quota in the switches.
        world = Backend.of(dist.group.WORLD)
        proposal = rendezvous.propose(common.group_name, world.job if world else None)
        meeting = rendezvous.meet(store, rank, size, proposal, common._timeout)
        self.job, self.tree = meeting
        self._own_options = own
        self._collectives = 0
        self._coalesced: list[Work] | None = None
        self._communicator = Communicator(meeting, rank, size, common._timeout, own)

    @staticmethod
    def of(group: dist.ProcessGroup | None) -> Backend | None:
        """The group's backend for CPU tensors, if that is Sumwire."""
        if group is None or CPU not in group._device_types:
            return None
        backend = group._get_backend(CPU)
        while isinstance(backend, c10d._ProcessGroupWrapper):  # TORCH_DISTRIBUTED_DEBUG=DETAIL
            backend = backend.wrapped_pg
        return backend if isinstance(backend, Backend) else None

    def _start(self, work: Work, batch: Sequence[calls.Call]) -> Work:
        self._communicator.start(work, batch)
        if self._coalesced is not None:
            self._coalesced.append(work)
        return work

    def _collective(
        self, name: str, batch: Sequence[calls.Call], inputs: Tensors, outputs: Tensors, opts: Timed
    ) -> Work:
        limit = opts.timeout if opts.timeout > timedelta(0) else None
        self._collectives += 1
        return self._start(Work(self._communicator, name, inputs, outputs, limit), batch)

    def _message(self, name: str, call: calls.Call, tensors: Tensors, peer: int | None) -> Work:
        return self._start(Work.message(self._communicator, name, tensors, peer), [call])

    def allreduce(self, tensors: Tensors, opts: c10d.AllreduceOptions) -> Work:
        call = calls.allreduce(tensors, opts.reduceOp)
        return self._collective("all_reduce", [call], tensors, tensors, opts)

    allreduce_sparse = allreduce  # which says that they are not supported

    def allreduce_coalesced(self, tensors: Tensors, opts: c10d.AllreduceCoalescedOptions) -> Work:
        batch = [calls.allreduce([tensor], opts.reduceOp) for tensor in tensors]
        return self._collective("all_reduce", batch, tensors, tensors, opts)

    def reduce(self, tensors: Tensors, opts: c10d.ReduceOptions) -> Work:
        call = calls.reduce(_only(tensors), opts.reduceOp, opts.rootRank, self.rank())
        return self._collective("reduce", [call], tensors, tensors, opts)

    def broadcast(self, tensors: Tensors, opts: c10d.BroadcastOptions) -> Work:
        call = calls.broadcast(tensors, opts.rootTensor, opts.rootRank, self.rank())
        return self._collective("broadcast", [call], tensors, tensors, opts)

    def allgather(self, outputs: list[Tensors], inputs: Tensors, opts: Timed) -> Work:
        call = calls.allgather(outputs, inputs, self.size())
        return self._collective("all_gather", [call], inputs, _flatten(outputs), opts)

    def allgather_coalesced(self, outputs: list[Tensors], inputs: Tensors, opts: Timed) -> Work:
        """Here the outputs come by rank, then by input."""
        batch = calls.allgather_coalesced(outputs, inputs, self.size())
        return self._collective("all_gather", batch, inputs, _flatten(outputs), opts)

    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: Timed) -> Work:
        return self.all_gather_single_coalesced([output], [tensor], opts)

    def all_gather_single_coalesced(self, outputs: Tensors, inputs: Tensors, opts: Timed) -> Work:
        pairs = zip(outputs, inputs, strict=True)
        batch = [calls.allgather([[output]], [tensor], self.size()) for output, tensor in pairs]
        return self._collective("all_gather", batch, inputs, outputs, opts)

    def reduce_scatter(
        self, outputs: Tensors, inputs: list[Tensors], opts: c10d.ReduceScatterOptions
    ) -> Work:
        batch = [
            call
            for output, shares in zip(outputs, inputs, strict=True)
            for call in calls.reduce_scatter(
                output, shares, opts.reduceOp, self.rank(), self.size()
            )
        ]
        return self._collective("reduce_scatter", batch, _flatten(inputs), outputs, opts)

    def reduce_scatter_single(
        self, output: Tensor, tensor: Tensor, opts: c10d.ReduceScatterOptions
    ) -> Work:
        return self.reduce_scatter([output], [[tensor]], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: c10d.ReduceScatterOptions
    ) -> Work:
        return self.reduce_scatter(outputs, [[tensor] for tensor in inputs], opts)

    def gather(self, outputs: list[Tensors], inputs: Tensors, opts: c10d.GatherOptions) -> Work:
        shares = _only(outputs) if outputs else []
        call = calls.gather(shares, _only(inputs), opts.rootRank, self.rank(), self.size())
        return self._collective("gather", [call], inputs, shares, opts)

    def scatter(self, outputs: Tensors, inputs: list[Tensors], opts: c10d.ScatterOptions) -> Work:
        shares = _only(inputs) if inputs else []
        call = calls.scatter(_only(outputs), shares, opts.rootRank, self.rank(), self.size())
        return self._collective("scatter", [call], shares, outputs, opts)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Timed) -> Work:
        call = calls.alltoall(outputs, inputs, self.size())
        return self._collective("all_to_all", [call], inputs, outputs, opts)

    def all_to_all_single(
        self,
        output: Tensor,
        tensor: Tensor,
        output_rows: list[int],
        input_rows: list[int],
        opts: Timed,
    ) -> Work:
        call = calls.alltoall_single(output, output_rows, tensor, input_rows, self.size())
        return self._collective("all_to_all", [call], [tensor], [output], opts)

    def barrier(self, opts: Timed) -> Work:
        return self._collective("barrier", [calls.Call("barrier")], [], [], opts)

    def monitored_barrier(self, opts: Timed, wait_all_ranks: bool) -> None:
        timeout = opts.timeout if opts.timeout >= timedelta(0) else self._communicator.timeout
        if self.rank() == 0:
            monitor.watch(self._communicator, self.size(), timeout, wait_all_ranks)
        else:
            monitor.report(self._communicator, self.rank(), timeout)

    def send(self, tensors: Tensors, to: int, tag: int) -> Work:
        return self._message("send", calls.send(_only(tensors), to, _user_tag(tag)), tensors, to)

    def recv(self, tensors: Tensors, source: int, tag: int) -> Work:
        if source < 0:
            raise ValueError(f"sumwire: rank {source} is not from 0 to {self.size() - 1}")
        call = calls.receive(_only(tensors), source, _user_tag(tag))
        return self._message("recv", call, tensors, source)

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        call = calls.receive(_only(tensors), library.ANY_SOURCE, _user_tag(tag))
        return self._message("recvAnySource", call, tensors, None)

    def start_coalescing(self) -> None:
        """Calls start at once, as they do outside _coalescing_manager."""
        self._coalesced = []

    def end_coalescing(self) -> Work:
        parts, self._coalesced = self._coalesced or [], None
        whole = Work(self._communicator, "coalesced", [], [], None)
        self._communicator.join(whole, parts)
        return whole

    def split(self, store: c10d.Store, ranks: list[int], opts: c10d.Backend.Options) -> Backend:
        if self.rank() not in ranks:
            raise ValueError(
                f"sumwire: rank {self.rank()} is not among {ranks}; give split_group a part for "
                "every rank, or use new_group"
            )
        return self.merge(store, opts, ranks.index(self.rank()), len(ranks))

    def merge(self, store: c10d.Store, opts: c10d.Backend.Options, rank: int, size: int) -> Backend:
        return Backend(store, rank, size, opts, self._own_options)

    @property
    def options(self) -> c10d.Backend.Options:
        return c10d.Backend.Options(NAME, self._communicator.timeout)

    def set_timeout(self, timeout: timedelta) -> None:
        self._communicator.set_timeout(timeout)

    def get_error(self) -> c10d.ErrorType:
        return c10d.ErrorType.COMM_ERROR if self._communicator.failed else c10d.ErrorType.SUCCESS

    def abort(self) -> None:
        self._communicator.abort("the process group was aborted")
        self._communicator.close()

    def shutdown(self) -> None:
        self._communicator.close()

    def getBackendName(self) -> str:
        return NAME

    def _get_sequence_number_for_group(self) -> int:
        return self._collectives

    def _set_sequence_number_for_group(self) -> None:
        """Every rank counts from 0."""


def _only(items: Sequence[Item]) -> Item:
    if len(items) != 1:
        raise ValueError(f"sumwire: a rank gives one tensor to this call, not {len(items)}")
    return items[0]


def _flatten(lists: list[Tensors]) -> Tensors:
    return [tensor for tensors in lists for tensor in tensors]


def _user_tag(tag: int) -> int:
    if tag < 0:
        raise ValueError(f"sumwire: tag {tag} is negative; use one from 0 up")
    return tag
