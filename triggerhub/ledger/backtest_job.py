"""The job that an edited trigger would start."""

from collections.abc import Mapping

from django.db import transaction

from triggerhub.config.references import Directory
from triggerhub.engine.store.transactions import writing
from triggerhub.jobs import JobSettings
from triggerhub.models import Job, JobVersion, Trigger
from triggerhub.models.job import settings_of
from triggerhub.triggers import TriggerSettings
from triggerhub.values.names import Address
from triggerhub.values.roles import Access
from triggerhub.values.specs import spec_of


def job_after(
    access: Access, trigger: Trigger, edited: TriggerSettings, unsaved: Mapping[Address, JobSettings] = frozendict()
) -> Job:
    """`unsaved` holds the jobs of the manifest that has the edit. They take precedence over stored jobs."""
    address = Address.of(edited.job, trigger.namespace) if edited.job else trigger.job.address
    if address not in unsaved:
        same = address == trigger.job.address
        return trigger.job if same else Directory(Job, access).find("job", edited.job or "", trigger.namespace)
    version = JobVersion.of(spec_of(unsaved[address]))
    with writing():  # This fills the cache of settings by version, which outlasts the rollback.
        JobVersion.objects.bulk_create([version], ignore_conflicts=True)
        settings_of(version.id)
        transaction.set_rollback(True)
    return Job(pk=-1, **address._asdict(), kind=unsaved[address].kind, version_id=version.id)
