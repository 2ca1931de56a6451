"""Keeps secrets out of whatever is stored or logged."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from triggerhub.values.data import storable_text

MASK = "***"


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets for spelling in _spellings(secret) if spelling}
        self._spellings = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self._spellings))) if spellings else None

    def mask(self, value: Any) -> Any:
        if isinstance(value, str):
            return storable_text(self._pattern.sub(MASK, value) if self._pattern else value)
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if self._pattern and isinstance(value, int) and str(value) in self._spellings:
            return MASK
        return value

    def split(self, text: str) -> tuple[str, str]:
        """Part of a stream, as masked text and an end to hold back because a secret may continue from it."""
        if not self._pattern:
            return storable_text(text), ""
        starts = range(max(0, len(text) - len(self._spellings[0]) + 1), len(text))
        cut = next((at for at in starts if any(s.startswith(text[at:]) for s in self._spellings)), len(text))
        for found in self._pattern.finditer(text):
            if found.start() < cut < found.end():
                cut = found.start()
        return self.mask(text[:cut]), text[cut:]


def _spellings(secret: str) -> list[str]:
    lines = [line.strip() for line in secret.splitlines() if len(line.strip()) >= 8]
    password = re.findall(r"^[\w+]+://[^:/]*:([^/]+)@", secret)
    escaped = json.dumps(secret)[1:-1]
    in_data = [escaped, escaped.replace("/", "\\/"), repr(secret.encode(errors="replace") + b"\"'")[2:-4]]
    in_urls = [quote(secret, safe=""), quote(secret), quote_plus(secret)]
    return [secret, secret.strip(), *lines, *password, *in_data, *in_urls]
