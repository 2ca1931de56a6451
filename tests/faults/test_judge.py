"""Each of the judge's charges can be brought, and only when it should be."""

import math

import pytest

from tests.faults.judge import judge
from tests.faults.marks import Mark
from tests.faults.records import Loss, Record

KILLED = {7: [(100, math.inf)]}
MISREPORTED = "Misreported or left unfinished"


def marks(job, *steps, execution="first", key="k"):
    """Each step as its attempt and name, such as "1 start"."""
    return [Mark(job, key, execution, *step.split()) for step in steps]


def ran(job, **more):
    return marks(job, "1 start", "1 done", **more)


@pytest.mark.parametrize(
    ("job", "heard", "status", "losses", "charges"),
    [
        ("quick", ran("quick"), "success", [], set()),
        ("quick", [], None, [], {"Lost"}),
        ("quick", [], "success", [], {"Lost", MISREPORTED}),
        ("quick", ran("quick"), "running", [], {MISREPORTED}),
        ("quick", ran("quick") * 2, "success", [], {"Started twice"}),
        ("quick", ran("quick") + ran("quick", execution="second"), "success", [], {"Started twice"}),
        ("quick", marks("quick", "1 start", "2 start", "2 done"), "success", [Loss(7, 115)], {"Started twice"}),
        ("idempotent", marks("idempotent", "1 start", "2 start", "2 done"), "success", [Loss(7, 115)], set()),
        ("flaky", marks("flaky", "1 start", "1 fail", "2 start", "2 done"), "success", [], set()),
        ("flaky", marks("flaky", "1 start", "1 fail"), "failed", [], {"Lost"}),
        ("quick", marks("quick", "1 start"), "uncertain", [Loss(7, 115)], set()),
        ("quick", [], "uncertain", [Loss(8, 115)], {"Uncertain on a healthy worker"}),
        ("upstream", ran("upstream"), "success", [], {"Lost"}),
    ],
)
def test_one_acknowledged_event(job, heard, status, losses, charges):
    records = [Record(job, "k", status, losses)] if status else []
    assert judge({(job, "k")}, heard, records, KILLED).broken.keys() == charges


def test_a_join_is_owed_for_both_halves_and_for_no_less():
    halves = [("joined.left", "k"), ("joined.right", "k")]
    assert judge(set(halves), [], [], {}).broken == {"Lost": [("joined", "k")]}
    early = judge({halves[0]}, ran("joined"), [Record("joined", "k", "success", [])], {})
    assert early.broken == {"Started for no event": [("joined", "k")]}


def test_a_gap_between_slots_is_a_loss():
    slots = ["2030-01-01T00:00:00Z", "2030-01-01T00:00:02Z"]
    heard = [mark for slot in slots for mark in ran("every-slot", key=slot)]
    records = [Record("every-slot", slot, "success", []) for slot in slots]
    assert len(judge(set(), heard, records, {}).broken["Lost"]) == 1


@pytest.mark.parametrize(("noticed_at", "late"), [(129, False), (131, True)])
def test_a_lost_run_has_thirty_seconds_to_be_uncertain(noticed_at, late):
    records = [Record("quick", "k", "uncertain", [Loss(7, noticed_at)])]
    assert bool(judge({("quick", "k")}, [], records, KILLED).late) is late


@pytest.mark.parametrize(("losses", "charges"), [([], {"Started in a full pool"}), ([Loss(7, 115)], set())])
def test_a_pool_is_overfilled_only_beside_a_run_that_lost_its_worker(losses, charges):
    runs = [("pooled", "a"), ("pooled-too", "b"), ("pooled", "c")]
    heard = [
        mark for step in ("1 start", "1 done") for job, key in runs for mark in marks(job, step, execution=key, key=key)
    ]
    records = [Record(job, key, "success", losses if key == "a" else []) for job, key in runs]
    assert judge(set(runs), heard, records, KILLED).broken.keys() == charges
