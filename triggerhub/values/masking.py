"""Keeps secrets out of whatever is stored or logged."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from typing import Any

from triggerhub.values.data import storable_text
from triggerhub.values.secret_parts import credentials_in, is_ordinary, spellings

MASK = "***"
BEFORE_A_PASSWORD = r"""(?i:pass(?:wor|w)?d|pwd|secret|token)(?: is)?[\s"'=:]{1,5}"""


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = [_forms(secret) for secret in secrets]
        self._certain = {spelling for certain, _ in forms for spelling in certain}
        self._ordinary = {spelling for _, ordinary in forms for spelling in ordinary} - self._certain
        self._spellings = sorted(self._certain | self._ordinary, key=len, reverse=True)

    def _may_be_in(self, text: str) -> bool:
        """Most texts hold no secret, and compiling a pattern for each attempt's callback token is slow."""
        return any(spelling in text for spelling in self._spellings)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(_any_of(self._spellings))

    def mask(self, text: str) -> str:
        """For logs and errors, where masking too much does no harm."""
        return storable_text(self._pattern.sub(MASK, text) if self._may_be_in(text) else text)

    def mask_data(self, value: Any) -> Any:
        """Mask data that programs read. A password that is an ordinary word is masked only where it is used as one."""
        if isinstance(value, str):
            return MASK if value.strip() in self._ordinary else self._mask_within(value)
        if isinstance(value, dict):
            return {self._mask_within(str(key)): self.mask_data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_data(item) for item in value]
        return MASK if isinstance(value, int) and str(value) in self._certain else value

    def _mask_within(self, text: str) -> str:
        return storable_text(self._data_pattern.sub(rf"\g<label>{MASK}", text) if self._may_be_in(text) else text)

    @cached_property
    def _data_pattern(self) -> re.Pattern[str]:
        word = _any_of(self._ordinary)
        return re.compile(rf"{_any_of(self._certain)}|(?<=:){word}(?=@)|(?P<label>{BEFORE_A_PASSWORD}){word}\b")

    def split(self, text: str) -> tuple[str, str]:
        """Split streamed text into a masked part and a tail to hold back, because the tail may begin a secret."""
        if not self._spellings:
            return storable_text(text), ""
        starts = range(max(0, len(text) - len(self._spellings[0]) + 1), len(text))
        cut = next((at for at in starts if any(s.startswith(text[at:]) for s in self._spellings)), len(text))
        for found in self._pattern.finditer(text) if self._may_be_in(text) else ():
            if found.start() < cut < found.end():
                cut = found.start()
        return self.mask(text[:cut]), text[cut:]


@lru_cache(maxsize=1024)
def _forms(secret: str) -> tuple[set[str], set[str]]:
    """The spellings that are certainly the secret, and those that could be chance."""
    certain, ordinary = spellings(secret), set[str]()
    for part in credentials_in(secret):
        (ordinary if is_ordinary(part) else certain).update(spellings(part))
    return certain, ordinary


def _any_of(texts: Collection[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})" if texts else "(?!)"
