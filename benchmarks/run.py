"""Every benchmark, as the tables of docs/performance.md: `python benchmarks/run.py [NAME...]`.

It needs the `benchmarks` and `dask` extras, and an idle machine. RELIC_TEST_GAMES names the
official games; without it, generated worlds are used.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

NAMES = (
    "demo", "engine", "environment", "catalogue", "programs", "store", "outside", "logs",
    "intervals", "rehearsal", "workers", "agents", "ui", "commands",
)  # fmt: skip

if __name__ == "__main__":
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        # A process each, so that none inherits another's caches or peak memory.
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
