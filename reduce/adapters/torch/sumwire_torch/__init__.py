"""The "sumwire" backend of torch.distributed. PyTorch finds it by itself, with no import."""

import torch.distributed as dist

from .group import ProcessGroupSumwire, create_group
from .library import Options, SumwireError

__all__ = ["Options", "ProcessGroupSumwire", "SumwireError", "register"]


def register() -> None:
    """The package's entry point. Only a copy that pip did not install needs the call."""
    dist.Backend.register_backend("sumwire", create_group, extended_api=True, devices=["cpu"])
