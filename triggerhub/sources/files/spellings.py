"""The ways in which text spells numbers, truth values and times."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache

from triggerhub.sources.files.workspace import literal
from triggerhub.sources.settings import SourceSettings

MISSING: tuple[str, ...] = (
    "NA",
    "N/A",
    "n/a",
    "na",
    "#N/A",
    "<NA>",
    "NULL",
    "null",
    "Null",
    "NaN",
    "nan",
    "NaT",
    "None",
    "\\N",
    "-",
)
MISSING += ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?")  # A workbook gives these cells as empty.
GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
WHOLE = r"(0|[1-9]\d{0,18})"  # A leading zero or a twentieth digit makes it a code.
CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?"
CLOCKS = (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
NAMED_MONTHS = ("%d %b %y", "%d %B %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
YEARS_AHEAD = 20
ASCII = "0123456789.,+-/:%() "
FULL_WIDTH = "".join(chr(ord(sign) + 0xFEE0) for sign in ASCII.strip()) + "\N{IDEOGRAPHIC SPACE}"
TO_ASCII = str.maketrans(FULL_WIDTH, ASCII)
# Cheap tests of the text (@) and its cast (#) that let most values skip the regular expression.
# A cast alone would accept 007, 0x1F and 1_000.
FROM_ONE = "@ BETWEEN '1' AND ':'"  # The colon sorts just after 9, as the slash does after the point.
BELOW_ONE = "@ BETWEEN '0.' AND '0/' OR @ = '0' OR @ BETWEEN '-1' AND '-:' OR @ BETWEEN '-0.' AND '-0/'"
SHORTCUTS = {
    "BIGINT": "CAST(# AS VARCHAR) IS NOT DISTINCT FROM @",
    "DOUBLE": f"""({FROM_ONE} OR {BELOW_ONE}) AND (strlen(@) < 19 OR instr(@, '.') BETWEEN 1 AND 19)
        AND NOT contains(@, '_') AND # IS NOT NULL OR @ IS NULL""",
    "DATE": f"{FROM_ONE} AND @ LIKE '____-__-__' AND # IS NOT NULL OR @ IS NULL",
    "TIMESTAMP": f"{FROM_ONE} AND @ LIKE '____-__-_____:__:__' AND # IS NOT NULL OR @ IS NULL",
    "BOOLEAN": "@ = 'true' OR @ = 'false' OR @ IS NULL",
}
JSON_SHORTCUTS = SHORTCUTS | {"DOUBLE": "# BETWEEN -1e17 AND 1e17 OR @ IS NULL"}  # JSON itself forbids 007 and 1_000.


@dataclass(frozen=True)
class Spelling:
    type: str
    pattern: str
    """In the syntax that Python and DuckDB share."""
    conversion: str
    """SQL that gives null for text that does not convert, with @ for the text."""
    convention: tuple[str, str] | None = None
    """The source setting, as key and value, that selects this spelling when several fit."""
    shortcut: str | None = None
    """The type in SHORTCUTS to which its plainest values can simply be cast."""
    full_width: bool = False
    """It also takes the digits and signs that East Asian keyboards type."""

    def matches(self, value: str) -> bool:
        return bool(re.fullmatch(self.pattern, value.translate(TO_ASCII) if self.full_width else value))

    def convert(self, text: str) -> str:
        return self.conversion.replace("@", self._in_ascii(text))

    def fits(self, text: str) -> str:
        return f"({self._matches(text)} AND {self.convert(text)} IS NOT NULL)"

    def read(self, text: str, raw: str, otherwise: str = "NULL") -> str:
        """SQL for the value, with `otherwise` for text that does not fit. `raw` may still be in JSON's quotes."""
        trimmed = f"trim({text})"
        value = f"CASE WHEN {self._matches(trimmed)} THEN {self.convert(trimmed)} END"
        value = f"coalesce({value}, {otherwise})"
        if not self.shortcut:
            return value
        # A CASE costs next to nothing while all rows of a batch take its first branch, but coalesce copies them.
        cast = f"TRY_CAST({raw} AS {self.shortcut})"
        is_plain = (SHORTCUTS if raw == text else JSON_SHORTCUTS)[self.shortcut].replace("#", cast).replace("@", raw)
        return f"CASE WHEN {is_plain} THEN {cast} ELSE {value} END"

    def _matches(self, text: str) -> str:
        return f"regexp_full_match({self._in_ascii(text)}, {literal(self.pattern)})"

    def _in_ascii(self, text: str) -> str:
        return f"translate({text}, '{FULL_WIDTH}', '{ASCII}')" if self.full_width else text


# Spreadsheets count days from the end of 1899. Five digits cover 1927 to 2173, and are neither 2024 nor 20240131.
SERIALS = (
    Spelling("date", r"[1-9]\d{4}(\.0*)?", "DATE '1899-12-30' + CAST(TRY_CAST(@ AS DECIMAL(6, 0)) AS INTEGER)"),
    Spelling(
        "timestamp",
        r"[1-9]\d{4}([.,]\d*)?",
        "TIMESTAMP '1899-12-30' + to_seconds(round(TRY_CAST(replace(@, ',', '.') AS DOUBLE) * 86400))",
    ),
)


def has_full_width(value: str) -> bool:
    return value.translate(TO_ASCII) != value


def in_either_width(plain: Iterable[Spelling]) -> list[Spelling]:
    """The full-width forms come last, because they are slower to read."""
    plain = list(plain)
    return [*plain, *(replace(each, shortcut=None, full_width=True) for each in plain)]


