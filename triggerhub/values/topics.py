"""The topics under which forms fold the settings that most people leave alone.

A setting names its topic in its annotation, as in `delay: Annotated[Duration | None, Topics.TIMING]`.
"""

from enum import Enum


class Topics(Enum):
    ARGUMENTS = "Arguments and filter"
    REQUESTS = "Requests"
    TIMING = "Timing"
    COOLDOWN = "Cooldown and overlap"
    LIMITS = "Limits"
    FAILURES = "Failures"
    DATA = "Data"
