"""Trains with DistributedDataParallel: sumwire lab run -- python ddp.py"""

import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from training import make_model, parse_arguments, report, train


def main() -> None:
    arguments = parse_arguments(__doc__)
    dist.init_process_group(arguments.backend)
    model = DistributedDataParallel(make_model())
    losses = train(model, arguments.steps)
    report(losses, model.parameters(), arguments.json)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
