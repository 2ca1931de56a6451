"""Recognises a row of units, such as kg and EUR, between a grid's header and its data."""

import re
from itertools import zip_longest

from triggerhub.sources.files.spellings import MISSING
from triggerhub.sources.settings import SourceSettings

NUMBER = re.compile(r"\W*\d")
NO_UNIT = re.compile(r"|-+|\[.*\]|\(.*\)|units?:?", re.IGNORECASE)  # What such a row has above a column of text.
ROWS_COMPARED = 20


def first_unit(rows: list[list[str]], source: SourceSettings) -> str | None:
    """A cell of the first row that names a unit, if that row has no number where the later rows have only numbers."""
    missing = {"", *(MISSING if source.null_values is None else source.null_values)}
    above_numbers: list[str] = []
    above_text: list[str] = []
    for column in zip_longest(*rows[:ROWS_COMPARED], fillvalue=""):
        top, *below = map(str.strip, column)
        if NUMBER.match(top):
            return None
        values = [value for value in below if value not in missing]
        (above_numbers if values and all(map(NUMBER.match, values)) else above_text).append(top)
    words = [top for top in above_numbers if top not in missing]
    if len(set(words)) > 1:
        return words[0]
    # One word, or a dash for "no unit", could be a gap in a row of data, which would name something in its text.
    if all(map(NO_UNIT.fullmatch, above_text)):
        return next(iter(words), "-" if "-" in above_numbers and not source.null_values else None)
    return None
