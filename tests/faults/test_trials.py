"""Short runs of the harness. Its deadlines depend on the machine, so only the command line judges those."""

import sys

import pytest

from tests.faults import unguarded, workload
from tests.faults.faults import EMBEDDED, SEPARATE
from tests.faults.trial import hold_trial
from tests.support.servers import Postgres, Redis, need

pytestmark = pytest.mark.standalone


def test_seven_processes_under_every_fault(tmp_path):
    need(Postgres.program), need(Redis.program)
    verdict = hold_trial(tmp_path, events=600, faults=len(SEPARATE), seed=1, timed=False)
    assert verdict.broken == {}
    assert verdict.figures["Events acknowledged"] == 600


def test_serve_under_every_fault(tmp_path):
    verdict = hold_trial(tmp_path, events=600, faults=2 * len(EMBEDDED), seed=1, embedded=True, timed=False)
    assert verdict.broken == {}
    assert verdict.figures["Events acknowledged"] == 600


@pytest.mark.parametrize(
    ("guard", "faults", "charge"),
    [
        (unguarded.forget_event_ids, 0, "Started twice"),
        (unguarded.ignore_pools, 0, "Started in a full pool"),
        (unguarded.answer_before_committing, len(EMBEDDED), "Lost"),
    ],
)
def test_the_judge_notices_a_guard_that_is_taken_out(tmp_path, monkeypatch, guard, faults, charge):
    if guard is unguarded.ignore_pools:  # On a busy machine, short runs would not overlap.
        crowding = f"echo >> inside; until [ $(wc -l < inside) -gt {workload.POOL_SIZE} ]; do sleep 0.1; done"
        for job in ("pooled", "pooled-too"):
            monkeypatch.setitem(workload.JOBS[job], "shell", crowding)
    program = [sys.executable, "-P", unguarded.__file__, guard.__name__]
    verdict = hold_trial(tmp_path, events=120, faults=faults, seed=1, embedded=True, program=program, timed=False)
    assert charge in verdict.broken
