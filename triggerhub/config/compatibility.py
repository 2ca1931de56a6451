"""Whether a trigger fits its job, and whether the chains of upstreams have no cycle."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from triggerhub.config.definitions import at
from triggerhub.config.flow_fit import check_flow_fit
from triggerhub.jobs import JobSettings
from triggerhub.models import Subscription
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.topics import JOB_TOPIC, job_topic
from triggerhub.values.errors import Invalid, suggest
from triggerhub.values.names import Address
from triggerhub.values.parameters import ArgumentError, accept_values


def check_fit(trigger: TriggerSettings, job: JobSettings) -> None:
    if job.unreadable:
        raise Invalid({"job": job.unreadable})
    if not job.startable:
        raise Invalid({"job": f"'{trigger.job}' is external, so nothing here can start it"})
    trigger.limits.check_within(job.limits)
    check_flow_fit(trigger, job)
    _check_names(trigger, job, keys=set(), read_above=False)
    supplied = trigger.supplied()
    for name, parameter in job.parameters.items():
        if parameter.required and not supplied.get(name):
            gap = "only some events have" if name in supplied else "nothing gives"
            fix = f"add it to `arguments`, map it (map: {{{name}: $.{name}}}), or give it a default"
            raise Invalid({"map": f"{gap} parameter '{name}' of job '{trigger.job}'; {fix}"})


def _check_names(trigger: TriggerSettings, job: JobSettings, keys: set[str], read_above: bool) -> None:
    """An input may also give what only a join's key, or a composite's own map or filter, reads."""
    keys = keys | set(trigger.key_names)
    for place, name in (*(("arguments", name) for name in trigger.arguments), *trigger.mapped_names()):
        if name not in job.parameters and name not in keys and not read_above:
            raise Invalid({f"{place}.{name}": f"the job has no such parameter{suggest(name, job.parameters)}"})
    if trigger.arguments:
        try:
            job.check_some_arguments(accept_values(job.parameters, trigger.arguments))
        except ArgumentError as error:
            raise Invalid({"arguments": str(error)}) from None
    for name, child in trigger.children.items():
        with at("triggers", name):
            _check_names(child, job, keys, read_above or bool(trigger.map or trigger.when or trigger.for_each))


def check_no_cycle() -> None:
    """Refuse a cycle among the stored upstreams. Call it inside the transaction that saves them."""
    upstreams: dict[str, dict[str, Address]] = defaultdict(dict)
    links = Subscription.objects.filter(topic__startswith=JOB_TOPIC).values_list(
        "topic", "trigger__job__namespace", "trigger__job__name", "trigger__namespace", "trigger__name"
    )
    for topic, job_namespace, job, namespace, name in links:
        upstreams[job_topic(Address(job_namespace, job))][topic] = Address(namespace, name.partition(".")[0])
    try:
        TopologicalSorter(upstreams).prepare()
    except CycleError as error:
        cycle = error.args[1]
        path = " -> ".join(topic.partition(" ")[2] for topic in cycle)
        raise Invalid({f"triggers.{upstreams[cycle[1]][cycle[0]]}.upstreams": f"closes a cycle: {path}"}) from None
