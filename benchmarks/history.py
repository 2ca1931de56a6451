"""Fills a hub's database with a long history, by copying a real run. Run as a program, in that hub's environment."""

import sys

import django

django.setup()

from django.db import connection, transaction  # noqa: E402

from triggerhub.models import Decision, Execution, Trigger  # noqa: E402


def copy(model, count, **changes):
    if connection.vendor == "postgresql":
        numbers = f"SELECT generate_series(1, {count}) AS n"
    else:
        numbers = f"SELECT 1 AS n UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}"
    table, columns = model._meta.db_table, [field.column for field in model._meta.concrete_fields]
    values = ", ".join(changes.get(column, f'run."{column}"') for column in columns)
    quoted = ", ".join(f'"{column}"' for column in columns)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({quoted}) WITH RECURSIVE numbers AS ({numbers}) SELECT {values} "
            f"FROM (SELECT * FROM {table} ORDER BY id LIMIT 1) run CROSS JOIN numbers"
        )


def id_ending(digit):
    """Older than any real id, and in order."""
    if connection.vendor == "postgresql":
        return f"('0190' || lpad(to_hex(n), 8, '0') || '7000800000000000000{digit}')::uuid"
    return f"printf('0190%08x7000800000000000000{digit}', n)"


def fill(count):
    """Half of it is the first trigger's, and the rest is spread over all of them. One in a hundred has failed."""
    triggers = Trigger.objects.order_by("pk").values_list("pk", flat=True)
    shared = {"event_id": "'old-' || n", "trigger_id": f"{triggers.first()} + (n % 2) * (n / 2 % {triggers.count()})"}
    status = "CASE WHEN n % 100 = 0 THEN 'failed' ELSE 'success' END"
    with transaction.atomic():
        copy(Decision, count, id=id_ending(1), execution_id=id_ending(2), **shared)
        copy(
            Execution,
            count,
            id=id_ending(2),
            decision_id=id_ending(1),
            status=status,
            dead_letter="n % 1000 = 0",
            **shared,
        )
    if connection.vendor == "postgresql":  # As autovacuum soon would.
        connection.cursor().execute("VACUUM ANALYZE")
        connection.close_pool()


fill(int(sys.argv[1]))
