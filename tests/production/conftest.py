import pytest

from tests.support.live import LiveHub
from tests.support.servers import Postgres, need


@pytest.fixture
def own_postgres():
    """One that a test may stop."""
    need(Postgres.program)
    with Postgres() as server:
        yield server


@pytest.fixture
def fragile(tmp_path, own_postgres, redis):
    """Like `separate`, on that server."""
    with LiveHub(tmp_path, own_postgres.url(), redis.url()) as hub:
        yield hub


@pytest.fixture(params=["embedded", "separate"])
def either(request):
    return request.getfixturevalue(request.param)
