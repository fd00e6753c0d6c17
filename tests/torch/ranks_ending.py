"""Ways for the last rank to end in the middle of a job. No rank calls destroy_process_group."""

import os
import signal
import sys

import torch
import torch.distributed as dist


def killed():
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
    for step in range(3):
        loss = model(torch.ones(4)).sum()
        if step == 2 and last:
            os.kill(os.getpid(), signal.SIGKILL)
        loss.backward()


def killed_before_sending():
    if last:
        os.kill(os.getpid(), signal.SIGKILL)
    dist.recv(torch.ones(1))


def raises():
    """Under torchrun, which starts all ranks again."""
    tensor = torch.ones(3)
    dist.all_reduce(tensor)
    os.write(1, f"{dist.group.WORLD._get_backend(tensor.device).job} {tensor[0]:g}\n".encode())
    if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        dist.barrier()
        if last:
            raise OSError("the disk is full")
        dist.barrier()
    dist.all_reduce(torch.ones(1 << 20), async_op=True).get_future().then(
        lambda future: os.write(1, f"finished {future.value()[0].min():g}\n".encode())
    )


dist.init_process_group("sumwire")
last = dist.get_rank() == dist.get_world_size() - 1
globals()[sys.argv[1]]()
