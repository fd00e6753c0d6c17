"""The "sumwire" backend of torch.distributed. PyTorch finds it by itself, with no import."""

import torch.distributed as dist

from . import bindings
from .backend import NAME, Backend, create_backend
from .library import Options, SumwireError

__all__ = ["Backend", "Options", "SumwireError", "register"]


def register() -> None:
    """The package's entry point. Only a copy that pip did not install needs the call."""
    bindings.extend()
    dist.Backend.register_backend(NAME, create_backend, extended_api=True, devices=["cpu"])
