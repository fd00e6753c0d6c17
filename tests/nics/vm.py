"""A virtual machine with emulated PCI NICs behind an IOMMU, and the daemons that run in it.

QEMU runs in the site's namespaces. Hugepages, modules and vfio are the guest's own.
"""

from __future__ import annotations

import json
import re
import shlex
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import TIMEOUT_S, finish, wait_until
from standalone import Site

MANUAL = Path(__file__).parents[2] / "docs/nics.md"
LIFE_S = 900
HUGEPAGES = 800
KERNEL_OPTIONS = (
    "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable no_timer_check"
    f" intel_iommu=on iommu=pt hugepages={HUGEPAGES}"
)


@dataclass(frozen=True)
class Nic:
    name: str
    slot: int
    device: str
    netdev: str

    @property
    def address(self) -> str:
        return f"0000:00:{self.slot:02x}.0"

    def qemu_words(self) -> list[str]:
        device = f"{self.device},netdev={self.name},addr={self.slot:x},romfile="
        return ["-netdev", f"{self.netdev},id={self.name}", "-device", device]


def documented_qemu_line() -> list[str]:
    (line,) = re.findall(r"^qemu-system-x86_64 .*?[^\\]$", MANUAL.read_text(), re.M | re.S)
    return shlex.split(line.replace("\\\n", " "))


class Vm:
    """Calling it runs a line of shell in the guest, and returns the output."""

    def __init__(self, site: Site, kernel: Path, initramfs: Path, nics: Sequence[Nic]) -> None:
        self.console = site.runtime_dir / "console"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(site.runtime_dir / "shell"))
            listener.listen()
            listener.settimeout(TIMEOUT_S)
            ends_with_parent = ("setpriv", "--pdeathsig", "KILL")
            self.process = site.start(
                *(*ends_with_parent, "timeout", "-sKILL", LIFE_S, *ends_with_parent),
                *documented_qemu_line(),
                *("-accel", "tcg,thread=multi", "-cpu", "max", "-machine", "kernel-irqchip=split"),
                *("-m", "4G", "-object", "memory-backend-memfd,id=far,size=2G,share=on"),
                *("-smp", "2,sockets=2", "-numa", "node,memdev=far"),
                *("-nodefaults", "-display", "none", "-no-reboot"),
                *("-device", "intel-iommu,intremap=on,caching-mode=on"),
                *("-serial", "file:console", "-serial", "unix:shell"),
                *("-kernel", kernel, "-initrd", initramfs, "-append", KERNEL_OPTIONS),
                *(word for nic in nics for word in nic.qemu_words()),
                cwd=site.runtime_dir,
            )
            try:
                self.shell = listener.accept()[0]
            except TimeoutError:
                self.process.kill()
                raise AssertionError(finish(self.process, None).stderr) from None
        self.shell.settimeout(2 * TIMEOUT_S)
        self._read_answer()

    def _read_answer(self) -> tuple[int, str]:
        answer = b""
        while not (end := re.search(rb"^@@ (\d+)\n", answer, re.M)):
            part = self.shell.recv(65536)
            assert part, finish(self.process, None).stderr + self.console.read_text()
            answer += part
        return int(end[1]), answer[: end.start()].decode().strip()

    def __call__(self, line: str, status: int | None = 0) -> str:
        self.shell.sendall(line.encode() + b"\n")
        found, output = self._read_answer()
        assert status in (None, found), f"{line}: status {found}\n{output}"
        return output

    def bind(self, nic: Nic, driver: str) -> None:
        self(
            f"cd /sys/bus/pci/devices/{nic.address}; echo {driver} >driver_override;"
            f" [ ! -e driver ] || echo {nic.address} >driver/unbind;"
            f" echo {nic.address} >/sys/bus/pci/drivers_probe"
        )

    def used_hugepages(self) -> list[int]:
        """On each NUMA node."""
        folders = "/sys/devices/system/node/node?/hugepages/hugepages-2048kB"
        each = "echo $(($(cat $f/nr_hugepages) - $(cat $f/free_hugepages)))"
        return [int(count) for count in self(f"for f in {folders}; do {each}; done").split()]


class GuestDaemon:
    """sumwired in the guest. Calling it runs the sumwire command against it."""

    def __init__(self, vm: Vm, name: str, topology: Any, arguments: str) -> None:
        self.vm, self.stem = vm, f"/run/{name}"
        vm(f"echo '{json.dumps(topology)}' >{self.stem}.yaml; rm -f {self.stem}.status")
        vm(
            f"(sumwired {self.stem}.yaml --socket {self.stem}.sock {arguments} &"
            f" echo $! >{self.stem}.pid; wait $!; echo $? >{self.stem}.status)"
            f" >{self.stem}.log 2>&1 &"
        )

    def wait_until_ready(self) -> None:
        self.vm(
            f"until grep -q 'sumwired: ready' {self.stem}.log;"
            f" do [ ! -e {self.stem}.status ] || exec cat {self.stem}.log /nothing; sleep 0.2; done"
        )
        wait_until(lambda: all(port["up"] for port in self.ports().values()), "carriers")

    def __call__(self, words: str, status: int = 0) -> str:
        return self.vm(f"sumwire --socket {self.stem}.sock {words}", status)

    def json(self, words: str) -> Any:
        return json.loads(self(f"--json {words}"))

    def ports(self) -> dict[str, Any]:
        return {port["name"]: port for port in self.json("port list")["ports"]}

    def log(self) -> str:
        return self.vm(f"cat {self.stem}.log")

    def stop(self) -> None:
        """It must end well."""
        self.vm(f"[ -e {self.stem}.status ] || kill $(cat {self.stem}.pid)")
        wait = f"until [ -s {self.stem}.status ]; do sleep 0.1; done"
        assert self.vm(f"{wait}; cat {self.stem}.status") == "0", self.log()
