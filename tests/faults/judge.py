"""Holds the senders' acknowledgements against the jobs' marks. It shares no code with the hub.

The hub's records excuse two things: a run that it calls uncertain, on a worker that was really killed or frozen, and
a dead letter for a run that a shutdown cut, unless its job is idempotent.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from tests.faults.workload import HALVES, JOBS, POOL_SIZE, SCHEDULES

WAKING_SECONDS = 15  # A worker that thaws may need this long to be heard again.


@dataclass
class Verdict:
    figures: dict[str, object] = field(default_factory=dict)
    charges: dict[str, list] = field(default_factory=dict)
    deadlines: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The seconds that it took, and those promised."""

    @property
    def broken(self):
        return {charge: cases for charge, cases in self.charges.items() if cases}

    @property
    def late(self):
        return [name for name, (seconds, promised) in self.deadlines.items() if seconds > promised]

    def lines(self):
        charges = {name: f"{len(cases)} {cases[:3] or ''}" for name, cases in self.charges.items()}
        times = {name: f"{took:.1f} s (at most {most} s)" for name, (took, most) in self.deadlines.items()}
        return [f"{name:<44}{value}".rstrip() for name, value in (self.figures | charges | times).items()]


def judge(acknowledged, marks, records, absences):
    runs = defaultdict(list)
    for mark in marks:
        runs[mark.job, mark.key].append(mark)
    done = {(mark.job, mark.key) for mark in marks if mark.step == "done"}
    statuses = {(record.job, record.key): record.status for record in records}
    uncertain = {run for run, status in statuses.items() if status == "uncertain"}
    cut = {(record.job, record.key) for record in records if record.cut and not JOBS[record.job].get("idempotent")}
    uncertain |= cut
    ended = {(mark.job, mark.key): "failed" for mark in marks if mark.step == "fail"} | dict.fromkeys(done, "success")
    settled_late = {(record.job, record.key) for record in records if record.losses}  # Those are not tried again.
    owed = _owed(acknowledged, done - uncertain, runs.keys() | uncertain)
    delays = [(record, _delay(loss, absences)) for record in records for loss in record.losses]
    return Verdict(
        {
            "Events acknowledged": len(acknowledged),
            "Runs that marked a start": len(runs),
            "Executions": dict(Counter(record.status for record in records)),
            "Runs that a shutdown cut": len(cut),
            "Attempts that lost their worker": len(delays),
        },
        {
            "Lost": sorted(owed - done - uncertain - (settled_late & ended.keys())),
            "Started twice": sorted(its for its in runs.values() if _started_twice(its)),
            "Started in a full pool": list(_overfilled(marks, excused=settled_late | uncertain)),
            "Started for no event": sorted(run for run in runs.keys() - owed if run[0] not in SCHEDULES),
            "Misreported or left unfinished": sorted(
                run for run in (statuses.keys() | runs.keys()) - uncertain if statuses.get(run, "") != ended.get(run)
            ),
            "Uncertain on a healthy worker": [record for record, delay in delays if delay is None],
        },
        {"Slowest lost run to be uncertain": (max((delay or 0 for _, delay in delays), default=0), 30)},
    )


def _owed(acknowledged, succeeded, known):
    """The runs that must have happened, each as its job and key."""
    owed = {(trigger, key) for trigger, key in acknowledged if trigger not in HALVES}
    owed |= {("joined", key) for _, key in acknowledged if all((half, key) in acknowledged for half in HALVES)}
    owed |= {("downstream", key) for job, key in succeeded if job == "upstream"}
    return owed | {("every-slot", slot) for slot in _with_gaps([key for job, key in known if job == "every-slot"])}


def _with_gaps(slots):
    """These slots, and any second between the first and the last that has none."""
    by_instant = {round(datetime.fromisoformat(slot).timestamp() * 1000): slot for slot in slots}
    instants = range(min(by_instant), max(by_instant) + 1, 1000) if slots else []
    return [by_instant.get(instant, f"at {instant} ms") for instant in instants]


def _started_twice(marks):
    """Another attempt is in order only within one execution, after a failure or for a job that allows it."""
    attempts = [mark.attempt for mark in marks if mark.step == "start"]
    if len({mark.execution for mark in marks}) > 1 or len(set(attempts)) < len(attempts):
        return True
    failures = sum(mark.step == "fail" for mark in marks)
    return len(attempts) > failures + 1 and not JOBS[marks[0].job].get("idempotent")


def _overfilled(marks, excused):
    """The marks are in the order in which they were made. A run that lost its worker had to give its place back."""
    inside = set()
    for mark in marks:
        if JOBS[mark.job].get("pool") and (mark.job, mark.key) not in excused:
            (inside.add if mark.step == "start" else inside.discard)(mark.execution)
            if mark.step == "start" and len(inside) > POOL_SIZE:
                yield mark.job, mark.key


def _delay(loss, absences):
    """From the fault to the hub's noticing it. None if there was no fault."""
    spans = absences.get(loss.pid, [])
    starts = [start for start, end in spans if start <= loss.noticed_at <= end + WAKING_SECONDS]
    return loss.noticed_at - min(starts) if starts else None
