import threading

import psycopg
import pytest

from tests.sources.stores import write_table
from tests.support.servers import free_port
from triggerhub.sources import access
from triggerhub.sources.databases.opening import connect
from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError, Stopped
from triggerhub.sources.settings import SourceSettings

DIGITS = " UNION ALL ".join(f"SELECT {digit} AS n" for digit in range(10))
ENDLESS = f"WITH d AS ({DIGITS}) SELECT sum(d.n + d11.n) AS n FROM d, " + ", ".join(f"d AS d{n}" for n in range(12))


def database(url, **keys):
    return SourceSettings.parse({"url": url} | keys)


def test_a_query_is_read_as_written(url):
    table = write_table(url, [{"a": 1, "b": "50%"}, {"a": 2, "b": ":x ?"}, {"a": 3, "b": "z"}])
    source = database("{{ secrets.db }}", query=f"SELECT a * 2 AS twice, b FROM {table} WHERE b IN ('50%', ':x ?');")
    assert access.profile(source, {"db": url}).by_name["twice"].max == 4
    assert access.test_connection(source, {"db": url}) == "The source can be read and has 2 columns: twice, b."
    assert access.fingerprint(source) is None


def test_a_missing_table_is_named(url):
    with pytest.raises(SourceError, match="nowhere"):
        access.test_connection(database(url, table="nowhere"), {})


def test_the_timeout_and_the_stop_flag_end_a_query(url):
    with pytest.raises(SourceError, match="timed out after 200ms"):
        access.profile(database(url, query=ENDLESS, timeout="200ms"), {})
    stop = threading.Event()
    threading.Timer(0.2, stop.set).start()
    with pytest.raises(Stopped):
        access.profile(database(url, query=ENDLESS, timeout="1h"), {}, stop)


def test_a_connection_cannot_write(url):
    source = database(url, table=write_table(url, [{"a": 1}]))
    with pytest.raises(SourceError, match=r"(?i)read.?only"), connect(source, {}, Deadline(source.timeout)) as table:
        table.rows(f"DELETE FROM {source.table}")
    assert access.profile(source, {}).row_count == 1


def test_postgresql_is_read_only_and_knows_schemas_and_types(postgres):
    url = postgres.new_database()
    with psycopg.connect(url) as connection:
        connection.execute("""
            CREATE SEQUENCE counter; CREATE SCHEMA shop;
            CREATE TABLE shop."My.Orders" AS SELECT 1.50::numeric AS price, 'NaN'::real AS lost, '{}'::json AS extra,
                gen_random_uuid() AS key, '2024-01-01 02:00+02'::timestamptz AS at, ARRAY[1] AS list""")
    price, lost, extra, key, at, array = access.profile(database(url, table='shop."My.Orders"'), {}).columns
    assert (price.max, lost.nulls, extra.type, key.distinct, array.type) == (1.5, 1, "other", 1, "other")
    assert at.min == "2024-01-01T00:00:00Z"
    with pytest.raises(SourceError, match="read-only"):
        access.profile(database(url, query="SELECT nextval('counter')"), {})


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_database_that_is_down_is_named_without_its_secret(scheme):
    secret = f"{scheme}://me:hunter2@127.0.0.1:{free_port()}/shop"
    with pytest.raises(SourceError, match=r"cannot connect.*refused") as caught:
        access.profile(database("{{ secrets.db }}", table="t"), {"db": secret})
    assert "hunter2" not in str(caught.value)


def test_a_password_may_hold_any_character(mariadb):
    password = "p@ss/w:rd#?%41"
    table = write_table(mariadb.url(), [{"a": 1}])
    with mariadb.connect() as connection, connection.cursor() as cursor:
        cursor.execute("CREATE USER reader@localhost IDENTIFIED BY %s", [password])
        cursor.execute("GRANT SELECT ON test.* TO reader@localhost")
    source = database(mariadb.url().replace("root", "reader:{{ secrets.pw }}"), table=table)
    assert access.profile(source, {"pw": password}).row_count == 1
    with pytest.raises(SourceError, match=r"Access denied for user '\*\*\*'"):
        access.profile(source, {"pw": "reader"})


@pytest.mark.parametrize(
    ("secrets", "cause"),
    [
        ({}, "the secret 'db' is not set"),
        ({"db": "hunter2"}, "does not look like"),
        ({"db": "postgresql://me:x@hunter2@127.0.0.1/shop"}, "%40"),
        ({"db": "oracle://me:hunter2@127.0.0.1/shop"}, "must start with"),
    ],
)
def test_a_bad_url_is_explained_but_not_shown(secrets, cause):
    with pytest.raises(SourceError, match=cause) as caught:
        access.profile(database("{{ secrets.db }}", table="t"), secrets)
    assert "hunter2" not in str(caught.value)


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(SourceError, match="no SQLite file"):
        access.profile(database("sqlite:///shop.db", table="t").anchored(tmp_path), {})
    assert not list(tmp_path.iterdir())
