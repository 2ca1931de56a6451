"""Whether a trigger's `per`, `debounce` and `batch` fit each other and its job."""

from triggerhub.jobs import JobSettings
from triggerhub.triggers import TriggerSettings
from triggerhub.values.errors import Invalid, suggest


def check_flow_fit(trigger: TriggerSettings, job: JobSettings) -> None:
    waits = [key for key in ("delay", "debounce", "batch") if getattr(trigger, key)]
    if len(waits) > 1:
        raise Invalid({waits[1]: f"cannot be combined with {waits[0]}, since each says how long an event waits"})
    fanning = [node for _, node in trigger.tree("") if node.for_each]
    if trigger.batch and fanning:
        raise Invalid({"batch": "cannot be combined with for_each, which takes a list apart"})
    for name in (name for node in fanning for name in node.item_map if name in trigger.per):
        raise Invalid({"per": f"'{name}' differs by item, and for_each is paced as one firing"})
    collected = trigger.batch.collect if trigger.batch else []
    for place, names in (("per", trigger.per), ("batch.collect", collected)):
        for name in names:
            if name not in job.parameters:
                raise Invalid({place: f"the job has no parameter '{name}'{suggest(name, job.parameters)}"})
    for name in collected:
        if name in trigger.per:
            raise Invalid({"batch.collect": f"'{name}' is also in per, so it is the same for a whole batch"})
        if job.parameters[name].type != "array" or job.parameters[name].enum:
            raise Invalid({"batch.collect": f"the job gets a list in '{name}', so give that type: array, and no enum"})
    if trigger.batch and trigger.busy_policy in ("latest", "skip"):
        cause = f"cannot be combined with when_busy: {trigger.busy_policy}, which drops events; set when_busy: hold"
        raise Invalid({"batch": cause})
