"""A schedule in words, with its next slots, from a form that has not been saved."""

from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from triggerhub.admin.forms.parts import Part, Preview
from triggerhub.config.calendars import with_calendars
from triggerhub.config.references import Directory
from triggerhub.models import Calendar, Trigger, clock
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.triggers.schedule import Schedule
from triggerhub.values.errors import Forbidden, Invalid
from triggerhub.values.roles import Access

SLOTS = 5


def add_previews(part: Part, name: str, stored: dict[str, Trigger], namespace: str, access: Access) -> None:
    """Add previews to a trigger's part and to its inputs' parts. `stored` holds their existing rows by name."""
    settings = TYPES.get(part.value["type"]) if part.filled else None
    if settings and issubclass(settings, Schedule):
        own = [child for child in part.children if child.place in settings.known_keys() - TriggerSettings.known_keys()]
        last = next(child for child in reversed(own) if child.key and not child.key.heading)
        data = {child.place: child.value for child in own if child.filled}
        last.preview = _preview(settings, data, stored.get(name), namespace, Directory(Calendar, access))
    for inputs in (child for child in part.children if child.place == "triggers"):
        for child in inputs.children:
            add_previews(child, f"{name}.{child.place}", stored, namespace, access)


def _preview(
    settings: type[Schedule], data: dict[str, Any], row: Trigger | None, namespace: str, calendars: Directory[Calendar]
) -> Preview:
    try:
        schedule = with_calendars(settings.parse(data), namespace, calendars)
    except Invalid as error:
        causes = [f"{place}: {cause}" for place, cause in error.fields.items() if place in data]
        return Preview(notes=causes or ["Its next slots are shown here as you type."])
    except Forbidden as error:
        return Preview(notes=[str(error)])
    now, zone = clock.now(), ZoneInfo(schedule.timezone)
    kept = row.next_slot if row and row.settings.timing == schedule.timing else None  # An interval counts from it.
    slots = islice(schedule.slots_from(schedule.slot_after(now, kept or now.replace(microsecond=0))), SLOTS)
    lines = [f"{slot.astimezone(zone):%a %Y-%m-%d %H:%M:%S %Z}" for slot in slots]
    return Preview(schedule.summary(), lines, schedule.warnings(now))
