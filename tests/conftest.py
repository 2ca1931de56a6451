import re

import pytest
from django.db import connection
from django.db.models.signals import post_migrate
from hypothesis import HealthCheck, settings

from tests.support.hub import Clock, Hub
from tests.support.live import LiveHub
from tests.support.mocks import HttpMock
from tests.support.servers import Postgres, Redis, need
from triggerhub.engine.store.transactions import allow_pauses
from triggerhub.models import clock
from triggerhub.models.cache import forget_definitions

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# The hub has roles of its own, and making Django's permissions again after each test takes a tenth of a second.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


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


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if connection.vendor == "postgresql":
        connection.settings_dict["PORT"] = request.getfixturevalue("postgres").port


@pytest.fixture
def patient_db(db):
    """A test is one long transaction, which PostgreSQL must not take for a frozen process on a slow machine."""

    def without_idle_limit(execute, sql, *rest):
        return execute(re.sub(r"(?<=idle_in_transaction_session_timeout = )\d+", "0", sql), *rest)

    allow_pauses(0)
    with connection.execute_wrapper(without_idle_limit):
        yield


@pytest.fixture
def hub(patient_db, tmp_path, monkeypatch):
    """In this process, on a clock that the test moves. Whatever the test does, the ledger must add up afterwards."""
    test_clock = Clock()
    monkeypatch.setattr(clock, "now", test_clock.now)
    forget_definitions()
    hub = Hub(tmp_path, test_clock)
    yield hub
    hub.check_books()


@pytest.fixture
def embedded(tmp_path):
    """Real processes on SQLite, not started yet."""
    with LiveHub(tmp_path) as hub:
        yield hub


@pytest.fixture
def separate(tmp_path, postgres, redis):
    """Real processes on PostgreSQL and Redis, not started yet."""
    with LiveHub(tmp_path, postgres.new_database(), redis.url()) as hub:
        yield hub


@pytest.fixture
def live(request):
    """One of those two, by the database that the suite runs on."""
    return request.getfixturevalue("separate" if connection.vendor == "postgresql" else "embedded")


@pytest.fixture
def server():
    with HttpMock() as mock:
        yield mock
