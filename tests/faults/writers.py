"""Programs that tell the hub nothing: they write a file or a row, and leave it to be found."""

import sqlite3
import threading
import time
from contextlib import closing, suppress
from zlib import crc32

import psycopg

WRITTEN = ("file", "row")
INSERT = "INSERT INTO outbox (name) VALUES ('{}') ON CONFLICT DO NOTHING"


class Writers:
    """With a PostgreSQL URL, the table is on the hub's own server, and suffers its faults too."""

    def __init__(self, folder, url=None):
        self._inbox, self._file, self._on_server = folder / "inbox", folder / "outbox.db", bool(url)
        self.url = url or f"sqlite:///{self._file}"
        self._inbox.mkdir()
        with closing(self._connect()) as connection:
            id = "serial PRIMARY KEY" if url else "integer PRIMARY KEY AUTOINCREMENT"
            connection.execute(f"CREATE TABLE outbox (id {id}, name text UNIQUE)")
            connection.commit()

    def write(self, event):
        """Whether it is there for certain. Writing it again changes nothing."""
        return self._write_file(event.key) if event.trigger == "file" else self._write_row(event.key)

    def _write_file(self, key):
        draft = self._inbox / f"{key}.{threading.get_ident()}.part"
        draft.write_text(key)
        with suppress(FileExistsError):
            (self._inbox / key).hardlink_to(draft)
        draft.unlink()
        return True

    def _write_row(self, key):
        try:
            with closing(self._connect()) as connection:
                connection.execute(INSERT.format(f"rolled-back-{key}"))
                connection.rollback()
                connection.execute(INSERT.format(key))
                if self._on_server and crc32(key.encode()) % 8 == 0:
                    time.sleep(5)  # It commits after later rows, and after the look-back.
                connection.commit()
        except psycopg.Error, sqlite3.Error:
            return False
        return True

    def _connect(self):
        return psycopg.connect(self.url, connect_timeout=3) if self._on_server else sqlite3.connect(self._file)


def unheard(acknowledged, records):
    """How many files and rows have no execution yet."""
    return len({event for event in acknowledged if event.trigger in WRITTEN} - {record[:2] for record in records})
