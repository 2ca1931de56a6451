"""The ways in which text spells numbers, truth values and times."""

from collections.abc import Iterator
from dataclasses import dataclass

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
NAMED_MONTHS = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


@dataclass(frozen=True)
class Spelling:
    type: str
    pattern: str
    """In the syntax that Python and DuckDB share."""
    conversion: str
    """SQL that gives null for text that does not convert, with @ for the text."""
    convention: tuple[str, str] | None = None
    """The source's key and value that choose this spelling over a rival."""

    def convert(self, text: str) -> str:
        return self.conversion.replace("@", text)

    def fits(self, text: str) -> str:
        return f"(regexp_full_match({text}, {literal(self.pattern)}) AND {self.convert(text)} IS NOT NULL)"


def spellings(source: SourceSettings) -> list[Spelling]:
    """Those that the source allows, the plainest first."""
    known = [*_custom(source.date_format), *_numbers(), *_times()]
    known.append(Spelling("boolean", "(?i)true|false", "TRY_CAST(@ AS BOOLEAN)"))
    return [
        spelling
        for spelling in known
        if not spelling.convention or getattr(source, spelling.convention[0]) in (None, spelling.convention[1])
    ]


def _custom(date_format: str | None) -> Iterator[Spelling]:
    if date_format:
        kind = "timestamp" if "%H" in date_format or "%I" in date_format else "date"
        escaped = literal(date_format).replace("@", "' || chr(64) || '")
        yield Spelling(kind, ".+", f"CAST(try_strptime(@, {escaped}) AS {kind})")


def _numbers() -> Iterator[Spelling]:
    yield Spelling("integer", rf"[+-]?{WHOLE}", "TRY_CAST(@ AS BIGINT)")
    for kind, native in (("integer", "BIGINT"), ("number", "DOUBLE")):
        for mark, group in (".,", ",."):
            digits = r"0|[1-9]\d{0,17}|[1-9]\d{0,2}" + rf"([{group}{GAPS}]\d\d\d)+"
            number = f"({digits})"
            if kind == "number":
                number = rf"(({digits})([{mark}]\d*)?|\d*[{mark}]\d+)([eE][+-]?\d+)?|[iI]nf(inity)?"
            cleaned = f"translate(@, {literal(mark + chr(0x2212) + group + GAPS)}, '.-')"
            conversion = f"TRY_CAST({cleaned} AS {native})"
            if (kind, mark) == ("number", "."):  # Most numbers need no cleaning, which is slow.
                conversion = f"coalesce(TRY_CAST(@ AS DOUBLE), {conversion})"
            yield Spelling(kind, f"[+\N{MINUS SIGN}-]?({number})", conversion, ("decimal", mark))


def _times() -> Iterator[Spelling]:
    iso = r"\d{4}[-/]\d\d?[-/]\d\d?"
    yield Spelling("date", iso, "TRY_CAST(@ AS DATE)")
    with_seconds = r"regexp_replace(@, '([T ]\d\d?:\d\d)(:[\d.]+)? ?([Z+-].*)$', '\1:00\3')"
    zoned = rf"CASE WHEN regexp_matches(@, ':.*:') THEN regexp_replace(@, ' ([+-])', '\1') ELSE {with_seconds} END"
    conversion = f"CAST(coalesce(TRY_CAST(@ AS TIMESTAMPTZ), TRY_CAST({zoned} AS TIMESTAMPTZ)) AS TIMESTAMP)"
    yield Spelling("timestamp", rf"{iso}([T ]{CLOCK} ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?", conversion)

    slashed = r"\d\d?[/-]\d\d?[/-](\d\d|\d{4})"
    yield from _formatted(slashed, ("%d %m %y", "%d %m %Y"), ("date_order", "dmy"))
    yield from _formatted(slashed, ("%m %d %y", "%m %d %Y"), ("date_order", "mdy"))
    yield from _formatted(r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d", ("%d %m %y", "%d %m %Y"))
    yield from _formatted(r"\d{4}\.\d\d\.\d\d", ("%Y %m %d",))
    yield from _formatted(r"\d\d?[ -][A-Za-z]{3,9}[ -](\d\d|\d{4})|[A-Za-z]{3,9}\.? \d\d?,? \d{4}", NAMED_MONTHS)


def _formatted(pattern: str, days: tuple[str, ...], convention: tuple[str, str] | None = None) -> Iterator[Spelling]:
    spaced = r"regexp_replace(@, '^(\w+)\W+(\w+)\W+(\d+),?', '\1 \2 \3')"
    for kind, clock, clocks in (("date", "", ("",)), ("timestamp", f"(,? {CLOCK}( [AaPp][Mm])?)?", ("", *CLOCKS))):
        formats = ", ".join(literal(day + time) for time in clocks for day in days)
        yield Spelling(kind, f"({pattern}){clock}", f"CAST(try_strptime({spaced}, [{formats}]) AS {kind})", convention)
