"""Which manifest each definition came from, so that pruning one leaves the others alone."""

from collections import Counter
from collections.abc import Iterable

from django.conf import settings

from triggerhub.config.definitions import Change, Definitions, Report
from triggerhub.models import Origin, bulk
from triggerhub.models.base import Named
from triggerhub.values.folders import moved
from triggerhub.values.names import Address


def own(definitions: Definitions, rows: list[Named]) -> list[Named]:
    """Keep the rows that came from these manifests, or from a file that was in one of these folders."""
    folders = tuple(name for name in definitions.manifests if name.endswith("/"))
    ours = {
        key
        for key, (_, manifest, _) in _stored(definitions.namespaces).items()
        if manifest in definitions.manifests or manifest.startswith(folders)
    }
    return [row for row in rows if (Origin.section_of(row), row.address) in ours]


def remember(definitions: Definitions, report: Report) -> None:
    stored = _stored(definitions.namespaces | {row.namespace for row in definitions.removals})
    outdated = [(Origin.section_of(row), row.address) for row in definitions.removals]
    new, taken, moves = [], Counter[tuple[str, str]](), {}
    home = str(settings.HUB_HOME)
    for (section, address), manifest in definitions.origins.items():
        _, before, old_folder = stored.get((section, address), (None, None, ""))
        folder = definitions.folders.get((section, address), "")
        changed = (before, old_folder) != (manifest, folder)
        if changed and (section != "secrets" or definitions.secrets[address].is_given):
            new.append(Origin(section=section, manifest=manifest, folder=folder, home=home, **address._asdict()))
            outdated.append((section, address))
            if before and before != manifest:
                taken[before, manifest] += 1
            if old_folder and folder and old_folder != folder:
                moves[section, address] = old_folder, folder
    if ids := [stored[key][0] for key in outdated if key in stored]:
        Origin.objects.filter(pk__among=ids).delete()
    bulk.insert(new)
    for (before, manifest), count in taken.items():
        report.warnings.append(f"{manifest} takes over {count} of the definitions from {before}.")
    _tell_moves_apart(report, moves)


def _tell_moves_apart(report: Report, moves: dict[tuple[str, Address], tuple[str, str]]) -> None:
    """Paths that only follow their manifest to another folder are no change to it. One line says where they lead."""
    changes, followed = [], set()
    for change in report.changes:
        move = moves.get((f"{change.kind}s", change.address))
        if move and (places := _places_that_follow(change, *move)):
            followed.add(move)
            change.fields = {place: values for place, values in change.fields.items() if place not in places}
            if not change.fields:
                continue
        changes.append(change)
    report.changes = changes
    report.warnings += [f"Relative paths start at {new}, and no longer at {old}." for old, new in sorted(followed)]


def _places_that_follow(change: Change, old_folder: str, new_folder: str) -> set[str]:
    return {
        place
        for place, (old, new) in change.fields.items()
        if new and any(new == moved(old, old_folder, new_folder, is_glob) for is_glob in (False, True))
    }


def _stored(namespaces: Iterable[str]) -> dict[tuple[str, Address], tuple[int, str, str]]:
    columns = ("section", "namespace", "name", "pk", "manifest", "folder")
    rows = Origin.objects.filter(namespace__in=namespaces).values_list(*columns)
    return {(row[0], Address(row[1], row[2])): row[3:] for row in rows}
