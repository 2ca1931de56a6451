from contextlib import ExitStack

import pytest
from django.contrib.auth.models import User
from django.db import connection

from tests.dashboard.visitor import Visitor
from tests.support.browser import browse
from tests.support.live import LiveHub
from tests.support.servers import Redis


@pytest.fixture
def sign_in(hub):
    def signed_in(role, namespace=""):
        user = User.objects.create_user(f"{role}-{User.objects.count()}")
        if role:
            user.grants.create(role=role, namespace=namespace)
        visitor = Visitor()
        visitor.force_login(user)
        return visitor

    return signed_in


@pytest.fixture
def admin(sign_in):
    return sign_in("admin")


@pytest.fixture(scope="package")
def running(request, tmp_path_factory):
    """One live hub for all these tests, which each keep to names of their own."""
    with ExitStack() as stack:
        services = ()
        if connection.vendor == "postgresql":
            services = request.getfixturevalue("postgres").new_database(), stack.enter_context(Redis()).url()
        hub = stack.enter_context(LiveHub(tmp_path_factory.mktemp("dashboard"), *services))
        hub.start()
        yield hub


@pytest.fixture(scope="module")
def tab(running):
    with browse(running, permissions=["clipboard-read", "clipboard-write"], timezone_id="Asia/Tokyo") as page:
        page.on("dialog", lambda question: page.answer(question))
        yield page


@pytest.fixture
def page(tab):
    """It says yes to each question, unless the test sets `answer`."""
    tab.answer = lambda question: question.accept()
    yield tab
    errors, tab.errors[:] = list(tab.errors), []
    assert errors == []
