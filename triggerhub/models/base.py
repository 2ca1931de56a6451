"""What the models share: namespaces, who may see them, and lookup by id or name."""

from typing import Any, Self

from django.db import models

from triggerhub.models.prepared import Param, prepared
from triggerhub.values.errors import NotFound, suggest
from triggerhub.values.names import DEFAULT_NAMESPACE, Address
from triggerhub.values.roles import EVERYWHERE, VIEWER, Access

# A foreign key without a constraint: history outlives the rows that it refers to, and is archived separately.
LOOSE: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False, "related_name": "+"}


class Share(models.Func):
    """A condition, with the fraction of rows expected to match. SQLite needs this hint to choose the right index."""

    template = "%(expressions)s"
    output_field = models.BooleanField()

    def __init__(self, share: float, **condition: Any) -> None:
        super().__init__(models.Q(**condition), share=share)

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="likelihood(%(expressions)s, %(share)f)", **extra)


class Scoped[M: models.Model](models.QuerySet[M]):
    def visible_to(self, access: Access, role: str = VIEWER) -> Self:
        namespaces = access.namespaces(role)
        return self.all() if EVERYWHERE in namespaces else self.filter(Share(1, namespace__in=namespaces))


class Addressed[M: models.Model](Scoped[M]):
    def addressed(self, reference: str | int) -> Self:
        """By id, `name` or `namespace:name`."""
        match = _match(reference)
        return self.filter(**match) if match else self.none()

    def find(self, reference: str | int) -> M:
        found = self.addressed(reference).first()
        if found is None:
            namespace, name = Address.of(str(reference)[:200])
            known = (
                self.filter(namespace=namespace).values_list("name", flat=True)[:1000]
                if namespace.isprintable()
                else []
            )
            raise NotFound(
                f"There is no {self.model._meta.verbose_name} {str(reference)[:200]!r}{suggest(name, known) or '.'}"
            )
        return found


def _match(reference: str | int) -> dict[str, Any]:
    """The filter for an id or name. Empty if the reference can be neither."""
    text = str(reference)
    if text.isascii() and text.isdecimal() and len(text) < 19:
        return {"pk": int(text)}
    return Address.of(text)._asdict() if text.isprintable() else {}


@prepared
def _matching(model: Any, *columns: str) -> models.QuerySet[Any]:
    return models.QuerySet(model).filter(**{column: Param(column) for column in columns})


class Named(models.Model):
    namespace = models.CharField(max_length=100, default=DEFAULT_NAMESPACE)
    name = models.CharField(max_length=620)  # A sub-trigger's name includes its parents' names.
    created_at = models.DateTimeField(editable=False)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["namespace", "name"], name="%(class)s_name_is_unique")]

    def __str__(self) -> str:
        return str(self.address)

    @property
    def address(self) -> Address:
        return Address(self.namespace, self.name)

    @classmethod
    def named(cls, reference: str | int) -> Self | None:
        """By id or name."""
        match = _match(reference)
        return next(iter(_matching(cls, *match)(**match)), None) if match else None

    @classmethod
    def find_for(cls, access: Access, reference: str | int) -> Self:
        """By id or name, among those that the caller may see."""
        if (row := cls.named(reference)) and access.allows(VIEWER, row.namespace):
            return row
        return Addressed(cls).visible_to(access).find(reference)  # Slower, but its error suggests similar names.
