"""What the tests of sumwire replay share. It is also a plugin, hence PYTEST_DONT_REWRITE."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest
from harness import Sumwire

CASES = Path(__file__).parents[2] / "pcaps"
sys.path.append(str(CASES))

import packets  # noqa: E402
from packets import Packet  # noqa: E402

__all__ = ["CASES", "Packet", "packets"]


def mac(station: int) -> bytes:
    return b"\x02\0" + station.to_bytes(4, "big")


def datagram(source: int, to: int, payload: bytes = b"hello", port: int = 9) -> bytes:
    body = packets.ip("192.0.2.1", "192.0.2.2", packets.UDP, packets.udp(9, port, payload))
    return packets.ethernet(mac(to), mac(source), body)


def spaced(frames: Sequence[bytes | Packet], gap_ns: int = 1000) -> list[Packet]:
    whole = [frame if isinstance(frame, Packet) else Packet(frame) for frame in frames]
    return [replace(p, time_ns=packets.START_NS + i * gap_ns) for i, p in enumerate(whole)]


TALK = spaced([datagram(1, 2), datagram(2, 1), datagram(1, 2, b"again")])


@dataclass
class Replayed:
    report: Any
    output: list[Packet]
    stderr: str

    @property
    def drops(self) -> dict[str, int]:
        return {reason: count for reason, count in self.report["drops"].items() if count}

    @property
    def frames(self) -> list[bytes]:
        return [packet.frame for packet in self.output]


class Replay:
    """replay(CAPTURE_BYTES_OR_WORD, ...) runs sumwire replay with --json and --out."""

    def __init__(self, sumwire: Sumwire, folder: Path) -> None:
        self.sumwire = sumwire
        self.folder = folder
        self.out = folder / "out.pcapng"

    def file(self, name: str, data: bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def words(self, args: Sequence[object]) -> list[object]:
        return [self.file(f"in{i}", a) if isinstance(a, bytes) else a for i, a in enumerate(args)]

    def __call__(self, *args: object, **options: Any) -> Replayed:
        done = self.sumwire("replay", "--json", "--out", self.out, *self.words(args), **options)
        return Replayed(json.loads(done.stdout), packets.read(self.out), done.stderr)

    def fails(self, *args: object, status: int = 1) -> str:
        return self.sumwire.fails("replay", *self.words(args), status=status)


@pytest.fixture
def replay(sumwire: Sumwire, tmp_path: Path) -> Replay:
    return Replay(sumwire, tmp_path)


def tshark(path: Path, *fields: str) -> list[dict[str, str]]:
    """Each packet's fields, with checksums verified and fragments left apart."""
    if not shutil.which("tshark"):
        pytest.skip("needs tshark")
    command = ["tshark", "-n", "-r", str(path), "-Tfields", *(f"-e{field}" for field in fields)]
    command += [f"-o{layer}.check_checksum:TRUE" for layer in ("ip", "tcp", "udp")]
    command += ["-oip.defragment:FALSE", "-oipv6.defragment:FALSE"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    # Flags print as digits in tshark 4.0, and as words in 4.4.
    digits = {"True": "1", "False": "0"}
    rows = [[digits.get(value, value) for value in line.split("\t")] for line in lines]
    return [dict(zip(fields, row, strict=True)) for row in rows]
