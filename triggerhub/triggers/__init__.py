"""The types of trigger: their settings, when they are due, and how they describe themselves."""

from triggerhub.triggers.base import TYPES, TriggerSettings
from triggerhub.triggers.composite import CompositeTrigger
from triggerhub.triggers.cron import CronTrigger
from triggerhub.triggers.data_change import DataChangeTrigger
from triggerhub.triggers.event import EventTrigger
from triggerhub.triggers.file import FileTrigger
from triggerhub.triggers.interval import IntervalTrigger
from triggerhub.triggers.manual import ManualTrigger
from triggerhub.triggers.rows import RowsTrigger
from triggerhub.triggers.upstream import UpstreamTrigger

__all__ = ["TYPES", "TriggerSettings"]

TYPES.add(CronTrigger)
TYPES.add(IntervalTrigger)
TYPES.add(DataChangeTrigger)
TYPES.add(FileTrigger)
TYPES.add(RowsTrigger)
TYPES.add(CompositeTrigger)
TYPES.add(EventTrigger)
TYPES.add(ManualTrigger)
TYPES.add(UpstreamTrigger)
