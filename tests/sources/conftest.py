import uuid

import pytest

from tests.sources.stores import DATABASES, FILES, WRITERS, file_source, write_table
from tests.support.mariadb import MariaDB
from tests.support.servers import need
from triggerhub.sources.access import profile
from triggerhub.sources.settings import SourceSettings


@pytest.fixture(scope="session")
def mariadb():
    need(MariaDB.program)
    with MariaDB() as server:
        yield server


@pytest.fixture
def url_of(request, tmp_path):
    def url_of(kind):
        if kind == "sqlite":
            (tmp_path / "data #1.db").touch()
            return f"sqlite:///{tmp_path}/data #1.db"
        return request.getfixturevalue("postgres" if kind == "postgresql" else kind).url()

    return url_of


@pytest.fixture
def store(url_of, tmp_path):
    """Writes rows to a new source of some kind."""

    def store(kind, rows, **keys):
        if kind in DATABASES:
            return SourceSettings.parse({"url": url_of(kind), "table": write_table(url_of(kind), rows)} | keys)
        WRITERS[kind](path := tmp_path / f"{uuid.uuid4().hex}.{kind}", rows)
        return file_source(path, **keys)

    return store


@pytest.fixture(params=FILES + DATABASES)
def kind(request):
    return request.param


@pytest.fixture(params=DATABASES)
def url(request, url_of):
    return url_of(request.param)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **keys):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return profile(file_source(tmp_path / name, **keys), {})

    return read
