"""A new hub's database, which skips the migrations, must be what they would have made."""

import inspect
import json


def describe():
    from django.db import connection
    from django.db.migrations.recorder import MigrationRecorder

    def facts(table):
        for column in connection.introspection.get_table_description(cursor, table):
            yield repr(column)
        for name, facts in connection.introspection.get_constraints(cursor, table).items():
            if facts["primary_key"]:
                facts["columns"].sort()  # SQLite lists them in the table's order.
            # A column's own constraints are named by the database, or after the way in which they were added.
            yield repr((name if facts["index"] and not facts["foreign_key"] else "", sorted(facts.items())))
        if connection.vendor == "sqlite":  # Between indexes that seem equally good, SQLite chooses by their order.
            cursor.execute("SELECT name FROM pragma_index_list(%s) WHERE origin = 'c'", [table])
            yield repr([name for (name,) in cursor.fetchall() if not name.startswith(table)])

    with connection.cursor() as cursor:
        tables = {table: sorted(facts(table)) for table in connection.introspection.table_names()}
    return tables | {"applied": sorted(map(str, MigrationRecorder(connection).applied_migrations()))}


def test_it_has_the_columns_indexes_and_constraints_of_a_migrated_one(db, live):
    live.command("status")
    script = f"{inspect.getsource(describe)}\nimport json; print(json.dumps(describe()))"
    new, migrated = json.loads(live.command("shell", "--no-imports", "-c", script).stdout), describe()
    assert len(migrated["triggerhub_execution"]) > 50
    assert new.keys() == migrated.keys()
    # Django's migrations give wider ids to the links between users, groups and permissions, which the hub does not use.
    tables = new.keys() - {"auth_user_groups", "auth_user_user_permissions", "auth_group_permissions"}
    assert [(table, fact) for table in tables for fact in set(new[table]) ^ set(migrated[table])] == []
