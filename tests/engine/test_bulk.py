import pytest
from django.db import connection

from triggerhub.models import Decision, Execution, Trigger, bulk


@pytest.mark.parametrize("model", [Decision, Execution, Trigger])
def test_an_update_reads_the_given_rows_once_and_finds_each_by_its_key(db, model):
    sql = bulk._update_sql(model._meta.db_table, ("namespace",))
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            assert "Seq Scan" not in str(cursor.execute(f"EXPLAIN {sql}", ["[]"]).fetchall())
        else:
            plan = [row[3].split()[:2] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}", ["[]"]).fetchall()]
            assert plan == [["MATERIALIZE", "each"], ["SCAN", "json_each"], ["SCAN", "each"], ["SEARCH", "stored"]]
