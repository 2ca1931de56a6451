"""From a source's URL to an open table, with no secret in any error."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import quote, unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from triggerhub.sources.databases.base import Database
from triggerhub.sources.databases.mysql import MySQL
from triggerhub.sources.databases.postgresql import PostgreSQL
from triggerhub.sources.databases.sqlite import SQLite
from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.settings import PASSWORD, SourceSettings
from triggerhub.sources.tables import Table, enclosed
from triggerhub.values.masking import Masker
from triggerhub.values.placeholders import PLACEHOLDER, secrets_in

KINDS: dict[str, type[Database]] = {
    "sqlite": SQLite,
    "postgresql": PostgreSQL,
    "postgres": PostgreSQL,
    "mariadb": MySQL,
    "mysql": MySQL,
}
REFUSED_BY_DRIVER = (TypeError, ValueError, OverflowError)  # An unknown option in the URL, or a value out of range.


@contextmanager
def open_database(source: SourceSettings, secrets: Mapping[str, str], deadline: Deadline) -> Iterator[Table]:
    with connect(source, secrets, deadline) as table:
        table.describe()
        yield table


@contextmanager
def connect(source: SourceSettings, secrets: Mapping[str, str], deadline: Deadline) -> Iterator[Database]:
    """Connect without looking up the column types, which can take a scan."""
    address = _fill(source.url or "", secrets)
    url = _parse(address)
    kind = KINDS[url.get_backend_name()]
    doing = "cannot connect to the database"
    try:
        with kind.engine(url, source.timeout.total_seconds()).connect() as connection:
            doing = "the database refused the query"
            table = kind(connection, deadline)
            with deadline.interrupting(table.interrupt):
                table.begin()
                table.relation = enclosed(source.query) if source.query else _table_name(table, source.table or "")
                yield table
            with suppress(SQLAlchemyError):  # All is read, so a connection lost now is no failure.
                connection.close()
    except (SQLAlchemyError, SourceError, *REFUSED_BY_DRIVER) as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error)
        hidden = [secrets[name] for name in secrets_in(source.url)]
        hidden += [unquote(found[1] or found[2]) for found in PASSWORD.finditer(address)]
        cause = Masker(hidden).mask(cause).strip().partition("\n")[0]
        raise SourceError(cause if isinstance(error, SourceError) else f"{doing}: {cause}") from None


def _fill(template: str, secrets: Mapping[str, str]) -> str:
    for name in secrets_in(template) - secrets.keys():
        raise SourceError(f"the secret '{name}' is not set")

    def value(found: re.Match[str]) -> str:
        secret = secrets[found[1].removeprefix("secrets.")]
        is_credential = "@" in template[found.end() :] or "?" in template[: found.start()]
        return quote(secret, safe="") if is_credential else secret.strip()

    return PLACEHOLDER.sub(value, template)


def _parse(address: str) -> URL:
    try:
        url = make_url(address)
    except ArgumentError, ValueError:
        raise SourceError("the url does not look like postgresql://user:password@host:port/database") from None
    if "@" in (url.host or ""):  # The rest of the password would show in the driver's complaint about the host.
        raise SourceError("the url's password holds an @; write it as %40")
    if url.get_backend_name() not in KINDS:
        raise SourceError(f"the url must start with one of {', '.join(KINDS)}")
    return url


def _table_name(table: Database, name: str) -> str:
    """Quote a table name. A dot separates schema and table, except inside double quotes."""
    parts = [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|([^.]+)', name)]
    if len(parts) == 1 and table.default_schema:
        parts.insert(0, table.default_schema)
    return ".".join(map(table.dialect.quote, parts))
