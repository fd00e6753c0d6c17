#!/usr/bin/env bash
# Usage: enter.sh TREE CAPTURES COMMAND..., from debian13.sh, as the first process of new mount and
# PID namespaces. Runs COMMAND in the tree's copy of the checkout.
set -euo pipefail

mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount --rbind /sys sys
mount --rbind /dev dev
mount -t tmpfs shm dev/shm
mount -t tmpfs tmp tmp
mount -t tmpfs -o mode=755 run run
if [[ -d $2 ]]; then
	mkdir -p src/shared
	mount -t tmpfs shared src/shared
	mount --mkdir --bind --read-only "$2" src/shared/captures
fi

# After chroot, the kernel would refuse the user namespaces that labs make.
pivot_root . mnt
hash -r
umount --lazy /mnt
cd /src/sumwire

# Not exec: this shell reaps the daemons that labs leave to the first process.
env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 TERM="${TERM:-dumb}" \
	${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"} \
	CCACHE_DIR=/var/cache/ccache CCACHE_BASEDIR=/tmp CCACHE_NOHASHDIR=1 \
	CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "${@:3}" ||
	exit
