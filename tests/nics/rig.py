"""The one virtual machine of this stage, and what is wired to it.

machine 2 -- tap -- e1000e  --+
machine 3 -- tap -- virtio  --+-- guest --+-- e1000e --+
machine 4 -- tap -- vmxnet3 --+     |     +-- e1000e --+  a cable between two daemons
                                    |
machine 1 -- veth -- sumwired -- vhost-user, with the guest kernel's driver
"""

from __future__ import annotations

import os
from pathlib import Path

from harness import program
from image import make_initramfs
from standalone import Site, vhost
from vm import Nic, Vm


def tap(name: str, options: str) -> str:
    return f"tap,ifname={name},script=no,downscript=no,{options}"


# Without a virtio-net header on its tap, the kernel verifies the checksums that a NIC has made.
E1000E = Nic("e1000e", 0xA, "e1000e", tap("e1000e", "vnet_hdr=off"))
VIRTIO = Nic(
    "virtio",
    0xB,
    "virtio-net-pci,disable-legacy=on,iommu_platform=on,host_mtu=9000,mq=on,rss=on,vectors=6,"
    "rx_queue_size=1024",
    tap("virtio", "queues=2"),
)
VMXNET3 = Nic("vmxnet3", 0xC, "vmxnet3", tap("vmxnet3", "vnet_hdr=on"))
HOST_NICS = (E1000E, VIRTIO, VMXNET3)
CABLE = tuple(Nic(f"cable{end}", 0xD + end, "e1000e", "hubport,hubid=0") for end in range(2))


class Rig:
    def __init__(self, site: Site) -> None:
        kernel = Path(os.environ["TEST_KERNEL"])
        programs = map(program, ("sumwired", "sumwire"))
        initramfs = make_initramfs(kernel, programs, program("reset"), site.runtime_dir)
        self.site = site
        self.neighbour = site.behind_veth("veth", 9000)
        ports = vhost(site.runtime_dir, "vm.sock"), "iface:veth"
        self.outer = site.daemon(*ports, options=("--workers", "2"))
        self.vm = Vm(site, next(kernel.glob("boot/vmlinuz-*")), initramfs, HOST_NICS + CABLE)
        self.machines = {nic: site.behind_tap(nic.name) for nic in HOST_NICS}
        for nic in HOST_NICS + CABLE:
            self.vm.bind(nic, "vfio-pci")

    def set_mtu(self, mtu: int) -> None:
        for machine in self.machines.values():
            machine.ip(f"link set eth0 mtu {mtu}", "neighbour flush all")
