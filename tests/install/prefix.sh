#!/usr/bin/env bash
# Usage: prefix.sh CHECKOUT PREFIX, from run.sh, in a mount namespace of its own.
# Sets what docs/installing.md tells the user of a prefix to set.
set -euxo pipefail

mount -t tmpfs hidden "$1"
libdir=$(dirname "$(find "$2" -name libsumwire.so)")
# Wireshark looks in ~/.local.
HOME=${2%/.local} PATH=$2/bin:$PATH PKG_CONFIG_PATH=$libdir/pkgconfig \
	install/use.sh "$2" -Wl,-rpath,"$libdir"
