"""How the dashboard's templates show times, values and states."""

import json
from collections import Counter
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from django import template
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join

from triggerhub.triggers.base import color_of
from triggerhub.values.brief import in_brief, shortened
from triggerhub.values.clock import rfc3339
from triggerhub.values.durations import format_duration, roughly
from triggerhub.values.names import Address
from triggerhub.values.placeholders import as_text
from triggerhub.values.roles import ADMIN, OPERATOR, Access
from triggerhub.values.statuses import LETTERS

register = template.Library()
register.filter("text", as_text)
# Where the dashboard uses a different word from the API.
LABELS = {"disabled": "paused", "attention": "needs attention"}
RESULTS = {letter: status for status, letter in LETTERS.items()}


@register.filter
def moment(instant: datetime | str | None, style: str = "full") -> str:
    """A <time> element in UTC, which times.js converts to the viewer's zone.

    The styles are full, exact, clock, relative and elapsed.
    """
    if not instant:
        return "—"
    at = datetime.fromisoformat(instant) if isinstance(instant, str) else instant
    text = f"{at:%H:%M}" if style == "clock" else f"{at:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" data-style="{}">{}</time>', rfc3339(at), style, text)


@register.filter
def in_zone(instant: datetime | str, zone: str) -> str:
    """The time in the schedule's own zone. In the viewer's zone, a slot could show a different date."""
    at = (datetime.fromisoformat(instant) if isinstance(instant, str) else instant).astimezone(ZoneInfo(zone))
    return f"{at:%a %Y-%m-%d %H:%M:%S}".removesuffix(":00")


@register.filter
def countdown(until: datetime, now: datetime) -> str:
    return format_html('<time datetime="{}" data-style="countdown">{}</time>', rfc3339(until), roughly(until - now))


@register.filter
def milliseconds(amount: int | None) -> str:
    if amount is None:
        return "—"
    return f"{amount}ms" if amount < 1000 else f"{amount / 1000:.1f}s" if amount < 60_000 else seconds(amount // 1000)


@register.filter
def seconds(amount: float) -> str:
    return format_duration(timedelta(seconds=amount), " ")


@register.filter
def pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@register.filter
def pairs(mapping: Any) -> list[tuple[str, Any]]:
    """For mappings whose keys users choose: `mapping.items` would find a key named items."""
    return list(mapping.items()) if mapping else []


@register.filter
def inline(mapping: Any) -> str:
    return in_brief(mapping or {})


@register.filter
def cut_short(text: str) -> str:
    return shortened(text, 160)


@register.filter
def words(key: str) -> str:
    return key.replace("_", " ")


@register.filter
def label(status: str) -> str:
    return LABELS.get(status) or words(status)


@register.filter
def filters_besides(asked: QueryDict, fields: str) -> list[tuple[str, str, str]]:
    """Each other filter in a URL: its name, its value, and the query string without it."""
    values = {name: value for name, value in asked.dict().items() if value and name not in ("page", "after")}
    return [
        (name, str(value), urlencode({key: kept for key, kept in values.items() if key != name}))
        for name, value in values.items()
        if name not in (*fields.split(), "sort")
    ]


@register.filter
def address(reference: str, namespace: str) -> str:
    """Turn a name that is relative to a namespace into the full address that URLs use."""
    return str(Address.of(reference, namespace))


@register.filter
def operates(access: Access, namespace: str) -> bool:
    return access.allows(OPERATOR, namespace)


@register.filter
def configures(access: Access, namespace: str) -> bool:
    return access.allows(ADMIN, namespace)


@register.filter
@lru_cache(maxsize=1024)
def strip(recent: str) -> str:
    """A trigger's last results. Failures stand taller, so that colour is not the only sign."""
    if not recent:
        return ""
    results = [RESULTS[letter] for letter in recent]
    label = "Recent results: " + ", ".join(f"{count} {status}" for status, count in Counter(results).items())
    bars = format_html_join("", '<i class="th-{}"></i>', zip(results))
    return format_html('<span class="strip" role="img" aria-label="{0}" title="{0}">{1}</span>', label, bars)


@lru_cache(maxsize=512)
def _part(name: str, **context: str) -> str:
    """Cached, because a long table renders the same few badges and statuses many times."""
    return render_to_string(f"dashboard/parts/{name}.html", context)


@register.simple_tag
def icon(name: str) -> str:
    return _part("icon", icon=name)


@register.simple_tag
def status(name: str | None, label: str = "") -> str:
    return _part("status", status=name or "", label=label)


@register.simple_tag
def badge(type: str) -> str:
    return _part("type_badge", type=type, color=color_of(type))
