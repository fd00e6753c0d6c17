#!/usr/bin/env bash
# Checks the PyTorch backend's types and runs its tests, with the programs that are built in BUILD.
# Usage: run.sh [BUILD [PYTEST OPTION...]]. environment.sh says where PyTorch comes from.
set -euo pipefail

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
build=$(readlink -f "${1:-$root/build}")
python=$("$root/tests/torch/environment.sh" "$build")

cd "$root"
"$python" -m mypy --strict --no-error-summary --cache-dir "$build/torch/mypy" \
	reduce/adapters/torch/sumwire_torch examples/torch tests/torch/timing.py
TEST_SUMWIRE=$build/control/cli/sumwire PYTHONPATH=$root/tests/lab \
	"$python" -m pytest -q -ra -p no:cacheprovider -p tests.lab.conftest tests/torch "${@:2}"
