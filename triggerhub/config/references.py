"""Finding what definitions refer to by name."""

from collections.abc import Iterable

from triggerhub.models import Calendar, Execution, Job, Pool, Secret, Source, Trigger
from triggerhub.values.errors import Invalid, suggest
from triggerhub.values.names import Address
from triggerhub.values.roles import VIEWER, Access
from triggerhub.values.statuses import UNFINISHED


def stored[N: (Calendar, Job, Pool, Secret, Source, Trigger)](
    model: type[N], addresses: Iterable[Address]
) -> dict[Address, N]:
    wanted = set(addresses)
    if not wanted:
        return {}
    namespaces, names = map(set, zip(*wanted, strict=True))
    rows = model.objects.filter(namespace__in=namespaces, name__among=names)
    return {row.address: row for row in rows if row.address in wanted}


class Directory[N: (Calendar, Job, Pool, Secret, Source, Trigger)]:
    def __init__(self, model: type[N], access: Access, expected: Iterable[Address] = ()) -> None:
        self._model: type[N] = model
        self._access = access
        self.rows: dict[Address, N] = stored(model, expected)

    def find(self, key: str, reference: str, namespace: str, role: str = VIEWER) -> N:
        address = Address.of(reference, namespace)
        self._access.require(role, address.namespace)
        if address not in self.rows:
            self.rows |= stored(self._model, [address])
        if address not in self.rows:
            known = self._model.objects.filter(namespace=address.namespace).values_list("name", flat=True)[:2000]
            kind = self._model._meta.verbose_name
            raise Invalid({key: f"unknown {kind} '{reference}'{suggest(address.name, known)}"})
        return self.rows[address]


def users_of(secret: Secret) -> list[Job | Source | Trigger | Execution]:
    here = {"namespace": secret.namespace}
    candidates: list[Job | Source | Trigger | Execution] = [
        *Job.objects.filter(**here, version__spec__contains=secret.name),
        *Execution.objects.filter(**here, status__in=UNFINISHED, version__spec__contains=secret.name)[:1000],
        *Source.objects.filter(**here, spec__contains=secret.name),
        *Trigger.objects.filter(**here, spec__contains=secret.name),
    ]
    return [row for row in candidates if row.settings.unreadable or secret.name in row.settings.secret_names]
