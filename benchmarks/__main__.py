"""python -m benchmarks [SUITE ...] prints the tables of docs/performance.md."""

import compileall
import os
import sys
from importlib import import_module
from pathlib import Path

SUITES = {
    "files": "files:against_peers",
    "shapes": "files:large_shapes",
    "forms": "forms:every_form",
    "frames": "frames:adapters",
    "checks": "checks:further_checks",
    "history": "checks:history",
    "postgres": "warehouse:postgres",
    "interfaces": "interfaces:every_interface",
}

if unknown := set(sys.argv[1:]) - SUITES.keys():
    sys.exit(f"No suite {', '.join(unknown)}. The suites are {', '.join(SUITES)}.")
os.environ.update(GX_ANALYTICS_ENABLED="false", DO_NOT_TRACK="1")
# Without bytecode, imports take three times as long.
compileall.compile_dir(Path(__file__).parent.parent / "fairness_checks", quiet=1)
for suite in sys.argv[1:] or SUITES:
    module, function = SUITES[suite].split(":")
    getattr(import_module(f"benchmarks.{module}"), function)()
