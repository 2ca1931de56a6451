import uuid
from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest
import sqlalchemy as sa

from tests.support.servers import Postgres, need
from triggerhub.models import Poll, PollNote
from triggerhub.sources.databases.ordered import as_json
from triggerhub.triggers import row_scan

pytestmark = pytest.mark.django_db(transaction=True)
SERVERS = pytest.mark.parametrize("url", ["postgresql", "mariadb"], indirect=True)


class Orders:
    """A table of the user's, with a trigger on it."""

    def __init__(self, url, watcher):
        self.url, self.watcher, self.look = url, watcher, watcher.look
        driver = url.replace("postgresql:", "postgresql+psycopg:").replace("mariadb:", "mariadb+pymysql:")
        self.engine = sa.create_engine(driver, poolclass=sa.NullPool)
        self.table = sa.Table(
            f"orders_{uuid.uuid4().hex}",
            sa.MetaData(),
            sa.Column("id", sa.Integer, primary_key=True),
            sa.Column("name", sa.Text),
            sa.Column("updated_at", sa.DateTime, index=True),
            sqlite_autoincrement=True,
        )
        self.table.create(self.engine)

    def watch(self, source=frozendict(), **keys):
        source = {"url": self.url, "table": self.table.name, **source}
        trigger = {"type": "rows", "source": "orders", "map": {"it": "$.name"}, **keys}
        self.watcher.define(trigger, sources={"orders": source})
        return self.look()

    def now(self, **shift):
        return self.watcher.hub.clock.time.replace(tzinfo=None, microsecond=0) + timedelta(**shift)

    def add(self, *names, within=None, **columns):
        rows = [{"name": str(name), "updated_at": self.now(), **columns} for name in names]
        if within:
            return within.execute(self.table.insert(), rows)
        return self.run(self.table.insert(), rows)

    def change(self, name, to):
        self.run(self.table.update().where(self.table.c.name == name).values(name=to, updated_at=self.now()))

    def run(self, *statement):
        with self.engine.begin() as connection:
            connection.execute(*statement)

    def rest(self):
        """Long enough for the floor to rise as far as it can."""
        return [name for _ in range(5) for name in self.look("2m")]

    @property
    def cursor(self):
        return Poll.cursor_of(self.watcher.hub.trigger("t"))


@pytest.fixture
def orders(url, watcher):
    return Orders(url, watcher)


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(row_scan, "PAGE", 3)
    monkeypatch.setattr(row_scan, "NOTED_AT_START", 4)
    monkeypatch.setattr(row_scan, "MOST_TIDIED", 8)


def test_each_new_row_fires_once_and_those_at_the_start_are_on_record(orders, small_pages):
    orders.add(*range(10))
    assert orders.watch() == []
    (decision,) = orders.watcher.hub.decisions("t")
    assert (decision.counter, decision.message) == ("skipped.existing", "Skipped 10 rows that existed at the start.")
    orders.add("a", "b")
    orders.change("9", "changed")
    assert (orders.look(), orders.rest()) == (["a", "b"], [])
    assert (len(orders.watcher.hub.decisions("t")), PollNote.objects.count()) == (3, 0)
    orders.add("c")
    assert orders.look("3d") == ["c"]


def test_existing_rows_run_in_pages_though_they_share_one_cursor_value(orders, small_pages):
    orders.add(*(names := [str(number) for number in range(10)]))
    assert orders.watch(cursor="updated_at", existing="run") == names
    orders.add("same second", updated_at=orders.now(seconds=-5))
    assert (orders.look(), orders.rest()) == (["same second"], [])


def test_with_a_cursor_each_change_fires(orders):
    assert orders.watch(cursor="updated_at") == []
    orders.add("a", "b")
    assert orders.look() == ["a", "b"]
    orders.change("a", "a2")
    assert (orders.look(), orders.rest()) == (["a2"], [])
    orders.change("b", "b2")
    orders.run(orders.table.delete().where(orders.table.c.name == "a2"))
    assert (orders.look(), orders.rest()) == (["b2"], [])


@SERVERS
@pytest.mark.parametrize("keys", [{}, {"cursor": "updated_at"}], ids=["id", "cursor"])
def test_a_transaction_that_commits_long_after_later_ones(orders, keys):
    orders.watch(**keys)
    with orders.engine.connect() as slow, orders.engine.connect() as doomed:
        orders.add("slow", within=slow)
        orders.add("rolled back", within=doomed)
        orders.look()
        orders.add("quick")
        assert (orders.look(), orders.rest()) == (["quick"], [])
        assert orders.watcher.shown["details"]["open_transactions"] == 2
        doomed.rollback()
        orders.add("next")
        assert orders.rest() == ["next"]
        slow.commit()
    assert orders.look() == ["slow"]
    assert (orders.rest(), orders.rest(), PollNote.objects.count()) == ([], [], 0)


@pytest.mark.parametrize("url", ["postgresql"], indirect=True)
def test_a_transaction_that_has_not_written_yet_counts_even_for_an_account_that_only_reads(orders):
    reader = f"reader_{uuid.uuid4().hex}"
    orders.run(sa.text(f"CREATE ROLE {reader} LOGIN; GRANT SELECT ON {orders.table.name} TO {reader}"))
    orders.watch({"url": orders.url.replace("postgres@", f"{reader}@")}, cursor="updated_at")
    with orders.engine.connect() as slow:
        slow.execute(sa.select(1))
        began = orders.now()  # What its now() gives from here on.
        orders.look()
        orders.add("quick")
        assert orders.rest() == ["quick"]
        orders.add("slow", within=slow, updated_at=began)
        slow.commit()
    assert orders.look() == ["slow"]


