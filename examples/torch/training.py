"""What the examples share: a small network that learns to imitate a random one."""

import argparse
import hashlib
import json
from collections.abc import Iterable, Iterator

import torch
import torch.distributed as dist
from torch import nn

FEATURES, WIDTH, BATCH = 32, 256, 64


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--backend", default="sumwire", help="sumwire (the default) or gloo")
    parser.add_argument("--steps", type=int, default=60, help="default: 60")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    arguments = parser.parse_args()
    if arguments.steps < 1:
        parser.error("--steps must be at least 1")
    return arguments


def make_model() -> nn.Sequential:
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.Tanh()),
        nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh()),
        nn.Linear(WIDTH, 1),
    )


def make_optimizer(model: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.8)


def draw_batches(steps: int, replica: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Inputs and targets. Each replica of the model gets its own."""
    teacher = torch.randn(FEATURES, 1, generator=torch.Generator().manual_seed(1)) / FEATURES**0.5
    generator = torch.Generator().manual_seed(2 + replica)
    for _ in range(steps):
        inputs = torch.randn(BATCH, FEATURES, generator=generator)
        yield inputs, torch.tanh(inputs @ teacher)


def train(model: nn.Module, steps: int) -> list[float]:
    """Each rank is a replica. Returns each step's loss, averaged over the ranks."""
    optimizer = make_optimizer(model)
    losses = torch.zeros(steps)
    for step, (inputs, targets) in enumerate(draw_batches(steps, dist.get_rank())):
        loss = nn.functional.mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        losses[step] = loss.detach()
    dist.all_reduce(losses)
    return (losses / dist.get_world_size()).tolist()


def report(losses: list[float], weights: Iterable[torch.Tensor], as_json: bool) -> None:
    flat = torch.cat([weight.detach().flatten() for weight in weights])
    digest = hashlib.sha256(bytes(flat.view(torch.uint8).tolist())).hexdigest()
    if dist.get_rank() != 0:
        return
    if as_json:
        print(json.dumps({"losses": losses, "weights_sha256": digest}), flush=True)
    else:
        print(f"loss {losses[0]:.6f} -> {losses[-1]:.6f}, weights {digest[:16]}", flush=True)
