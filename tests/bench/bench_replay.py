"""sumwire replay: its memory as the capture grows, and its speed beside tcpdump's plain copy."""

from __future__ import annotations

import os
import shutil
import statistics
import struct
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import MIB, Bench, Row, Sections, judge

STATIONS = 8
ROUNDS = 5
# By how much the peak memory of two runs of one capture differs. docs/replay.md has it too.
MEMORY_SPREAD_MB = 3


def write_capture(path: Path, frame_bytes: int, file_bytes: int) -> None:
    """UDP around a ring of stations, so that after one round each frame leaves by one port."""
    frames = []
    for source in range(STATIONS):
        to = (source + 1) % STATIONS
        ip = struct.pack("!BxH4xBB2xII", 0x45, frame_bytes - 14, 64, 17, 1 + source, 1 + to)
        udp = struct.pack("!HHH2x", 4000, 5000, frame_bytes - 34)
        ethernet = struct.pack("!B4xBB4xBH", 2, to, 2, source, 0x800)
        frames.append((ethernet + ip + udp).ljust(frame_bytes, b"\xa5"))
    record = struct.Struct("<IIII")
    with path.open("wb") as file:
        file.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1))
        for n in range(file_bytes // (record.size + frame_bytes)):
            file.write(record.pack(n // 10**6, n % 10**6, frame_bytes, frame_bytes))
            file.write(frames[n % STATIONS])


def run(*command: object, out: Path) -> float:
    """Returns the seconds that it took to write `out`, start-up included."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    subprocess.run(words, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    out.unlink()
    return seconds


def replay(bench: Bench, capture: Path, out: object) -> tuple[object, ...]:
    return (bench.build / "control/cli/sumwire", "replay", capture, "--out", out)


def speed(bench: Bench) -> Iterator[Row]:
    capture, out = bench.scratch / "in.pcap", bench.scratch / "out"
    tcpdump = shutil.which("tcpdump", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    # As root it would otherwise become a user who cannot write here.
    copy = (tcpdump, "-Z", "root", "-r", capture, "-w", out)
    for frame_bytes in (64, 1514):
        name = f"replay, 100 MB of {frame_bytes}-byte frames"
        if not tcpdump:
            yield Row(name, None, "x tcpdump", verdict="skipped: no tcpdump")
            continue
        write_capture(capture, frame_bytes, 100 * MIB)
        pairs = [
            (run(*replay(bench, capture, out), out=out), run(*copy, out=out)) for _ in range(ROUNDS)
        ]
        capture.unlink()
        ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
        yield Row(name, 100 * MIB / (16 + frame_bytes) / ours / 1e6, "Mpps")
        yield judge(f"{name}, beside tcpdump", theirs / ours, "x", ">=", 0.5)


def peak_megabytes(bench: Bench, file_bytes: int) -> float:
    capture = bench.scratch / "in.pcap"
    write_capture(capture, 700, file_bytes)
    words = [str(word) for word in replay(bench, capture, os.devnull)]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(words[0], words, bench.env, file_actions=quiet), 0)
    capture.unlink()
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    return int(usage.ru_maxrss) / 1024


def memory(bench: Bench) -> Iterator[Row]:
    small, large = (peak_megabytes(bench, size * MIB) for size in (100, 1024))
    yield Row("replay, peak memory at 100 MB", small, "MB")
    yield judge(
        "replay, peak memory at 1 GB", large, "MB", "<=", round(small + MEMORY_SPREAD_MB, 1)
    )


SECTIONS: Sections = {"replay": speed, "replay-memory": memory}
