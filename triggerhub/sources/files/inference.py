"""Infers the type that all values of a text column fit, and refuses to guess when they are ambiguous."""

import re

from triggerhub.sources.files.amounts import amounts, first_amount
from triggerhub.sources.files.spellings import (
    SERIALS,
    Spelling,
    has_full_width,
    in_either_width,
    is_value,
    latest_year,
    spellings,
)
from triggerhub.sources.files.survey import Questions
from triggerhub.sources.profiles import NUMERIC, TEMPORAL, UNKNOWN
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.tables import plain

FIRST_VALUES = 20
PHONE = re.compile(r"\+\d[\d ]{8,}")
QUOTED_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
SHORT_YEAR = re.compile(r"\d\d?[ ./-]\w+[ ./-]\d\d\b")
SERIAL = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # 1954 to 2064.
TIME_NAME = re.compile(r"(?i:date|datum|fecha|timestamp|created|(?<![a-z])(day|time)(?![a-z]))|[ _](at|on)$|[a-z]At$")
CHOICES = {"decimal": "decimal to '.' or ','", "date_order": "date_order to dmy or mdy"}


class UnreadableError(Exception):
    """Its arguments are the column, the value and what is wrong with it."""


class Guess:
    def __init__(
        self, name: str, first: list[str] | None, source: SourceSettings, wanted: str | None, quoted: bool
    ) -> None:
        """`first` is None for a column of nulls, and empty for one that holds only words like NA."""
        self.name = name
        self.first = first or []
        self.source = source
        self.wanted = wanted
        self.quoted = quoted
        self.type = wanted or ("text" if first or (first is not None and not source.null_values) else UNKNOWN)
        self.note = ""
        self.fitting: list[Spelling] = []
        self.chosen: list[Spelling] = []
        if wanted:
            known = [
                *spellings(source),
                *(in_either_width(amounts(self.first, source)) if wanted in NUMERIC else SERIALS),
            ]
            self.candidates = [spelling for spelling in known if spelling.type == wanted]
        else:
            no_number = quoted or any(map(PHONE.fullmatch, self.first))
            self.candidates = [spelling for spelling in spellings(source) if spelling.type in TEMPORAL or not no_number]

    def try_spellings(self) -> Questions:
        """Find the simplest spelling that fits every value, and any with another convention that also fits."""
        full_width = any(map(has_full_width, self.first))
        for spelling in self.candidates if self.first else ():
            if spelling.full_width and not full_width:  # It would fail on the value that its plain form failed on.
                continue
            if any(not spelling.convention or spelling.convention == each.convention for each in self.fitting):
                continue
            if not all(map(spelling.matches, self.first)):
                continue
            if misfit := (yield f"NOT {spelling.fits('v')}"):
                full_width |= has_full_width(misfit)
                continue
            self.fitting.append(spelling)
            if not spelling.convention:
                break

    def prefer_decimal_point(self) -> None:
        """Read 1.234 as a fraction when nothing suggests decimal commas. 1,234 stays ambiguous."""
        fractions = [each for each in self.fitting if (each.type, each.convention) == ("number", ("decimal", "."))]
        self.fitting = fractions or self.fitting

    def decide(self, settled: set[tuple[str, str] | None]) -> Questions:
        if not self.fitting:
            yield from self._force() if self.wanted else self._explain()
            return
        chosen, *rivals = [spelling for spelling in self.fitting if spelling.convention in settled] or self.fitting
        for rival in rivals:
            value = yield f"{chosen.convert('v')} <> {rival.convert('v')}"
            if value and chosen.convention:
                fault = f"can be read in two ways; set the source's {CHOICES[chosen.convention[0]]}"
                raise UnreadableError(self.name, value, fault)
        self.type, self.chosen = chosen.type, [chosen]
        custom = self.source.date_format if chosen.pattern == ".+" else None
        short = "%y" in custom if custom else any(map(SHORT_YEAR.match, self.first))
        if self.type in TEMPORAL and short and not self.source.latest_year:
            last = latest_year(self.source)
            self.note = f"Read the two-digit years of {self.name} as {last - 99} to {last}; latest_year changes that."
        elif not self.wanted and TIME_NAME.search(self.name) and all(map(SERIAL.fullmatch, self.first)):
            self.note = (
                f"Column {self.name} holds numbers like {self.first[0]}. "
                "If they are a spreadsheet's dates, set its type to date or timestamp in types."
            )

    def value(self, text: str) -> str:
        """SQL for the column's values, once its type is decided."""
        if not self.chosen:
            return self._unless_missing(text, text)
        return self._unless_missing(text, f"coalesce({', '.join(each.read(text, text) for each in self.chosen)})")

    def checked(self, text: str, raw: str, otherwise: str) -> str:
        """SQL for the values in the one spelling that fits so far, with `otherwise` for a value that does not."""
        refusal = f"CASE WHEN {is_value(f'trim({text})', self.source)} THEN {otherwise} END"
        return self._unless_missing(text, self.fitting[0].read(text, raw, refusal))

    def _unless_missing(self, text: str, value: str) -> str:
        """Make the source's `null_values` null first, because some, such as -999, would parse as values."""
        if not self.source.null_values:
            return value
        return f"CASE WHEN {is_value(f'trim({text})', self.source)} THEN {value} END"

    def _likely(self) -> list[Spelling]:
        return [each for each in self.candidates if sum(map(each.matches, self.first)) * 2 > len(self.first)]

    def _explain(self) -> Questions:
        if amount := first_amount(self.first):
            self.note = (
                f"Column {self.name} is text because it holds amounts like '{plain(amount)}'. "
                "Range checks read them as numbers, and so does all else if types says number."
            )
        elif self.quoted and self.first and all(map(QUOTED_NUMBER.fullmatch, self.first)):
            self.note = f"Column {self.name} is text because its numbers are in quotes; types changes that."
        elif (likely := self._likely()) and likely[0].pattern != ".+":
            misfit = yield f"NOT {likely[0].fits('v')}"
            self.note = f"Column {self.name} is text because it holds '{plain(misfit)}'."

    def _force(self) -> Questions:
        """Convert to the type that the source declares, so that 007 can be a number and yes can be true."""
        if not self.candidates:
            return
        kind, likely = self.type, self._likely() or self.candidates
        usual = max(likely, key=lambda each: sum(map(each.matches, self.first)))
        native = {"integer": "BIGINT", "number": "DOUBLE"}.get(kind, kind)
        patterns = {"integer": r"[+-]?\d+(\.0*)?", "number": r"[+-]?[\d.]+", "boolean": ".+"}
        pattern = "" if first_amount(self.first) else patterns.get(kind, "")
        lenient = Spelling(kind, pattern, f"TRY_CAST(@ AS {native})")
        if value := (yield f"NOT {usual.fits('v')} AND NOT {lenient.fits('v')}"):
            raise UnreadableError(self.name, value, f"is not of type {kind}; correct it, or add it to null_values")
        self.chosen = [usual, lenient]
