import argparse
import os
import platform
from pathlib import Path

from benchmarks import (
    chains,
    features,
    flow,
    footprint,
    kinds,
    pipelines,
    remote,
    scale,
    schedules,
    throughput,
    watching,
)
from benchmarks.bench import Bench

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (throughput, kinds, chains, schedules, footprint, scale, remote, flow, features, watching, pipelines)
}

parser = argparse.ArgumentParser("python -m benchmarks", description="Needs PostgreSQL and Redis, and a quiet machine.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; left out, all")
parser.add_argument("--beside", type=Path, metavar="FOLDER", help="another checkout, to compare throughput with")
options = parser.parse_args()
names = options.parts or PARTS
if unknown := set(names) - PARTS.keys():
    parser.error(f"unknown part: {', '.join(unknown)}")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
with Bench(options.beside) as bench:
    for name in names:
        print(f"\n{PARTS[name].__doc__}")
        PARTS[name].measure(bench)
