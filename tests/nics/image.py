"""Makes the guest's initramfs: busybox, kernel modules, and Sumwire with all that it loads."""

from __future__ import annotations

import lzma
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).parent
MODULES = ("vfio_iommu_type1", "vfio_pci", "virtio_pci", "virtio_net", "tun")
# Only these, since the EAL loads all that it finds, and that is slow under emulation.
DRIVERS = ("mempool_ring", "mempool_stack", "net_e1000", "net_virtio", "net_vmxnet3")


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def modules_in_order(kernel: Path) -> dict[str, bytes]:
    """Each comes after those that it needs. One that has no file is built in."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in kernel.rglob("*.ko*")}
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in ordered or name not in files:
            return
        content = files[name].read_bytes()
        content = lzma.decompress(content) if files[name].suffix == ".xz" else content
        for needed in re.findall(rb"\0depends=([^\0]*)", content)[0].decode().split(","):
            add(needed.replace("-", "_"))
        ordered[name] = content

    for name in MODULES:
        add(name)
    return ordered


def dpdk_drivers() -> list[Path]:
    libraries = Path(output_of("pkg-config", "--variable=libdir", "libdpdk").strip())
    (folder,) = libraries.glob("dpdk/pmds-*")
    return [next(folder.glob(f"librte_{name}.so.*.*")) for name in DRIVERS]


def copy(source: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, to)


def make_initramfs(kernel: Path, programs: Iterable[Path], plug_in: Path, folder: Path) -> Path:
    root, archive = folder / "root", folder / "initramfs"
    programs, drivers = [Path("/bin/busybox"), *programs], dpdk_drivers()
    for program in programs:
        copy(program, root / "bin" / program.name)
    libraries = re.findall(r"(/\S+) \(0x", output_of("ldd", *programs[1:], *drivers))
    # The C library loads this one to cancel a thread.
    libraries.append(os.path.normpath(output_of("cc", "-print-file-name=libgcc_s.so.1").strip()))
    for path in {*map(Path, libraries), *drivers}:
        copy(path, root / path.relative_to("/"))
    (root / "modules").mkdir()
    for number, (name, content) in enumerate(modules_in_order(kernel).items()):
        (root / "modules" / f"{number:02}-{name}.ko").write_bytes(content)
    copy(plug_in, root / "lib" / plug_in.name)
    copy(HERE / "init.sh", root / "init")
    # The EAL loads no driver from a folder that everyone may write to.
    for path in root, *root.rglob("*"):
        path.chmod(0o755)
    with archive.open("wb") as out:
        pack = "find . | cpio --quiet -o -H newc -R 0:0"
        subprocess.run(pack, shell=True, check=True, cwd=root, stdout=out)
    shutil.rmtree(root)
    return archive
