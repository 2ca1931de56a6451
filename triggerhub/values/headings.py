"""The headings under which forms fold the settings that most people leave alone.

A setting names its heading in its annotation, as in `delay: Annotated[Duration | None, Heading.TIMING]`.
"""

from enum import Enum


class Heading(Enum):
    ARGUMENTS = "Arguments and filter"
    REQUESTS = "Requests"
    TIMING = "Timing"
    COOLDOWN = "Cooldown and overlap"
    LIMITS = "Limits"
    FAILURES = "Failures"
    DATA = "Data"
