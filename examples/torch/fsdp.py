"""Trains with FSDP2, which shards the weights over the ranks: sumwire lab run -- python fsdp.py"""

from typing import cast

import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from training import make_model, parse_arguments, report, train


def main() -> None:
    arguments = parse_arguments(__doc__)
    dist.init_process_group(arguments.backend)
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    model = make_model()
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    losses = train(model, arguments.steps)
    weights = [cast(DTensor, shard).full_tensor() for shard in model.parameters()]
    report(losses, weights, arguments.json)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