def test_a_prepared_transaction_is_still_open(watcher):
    need(Postgres.program)
    server = Postgres()
    server.options += " -c max_prepared_transactions=1"
    with server:
        orders = Orders(server.url(), watcher)
        orders.watch()
        with orders.engine.connect() as slow:
            two_phases = slow.begin_twophase()
            orders.add("slow", within=slow)
            orders.add("quick")
            assert orders.rest() == ["quick"]
            two_phases.prepare()
            assert orders.rest() == []
            two_phases.commit()
        assert orders.look() == ["slow"]


@pytest.mark.parametrize("url", ["mariadb"], indirect=True)
def test_without_the_privilege_to_see_transactions_the_look_back_holds(orders):
    reader = f"r{uuid.uuid4().hex[:20]}"
    orders.run(sa.text(f"GRANT SELECT ON test.* TO {reader}@localhost IDENTIFIED BY ''"))
    orders.watch({"url": orders.url.replace("root@", f"{reader}@")}, look_back="10m")
    with orders.engine.connect() as slow:
        orders.add("slow", within=slow)
        orders.add("quick")
        assert orders.look() + orders.look("4m") + orders.look("4m") == ["quick"]
        slow.commit()
    assert (orders.rest(), orders.watcher.error) == (["slow"], "")
    assert orders.watcher.shown["details"]["knows_transactions"] is False


@SERVERS
def test_a_transaction_that_is_open_at_the_start(orders):
    with orders.engine.connect() as slow:
        orders.add("slow", within=slow)
        orders.add("existing")
        assert orders.watch() == []
        slow.commit()
    assert orders.look() == ["slow"]


def test_a_date_in_the_future_hides_no_other_row(orders):
    orders.watch(cursor="updated_at")
    orders.add("typo", updated_at=orders.now(days=9000))
    assert orders.rest() == ["typo"]
    orders.add("ordinary")
    assert orders.rest() == ["ordinary"]


@pytest.mark.parametrize("url", ["postgresql"], indirect=True)
@pytest.mark.parametrize("seed", range(4))
def test_whatever_the_order_of_commits_each_committed_row_fires_once(orders, small_pages, seed):
    random, hub = Random(seed), orders.watcher.hub
    orders.watch(**{"cursor": "updated_at"} if seed % 2 else {})
    writers = {orders.engine.connect(): [] for _ in range(3)}
    committed = []
    for step in range(120):
        writer = random.choice(list(writers))
        match random.choice(["add"] * 3 + ["commit", "rollback", "poll", "poll", "poll"]):
            case "add":
                orders.add(*(names := [f"{step}.{n}" for n in range(random.randint(1, 4))]), within=writer)
                writers[writer] += names
            case "poll":  # One page only, so that commits also fall within a scan.
                hub.jump(random.choice(["5s", "2m"]))
                hub.tick()
                hub.poll()
            case end:
                getattr(writer, end)()
                committed += writers[writer] if end == "commit" else []
                writers[writer] = []
    for writer in writers:
        writer.close()
    assert sorted(orders.rest()) == sorted(committed)
    assert orders.cursor["floor"]


def test_a_query_and_a_condition(orders):
    query = f"SELECT id AS number, upper(name) AS name FROM {orders.table.name} WHERE name LIKE 'a%'"
    orders.watch({"table": None, "query": query, "where": "name <> 'AB'"}, id="number")
    orders.add("aa", "ab", "b")
    assert orders.look() == ["AA"]


def test_an_edit_keeps_its_place_unless_it_reads_something_else(orders):
    orders.watch(existing="run")
    orders.add("a")
    assert orders.watch(existing="run", every="1s") == ["a"]
    assert orders.watch({"where": "id > 0"}, existing="run") == []
    assert orders.watch(cursor="updated_at") == []
    other = Orders(orders.url, orders.watcher)
    other.add("b")
    assert other.watch(cursor="updated_at", existing="run") == ["b"]


def test_the_payload_is_the_whole_row(orders):
    orders.add(long := "é" * 5000, updated_at=(at := orders.now()))
    source = {"url": orders.url, "table": orders.table.name}
    trigger = {"type": "rows", "source": "orders", "existing": "run", "map": {"it": "$"}}
    orders.watcher.define(trigger, {"type": "object"}, sources={"orders": source})
    (row,) = orders.look()
    assert (row["id"], row["name"], row["updated_at"][:19].replace(" ", "T")) == (1, long, at.isoformat())


def test_values_that_json_lacks():
    exact = Decimal("12345678901234567890.12")
    values = [Decimal("19.90"), Decimal(10**20), exact, b"\x00\xff", uuid.UUID(int=1), {"a": [float("inf")]}]
    assert as_json(values) == [19.9, 10**20, str(exact), "00ff", str(uuid.UUID(int=1)), {"a": ["inf"]}]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"cursor": "updated"}, "there is no column 'updated'"),
        ({"id": "name"}, "name holds values such as 'a', which do not tell which rows are new"),
        ({"id": "name", "cursor": "updated_at"}, "name is missing or repeated"),
    ],
)
def test_columns_that_cannot_serve_are_a_failed_check(orders, keys, cause):
    orders.add("a", "a")
    assert orders.watch(**keys) == []
    assert cause in orders.watcher.error


def test_rows_without_a_cursor_value_are_pointed_out(orders):
    orders.watch(cursor="updated_at")
    orders.add("a", updated_at=None)
    assert orders.look() == []
    assert "Some rows have no updated_at" in orders.watcher.shown["details"]["recent_checks"][0]["message"]
    orders.change("a", "dated")
    assert orders.look() == ["dated"]
