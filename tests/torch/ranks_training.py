"""Runs examples as their commands would, on one import of torch. Arguments: EXAMPLE:BACKEND..."""

import os
import runpy
import sys

assert "SUMWIRE_JOB" not in os.environ or "TORCHELASTIC_RUN_ID" not in os.environ
for example, backend in [word.split(":") for word in sys.argv[1:]]:
    sys.argv[1:] = ["--json", "--steps=30", f"--backend={backend}"]
    runpy.run_module(example, run_name="__main__")
    # A store that rank 0 serves ends with its group. Torchrun's stays, with its old keys.
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        os.environ["MASTER_PORT"] = str(int(os.environ["MASTER_PORT"]) + 100)
