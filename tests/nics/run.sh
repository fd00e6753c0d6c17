#!/usr/bin/env bash
# run.sh BUILD [PYTEST ARGUMENT...]: runs that build's sumwired on QEMU's PCI NICs (docs/nics.md).
# Needs qemu-system-x86, busybox-static, cpio, python3-pytest, iproute2 and iputils-ping, but no root.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
build=$(readlink -f "${1:?name the folder of the build}")
kernel=$build/nics/kernel

# Unpacked and not installed, so that the machine goes on booting its own.
unpack_kernel() {
	local package

	package=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2; exit }')
	if [[ -z $package ]]; then
		echo "apt knows no linux-image-cloud-amd64; run apt-get update on Debian for amd64" >&2
		exit 1
	fi
	rm -rf "$kernel.new"
	mkdir -p "$kernel.new"
	(cd "$kernel.new" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package")
	dpkg-deb --fsys-tarfile "$kernel.new"/*.deb |
		tar -x -C "$kernel.new" --wildcards '*/vmlinuz-*' '*/kernel/*.ko*'
	rm "$kernel.new"/*.deb
	mv "$kernel.new" "$kernel"
}

[[ -d $kernel ]] || unpack_kernel
ninja --quiet -C "$build" tests/nics/reset.so
export TEST_RESET=$build/tests/nics/reset.so
export TEST_KERNEL=$kernel TEST_SUMWIRE=$build/bin/sumwire TEST_SUMWIRED=$build/bin/sumwired
export TEST_SUMWIRE_PERF=$build/bin/sumwire-perf PYTHONPATH=$here/../lab PYTHONDONTWRITEBYTECODE=1
LC_ALL=C exec /usr/bin/python3 -m pytest -q -ra --tb=short -p no:cacheprovider "$here" "${@:2}"
