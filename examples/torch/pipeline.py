"""Trains as a pipeline of two stages: sumwire lab run --hosts h1,h2 -- python pipeline.py"""

import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from training import draw_batches, make_model, make_optimizer, parse_arguments, report

STAGES, MICROBATCHES = 2, 4


def train_stage(layers: nn.Module, rank: int, steps: int) -> list[float]:
    """Activations go forward and gradients back, by send and recv. The last stage has the loss."""
    stage = PipelineStage(layers, rank, STAGES, torch.device("cpu"))
    schedule = Schedule1F1B(stage, MICROBATCHES, loss_fn=nn.functional.mse_loss)
    optimizer = make_optimizer(layers)
    losses = torch.zeros(steps)
    for step, (inputs, targets) in enumerate(draw_batches(steps, replica=0)):
        optimizer.zero_grad()
        if stage.is_first:
            schedule.step(inputs)
        else:
            parts: list[torch.Tensor] = []
            schedule.step(target=targets, losses=parts)
            losses[step] = torch.stack(parts).detach().mean()
        optimizer.step()
    dist.broadcast(losses, STAGES - 1)
    return losses.tolist()


def main() -> None:
    arguments = parse_arguments(__doc__)
    dist.init_process_group(arguments.backend)
    if (size := dist.get_world_size()) != STAGES:
        sys.exit(f"pipeline.py needs {STAGES} ranks, not {size}; in a lab, pass --hosts h1,h2")
    model = make_model()
    stages = [model[:1], model[1:]]
    losses = train_stage(stages[dist.get_rank()], dist.get_rank(), arguments.steps)
    for owner, layers in enumerate(stages):
        for weight in layers.parameters():
            dist.broadcast(weight.detach(), owner)
    report(losses, model.parameters(), arguments.json)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
