"""Profiles Parquet, CSV and JSON Lines beside truthound, an unchanged file, and ten times the rows of Parquet.

    python -m benchmarks.profiling [--rows 5000000] [--text-rows 1000000] [--rounds 3] [--text-only]

Exits non-zero if a target is missed. At the default size it needs about 3 GB of temporary disk.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from statistics import median

import duckdb

from triggerhub.sources.access import fingerprint
from triggerhub.sources.settings import SourceSettings

PEER = Path(__file__).parent / ".peers" / "truthound"
PEER_PYTHON = "python3.14"  # truthound fails on 3.15.
COLUMNS = [
    "i AS id",
    "TIMESTAMP '2024-01-01' + to_seconds(i) AS created",
    "hash(i, 0) % 3 = 0 AS paid",
    *(f"hash(i, {n}) % 1000000 / 100 AS amount_{n}" for n in range(1, 7)),
    *(f"nullif(hash(i, {n}) % 1000, 0)::INTEGER AS count_{n}" for n in range(7, 13)),
    *(f"'kind ' || hash(i, {n}) % {n} AS label_{n}" for n in range(13, 18)),
]
OURS = """
from triggerhub.sources.access import profile
from triggerhub.sources.settings import SourceSettings
def count(path): return profile(SourceSettings.parse({"path": path, "settle": 0}), {}).row_count
"""
THEIRS = """
import truthound
def count(path): return truthound.profile(path).row_count
"""
# The first call pays for imports and a cold file cache, on both sides; the second is timed.
MEASURE = """
import json, resource, sys, time
count(sys.argv[1])
start = time.perf_counter()
rows = count(sys.argv[1])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([rows, seconds, peak]))
"""


def install_peer():
    python = PEER / "bin" / "python"
    if not python.exists():
        subprocess.run([PEER_PYTHON, "-m", "venv", PEER], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "truthound==3.2.0"], check=True, capture_output=True)
    return python


def write_file(path, rows):
    """In another process: on Linux a child's peak memory starts at its parent's."""
    statement = f"COPY (SELECT {', '.join(COLUMNS)} FROM range({rows}) AS t(i)) TO '{path}'"
    script = "import duckdb, sys; duckdb.sql(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, f"SET enable_progress_bar = false; {statement}"], check=True)
    return path


def measure(python, script, path, rows):
    """Seconds and peak MiB, in a fresh process."""
    counted, seconds, peak = json.loads(subprocess.check_output([python, "-c", script + MEASURE, path], timeout=600))
    assert counted == rows, f"counted {counted} of {rows} rows"
    return seconds, peak


def summarise(label, runs):
    times, peak = [seconds for seconds, _ in runs], max(peak for _, peak in runs)
    print(f"{label:<42}{median(times):6.2f} s ({min(times):.2f} to {max(times):.2f}), {peak:,.0f} MiB")
    return median(times), peak


def race(peer, path, rows, rounds):
    """Our seconds and truthound's. They run in turns, so that both meet the same load on the machine."""
    write_file(path, rows)
    turns = [(measure(sys.executable, OURS, path, rows), measure(peer, THEIRS, path, rows)) for _ in range(rounds)]
    ours, _ = summarise(f"TriggerHub, {rows:,} rows of {path.suffix[1:]}", [turn[0] for turn in turns])
    theirs, _ = summarise(f"truthound, {rows:,} rows of {path.suffix[1:]}", [turn[1] for turn in turns])
    return ours, theirs


def text_targets(peer, folder, rows, rounds):
    targets = {}
    for label, name in {"CSV": "text.csv", "JSON Lines": "text.jsonl"}.items():
        ours, theirs = race(peer, folder / name, rows, rounds)
        targets[f"{label} is {theirs / ours:.2f} times as fast as truthound (target: 1)"] = theirs >= ours
    return targets


def parquet_targets(peer, folder, rows, rounds):
    ours, theirs = race(peer, path := folder / "small.parquet", rows, rounds)
    source = SourceSettings(path=str(path))
    unchanged = median(timeit.repeat(lambda: fingerprint(source), number=1, repeat=200)) * 1000
    path = write_file(folder / "large.parquet", rows * 10)
    runs = [measure(sys.executable, OURS, path, rows * 10) for _ in range(min(rounds, 3))]
    large, peak = summarise(f"TriggerHub, {rows * 10:,} rows of parquet", runs)
    return {
        f"Parquet is {theirs / ours:.1f} times as fast as truthound (target: 2)": theirs / ours >= 2,
        f"an unchanged file is recognised in {unchanged:.3f} ms (target: 10)": unchanged < 10,
        f"ten times the rows take {large / ours:.1f} times as long (target: about 10)": large / ours <= 12,
        f"ten times the rows take {peak:,.0f} MiB (target: 1,024)": peak <= 1024,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--text-rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--text-only", action="store_true", help="leave out Parquet, which takes most of the time")
    options = parser.parse_args()
    peer = install_peer()
    print(f"{len(COLUMNS)} columns, {os.cpu_count()} cores, DuckDB {duckdb.__version__}; medians and ranges")

    with tempfile.TemporaryDirectory() as folder:
        targets = text_targets(peer, Path(folder), options.text_rows, options.rounds)
        if not options.text_only:
            targets |= parquet_targets(peer, Path(folder), options.rows, options.rounds)
    for result, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {result}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
