"""Runs the benchmarks that are named, or all of them, each in an empty store, and prints one line a figure."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_info

from dro.runs.worker.pools import cores
from tests.helpers import stop_worker

SECTIONS = (
    "trainer",
    "metrics",
    "dashboard",
    "scale",
    "presets",
    "papers",
    "partial",
    "recipe",
    "checkpoints",
    "baseline",
    "verdicts",
    "crashes",
    "install",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; or SECTION:FUNCTION")
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(f"{platform.platform()}, Python {platform.python_version()}, {cores()} cores, BLAS kernels {kernels}")
    for section in parser.parse_args().sections or SECTIONS:
        module, _, function = section.partition(":")
        print(f"\n## {section}")
        with tempfile.TemporaryDirectory() as folder:
            os.environ["DRO_HOME"] = folder
            try:
                for label, figure in getattr(import_module(f"benchmarks.{module}"), function or "measure")():
                    print(f"{label}: {figure}", flush=True)
            finally:
                stop_worker(Path(folder))
