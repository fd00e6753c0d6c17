"""Finds libsumwire and declares what sumwire.h does. Calls into it release the GIL."""

from __future__ import annotations

import ctypes
import functools
import os
import shutil
from collections.abc import Iterator
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from torch.distributed import DistBackendError

SONAME = "libsumwire.so.0"
# From the folder of the sumwire command to the library's: in a build tree, then in a prefix.
FROM_COMMAND = ("../../reduce/libsumwire", "../lib", "../lib64", "../lib/*-linux-*")
RESULT_OK, RESULT_INVALID, RESULT_TIMEOUT = 0, 2, 4
ANY_SOURCE = -1


class Type(IntEnum):
    F32 = 0
    BF16 = 1
    E4M3 = 2
    E5M2 = 3
    F16 = 4
    F64 = 5
    I32 = 6
    I64 = 7
    I8 = 8
    U8 = 9
    U32 = 10
    U64 = 11
    I16 = 12
    U16 = 13


class Op(IntEnum):
    """By the names of ReduceOp."""

    SUM = 0
    MIN = 1
    MAX = 2
    AVG = 3
    PRODUCT = 4
    BAND = 5
    BOR = 6
    BXOR = 7


class SumwireError(DistBackendError):
    """A group failed, or could not be made. The text names the rank at fault, if one is."""


@dataclass(frozen=True)
class Options:
    """For `pg_options`. All ranks of a group must give the same."""

    lanes: int = 0  # chunks in flight; 0 leaves the choice to the switch
    saturate: bool = True  # an FP8 sum that overflows gives the largest number

    def __post_init__(self) -> None:
        if not 0 <= self.lanes <= 1024:
            raise ValueError(f"sumwire: lanes is {self.lanes}; it must be from 0 to 1024")


class OpenOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("job", c_char_p),
        ("timeout_ms", c_uint64),
        ("lanes", c_uint32),
        ("no_saturate", c_uint32),
    )


class Status(ctypes.Structure):
    _fields_ = (("source", c_int), ("tag", c_int64), ("bytes", c_uint64))


def _start(*arguments: Any) -> tuple[Any, ...]:
    return (c_int, c_void_p, *arguments, POINTER(c_void_p))


_BUFFERS = (c_void_p, c_void_p, c_uint64, c_int)
_MESSAGE = (c_void_p, c_uint64, c_int, c_int64)
_PARTS = (c_void_p, POINTER(c_uint64), POINTER(c_uint64))
# The result's type, then the arguments'.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "open": (c_int, POINTER(c_void_p), c_char_p, c_int, c_int, POINTER(OpenOptions)),
    "close": (None, c_void_p),
    "abort": (None, c_void_p, c_char_p),
    "set_timeout": (c_int, c_void_p, c_uint64),
    "barrier": (c_int, c_void_p),
    "wait": (c_int, c_void_p),
    "wait_any": (c_void_p, c_void_p),
    "cancel": (c_int, c_void_p),
    "last_error": (c_char_p,),
    "allreduce_start": _start(*_BUFFERS, c_int),
    "reduce_start": _start(*_BUFFERS, c_int, c_int),
    "broadcast_start": _start(*_BUFFERS, c_int),
    "reduce_scatter_start": _start(*_BUFFERS, c_int),
    "allgather_start": _start(*_BUFFERS),
    "alltoallv_start": _start(*_PARTS, *_PARTS, c_int),
    "barrier_start": _start(),
    "send_start": _start(*_MESSAGE),
    "receive_start": _start(*_MESSAGE, POINTER(Status)),
}


def _beside_command() -> Iterator[Path]:
    """A lab puts its own sumwire on PATH, so this library matches the lab's switch."""
    if command := shutil.which("sumwire"):
        for folder in FROM_COMMAND:
            yield from Path(command).resolve().parent.glob(f"{folder}/{SONAME}")


@functools.cache
def load() -> ctypes.CDLL:
    path = os.environ.get("SUMWIRE_LIBRARY") or next(_beside_command(), SONAME)
    try:
        library = ctypes.CDLL(path)
        for name, (result, *arguments) in _PROTOTYPES.items():
            function = getattr(library, f"sumwire_{name}")
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise SumwireError(
            f"sumwire: cannot load libsumwire: {error}; install Sumwire, put its sumwire command "
            f"on PATH, or set SUMWIRE_LIBRARY to the path of {SONAME}"
        ) from None
    return library


def last_error() -> str:
    """Of this thread."""
    return f"sumwire: {load().sumwire_last_error().decode(errors='replace')}"
