"""What the delete page says beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass

from triggerhub.models import Execution, Job, Trigger
from triggerhub.values.statuses import UNFINISHED

MOST_RUNNING = 10


@dataclass(frozen=True)
class Consequences:
    goes: Sequence[str] = ()
    """What is deleted besides the row itself."""
    stays: str = "Its audit trail stays."
    obstacles: Sequence[str] = ()
    running: Sequence[Execution] = ()
    """The oldest of those that are unfinished."""
    unfinished: int = 0


def unfinished_of(owner: Job | Trigger) -> list[Execution]:
    if not owner.unfinished:
        return []
    own = Execution.objects.filter(**{str(owner._meta.model_name): owner}, status__in=UNFINISHED)
    return list(own.order_by("id")[:MOST_RUNNING])
