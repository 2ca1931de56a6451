"""The kinds of job: their settings, and how they run and stop. None of them calls the engine."""

from triggerhub.jobs.approval import ApprovalJob
from triggerhub.jobs.base import JobSettings
from triggerhub.jobs.celery import CeleryJob
from triggerhub.jobs.command import CommandJob
from triggerhub.jobs.external import ExternalJob
from triggerhub.jobs.http import HttpJob
from triggerhub.jobs.notify import NotifyJob
from triggerhub.jobs.python import PythonJob
from triggerhub.jobs.validation import ValidationJob
from triggerhub.values.registry import Registry

__all__ = ["KINDS", "JobSettings"]

KINDS = Registry[JobSettings](
    "kind", CommandJob, PythonJob, HttpJob, ValidationJob, CeleryJob, NotifyJob, ExternalJob, ApprovalJob
)
