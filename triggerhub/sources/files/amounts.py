"""Money and percentages, as spreadsheets write them: $1,200, 85,50 €, (85.00) and 12.5%."""

import re
from collections.abc import Iterator

from triggerhub.sources.files.spellings import GAPS, TO_ASCII, Spelling
from triggerhub.sources.files.workspace import literal
from triggerhub.sources.settings import SourceSettings

CODES = "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|KRW|SGD|HKD|TRY"
UNIT = rf"%|[A-Z]{{0,2}}\$|[€£¥￥₹₩₽₺₪₫₱฿]|{CODES}|kr\.?|zł|Kč|Ft|Fr\."
SPACE = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]*"
MINUS = "[\N{MINUS SIGN}-]"


def amounts(first: list[str], source: SourceSettings) -> Iterator[Spelling]:
    """Spellings with the unit of a column's first values, so that a column of mixed currencies fits none."""
    unit = _unit(first)
    for kind, native in (("integer", "BIGINT"), ("number", "DOUBLE")):
        for mark, group in (".,", ",."):
            if source.decimal not in (None, mark) or (unit, kind) == ("%", "integer"):
                continue
            whole = rf"(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}([{group}{GAPS}]\d\d\d?)*[{group}{GAPS}]\d\d\d)"
            number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)" if kind == "number" else f"{whole}([{mark}]0+)?"
            digits = f"replace(regexp_replace(replace(@, {literal(unit)}, ''), '[^0-9{mark}]', '', 'g'), '{mark}', '.')"
            size = f"TRY_CAST('0' || {digits} || '{'e-2' if unit == '%' else ''}' AS {native})"
            conversion = f"CASE WHEN regexp_matches(@, '[(]|{MINUS}') THEN 0 - {size} ELSE {size} END"
            yield Spelling(kind, _pattern(number, unit), conversion, ("decimal", mark))


def first_amount(first: list[str]) -> str | None:
    """If most of the values are numbers, the first with a unit, or with an accountant's brackets or final minus."""
    unit = _unit(first)
    pattern = _pattern(rf"[.,]?\d[\d.,{GAPS}]*", unit)
    numbers = [value for each in first if re.fullmatch(pattern, value := each.translate(TO_ASCII))]
    marked = (value for value in numbers if (unit and unit in value) or value.startswith("(") or value.endswith("-"))
    return next(marked, None) if len(numbers) * 2 > len(first) else None


def _unit(first: list[str]) -> str:
    return next((found[0] for value in first if (found := re.search(UNIT, value.translate(TO_ASCII)))), "")


def _pattern(number: str, unit: str) -> str:
    if unit == "%":  # A bare 40 among percentages could mean 40% or 4,000%.
        return rf"([+]|{MINUS})?({number}{SPACE}%|%{number})|\({number}{SPACE}%\)|\({number}\)%|0"
    sign = re.escape(unit)
    amount = f"({sign}{SPACE})?{number}|{number}{SPACE}{sign}"
    negative = rf"{MINUS}{SPACE}{number}|\({SPACE}{number}\)|{number}{MINUS}"
    zero = f"|{sign}{SPACE}-|-{SPACE}{sign}" if unit else ""  # The accounting format writes zero as a dash.
    return rf"([+]|{MINUS})?{SPACE}({amount})|\(({amount})\)|({sign}{SPACE})?({negative}){zero}"
