from triggerhub.models import bulk
from triggerhub.models.account import AuditEntry, Grant, Identity, LoginAllowance, Token, access_of
from triggerhub.models.backfill import Backfill
from triggerhub.models.calendar import Calendar
from triggerhub.models.decision import ConsumedId, Decision
from triggerhub.models.execution import Execution, LogPart, Rank
from triggerhub.models.hub import DefinitionsVersion, LeaseCheck, LedgerSize, LedgerWarning
from triggerhub.models.job import Job, JobVersion
from triggerhub.models.maintenance import Maintenance
from triggerhub.models.origin import Origin
from triggerhub.models.poll import Poll, PollNote, PollNotes, RefusedFind
from triggerhub.models.pool import Pool
from triggerhub.models.process import Process
from triggerhub.models.removed_counts import RemovedCounts
from triggerhub.models.secret import Secret
from triggerhub.models.source import Profile, Source
from triggerhub.models.trigger import Subscription, Tally, Trigger
from triggerhub.models.trigger_key import TriggerKey

__all__ = [
    "AuditEntry",
    "Backfill",
    "Calendar",
    "ConsumedId",
    "Decision",
    "DefinitionsVersion",
    "Execution",
    "Grant",
    "Identity",
    "Job",
    "JobVersion",
    "LeaseCheck",
    "LedgerSize",
    "LedgerWarning",
    "LogPart",
    "LoginAllowance",
    "Maintenance",
    "Origin",
    "Poll",
    "PollNote",
    "PollNotes",
    "Pool",
    "Process",
    "Profile",
    "Rank",
    "RefusedFind",
    "RemovedCounts",
    "Secret",
    "Source",
    "Subscription",
    "Tally",
    "Token",
    "Trigger",
    "TriggerKey",
    "access_of",
    "bulk",
]
