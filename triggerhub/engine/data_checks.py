"""A data_change trigger's looks at its source: starting one, judging its profile, and moving the baseline."""

from datetime import timedelta

from triggerhub.engine import dispatch, gate, notices, pacing
from triggerhub.engine.session import Session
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


def begin(session: Session, trigger: Trigger, settings: DataChangeTrigger, afresh: bool = False) -> None:
    """A busy trigger holds nothing: it looks afresh when it is free."""
    if trigger.checking:
        trigger.next_check_at = session.now + min(SOON, settings.every)
    elif not _postpone_if_busy(session, trigger, settings):
        job = session.jobs[trigger.job_id]
        check = Execution(
            id=new_id(session.now),
            is_check=True,
            namespace=trigger.namespace,
            job_id=job.pk,
            version_id=job.version_id,
            trigger_id=trigger.pk,
            source_id=trigger.source_id,
            queue=job.settings.worker_queue,
            rank=Rank.URGENT,
            details={"fresh_seconds": 0 if afresh else min(settings.every.total_seconds() / 2, 60)},
            created_at=session.now,
        )
        dispatch.offer(session, check, session.now)
        session.add(check)
        trigger.checking, trigger.next_check_at = True, session.now + settings.every


def _postpone_if_busy(session: Session, trigger: Trigger, settings: DataChangeTrigger) -> bool:
    root = session.root(trigger)
    if busy := pacing.busy(root, session.now):
        trigger.next_check_at = busy.until or session.now + min(SOON, settings.every)
    elif root.held:  # By a delay, window or limit. That firing stands for the change.
        trigger.next_check_at = session.now + settings.every
    return bool(busy or root.held)


def conclude(session: Session, check: Execution, outcome: Outcome) -> None:
    Execution.with_checks.filter(pk=check.id).delete()
    trigger = session.triggers.get(check.trigger_id or 0)
    if trigger is None:
        return
    trigger.checking = False
    settings = trigger.settings
    if not isinstance(settings, DataChangeTrigger) or trigger.source_id != check.source_id:
        return
    for node in session.lineage(trigger):
        node.last_evaluation_at = session.now
    if outcome.status == "success":
        present = Profile.objects.select_related("source").get(pk=outcome.outputs["profile"])
        try:
            _judge(session, trigger, settings, present)
        except SourceError as error:  # A watched column is not there.
            _fail(session, trigger, str(error), present.source.name)
    elif outcome.status == "failed":
        _fail(session, trigger, outcome.error, outcome.details.get("source"))
    elif trigger.next_check_at:  # The file is still being written, or the worker went away.
        trigger.next_check_at = min(trigger.next_check_at, session.now + SOON)


def _judge(session: Session, trigger: Trigger, settings: DataChangeTrigger, present: Profile) -> None:
    baseline = Profile.objects.filter(pk=trigger.baseline_id or 0).first()
    if baseline is None:
        trigger.baseline_id = present.pk
        _unchanged(session, trigger, "Stored the first baseline.")
        return
    measures = compare(baseline.value, present.value, settings.thresholds, settings.columns)
    changes = [measure.dump() for measure in measures if measure.exceeded][:MOST_CHANGES]
    if not changes:
        trigger.fired_id = None
        _unchanged(session, trigger, "No metric passed its threshold.")
    elif Profile.objects.filter(pk=trigger.fired_id or 0, digest=present.digest).exists():
        _unchanged(session, trigger, "This change has fired already.")
    elif not _postpone_if_busy(session, trigger, settings):
        payload = {"source": present.source.name, "changes": changes, "row_count": present.row_count}
        details = {"changes": changes, "profiles": {str(trigger.pk): present.pk}}
        id = f"profile:{new_id(session.now)}"
        event = Event("data_change", trigger.pk, id=id, sender=Sender.HUB, payload=payload, details=details)
        if gate.decide(session, event).status != "refused":
            trigger.fired_id = present.pk


def _fail(session: Session, trigger: Trigger, cause: str, source: str | None) -> None:
    _count(session, trigger, "failed_checks", cause)
    notices.trigger_broke(session, trigger, cause, quietly=trigger.error == cause, source=source)


def _unchanged(session: Session, trigger: Trigger, message: str) -> None:
    notices.trigger_works(session, trigger)
    _count(session, trigger, "unchanged", message)


def _count(session: Session, trigger: Trigger, kind: str, message: str) -> None:
    Tally.add(trigger.pk, kind, 1, [{"at": rfc3339(session.now), "message": message}])


def move_baselines(session: Session, execution: Execution, outcome: Outcome) -> None:
    """After a success the profile that fired is the baseline. After an error it may fire again; otherwise not."""
    profiles = {int(trigger_id): id for trigger_id, id in execution.details.get("profiles", {}).items()}
    session.lock(profiles)
    for trigger in (session.triggers[id] for id in profiles.keys() & session.triggers.keys()):
        profile_id = profiles[trigger.pk]
        if outcome.status == "success":
            if Profile.objects.filter(pk=profile_id, source=trigger.source_id).exists():
                trigger.baseline_id = max(profile_id, trigger.baseline_id or 0)
        elif outcome.status == "failed" and not outcome.conclusive and trigger.fired_id == profile_id:
            trigger.fired_id = None
            root = session.root(trigger)
            if trigger.next_check_at and root.cooling_down(session.now):
                trigger.next_check_at = root.cooldown_until
