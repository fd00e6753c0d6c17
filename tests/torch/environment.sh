#!/usr/bin/env bash
# Prints the path of a Python that has PyTorch and this checkout's sumwire-torch.
# Usage: environment.sh BUILD
#
# PyTorch is that of $SUMWIRE_TORCH_PYTHON, which also needs pip, flit-core, pytest, numpy and
# mypy, and is left as it is. Without the variable it comes from conda-forge, into BUILD/torch.
set -euo pipefail

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
place=$(readlink -f "$1")/torch
base=${SUMWIRE_TORCH_PYTHON:-$place/conda/bin/python}

mkdir -p "$place"
if [[ ! ${SUMWIRE_TORCH_PYTHON:-} && ! -e $place/conda/complete ]]; then
	if ! command -v micromamba >/dev/null; then
		echo "PyTorch 2.14 is not in Debian: put micromamba on PATH to fetch it, or set" \
			"SUMWIRE_TORCH_PYTHON to a Python with torch, pip, flit-core, pytest, numpy and mypy" >&2
		exit 1
	fi
	echo "==> Installing PyTorch into $place/conda" >&2
	rm -rf "$place/conda"
	micromamba create -q -y -p "$place/conda" -c conda-forge 'pytorch-cpu=2.14' \
		pip flit-core pytest numpy mypy >&2
	touch "$place/conda/complete"
fi

# A .pth file, since --system-site-packages would miss the packages of a base that is itself a venv.
"$base" -m venv --clear --without-pip "$place/venv"
python=$place/venv/bin/python
"$base" -c 'import site; print(*site.getsitepackages(), sep="\n")' \
	>"$("$python" -c 'import site; print(site.getsitepackages()[0])')/base.pth"
"$python" -m pip install -q --no-build-isolation --no-index "$root/reduce/adapters/torch" >&2
echo "$python"
