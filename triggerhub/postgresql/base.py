from typing import Any, ClassVar, Self

import psycopg
from django.db import Error
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus
from psycopg_pool import PoolTimeout

SETTINGS = {
    "idle_in_transaction_session_timeout": "5s",  # A frozen process soon loses its locks.
    "jit": "off",
    "enable_seqscan": "off",  # Otherwise a plan cached while a table is small would go on scanning it.
}


class Connection(psycopg.Connection[Any]):
    last_failure: ClassVar[str] = ""
    """Why the last connect failed. The pool connects on its own threads, and only logs the error."""
    is_shared = False
    """True behind PgBouncer, where each transaction may get another session, so no session state may be used."""

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> Self:
        try:
            connection = super().connect(*args, **kwargs)
        except psycopg.Error as error:
            cls.last_failure = " ".join(str(error).split())
            raise
        cls.last_failure = ""
        return connection

    def set_up(self) -> None:
        # A pooler makes up the process id that it announces.
        self.is_shared = self.execute("SELECT pg_backend_pid()").fetchone() != (self.info.backend_pid,)
        if self.is_shared:
            self.prepare_threshold = None
        else:
            self.execute(  # What the URL's own `options` set stays.
                "SELECT set_config(name, ours.value, false) FROM unnest(%s::text[], %s::text[]) AS ours (name, value)"
                " JOIN pg_settings USING (name) WHERE source <> 'client'",
                [list(SETTINGS), list(SETTINGS.values())],
            )


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, settings_dict: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        settings_dict["OPTIONS"]["pool"]["connection_class"] = Connection
        super().__init__(settings_dict, *args, **kwargs)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            return super().get_new_connection(conn_params)
        except PoolTimeout as error:
            cause = Connection.last_failure or f"{error}: the server is silent, or every connection is in use"
            raise psycopg.OperationalError(cause) from None

    def _configure_connection(self, connection: Any) -> Any:
        if isinstance(connection, Connection):
            connection.set_up()
        return super()._configure_connection(connection)  # type: ignore[misc]

    @property
    def _is_shared(self) -> bool:
        return getattr(self.connection, "is_shared", False)

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        super().set_autocommit(autocommit, *args, **kwargs)
        if self._is_shared and not autocommit:
            try:
                with self.wrap_database_errors:
                    self.connection.execute("; ".join(f"SET LOCAL {name} = '{to}'" for name, to in SETTINGS.items()))
            except Error:
                self.connection.close()  # Django has not begun its block, and would leave autocommit off.
                self.close()
                raise

    def chunked_cursor(self) -> Any:
        self.ensure_connection()
        if self._is_shared and self.connection.info.transaction_status == TransactionStatus.IDLE:
            return self.cursor()
        return super().chunked_cursor()
