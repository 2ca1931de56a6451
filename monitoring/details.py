"""What there is to know about one trigger, by its type."""

from collections.abc import Callable
from datetime import datetime
from itertools import islice
from typing import Any

from monitoring.joins import open_joins
from monitoring.keys import key_counts
from monitoring.pauses import Pauses
from monitoring.state import TriggerState
from monitoring.why import why
from triggerhub.ledger.backfill_progress import BackfillRecord
from triggerhub.ledger.filters import counters_of
from triggerhub.ledger.records import DecisionRecord
from triggerhub.models import AuditEntry, Decision, Execution, Poll, Profile, RefusedFind, Tally, Trigger
from triggerhub.models.links import endpoint_of
from triggerhub.sources.comparison import compare
from triggerhub.sources.errors import SourceError
from triggerhub.triggers.arrivals import Arrivals
from triggerhub.triggers.data_change import DataChangeTrigger
from triggerhub.triggers.schedule import Schedule
from triggerhub.triggers.upstream import UpstreamTrigger

RECENT = 20
Details = dict[str, Any]


class TriggerDetail(TriggerState):
    why: str
    """What it waits for, or what stopped it."""
    details: Details


def detail_of(trigger: Trigger, now: datetime) -> TriggerDetail:
    sentence = why(trigger, now).sentence
    return TriggerDetail.at(trigger, now, Pauses.load(), why=sentence, details=details_of(trigger, now))


def details_of(trigger: Trigger, now: datetime) -> Details:
    settings, root = trigger.settings, trigger.root or trigger
    held = Decision.objects.filter(trigger=root, status="held").order_by("backfill", "ready_at", "id")[:RECENT]
    kept = Decision.objects.kept_by(trigger)
    return {
        "summary": settings.summary(),
        "for_each": settings.for_each,
        "cooldown_seconds": root.settings.cooldown.total_seconds(),
        "when_busy": root.settings.busy_policy,
        "limits": root.settings.limits.within(root.job.settings.limits_in_force),
        **({"keys": key_counts(root, now)} if root.settings.per else {}),
        "runs_today": root.runs_today(now),
        "counters": counters_of(trigger),
        "queued_events": [DecisionRecord.of(decision) for decision in held],
        "kept": kept.count(),
        "kept_events": [DecisionRecord.of(decision) for decision in kept.order_by("id")[:RECENT]],
        "last_manual_run": _last_manual_run(trigger),
        **(BY_TYPE[settings.type](trigger, now) if settings.type in BY_TYPE else {}),
    }


def _last_manual_run(trigger: Trigger) -> Details | None:
    fires = AuditEntry.objects.filter(kind="trigger", action="fire", namespace=trigger.namespace, name=trigger.name)
    last = fires.filter(at__gte=trigger.created_at).order_by("-id").first()
    return {"at": last.at, "by": last.actor, "event_id": last.details["event_id"]} if last else None


def _tallied(trigger: Trigger, *kinds: str) -> list[Details]:
    tallies = Tally.objects.filter(trigger=trigger, kind__in=kinds)
    entries = [{"kind": tally.kind, **entry} for tally in tallies for entry in tally.latest]
    return sorted(entries, key=lambda entry: entry["at"], reverse=True)


def _schedule(trigger: Trigger, now: datetime) -> Details:
    schedule = trigger.settings
    assert isinstance(schedule, Schedule)
    return {
        "timezone": schedule.timezone,
        "catch_up": schedule.catch_up,
        "next_slots": list(islice(schedule.slots_from(trigger.next_slot), 5)) if trigger.next_slot else [],
        "warnings": schedule.warnings(now),
        "backfills": [BackfillRecord.of(backfill) for backfill in trigger.backfills.order_by("-id")[:5]],
    }


