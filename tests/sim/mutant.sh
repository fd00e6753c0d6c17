#!/bin/sh
# Usage: mutant.sh PROGRAM TEST TEXT
# Passes if TEST fails in PROGRAM, which was built without one of the protocol's checks, and says TEXT.
output=$("$1" "$2" 2>&1) && echo "$2 passes without the check" && exit 1
echo "$output" | grep -F -- "$3" && exit 0
echo "$output"
echo "$2 fails, but not with: $3"
exit 1
