"""Which manifest each definition came from, so that pruning one leaves the others alone."""

from collections import Counter
from collections.abc import Iterable

from triggerhub.config.definitions import Definitions, Report
from triggerhub.models import Origin, bulk
from triggerhub.models.base import Named
from triggerhub.values.names import Address


def own(definitions: Definitions, rows: list[Named]) -> list[Named]:
    """Keep the rows that came from these manifests, or from a file that was in one of these folders."""
    folders = tuple(name for name in definitions.manifests if name.endswith("/"))
    ours = {
        key
        for key, (_, manifest) in _stored(definitions.namespaces).items()
        if manifest in definitions.manifests or manifest.startswith(folders)
    }
    return [row for row in rows if (Origin.section_of(row), row.address) in ours]


def remember(definitions: Definitions, report: Report) -> None:
    stored = _stored(definitions.namespaces | {row.namespace for row in definitions.removals})
    outdated = [(Origin.section_of(row), row.address) for row in definitions.removals]
    new, taken = [], Counter[tuple[str, str]]()
    for (section, address), manifest in definitions.origins.items():
        _, before = stored.get((section, address), (None, None))
        if before != manifest and (section != "secrets" or definitions.secrets[address].is_given):
            new.append(Origin(section=section, manifest=manifest, **address._asdict()))
            outdated.append((section, address))
            if before:
                taken[before, manifest] += 1
    if ids := [stored[key][0] for key in outdated if key in stored]:
        Origin.objects.filter(pk__among=ids).delete()
    bulk.insert(new)
    for (before, manifest), count in taken.items():
        report.warnings.append(f"{manifest} takes over {count} of the definitions from {before}.")


def _stored(namespaces: Iterable[str]) -> dict[tuple[str, Address], tuple[int, str]]:
    rows = Origin.objects.filter(namespace__in=namespaces).values_list("section", "namespace", "name", "pk", "manifest")
    return {(section, Address(namespace, name)): (pk, manifest) for section, namespace, name, pk, manifest in rows}
