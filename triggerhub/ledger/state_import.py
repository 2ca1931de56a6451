"""Event ids that another system has consumed. They become replays here; whether they ran is not known."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from django.conf import settings

from triggerhub.engine.runs import queueing
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store import audit
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.engine.store.verdict import QUEUED
from triggerhub.models import ConsumedId, Decision, Trigger, clock
from triggerhub.values.data import load_json
from triggerhub.values.errors import HubError, Invalid
from triggerhub.values.events import check_event_id
from triggerhub.values.ids import new_id
from triggerhub.values.statuses import Status

ID_KEYS = ("event_ids", "consumed_event_ids", "consumed")
SHAPE = 'must look like {"triggers": {"NAME": ["event id", ...]}}, or be a list of {"trigger", "event_id"}'
UNKNOWN_RESULT = "Imported from another system's state; whether it ran is not known."


def import_state(path: Path, apply: bool, actor: str) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        wanted = _read(load_json(raw))
    except (OSError, ValueError) as error:
        raise HubError(f"Cannot read {path}: {getattr(error, 'strerror', error)}") from None
    triggers = {name: Trigger.objects.find(name) for name in wanted}
    report: dict[str, Any] = {"applied": apply, "backup": None}
    if apply:
        backup = settings.HUB_HOME / "imports" / f"{clock.now():%Y%m%d-%H%M%S-%f}-{path.name}"
        backup.parent.mkdir(mode=0o700, exist_ok=True)
        backup.write_bytes(raw)
        report["backup"] = str(backup)
    return report | {"triggers": _import_ids(wanted, triggers, apply, actor)}


@restartable
def _import_ids(wanted: dict[str, Any], triggers: dict[str, Trigger], apply: bool, actor: str) -> dict[str, Any]:
    counts = {}
    with unit_of_work() as unit:
        allow_pauses(120)
        unit.lock(trigger.pk for trigger in triggers.values())
        for name, ids in wanted.items():
            trigger = unit.trigger(triggers[name].pk)
            scope = ConsumedId.scope_of(trigger.pk, None)
            known = set(ConsumedId.objects.filter(scope=scope, event_id__among=ids).values_list("event_id", flat=True))
            new = [id for id in dict.fromkeys(ids) if id not in known]
            counts[name] = {"new": len(new), "already_consumed": len(known)}
            if apply:
                for id in new:
                    _consume(unit, trigger, scope, id)
                audit.note(unit, actor, "import state", trigger, ids=len(new))
                unit.flush()
    return counts


def _read(data: Any) -> dict[str, list[str]]:
    listed = data.get("triggers", data) if isinstance(data, dict) else data
    ids: dict[str, Any] = defaultdict(list)
    if isinstance(listed, list) and all(
        isinstance(row, dict) and {"trigger", "event_id"} <= row.keys() for row in listed
    ):
        for row in listed:
            ids[str(row["trigger"])].append(row["event_id"])
    elif isinstance(listed, dict):
        for name, value in listed.items():
            ids[name] = (
                next((value[key] for key in ID_KEYS if key in value), None) if isinstance(value, dict) else value
            )
    else:
        raise Invalid({"": f"it {SHAPE}"})
    for name, values in ids.items():
        if not isinstance(values, list):
            raise Invalid({name: SHAPE})
        try:
            ids[name] = [check_event_id(value) for value in values]
        except ValueError as error:
            raise Invalid({name: f"an event id {error}"}) from None
    return ids


def _consume(unit: UnitOfWork, trigger: Trigger, scope: str, event_id: str) -> None:
    root, now = unit.root(trigger), unit.now
    decision = Decision(
        id=new_id(now),
        namespace=root.namespace,
        job_id=root.job_id,
        trigger_id=root.pk,
        origin_id=trigger.pk if trigger.parent_id else None,
        trigger_name=trigger.name,
        kind="import",
        event_id=event_id,
        ready_at=now,
        created_at=now,
    )
    unit.rule(decision, QUEUED._replace(message=UNKNOWN_RESULT))
    execution = queueing.dead_letter(unit, decision, root, Status.UNCERTAIN, UNKNOWN_RESULT)
    unit.record(decision)
    unit.add(ConsumedId(scope=scope, event_id=event_id, decision_id=decision.id, execution_id=execution.id))
