#!/usr/bin/env bash
# Usage: use.sh PREFIX [LINKER OPTION...], from prefix.sh and packages.sh.
# Uses all that is installed there, as docs/installing.md describes it.
set -euxo pipefail

prefix=$1
work=$(mktemp -d "$PWD/use-XXXXXX")
export SUMWIRE_RUNTIME_DIR=$work SUMWIRE_LAB=installed SUMWIRE_STRICT=1

chunks_reduced() {
	sumwire counters --json |
		python3 -c 'import json, sys; print(json.load(sys.stdin)["switches"]["s1"]["chunks_reduced"])'
}

check_library() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs sumwire)
	cc -std=c99 -Wall -Wextra -Wpedantic -Werror -o "$work/allreduce" \
		"$prefix/share/doc/sumwire/examples/allreduce.c" "${flags[@]}" "$@"
	ldd "$work/allreduce" | grep "libsumwire.so.0 => "
	test "$(sumwire lab run -- "$work/allreduce" | grep -cx '4 ranks, whose numbers add up to 6')" = 4
}

check_mpi() {
	sumwire lab mpirun --report -- \
		/usr/bin/python3 -c 'from mpi4py import MPI; MPI.COMM_WORLD.Barrier()' 2>&1 |
		tee -a /dev/stderr | grep 'MPI_Barrier .* switch$'
}

check_manuals() {
	local page

	for page in sumwire sumwired sumwire-perf sumwire-topology libsumwire sumwire_allreduce; do
		[[ $(man -w "$page") == "$prefix"/* ]]
	done
	test -f "$prefix/share/doc/sumwire/installing.md"
	test ! -e "$prefix/share/doc/sumwire/man"
}

check_completion() {
	bash -c '. /usr/share/bash-completion/bash_completion
		__load_completion sumwire-perf && complete -p sumwire'
}

check_torch_source() {
	/usr/bin/python3 -m pip install --no-deps --no-build-isolation --no-index --no-cache-dir \
		--target "$work/python" "$prefix/share/sumwire/torch"
	test -f "$work/python/sumwire_torch/py.typed"
}

test "$(command -v sumwire)" = "$prefix/bin/sumwire"
trap 'sumwire lab down' EXIT
sumwire lab up star:hosts=4
sumwire lab run -- sumwire-perf allreduce -b 8 -e 64K -f 8 -n 2 -d bf16
(($(chunks_reduced) > 0))
check_library "${@:2}"
check_mpi
sumwire sim "$prefix/share/doc/sumwire/examples/leaf-spine.yaml" allreduce -b 64K -e 64K
sumwire sim star:hosts=8 --workload "$prefix/share/doc/sumwire/examples/workloads/moe.yaml"
sumwire sim maia100 allreduce -b 64K -e 64K
sumwire replay pcaps
test -x "$prefix/libexec/sumwire/sumwire-offline"
check_manuals
XDG_DATA_DIRS=$prefix/share check_completion
check_torch_source
test -z "$(systemd-analyze verify "$prefix/lib/systemd/system/sumwired.service" 2>&1)"
# Wireshark 4.4 loads no plugins from ~/.local for root.
setpriv --reuid=65534 --regid=65534 --clear-groups \
	--inh-caps=+dac_override --ambient-caps=+dac_override tshark -G plugins | grep "$prefix/.*/sumwire.lua"
