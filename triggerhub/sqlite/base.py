from pathlib import Path
from typing import Any, Self

from django.db.backends.sqlite3 import base, schema

from triggerhub.sqlite import checkpoints


class SchemaEditor(schema.DatabaseSchemaEditor):
    """SQLite alters a table by copying it, and the copy forgets the ids of deleted rows.

    History and consumed event ids outlive their trigger, so a new trigger must not be given a deleted one's id.
    """

    def __enter__(self) -> Self:
        super().__enter__()
        with self.connection.cursor() as cursor:
            counts = cursor.execute("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'").fetchone()
            self._last_ids = cursor.execute("SELECT name, seq FROM sqlite_sequence").fetchall() if counts else []
        return self

    def __exit__(self, error_type: Any, error: Any, traceback: Any) -> None:
        if error is None:
            with self.connection.cursor() as cursor:
                for table, last in self._last_ids:
                    cursor.execute("UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s", [last, table])
        super().__exit__(error_type, error, traceback)


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = SchemaEditor

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if checkpoints.IS_NEEDED:
            checkpoints.take_over(connection)
        return connection

    def commit(self) -> None:
        super().commit()
        if checkpoints.IS_NEEDED:
            checkpoints.make_if_due(self.connection, Path(self.settings_dict["NAME"]))
