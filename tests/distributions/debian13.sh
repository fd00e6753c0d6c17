#!/usr/bin/env bash
# Usage: debian13.sh COMMAND..., as root.
# Copies the checkout into a Debian 13 tree, and runs COMMAND there. The tree is kept, so the next
# run builds only what has changed.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=$(readlink -f "$here/../..")
folder=$(readlink -m "${SUMWIRE_DEBIAN13_DIR:-$root/build-debian13}")
tree=$folder/tree

die() {
	printf 'debian13: %s\n' "$*" >&2
	exit 1
}

# Whatever the command mounts or starts ends with it, also if this script is killed.
isolated() {
	setpriv --pdeathsig KILL unshare --mount --pid --ipc --uts --kill-child --mount-proc "$@"
}

mirror() {
	# shellcheck disable=SC2016 # the field is apt's
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p | grep .
}

bootstrap() {
	local mirror=${SUMWIRE_DEBIAN_MIRROR:-} new=$tree.new proxy=${http_proxy:-}

	[[ $mirror ]] || mirror=$(mirror) ||
		die "apt knows no Debian mirror; run apt-get update, or set SUMWIRE_DEBIAN_MIRROR"
	eval "$(apt-config shell proxy Acquire::http::Proxy)"
	echo "==> Making a Debian 13 tree in $folder" >&2
	rm -rf --one-file-system "$new"
	http_proxy=$proxy isolated debootstrap --variant=minbase --force-check-gpg \
		--include=ca-certificates,ccache trixie "$new" "$mirror" >"$folder/debootstrap.log" 2>&1 ||
		die "debootstrap failed; see $folder/debootstrap.log"
	# Packages start no services, and do not wait for the disk.
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$new/usr/sbin/policy-rc.d"
	echo force-unsafe-io >"$new/etc/dpkg/dpkg.cfg.d/unsafe-io"
	mv "$new" "$tree"
}

# By content, so that a file keeps its time unless it has changed, whichever checkout it is from.
update() {
	cp --dereference /etc/hosts /etc/resolv.conf "$tree/etc"
	apt-config dump Acquire::{http,https,Check-Date,Check-Valid-Until} \
		>"$tree/etc/apt/apt.conf.d/machine"
	mkdir -p "$tree/src"
	rsync --recursive --links --perms --checksum --delete --exclude=/.git \
		--exclude-from="$root/.gitignore" "$root/" "$tree/src/sumwire"
}

((EUID == 0)) || die "making and entering the tree needs root; run this with sudo"
[[ $folder/ != "$root"/* || $folder == "$root"/build* ]] ||
	die "$folder would be copied into itself; name it build-*, or put it outside the checkout"
mkdir -p "$folder"
exec 9>"$folder/lock"
flock --nonblock 9 || die "another run is using $folder; wait, or set SUMWIRE_DEBIAN13_DIR"
[[ -d $tree ]] || bootstrap
update
isolated "$here/enter.sh" "$tree" "$root/../shared/captures" "$@" 9>&-
