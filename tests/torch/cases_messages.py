"""send and recv, and the monitored barrier that is built on them."""

import itertools
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from cases_collectives import COPIED, LAYOUTS, SIZE, any_bits, assert_bits, blank
from cases_groups import subgroup


def neighbours(rank):
    return (rank - 1) % SIZE, (rank + 1) % SIZE


def case_ring_of_messages(rank, gloo):
    left, right = neighbours(rank)
    kinds = [*itertools.product(COPIED, LAYOUTS, [12]), (torch.int64, torch.clone, 2000)]
    for dtype, layout, rows in kinds:
        inputs = any_bits(dtype, rows)
        output = blank(inputs[left], layout)
        sending = dist.P2POp(dist.isend, layout(inputs[rank]), right)
        for work in dist.batch_isend_irecv([sending, dist.P2POp(dist.irecv, output, left)]):
            work.wait()
        assert_bits(output, inputs[left])


def case_messages_match_by_tag_then_in_order(rank, gloo):
    left, right = neighbours(rank)
    tags = [7, 0, 7, 2**31 - 1, 0]
    sends = [dist.isend(torch.tensor([n, rank]), right, tag=tag) for n, tag in enumerate(tags)]
    for number in (3, 1, 0, 4, 2):
        assert dist.recv(got := torch.tensor([-1, -1]), left, tag=tags[number]) == left
        assert got.tolist() == [number, left]
    assert all(work.wait() for work in sends)


def case_short_empty_and_own_messages(rank, gloo):
    left, right = neighbours(rank)
    room, own = torch.full((3, 2), 9)[:, 0], torch.zeros(2)
    works = [
        dist.irecv(room, left),
        dist.irecv(torch.empty(0), left),
        dist.irecv(own, rank),
        dist.isend(torch.tensor([rank]), right),
        dist.isend(torch.empty(0), right),
        dist.isend(torch.ones(2), rank),
    ]
    assert all(work.wait() for work in works)
    assert (room.tolist(), own.tolist()) == ([left, 9, 9], [1, 1])


def case_any_source_and_objects(rank, gloo):
    group = dist.new_group([1, 2, 3])
    if rank == 2:
        got = torch.tensor(0)
        assert {(dist.recv(got, group=group), got.item()) for _ in range(2)} == {(1, 10), (3, 30)}
        assert dist.recv_object_list(things := [None, None], 0) == 0
        assert things == [{"é": 1}, "x" * 100_000]
    elif rank == 0:
        dist.send_object_list([{"é": 1}, "x" * 100_000], 2)
    else:
        dist.send(torch.tensor(10 * rank), 2, group)
    dist.destroy_process_group(group)


def case_a_waiting_receive_holds_up_nothing(rank, gloo):
    """It also outlasts the group's timeout, for as long as nobody waits for it."""
    left, right = neighbours(rank)
    with subgroup() as group:
        early = dist.irecv(late := torch.zeros(1), left, group, tag=1)
        future = early.get_future()
        dist.all_reduce(total := torch.ones(1), group=group)
        sending = dist.isend(total, right, group)
        dist.recv(other := torch.zeros(1), left, group)
        assert sending.wait() and other == SIZE
        dist.set_timeout(timedelta(seconds=0.1), group)
        time.sleep(0.3)
        dist.set_timeout(timedelta(minutes=2), group)
        assert not early.is_completed()
        dist.barrier(group)
        dist.send(torch.ones(1), right, group, tag=1)
        assert future.wait()[0] == late == 1
        assert early.is_completed() and early._source_rank() == left


def case_coalesced_messages(rank, gloo):
    left, right = neighbours(rank)
    with dist._coalescing_manager(device=torch.device("cpu")):
        dist.irecv(got := torch.zeros(100_000), left)
        dist.isend(torch.full((100_000,), float(rank)), right)
    assert got.eq(left).all()


def case_destroy_ends_unmatched_messages(rank, gloo):
    with subgroup() as group:
        receiving = dist.irecv(torch.zeros(1), group=group, tag=1)
    with pytest.raises(dist.DistBackendError, match="destroyed before a message came|closed"):
        receiving.wait()


def case_recv_times_out(rank, gloo):
    with subgroup() as group:
        if rank == 0:
            dist.set_timeout(timedelta(seconds=0.1), group)
            with pytest.raises(dist.DistBackendError, match="recv from rank 3 timed out after 0.1"):
                dist.recv(torch.zeros(1), 3, group)
        dist.barrier(gloo)


def case_message_too_long(rank, gloo):
    with subgroup() as group:
        if rank == 0:
            dist.isend(torch.zeros(5), 1, group)
        elif rank == 1:
            with pytest.raises(dist.DistBackendError, match=r"\b20\b.*\b16\b"):
                dist.recv(torch.zeros(4), 0, group)
        dist.barrier(gloo)


def case_monitored_barrier(rank, gloo):
    with subgroup() as group:
        anything = dist.irecv(torch.zeros(1), group=group)
        dist.monitored_barrier(group, timedelta(minutes=1))
        assert not anything.is_completed()
        dist.barrier(gloo)
        if rank in (0, 2):
            with pytest.raises(dist.DistBackendError, match="Ranks 1, 3 failed to pass"):
                dist.monitored_barrier(group, timedelta(seconds=2), wait_all_ranks=True)
        dist.barrier(gloo)
