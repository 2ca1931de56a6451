"""A namespace is not declared: it exists while something is defined in it."""

from collections.abc import Iterable

from triggerhub.models import Calendar, Job, Pool, Secret, Source, Trigger
from triggerhub.values.errors import suggest
from triggerhub.values.roles import EVERYWHERE, Access


def in_use(access: Access) -> list[str]:
    first, *others = (
        model.objects.visible_to(access).values_list("namespace", flat=True)
        for model in (Calendar, Job, Pool, Secret, Source, Trigger)
    )
    return sorted(first.union(*others))


def warnings_about(access: Access, namespaces: Iterable[str]) -> list[str]:
    """Warn about roles in empty namespaces. They are allowed, for new teams, but are usually misspellings."""
    known = in_use(access)
    return [
        f"Nothing is in namespace '{name}' yet, so a role there opens nothing{suggest(name, known) or '.'}"
        for name in namespaces
        if name not in (EVERYWHERE, *known)
    ]
