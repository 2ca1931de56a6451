"""Logs and values in a few words, for lists and alerts."""

import re
from collections.abc import Mapping
from typing import Any

from triggerhub.values.placeholders import as_text

TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
LONGEST = 300


def shortened(text: str, most: int = LONGEST) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def in_brief(values: Mapping[str, Any]) -> str:
    """The values as name=value. Each is shortened, so that a long one does not hide the others."""
    return shortened(" ".join(f"{name}={shortened(as_text(value), 100)}" for name, value in values.items()))


def last_line(log: str) -> str:
    lines = TERMINAL_CODES.sub("", log[-20 * LONGEST :]).strip().splitlines()
    return shortened(lines[-1].strip()) if lines else ""


def as_sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…")) else f"{text}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
