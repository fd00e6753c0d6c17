"""Tensors as libsumwire takes them: flat and contiguous.

A tensor that is so already is used where it lies. Any other goes through a copy.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Buffer:
    flat: Tensor
    copy_of: Sequence[Tensor] = ()  # what lies end to end in `flat`, if that is not their memory

    def deliver(self) -> None:
        """Copies a result to the tensors that it is for."""
        if not self.copy_of:
            return
        parts = torch.split(self.flat, [tensor.numel() for tensor in self.copy_of])
        # The one mode that may write to parameters and to inference tensors alike.
        with torch.inference_mode():
            for tensor, part in zip(self.copy_of, parts, strict=True):
                tensor.copy_(part.view(tensor.shape))


def check(tensors: Sequence[Tensor], dtype: torch.dtype) -> None:
    for tensor in tensors:
        if tensor.device.type != "cpu":
            raise NotImplementedError(
                f"sumwire: a tensor is on {tensor.device}, and only CPU tensors are supported"
            )
        if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
            raise NotImplementedError(
                "sumwire: sparse, quantized and nested tensors are not supported; use dense ones"
            )
        if tensor.dtype != dtype:
            raise ValueError(f"sumwire: one call has tensors of {dtype} and {tensor.dtype}")


def writable(tensors: Sequence[Tensor], dtype: torch.dtype) -> Buffer:
    """Room for a result that fills the tensors, one after the other."""
    if len(tensors) == 1 and _is_usable(tensors[0]):
        return Buffer(tensors[0].detach().as_strided((tensors[0].numel(),), (1,)))
    count = sum(tensor.numel() for tensor in tensors)
    return Buffer(torch.empty(count, dtype=dtype, device="cpu"), tensors)


def readable(tensors: Sequence[Tensor], dtype: torch.dtype) -> Buffer:
    """The tensors' values, one after the other. It can take a result in their place too."""
    buffer = writable(tensors, dtype)
    if buffer.copy_of:
        parts = torch.split(buffer.flat, [tensor.numel() for tensor in tensors])
        for tensor, part in zip(tensors, parts, strict=True):
            part.view(tensor.shape).copy_(tensor.detach())
    return buffer


def _is_usable(tensor: Tensor) -> bool:
    return tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg()
