"""Detects event loops that branch. The depth limit alone would allow up to 2^100 executions."""

from math import prod

from django.db.models import Count

from triggerhub.engine.store.unit_of_work import UnitOfWork
from triggerhub.models import Execution
from triggerhub.triggers import TYPES

FEWEST_EVENT_LINKS = 3
WIDEST = 1000


def multiplies(unit: UnitOfWork, execution: Execution) -> bool:
    """Whether the execution's chain has several event links, and has branched more than `WIDEST` ways."""
    if execution.depth < FEWEST_EVENT_LINKS:
        return False
    unit.flush()
    types, ancestors = [execution.trigger_type], [execution.caused_by_id]
    rows = Execution.objects.values_list("trigger_type", "caused_by")
    while ancestors[-1] and len(ancestors) < execution.depth and (row := rows.filter(pk=ancestors[-1]).first()):
        types.append(row[0])
        ancestors.append(row[1])
    if sum(TYPES[type].may_loop for type in types) < FEWEST_EVENT_LINKS:
        return False
    children = Execution.objects.filter(caused_by__in=ancestors).values_list("caused_by").annotate(Count("pk"))
    return prod(count for _, count in children) > WIDEST
