"""A data_change trigger's looks at its source: starting one, judging its profile, and moving the baseline."""

from datetime import timedelta

from triggerhub.engine.admission import gate, pacing
from triggerhub.engine.runs import dispatch
from triggerhub.engine.store import notices
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.jobs.run import Outcome
from triggerhub.models import Execution, Profile, Rank, Tally, Trigger
from triggerhub.sources.comparison import compare
from triggerhub.sources.errors import SourceError
from triggerhub.triggers.data_change import DataChangeTrigger
from triggerhub.values.clock import rfc3339
from triggerhub.values.events import Event, Sender
from triggerhub.values.ids import new_id

SOON = timedelta(seconds=2)
MOST_CHANGES = 50


def begin(unit: UnitOfWork, trigger: Trigger, settings: DataChangeTrigger, afresh: bool = False) -> None:
    """A busy trigger holds nothing: it looks afresh when it is free."""
    if trigger.checking:
        trigger.next_check_at = unit.now + min(SOON, settings.every)
    elif not _postpone_if_busy(unit, trigger, settings):
        job = unit.jobs[trigger.job_id]
        check = Execution(
            id=new_id(unit.now),
            is_check=True,
            namespace=trigger.namespace,
            job_id=job.pk,
            version_id=job.version_id,
            trigger_id=trigger.pk,
            source_id=trigger.source_id,
            queue=job.settings.worker_queue,
            rank=Rank.URGENT,
            details={"fresh_seconds": 0 if afresh else min(settings.every.total_seconds() / 2, 60)},
            created_at=unit.now,
        )
        dispatch.offer(unit, check, unit.now)
        unit.add(check)
        trigger.checking, trigger.next_check_at = True, unit.now + settings.every


def _postpone_if_busy(unit: UnitOfWork, trigger: Trigger, settings: DataChangeTrigger) -> bool:
    root = unit.root(trigger)
    if busy := pacing.busy(root, unit.now):
        trigger.next_check_at = busy.until or unit.now + min(SOON, settings.every)
    elif root.held:  # By a delay, window or limit. That firing stands for the change.
        trigger.next_check_at = unit.now + settings.every
    return bool(busy or root.held)


def conclude(unit: UnitOfWork, check: Execution, outcome: Outcome) -> None:
    Execution.with_checks.filter(pk=check.id).delete()
    trigger = unit.triggers.get(check.trigger_id or 0)
    if trigger is None:
        return
    trigger.checking = False
    settings = trigger.settings
    if not isinstance(settings, DataChangeTrigger) or trigger.source_id != check.source_id:
        return
    for node in unit.lineage(trigger):
        node.last_evaluation_at = unit.now
    if outcome.status == "success":
        present = Profile.objects.select_related("source").get(pk=outcome.outputs["profile"])
        try:
            _judge(unit, trigger, settings, present)
        except SourceError as error:  # A watched column is not there.
            _fail(unit, trigger, str(error), present.source.name)
    elif outcome.status == "failed":
        _fail(unit, trigger, outcome.error, outcome.details.get("source"))
    elif trigger.next_check_at:  # The file is still being written, or the worker went away.
        trigger.next_check_at = min(trigger.next_check_at, unit.now + SOON)


def _judge(unit: UnitOfWork, trigger: Trigger, settings: DataChangeTrigger, present: Profile) -> None:
    baseline = Profile.objects.filter(pk=trigger.baseline_id or 0).first()
    if baseline is None:
        trigger.baseline_id = present.pk
        _unchanged(unit, trigger, "Stored the first baseline.")
        return
    measures = compare(baseline.value, present.value, settings.thresholds, settings.columns)
    changes = [measure.dump() for measure in measures if measure.exceeded][:MOST_CHANGES]
    if not changes:
        trigger.fired_id = None
        _unchanged(unit, trigger, "No metric passed its threshold.")
    elif Profile.objects.filter(pk=trigger.fired_id or 0, digest=present.digest).exists():
        _unchanged(unit, trigger, "This change has fired already.")
    elif not _postpone_if_busy(unit, trigger, settings):
        payload = {"source": present.source.name, "changes": changes, "row_count": present.row_count}
        details = {"changes": changes, "profiles": {str(trigger.pk): present.pk}}
        id = f"profile:{new_id(unit.now)}"
        event = Event("data_change", trigger.pk, id=id, sender=Sender.HUB, payload=payload, details=details)
        if gate.decide(unit, event).status != "refused":
            trigger.fired_id = present.pk


def _fail(unit: UnitOfWork, trigger: Trigger, cause: str, source: str | None) -> None:
    _count(unit, trigger, "failed_checks", cause)
    notices.trigger_broke(unit, trigger, cause, quietly=trigger.error == cause, source=source)


def _unchanged(unit: UnitOfWork, trigger: Trigger, message: str) -> None:
    notices.trigger_works(unit, trigger)
    _count(unit, trigger, "unchanged", message)


def _count(unit: UnitOfWork, trigger: Trigger, kind: str, message: str) -> None:
    Tally.add(trigger.pk, kind, 1, [{"at": rfc3339(unit.now), "message": message}])


def move_baselines(unit: UnitOfWork, execution: Execution, outcome: Outcome) -> None:
    """After a success the profile that fired is the baseline. After an error it may fire again; otherwise not."""
    profiles = {int(trigger_id): id for trigger_id, id in execution.details.get("profiles", {}).items()}
    unit.lock(profiles)
    for trigger in (unit.triggers[id] for id in profiles.keys() & unit.triggers.keys()):
        profile_id = profiles[trigger.pk]
        if outcome.status == "success":
            if Profile.objects.filter(pk=profile_id, source=trigger.source_id).exists():
                trigger.baseline_id = max(profile_id, trigger.baseline_id or 0)
        elif outcome.status == "failed" and not outcome.conclusive and trigger.fired_id == profile_id:
            trigger.fired_id = None
            root = unit.root(trigger)
            if trigger.next_check_at and root.cooling_down(unit.now):
                trigger.next_check_at = root.cooldown_until
