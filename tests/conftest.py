import pytest

from tests.support.servers import Postgres, Redis, need


@pytest.fixture(scope="session")
def postgres():
    need(Postgres.program)
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    need(Redis.program)
    with Redis() as server:
        yield server
