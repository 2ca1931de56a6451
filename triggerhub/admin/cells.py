"""How values look in lists and on read-only pages. Badges and statuses are the dashboard's own."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.template.loader import render_to_string
from django.utils.html import format_html

from triggerhub.triggers.base import color_of
from triggerhub.values.clock import rfc3339


def column(label: str, attribute: str, show: Callable[[Any], Any] = str, sorts: bool = True) -> Any:
    @admin.display(description=label, ordering=attribute.replace(".", "__") if sorts else None)
    def cell(row: Any) -> Any:
        value = attrgetter(attribute)(row)
        return "\N{EN DASH}" if value in (None, "") else show(value)

    cell.__name__ = attribute.replace(".", "_")
    return cell


@cache
def badge(type: str) -> str:
    color = color_of(type)
    return render_to_string("dashboard/parts/type_badge.html", {"type": type, "color": color})


@cache
def status(name: str, label: str = "") -> str:
    return render_to_string("dashboard/parts/status.html", {"status": name, "label": label})


def moment(instant: datetime) -> str:
    """The browser rewrites it in the viewer's zone."""
    return format_html('<time datetime="{}">{}</time>', rfc3339(instant), f"{instant:%Y-%m-%d %H:%M:%S} UTC")


def data(value: Any) -> str:
    return format_html("<pre>{}</pre>", json.dumps(value, indent=2, ensure_ascii=False))
