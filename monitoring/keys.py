"""The keys of a trigger with `per`, and what its held events wait for."""

import math
from datetime import datetime
from typing import Any, Self

import django_filters as filters
from django.db.models import Count

from triggerhub.engine.admission import pacing
from triggerhub.ledger.filters import choices
from triggerhub.ledger.records import Record
from triggerhub.models import Decision, Trigger, TriggerKey, clock
from triggerhub.models.trigger_key import KEY_STATES, TriggerKeys, key_is
from triggerhub.values.brief import count
from triggerhub.values.durations import roughly


class KeyState(Record):
    id: str
    values: dict[str, Any]
    """Of the arguments in `per`. Empty for the key that backfills share."""
    cooldown_remaining_seconds: int
    consecutive_failures: int
    held: int
    running: int

    @classmethod
    def at(cls, key: TriggerKey, now: datetime) -> Self:
        remaining = (key.cooldown_until - now).total_seconds() if key.cooldown_until else 0
        return cls(
            id=key.pk,
            values=key.values,
            cooldown_remaining_seconds=max(0, math.ceil(remaining)),
            consecutive_failures=key.failures,
            held=key.held,
            running=key.unfinished,
        )


class KeyFilter(filters.FilterSet):  # type: ignore[misc]
    state = filters.ChoiceFilter(choices=choices(*KEY_STATES), method="in_state", label="State")
    q = filters.CharFilter(field_name="values", lookup_expr="icontains", label="A part of its values")

    def in_state(self, rows: TriggerKeys, _: str, state: str) -> TriggerKeys:
        return rows.filter(key_is(state, clock.now()))


def live_keys(trigger: Trigger, now: datetime) -> TriggerKeys:
    """The trigger's keys that are in use. For a sub-trigger, those of its composite."""
    return TriggerKey.objects.filter(trigger=trigger.root_id or trigger.pk).live(now)


def most_pressing(keys: TriggerKeys) -> TriggerKeys:
    return keys.order_by("-failures", "-held", "-unfinished", "id")


def key_counts(trigger: Trigger, now: datetime) -> dict[str, int]:
    return live_keys(trigger, now).aggregate(**{state: Count("pk", filter=key_is(state, now)) for state in KEY_STATES})


def about_keys(root: Trigger, now: datetime) -> str:
    """A sentence that counts the keys by state, with a leading space. Empty if there are none."""
    counts = key_counts(root, now) if root.settings.per else {}
    parts = [f"{number:,} {state}" for state, number in counts.items() if number]
    return f" Its keys: {', '.join(parts)}." if parts else ""


def next_held(root: Trigger, now: datetime) -> str:
    """A sentence on the held event that is first in line, for a trigger with keys, a debounce or batches."""
    own = root.settings
    held = Decision.objects.filter(trigger=root, status="held", batch=None).order_by("backfill", "ready_at", "id")
    first = held.first() if root.held and (own.per or own.debounce or own.batch) else None
    if first is None:
        return ""
    key = TriggerKey.objects.filter(pk=first.key_id).first() if first.key_id else None
    message, until = first.message, first.ready_at if first.ready_at > now else None
    if until and first.open_batch and own.batch:
        message = f"Its batch has {first.details['batch']['events']:,} of {count(own.batch.size, 'event')}."
    elif not until:
        checks = pacing.obstacles(root, root.job, now, key, max_parallel=first.max_parallel, force=first.force)
        obstacle = pacing.first(checks)
        message, until = (obstacle.message, obstacle.until) if obstacle else (message, None)
    wait = f"waits another {roughly(until - now)}" if until else "waits"
    return f" The first{f', for {key},' if key else ''} {wait}. {message}"
