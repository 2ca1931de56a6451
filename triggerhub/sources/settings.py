"""What users say about a source, and about how much change matters."""

import glob
import io
import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, field_validator, model_validator

from triggerhub.sources.errors import SourceError
from triggerhub.sources.stores.globs import Glob
from triggerhub.sources.stores.settings import Location, Storage, absolute, check_storage, is_remote
from triggerhub.values.durations import Duration
from triggerhub.values.placeholders import PLACEHOLDER, names_in, secrets_in
from triggerhub.values.settings import Misplaced, Settings, policy

ColumnType = Literal["integer", "number", "boolean", "text", "date", "timestamp"]
Format = Literal["csv", "tsv", "parquet", "json", "jsonl", "xlsx"]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]

PASSWORD = re.compile(r"://[^:/]*:(?P<before_host>.+)@|[?&](?:ssl)?pass(?:wor|w)?d=(?P<in_query>[^&]+)", re.IGNORECASE)
RELATIVE_SQLITE = re.compile(r"(sqlite(?:\+\w+)?:///)(?!/|\{\{)")
DATABASE_KEYS = {"url", "table", "query", "where", "sample", "timeout", "description"}


def explained(cause: str) -> WrapValidator:
    """One message for a union, in place of one for each of its members."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValueError:
            raise ValueError(cause) from None

    return WrapValidator(validate)


Sample = Annotated[
    Annotated[int, Field(ge=100)] | Annotated[float, Field(gt=0, lt=1)],
    explained("must be a number of rows from 100 up, or a share between 0 and 1"),
]
Threshold = Annotated[
    Annotated[float, Field(ge=0, strict=True)] | Literal[False],
    Field(union_mode="left_to_right"),  # Otherwise 0 would be read as false.
    explained("must be a number from 0 up, or false"),
]


class SourceSettings(Settings):
    description: str = ""
    """What the data is, for people."""
    path: Location | None = None
    """A file or a glob, also under s3://, gs://, az:// or sftp://: CSV, TSV, Parquet, JSON, JSON Lines or xlsx."""
    storage: Storage = {}
    """Options for the store of a URL, such as key, secret and endpoint_url. Values may be {{ secrets.name }}."""
    url: Text | None = None
    """A SQLAlchemy URL of SQLite, PostgreSQL, MariaDB or MySQL. Write it, or its password, as {{ secrets.name }}."""
    table: Text | None = None
    """The table or view to read, as name or schema.name."""
    query: Text | None = None
    """A SELECT to read, in place of a table."""
    where: Text | None = None
    """A SQL condition; only rows that meet it are read."""
    sample: Sample | None = None
    """Rows, or a share of them, to take distributions from. Also spares the checksum of every row."""
    timeout: Duration = timedelta(minutes=5)
    """How long one profile or validation may take."""
    settle: Duration = timedelta(seconds=1)
    """How long a file must stay unchanged to count as completely written."""
    format: Format | None = None
    """The files' format. Left out, their extension tells."""
    encoding: Text = "utf-8"
    """The encoding of text files, such as cp1252 or utf-16."""
    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    """The character between values. Left out: comma, semicolon, tab or bar, whichever fits."""
    header_row: Annotated[int, Field(ge=0)] | None = None
    """The line that holds the column names, from 1; 0 if none does. Left out, the first below any title."""
    unit_rows: Annotated[int, Field(ge=0, le=50)] | None = None
    """How many rows right below the header, such as units, are not data. Left out, a row of units is refused."""
    footer_rows: Annotated[int, Field(ge=0)] | None = None
    """How many rows at the end, such as totals, are not data. Left out, a last row named Total is refused."""
    pad_short_rows: bool = False
    """Take the values that a row lacks at its end as missing, instead of refusing the file."""
    sheet: Text | None = None
    """The sheet of a workbook. Left out, the only visible one that holds a table."""
    records: Text | None = None
    """The key under which a JSON document lists its rows. Left out, its only list of objects."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Left out, the values tell."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 01/02/2024 starts with the day or the month. Left out, the values tell."""
    date_format: Text | None = None
    """A strptime format for dates in an unusual spelling, such as %Y%m%d."""
    latest_year: Annotated[int, Field(ge=1000, le=9999)] | None = None
    """The latest year that two digits, as in 4/23/58, can mean. Left out, twenty years from now."""
    null_values: list[str] | None = None
    """The words that mean "missing" in every column. Left out: NA, N/A, NULL and the like, except in text."""
    types: dict[str, ColumnType] = {}
    """The types of columns, by name. For the others, the values tell."""

    @field_validator("url")
    @classmethod
    @policy
    def _keep_passwords_in_secrets(cls, url: str | None) -> str | None:
        for name in names_in(url):
            if not name.startswith("secrets."):
                raise ValueError(f"'{name}' is unknown here; only {{{{ secrets.name }}}} is filled in")
        if any(not PLACEHOLDER.fullmatch(found[1] or found[2]) for found in PASSWORD.finditer(url or "")):
            raise ValueError("holds a password; store it as a secret and write {{ secrets.name }} in its place")
        if url and "://" not in url and not PLACEHOLDER.match(url):
            raise ValueError("must look like postgresql://user@host/database or sqlite:///file.db")
        return url

    @field_validator("encoding")
    @classmethod
    def _know_encoding(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"'{encoding}' is not an encoding; try utf-8, cp1252 or utf-16") from None
        return encoding

    @model_validator(mode="after")
    def _name_one_data_set(self) -> Self:
        if bool(self.path) == bool(self.url):
            raise Misplaced("path", "give either a path, or a url with a table or a query")
        if self.url and bool(self.table) == bool(self.query):
            raise Misplaced("table", "a url needs either a table or a query")
        if self.path and (self.table or self.query):
            raise Misplaced("table" if self.table else "query", "needs a url; to filter a file, use where")
        if self.url:
            for key in self.model_dump(exclude_defaults=True).keys() - DATABASE_KEYS:
                raise Misplaced(key, "applies only to files")
        check_storage(self.path, self.storage)
        if self.timeout <= (self.settle if self.path else timedelta(0)):
            raise Misplaced("timeout", "must be longer than settle" if self.path else "must be longer than 0s")
        return self

    @property
    def secret_names(self) -> set[str]:
        return secrets_in([self.url, self.storage])

    def narrowed(self, file: str) -> Self:
        """The same source with only one of its files, named in full or from the folder of its glob."""
        if not self.path:
            raise SourceError("the source is a database, so there is no file to pick")
        own = Glob(absolute(self.path))
        path = file if file.startswith("/") or is_remote(file) else own.folder + file
        if path != self.path and (not own.holds(path) or "\0" in path):
            raise SourceError(f"{file} is not one of the source's files, which are {self.path}")
        start = f"{own.scheme}://{own.host}" if own.scheme else ""
        return self.model_copy(update={"path": start + glob.escape(path.removeprefix(start))})

    def anchored(self, folder: Path) -> Self:
        """The same source, with a relative path or SQLite file taken to start at `folder`."""
        folder = folder.absolute()
        if self.path and not is_remote(self.path):
            start = Path(glob.escape(str(folder))) if glob.has_magic(self.path) else folder
            return self.model_copy(update={"path": str(start / os.path.expanduser(self.path))})  # noqa: PTH111
        if self.url and (prefix := RELATIVE_SQLITE.match(self.url)):
            return self.model_copy(update={"url": f"{prefix[1]}{folder}/{self.url[prefix.end() :]}"})
        return self


class Thresholds(Settings):
    row_count: Threshold = 0.05
    """The relative change in rows that fires; from zero rows, any does. false turns it off."""
    null_rate: Threshold = 0.05
    """The absolute change in a column's share of nulls that fires. false turns it off."""
    schema_: bool = Field(default=True, alias="schema")
    """Whether an added, removed or retyped column fires."""
    distribution: Threshold = 0.2
    """The population stability index that fires, if it is also beyond chance. false turns it off."""
