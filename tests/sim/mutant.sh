#!/bin/sh
# Usage: mutant.sh PROGRAM TEXT ARGUMENT...
# Passes if PROGRAM, which was built without one of the protocol's checks, fails and says TEXT.
program=$1 text=$2
shift 2
output=$("$program" "$@" 2>&1) && echo "$* passes without the check" && exit 1
echo "$output" | grep -F -- "$text" && exit 0
echo "$output"
echo "$* fails, but not with: $text"
exit 1
