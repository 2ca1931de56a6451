"""A join of jobs that share a parameter has to say whether their runs are paired by it.

Without a key, one missed run would pair each Monday with a Tuesday from then on.
"""

from collections import Counter

from triggerhub.config.references import stored
from triggerhub.models import Job, Subscription, Trigger
from triggerhub.triggers import TriggerSettings
from triggerhub.triggers.topics import job_topic
from triggerhub.values.errors import Invalid
from triggerhub.values.names import Address


def check_joins_have_keys(saved: dict[Address, TriggerSettings], changed_jobs: list[Job]) -> None:
    """For the triggers just saved, and those that follow a job just saved."""
    listening = Subscription.objects.filter(topic__among=[job_topic(job.address) for job in changed_jobs])
    roots = {root or own for own, root in listening.values_list("trigger", "trigger__root")}
    triggers = {row.address: row.settings for row in Trigger.objects.filter(pk__among=roots)} | saved
    joins = {
        (address.namespace, f"triggers.{address}{name.replace('.', '.triggers.')}.key"): node.jobs_by_input()
        for address, settings in triggers.items()
        for name, node in settings.tree("")
        if node.lacks_key
    }
    jobs = stored(
        Job, (Address.of(job, namespace) for (namespace, _), by in joins.items() for own in by.values() for job in own)
    )
    for (namespace, place), inputs in joins.items():
        counts: Counter[str] = Counter()
        for references in inputs.values():
            upstreams = (jobs[Address.of(reference, namespace)] for reference in references)
            counts.update({name for job in upstreams for name in job.settings.parameters})
        if shared := sorted(name for name, count in counts.items() if count > 1):
            choice = f"map it and give `key: [{shared[0]}]` to pair runs by it, or `key: []` to pair any run with any"
            raise Invalid({place: f"is required, since its upstream jobs share the parameter '{shared[0]}'; {choice}"})