def is_value(trimmed: str, source: SourceSettings) -> str:
    missing = ["", *(MISSING if source.null_values is None else source.null_values)]
    return f"{trimmed} NOT IN ({', '.join(map(literal, missing))})"


def latest_year(source: SourceSettings) -> int:
    """The latest year that a two-digit year can mean."""
    return source.latest_year or datetime.now(UTC).year + YEARS_AHEAD


def spellings(source: SourceSettings) -> list[Spelling]:
    """Those that the source allows, the plainest first."""
    return [
        spelling
        for spelling in _known(source.date_format, latest_year(source))
        if not spelling.convention or getattr(source, spelling.convention[0]) in (None, spelling.convention[1])
    ]


@lru_cache
def _known(date_format: str | None, last_year: int) -> list[Spelling]:
    truth = Spelling("boolean", "(?i)true|false", "TRY_CAST(@ AS BOOLEAN)", shortcut="BOOLEAN")
    return [*in_either_width([*_custom(date_format, last_year), *_numbers(), *_times(last_year)]), truth]


def _custom(date_format: str | None, last_year: int) -> Iterator[Spelling]:
    if date_format:
        kind = "timestamp" if "%H" in date_format or "%I" in date_format else "date"
        yield Spelling(kind, ".+", f"CAST({_parsed('@', [date_format], last_year)} AS {kind})")


def _numbers() -> Iterator[Spelling]:
    yield Spelling("integer", rf"[+-]?{WHOLE}", "TRY_CAST(@ AS BIGINT)", shortcut="BIGINT")
    for kind, native in (("integer", "BIGINT"), ("number", "DOUBLE")):
        for mark, group in (".,", ",."):
            digits = r"0|[1-9]\d{0,17}|[1-9]\d{0,2}" + rf"([{group}{GAPS}]\d\d\d)+"
            number = f"({digits})"
            if kind == "number":
                number = rf"(({digits})([{mark}]\d*)?|\d*[{mark}]\d+)([eE][+-]?\d+)?|[iI]nf(inity)?"
            cleaned = f"translate(@, {literal(mark + chr(0x2212) + group + GAPS)}, '.-')"
            conversion = f"TRY_CAST({cleaned} AS {native})"
            shortcut = "DOUBLE" if (kind, mark) == ("number", ".") else None
            if shortcut:  # Most numbers need no cleaning, which is slow.
                conversion = f"coalesce(TRY_CAST(@ AS DOUBLE), {conversion})"
            yield Spelling(kind, f"[+\N{MINUS SIGN}-]?({number})", conversion, ("decimal", mark), shortcut)


def _times(last_year: int) -> Iterator[Spelling]:
    iso = r"\d{4}[-/]\d\d?[-/]\d\d?"
    yield Spelling("date", iso, "TRY_CAST(@ AS DATE)", shortcut="DATE")
    with_seconds = r"regexp_replace(@, '([T ]\d\d?:\d\d)(:[\d.]+)? ?([Z+-].*)$', '\1:00\3')"
    zoned = rf"CASE WHEN regexp_matches(@, ':.*:') THEN regexp_replace(@, ' ([+-])', '\1') ELSE {with_seconds} END"
    conversion = f"CAST(coalesce(TRY_CAST(@ AS TIMESTAMPTZ), TRY_CAST({zoned} AS TIMESTAMPTZ)) AS TIMESTAMP)"
    yield Spelling("timestamp", rf"{iso}([T ]{CLOCK} ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?", conversion, None, "TIMESTAMP")

    slashed = r"\d\d?[/-]\d\d?[/-](\d\d|\d{4})"
    yield from _formatted(last_year, slashed, ("%d %m %y", "%d %m %Y"), ("date_order", "dmy"))
    yield from _formatted(last_year, slashed, ("%m %d %y", "%m %d %Y"), ("date_order", "mdy"))
    yield from _formatted(last_year, r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d", ("%d %m %y", "%d %m %Y"))
    yield from _formatted(last_year, r"\d{4}\.\d\d\.\d\d", ("%Y %m %d",))
    named = r"\d\d?[ -][A-Za-z]{3,9}[ -](\d\d|\d{4})|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
    yield from _formatted(last_year, named, NAMED_MONTHS)


def _formatted(
    last_year: int, pattern: str, days: tuple[str, ...], convention: tuple[str, str] | None = None
) -> Iterator[Spelling]:
    spaced = r"regexp_replace(@, '^(\w+)\W+(\w+)\W+(\d+),?', '\1 \2 \3')"
    for kind, clock, clocks in (("date", "", ("",)), ("timestamp", f"(,? {CLOCK}( [AaPp][Mm])?)?", ("", *CLOCKS))):
        parsed = _parsed(spaced, [day + time for time in clocks for day in days], last_year)
        yield Spelling(kind, f"({pattern}){clock}", f"CAST({parsed} AS {kind})", convention)


def _parsed(text: str, formats: list[str], last_year: int) -> str:
    """By itself, strptime reads 58 as 2058."""
    readings = []
    for short in (True, False):
        if listed := ", ".join(literal(each) for each in formats if ("%y" in each) == short):
            moment = f"try_strptime({text}, [{listed.replace('@', "' || chr(64) || '")}])"
            moved = f"t + to_years(CAST(100 * floor(({last_year} - year(t)) / 100) AS INTEGER))"
            readings.append(f"list_transform([{moment}], lambda t: {moved})[1]" if short else moment)
    return f"coalesce({', '.join(readings)})"
