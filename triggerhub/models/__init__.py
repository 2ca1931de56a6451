from triggerhub.models import bulk
from triggerhub.models.account import AuditEntry, Grant, Identity, Token, access_of
from triggerhub.models.backfill import Backfill
from triggerhub.models.decision import ConsumedId, Decision
from triggerhub.models.execution import Execution, LogPart, Rank
from triggerhub.models.hub import Meter, Process
from triggerhub.models.job import Job, JobVersion
from triggerhub.models.secret import Secret
from triggerhub.models.source import Profile, Source
from triggerhub.models.trigger import Subscription, Tally, Trigger

__all__ = [
    "AuditEntry",
    "Backfill",
    "ConsumedId",
    "Decision",
    "Execution",
    "Grant",
    "Identity",
    "Job",
    "JobVersion",
    "LogPart",
    "Meter",
    "Process",
    "Profile",
    "Rank",
    "Secret",
    "Source",
    "Subscription",
    "Tally",
    "Token",
    "Trigger",
    "access_of",
    "bulk",
]
