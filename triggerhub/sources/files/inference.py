"""Gives each column of text the type that all its values fit, and refuses to choose between two meanings."""

import re
from dataclasses import dataclass

from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.spellings import MISSING, Spelling, spellings
from triggerhub.sources.files.workspace import Workspace, literal
from triggerhub.sources.profiles import TEMPORAL, UNKNOWN
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.tables import plain
from triggerhub.values.errors import suggest

FIRST_VALUES = 20
PHONE = re.compile(r"\+\d[\d ]{8,}")
CHOICES = {"decimal": "decimal to '.' or ','", "date_order": "date_order to dmy or mdy"}


@dataclass(frozen=True)
class Staged:
    """A column of the workspace's table `cells`."""

    name: str
    cell: str
    quoted: bool = False
    """JSON says that its values are strings, so they are no numbers."""


def define_typed(workspace: Workspace, columns: list[Staged], source: SourceSettings, point_is_decimal: bool) -> None:
    names = [column.name for column in columns]
    for name in source.types.keys() - set(names):
        raise SourceError(f"types names the column '{name}', which the source lacks{suggest(name, names)}")
    guesses = [Guess(workspace, column, source) for column in columns]
    # One column that reads only one way settles it for those that read both ways.
    settled = {guess.fitting[0].convention for guess in guesses if len(guess.fitting) == 1}
    if point_is_decimal and ("decimal", ",") not in settled:
        for guess in guesses:
            guess.prefer_decimal_point()
    typed = [guess.decide(settled) for guess in guesses]
    selected = ", ".join(f"{value} AS {column.cell}" for column, (_, value) in zip(columns, typed, strict=True))
    workspace.rows(f"CREATE OR REPLACE TABLE cells AS SELECT {selected} FROM cells")
    workspace.define({each.name: (kind, each.cell) for each, (kind, _) in zip(columns, typed, strict=True)}, "cells")


class Guess:
    def __init__(self, workspace: Workspace, column: Staged, source: SourceSettings) -> None:
        self.workspace = workspace
        self.column = column
        self.wanted = source.types.get(column.name)
        missing = ", ".join(map(literal, ["", *(MISSING if source.null_values is None else source.null_values)]))
        self.trimmed = f"trim({column.cell})"
        self.is_value = f"{self.trimmed} NOT IN ({missing})"
        self.text = f"CASE WHEN {self.is_value} THEN {column.cell} END" if source.null_values else column.cell
        self.first = [value for (value,) in workspace.rows(f"{self._select('true')} LIMIT {FIRST_VALUES}")]
        self.candidates = [spelling for spelling in spellings(source) if self._allows(spelling)]
        self.fitting = self._fitting() if self.first else []

    def prefer_decimal_point(self) -> None:
        """1.234 is a fraction wherever nothing hints at decimal commas. 1,234 stays open."""
        fractions = [each for each in self.fitting if (each.type, each.convention) == ("number", ("decimal", "."))]
        self.fitting = fractions or self.fitting

    def decide(self, settled: set[tuple[str, str] | None]) -> tuple[str, str]:
        """The column's type, and the SQL that gives its values."""
        if not self.fitting:
            return self._untyped()
        chosen, *rivals = [spelling for spelling in self.fitting if spelling.convention in settled] or self.fitting
        for rival in rivals:
            value = self._find(f"{chosen.convert('v')} <> {rival.convert('v')}")
            if value and chosen.convention:
                raise SourceError(
                    f"'{value}' in column {self.column.name} can be read in two ways; "
                    f"set the source's {CHOICES[chosen.convention[0]]}"
                )
        return chosen.type, f"CASE WHEN {self.is_value} THEN {chosen.convert(self.trimmed)} END"

    def _allows(self, spelling: Spelling) -> bool:
        if self.wanted:
            return spelling.type == self.wanted
        return spelling.type in TEMPORAL or not (self.column.quoted or any(map(PHONE.fullmatch, self.first)))

    def _fitting(self) -> list[Spelling]:
        """The plainest spelling that fits every value, and its rival if that does too."""
        fitting: list[Spelling] = []
        for spelling in self.candidates:
            if any(not spelling.convention or spelling.convention == each.convention for each in fitting):
                continue
            if all(re.fullmatch(spelling.pattern, value) for value in self.first) and not self._misfit(spelling):
                fitting.append(spelling)
                if not spelling.convention:
                    break
        return fitting

    def _untyped(self) -> tuple[str, str]:
        name = self.column.name
        if not self.first and self.wanted and self.candidates:
            return self.wanted, self.candidates[0].convert("CAST(NULL AS VARCHAR)")
        if not self.first and not self.wanted:
            ((filled,),) = self.workspace.rows(f"SELECT count({self.text}) FROM cells")
            return "text" if filled else UNKNOWN, self.text
        likely = [
            spelling
            for spelling in self.candidates
            if sum(bool(re.fullmatch(spelling.pattern, value)) for value in self.first) * 2 > len(self.first)
        ]
        if self.wanted and self.candidates:
            return self._forced(self.wanted, (likely or self.candidates)[0])
        if likely and likely[0].pattern != ".+":
            self.workspace.notes.append(f"Column {name} is text because it holds '{self._misfit(likely[0])}'.")
        return "text", self.text

    def _forced(self, kind: str, spelling: Spelling) -> tuple[str, str]:
        """On request, 007 is a number and yes is true."""
        native = {"integer": "BIGINT", "number": "DOUBLE"}.get(kind, kind)
        patterns = {"integer": r"[+-]?\d+(\.0*)?", "number": r"[+-]?[\d.]+", "boolean": ".+"}
        lenient = Spelling(kind, patterns.get(kind, ""), f"TRY_CAST(@ AS {native})")
        if value := self._find(f"NOT {spelling.fits('v')} AND NOT {lenient.fits('v')}"):
            raise SourceError(
                f"'{value}' in column {self.column.name} is not of type {kind}; correct it, or add it to null_values"
            )
        converted = f"coalesce({spelling.convert(self.trimmed)}, {lenient.convert(self.trimmed)})"
        return kind, f"CASE WHEN {self.is_value} THEN {converted} END"

    def _misfit(self, spelling: Spelling) -> str | None:
        return self._find(f"NOT {spelling.fits('v')}")

    def _find(self, condition: str) -> str | None:
        """The first value that meets a condition on `v`."""
        return next((plain(value) for (value,) in self.workspace.rows(f"{self._select(condition)} LIMIT 1")), None)

    def _select(self, condition: str) -> str:
        return f"SELECT v FROM (SELECT {self.trimmed} AS v FROM cells WHERE {self.is_value}) WHERE {condition}"
