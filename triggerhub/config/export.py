"""What is stored, as manifests: one for each namespace."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from triggerhub.config.editing import shape_of
from triggerhub.models import Calendar, Job, Pool, Secret, Source, Trigger
from triggerhub.values.names import DEFAULT_NAMESPACE


def export(namespace: str | None = None) -> list[dict[str, Any]]:
    sections: dict[str, QuerySet[Any]] = {
        "secrets": Secret.objects.filter(generated=False),
        "sources": Source.objects.all(),
        "calendars": Calendar.objects.all(),
        "pools": Pool.objects.all(),
        "jobs": Job.objects.select_related("version").only("namespace", "name", "version__spec"),
        "triggers": Trigger.objects.roots().only("namespace", "name", "spec", "enabled", "root"),
    }
    manifests: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(dict))
    for section, rows in sections.items():
        for row in (rows.filter(namespace=namespace) if namespace else rows).order_by("name"):
            shape = shape_of(row)
            if shape.get("enabled"):
                del shape["enabled"]
            manifests[row.namespace][section][row.name] = shape
    found = [{"namespace": name, **manifest} for name, manifest in sorted(manifests.items())]
    return found or [{"namespace": namespace or DEFAULT_NAMESPACE}]
