"""One rank of tests/bench/bench_torch.py. Usage: timing.py BACKEND BYTES ITERATIONS

Each line of rank 0's input asks for a timing of all_reduce, with the tensor cut into that many
calls that run at once. The answer is as sumwire-perf's: the mean of the slowest rank's time, in us.
"""

import sys
import time

import torch
import torch.distributed as dist


def time_us(tensor: torch.Tensor, pieces: int) -> float:
    dist.barrier()
    start = time.perf_counter()
    for work in [dist.all_reduce(piece, async_op=True) for piece in tensor.chunk(pieces)]:
        assert work
        work.wait()
    return (time.perf_counter() - start) * 1e6


def measure(tensor: torch.Tensor, iterations: int, pieces: int) -> float:
    tensor.fill_(1)
    times = torch.tensor([time_us(tensor, pieces) for _ in range(1 + iterations)])
    dist.all_reduce(times, dist.ReduceOp.MAX)
    if not tensor.eq(float(dist.get_world_size()) ** (1 + iterations)).all():
        sys.exit("the sum is wrong")
    dist.barrier()
    return times[1:].mean().item()


def next_request() -> int:
    pieces = torch.tensor(int(sys.stdin.readline() or 0) if dist.get_rank() == 0 else 0)
    dist.broadcast(pieces, 0)
    return int(pieces)


def main(backend: str, size: str, iterations: str) -> None:
    dist.init_process_group(backend)
    tensor = torch.empty(int(size) // 4)
    while pieces := next_request():
        mean_us = measure(tensor, int(iterations), pieces)
        if dist.get_rank() == 0:
            print(mean_us, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
