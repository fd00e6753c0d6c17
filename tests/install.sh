#!/usr/bin/env bash
# Installs into a temporary prefix and uses only that: a lab runs sumwire-perf, and then a program
# that was built through pkg-config, and tshark finds the dissector.
set -euo pipefail

root=$(dirname "$(readlink -f "$0")")/..
scratch=$(mktemp -d /tmp/sumwire-XXXXXX)
prefix=$scratch/.local
export PATH=$prefix/bin:$PATH SUMWIRE_RUNTIME_DIR=$scratch/labs SUMWIRE_LAB=installed

clean_up() {
	local status=$?

	"$prefix/bin/sumwire" lab down >/dev/null 2>&1 || true
	((status == 0)) || cat "$scratch/log" >&3
	rm -rf "$scratch"
}
exec 3>&2
trap clean_up EXIT

cat >"$scratch/client.c" <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <sumwire.h>

int main(void)
{
	int rank = atoi(getenv("RANK"));
	int32_t value = 1 << rank;
	struct sumwire_comm *comm;

	if (sumwire_open(&comm, "client", rank, 3, NULL) != SUMWIRE_OK ||
	    sumwire_allreduce(comm, &value, &value, 1, SUMWIRE_I32, SUMWIRE_SUM) != SUMWIRE_OK) {
		fprintf(stderr, "%s\n", sumwire_last_error());
		return 1;
	}
	sumwire_close(comm);
	printf("sum %d\n", (int)value);
	return value != 7;
}
END

{
	meson setup "$scratch/build" "$root" --prefix "$prefix" --libdir lib -Dtests=false
	meson install -C "$scratch/build"
	rm -r "$scratch/build"
	cd "$scratch"

	read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs sumwire)
	cc -std=c99 -Wall -Wextra -Wpedantic -Werror -o client client.c "${flags[@]}" \
		-Wl,-rpath,"$prefix/lib"

	"$prefix/bin/sumwire" lab up star:hosts=3 --name "$SUMWIRE_LAB"
	"$prefix/bin/sumwire" lab run -- "$prefix/bin/sumwire-perf" allreduce -b 8 -e 64K -n 2 -d bf16
	"$prefix/bin/sumwire" lab run -- ./client
	"$prefix/bin/sumwire" lab down
	HOME=$scratch tshark -G plugins | grep "$prefix/.*/sumwire.lua"
} >"$scratch/log" 2>&1
echo "The installed programs, library, header, sumwire.pc and dissector work."
