import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.trial import hold_trial

parser = argparse.ArgumentParser(prog="python -m tests.faults", description="Send events while breaking the hub.")
parser.add_argument("--events", type=int, default=20_000)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--seed", type=int, default=1, help="chooses the events, the faults and their order")
parser.add_argument("--embedded", action="store_true", help="`serve` on SQLite, in place of seven processes")
options = parser.parse_args()

folder, started = Path(tempfile.mkdtemp(prefix="triggerhub-faults-")), time.monotonic()
verdict = hold_trial(folder, **vars(options))
print(*verdict.lines(), f"{'Took':<44}{time.monotonic() - started:.0f} s", sep="\n")
if verdict.broken or verdict.late:
    sys.exit(f"FAILED: {', '.join([*verdict.broken, *verdict.late])}. The logs are in {folder}.")
shutil.rmtree(folder)
print("PASSED")