def _data_change(trigger: Trigger, now: datetime) -> Details:
    settings = trigger.settings
    assert isinstance(settings, DataChangeTrigger)
    baseline = Profile.objects.filter(pk=Poll.cursor_of(trigger).get("baseline", 0)).first()
    present = Profile.objects.filter(source=trigger.source_id).order_by("id").last()
    try:
        measures = (
            compare(baseline.value, present.value, settings.thresholds, settings.columns)
            if baseline and present
            else []
        )
    except SourceError:  # A watched column is missing, which `why` says.
        measures = []
    return {
        "baseline": _profile(baseline),
        "profile": _profile(present),
        "thresholds": settings.thresholds.model_dump(by_alias=True),
        "metrics": [measure.dump() for measure in measures],
        "recent_checks": _tallied(trigger, "unchanged", "failed_checks"),
    }


def _arrivals(trigger: Trigger, now: datetime) -> Details:
    settings = trigger.settings
    assert isinstance(settings, Arrivals)
    return {
        "existing": settings.existing,
        **settings.progress(Poll.cursor_of(trigger)),
        "refused_events": RefusedFind.objects.filter(trigger=trigger).count(),
        "recent_checks": _tallied(trigger, "unchanged", "failed_checks"),
    }


def _profile(profile: Profile | None) -> Details | None:
    if profile is None:
        return None
    return {
        "id": profile.pk,
        "taken_at": profile.taken_at,
        "checked_at": profile.checked_at,
        **profile.value.dump(),
    }


def _joins(trigger: Trigger, tree: list[Trigger]) -> Details:
    firings = Execution.objects.of(trigger).order_by("-id")[:5]
    key = trigger.settings.join.key if trigger.settings.join else ()
    return {
        "mode": getattr(trigger.settings, "mode", None),
        "open_joins": open_joins(tree),
        "firings": [
            {
                "execution_id": run.id,
                "at": run.created_at,
                "key": {name: run.arguments.get(name) for name in key},
                "inputs": run.details.get("inputs", []),
            }
            for run in firings
        ],
    }


def _composite(trigger: Trigger, now: datetime) -> Details:
    below = list(Trigger.objects.below(trigger).select_related("job", "source").order_by("pk"))
    waiting = Decision.objects.filter(status="waiting", join__in=[trigger, *below])
    fired = set(waiting.values_list("join", "join_input").distinct())
    pauses = Pauses.load()

    def inputs_of(parent: Trigger) -> list[Details]:
        return [
            TriggerState.at(node, now, pauses).dump()
            | {"input": node.input_name, "summary": node.settings.summary(), "error": node.error or None}
            | {"fired": (parent.pk, node.input_name) in fired, "sub_triggers": inputs_of(node)}
            for node in below
            if node.parent_id == parent.pk
        ]

    return {"sub_triggers": inputs_of(trigger), **_joins(trigger, [trigger, *below])}


def _upstream(trigger: Trigger, now: datetime) -> Details:
    settings = trigger.settings
    assert isinstance(settings, UpstreamTrigger)
    upstreams = [{"input": name, **upstream.model_dump()} for name, upstream in settings.by_input.items()]
    return {"upstreams": upstreams, **_joins(trigger, [trigger])}


def _webhook(trigger: Trigger, now: datetime) -> Details:
    return {
        "endpoint": endpoint_of(trigger),
        "recent_requests": [
            DecisionRecord.of(decision) for decision in Decision.objects.of(trigger).order_by("-id")[:RECENT]
        ],
        "unauthorized_requests": _tallied(trigger, "unauthorized"),
    }


def _event(trigger: Trigger, now: datetime) -> Details:
    rules = trigger.settings.model_dump(mode="json", include={"events", "when", "map", "namespaces"})
    return {
        "matching_rules": rules,
        "recent_events": [
            DecisionRecord.of(decision) for decision in Decision.objects.of(trigger).order_by("-id")[:RECENT]
        ],
    }


BY_TYPE: dict[str, Callable[[Trigger, datetime], Details]] = {
    "cron": _schedule,
    "interval": _schedule,
    "data_change": _data_change,
    "file": _arrivals,
    "rows": _arrivals,
    "composite": _composite,
    "upstream": _upstream,
    "webhook": _webhook,
    "event": _event,
}
