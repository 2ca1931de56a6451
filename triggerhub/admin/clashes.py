"""What a form says when someone else has changed the same field since it was opened."""

from typing import Any

from django.utils.text import Truncator

from triggerhub.config.merging import Clash, in_words
from triggerhub.models import AuditEntry


def last_editor(audited_as: dict[str, str]) -> str:
    entry = AuditEntry.objects.filter(**audited_as, action__in=("update", "enable", "disable")).order_by("id").last()
    return f"The last change was by {entry.actor}, at {entry.at:%H:%M:%S} UTC on {entry.at:%Y-%m-%d}." if entry else ""


def explain(clash: Clash) -> str:
    theirs, mine = _short(clash.theirs), _short(clash.mine)
    return f"changed by someone else since you opened the form. Theirs: {theirs}. Yours: {mine}."


def advice(audited_as: dict[str, str]) -> str:
    said = "The form now has their changes and yours. Save again to keep it as it is shown."
    return f"Someone else has edited this too. {last_editor(audited_as)} {said}"


def _short(value: Any) -> str:
    return Truncator(in_words(value)).chars(2000)
