from triggerhub.models import bulk
from triggerhub.models.account import AuditEntry, Grant, Identity, LoginAllowance, Token, access_of
from triggerhub.models.backfill import ArchivedSlots, Backfill
from triggerhub.models.calendar import Calendar
from triggerhub.models.consumed_id import ConsumedId
from triggerhub.models.decision import Decision
from triggerhub.models.execution import Execution, Rank
from triggerhub.models.hub import ClockCheck, DefinitionsVersion, LeaseCheck, LedgerSize, LedgerWarning
from triggerhub.models.job import Job, JobVersion
from triggerhub.models.log_part import LogPart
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
from triggerhub.models.unheard_event import UnheardEvent

__all__ = [
    "ArchivedSlots",
    "AuditEntry",
    "Backfill",
    "Calendar",
    "ClockCheck",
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
    "UnheardEvent",
    "access_of",
    "bulk",
]
