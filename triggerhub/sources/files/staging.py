"""Loads cells of text into a table of typed columns, as a rule in one scan."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass

import duckdb

from triggerhub.sources.errors import SourceError
from triggerhub.sources.files.amounts import first_amount
from triggerhub.sources.files.inference import FIRST_VALUES, Guess, UnreadableError
from triggerhub.sources.files.spellings import spellings
from triggerhub.sources.files.survey import Survey
from triggerhub.sources.files.workspace import NARROW, Workspace
from triggerhub.sources.settings import SourceSettings
from triggerhub.sources.tables import plain
from triggerhub.values.errors import suggest

type Conversion = Callable[[str], str]
"""From SQL for a cell to SQL for its value."""

HEAD_ROWS = 500
MOST_SCANS = 4
MOST_THREADS = 4  # Each reads the file into buffers of its own.
CAST = re.compile(r"TRY_CAST\(c\d+ AS \w+\)")
MISFIT = re.compile(r"^Invalid Input Error: misfit in (\w+)")


@dataclass(frozen=True)
class Staged:
    name: str
    cell: str
    """What SQL calls it while it is loaded."""
    quoted: bool = False
    """JSON says that its values are strings, so they are no numbers."""
    is_json: bool = False
    """Its cells are JSON values and not yet text."""

    def text(self, cell: str) -> str:
        return f"({cell} ->> '$')" if self.is_json else cell

    def checked(self, guess: Guess) -> Conversion:
        return lambda cell: guess.checked(self.text(cell), cell, f"error('misfit in {cell}')")


class Stage:
    def __init__(
        self,
        workspace: Workspace,
        source: SourceSettings,
        locate: Callable[[str, str], str | None] = lambda *_: None,
        point_is_decimal: bool = True,
    ) -> None:
        """`locate` gives the line and file in which a column holds a value."""
        self.workspace = workspace
        self.source = source
        self.locate = locate
        self.point_is_decimal = point_is_decimal
        self.settled: set[tuple[str, str] | None] = set()
        workspace.as_number = self._as_number

    def load(self, origin: str, columns: list[Staged]) -> None:
        """Guess each type from the first rows, and check every other value against it while loading."""
        if not columns:
            self.workspace.define({}, "")
            return
        names = [column.name for column in columns]
        for name in self.source.types.keys() - set(names):
            raise SourceError(f"types names the column '{name}', which the source lacks{suggest(name, names)}")
        self.workspace.make_room(len(columns), MOST_THREADS)
        texts: dict[str, Conversion] = {column.cell: column.text for column in columns}
        self._create("cells", texts, f"(FROM {origin} LIMIT {HEAD_ROWS})")
        guesses = self._guess("cells", columns)
        converted: Collection[str] = ()
        if self.workspace.rows("SELECT count(*) FROM cells") == [(HEAD_ROWS,)]:
            # A column stays undecided if its first rows have too few values, or ambiguous ones.
            known = {cell: guess for cell, guess in guesses.items() if len(guess.first) == FIRST_VALUES}
            converted = self._load_checked(origin, columns, known)
            closed = {cell for cell, guess in known.items() if cell in converted or not guess.fitting}
            guesses |= self._guess("cells", [column for column in columns if column.cell not in closed])

        types = self._decide("cells", guesses)
        left = {cell: guess.value for cell, guess in guesses.items() if cell not in converted}
        if any(value("v") != "v" for value in left.values()):
            self._create("cells", {cell: left.get(cell, str) for cell in texts}, "cells")
        self.workspace.define({column.name: (types[column.cell], column.cell) for column in columns}, "cells")

    def convert(self, name: str, origin: str, kind: str) -> str:
        """SQL that reads a column of text, which is loaded already, as another type."""
        return self._converted(self._guess_one(name, origin, kind))

    def _load_checked(self, origin: str, columns: list[Staged], guesses: dict[str, Guess]) -> Collection[str]:
        """Load every row, and return the columns that were converted. One with a value that does not fit stays text."""
        texts: dict[str, Conversion] = {column.cell: column.text for column in columns}
        sure = {cell: guess for cell, guess in guesses.items() if len(guess.fitting) == 1}
        checked = {column.cell: column.checked(sure[column.cell]) for column in columns if column.cell in sure}
        for _ in range(MOST_SCANS - 1):
            try:
                self._create("cells", texts | checked, origin)
            except duckdb.InvalidInputException as error:
                if not (found := MISFIT.search(str(error))):
                    raise
                if not checked.pop(found[1], None):  # Columns of a wide file share their SQL, so none is named.
                    break
            else:
                return checked.keys()
        self._create("cells", texts, origin)
        return ()

    def _as_number(self, name: str) -> str | None:
        guess = self._guess_one(name, self.workspace.all_rows, "number")
        fits_amounts = guess.fitting and guess.fitting[0] not in spellings(self.source)
        return self._converted(guess) if fits_amounts or first_amount(guess.first) else None

    def _converted(self, guess: Guess) -> str:
        self._decide("one_column", {"cell": guess})
        return guess.value(self.workspace.dialect.quote(guess.name))

    def _guess_one(self, name: str, origin: str, kind: str) -> Guess:
        column = self.workspace.dialect.quote(name)
        self.workspace.rows(f"CREATE OR REPLACE TABLE one_column AS SELECT {column} AS cell FROM {origin}")
        return self._guess("one_column", [Staged(name, "cell")], kind)["cell"]

    def _create(self, table: str, conversions: dict[str, Conversion], origin: str) -> None:
        values = {cell: convert(cell) for cell, convert in conversions.items()}
        if len(values) > NARROW:
            # DuckDB reserves memory for each part of an expression, so columns that convert alike share one.
            alike = defaultdict(list)
            for cell, convert in conversions.items():
                if values[cell] != cell:
                    alike[convert("v")].append(cell)
            lists = ["*"]
            for number, (value, cells) in enumerate(alike.items()):
                lists.append(f"list_transform([{', '.join(cells)}], lambda v: {value}) AS list_{number}")
                values |= {cell: f"list_{number}[{place}]" for place, cell in enumerate(cells, 1)}
            origin = f"(SELECT {', '.join(lists)} FROM {origin})"
        else:
            # A cast is named twice, to test it and to use it, but should be computed once.
            casts = {cell: found[0] for cell, value in values.items() if (found := CAST.search(value))}
            values |= {cell: values[cell].replace(cast, f"{cell}_cast") for cell, cast in casts.items()}
            named = "".join(f", {cast} AS {cell}_cast" for cell, cast in casts.items())
            origin = f"(SELECT *{named} FROM {origin})"
        selected = ", ".join(f"{value} AS {cell}" for cell, value in values.items())
        self.workspace.rows(f"CREATE OR REPLACE TABLE {table} AS SELECT {selected} FROM {origin}")

    def _guess(self, table: str, columns: list[Staged], kind: str | None = None) -> dict[str, Guess]:
        survey = Survey(self.workspace, table, self.source)
        first = survey.first_values([column.cell for column in columns], FIRST_VALUES)
        guesses = {
            each.cell: Guess(
                each.name, first.get(each.cell), self.source, kind or self.source.types.get(each.name), each.quoted
            )
            for each in columns
        }
        survey.answer({cell: guess.try_spellings() for cell, guess in guesses.items()})
        return guesses

    def _decide(self, table: str, guesses: dict[str, Guess]) -> dict[str, str]:
        # A column with only one reading decides the convention for the ambiguous columns.
        self.settled |= {guess.fitting[0].convention for guess in guesses.values() if len(guess.fitting) == 1}
        if self.point_is_decimal and ("decimal", ",") not in self.settled:
            for guess in guesses.values():
                guess.prefer_decimal_point()
        try:
            survey = Survey(self.workspace, table, self.source)
            survey.answer({cell: guess.decide(self.settled) for cell, guess in guesses.items()})
        except UnreadableError as error:
            column, value, fault = error.args
            place = self.locate(column, value) or self.source.path
            raise SourceError(f"{place}: '{plain(value)}' in column {column} {fault}") from None
        self.workspace.notes += [guess.note for guess in guesses.values() if guess.note]
        return {cell: guess.type for cell, guess in guesses.items()}
