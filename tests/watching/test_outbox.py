"""The manual's Django model, in a project and a database of its own."""

import os
import subprocess
import sys

import pytest

from tests.docs.test_docs import PROJECT, blocks

PAGE = PROJECT / "docs/reference/triggers/rows.md"
SHOP = """
import contextlib, django.core.management, environ
from django.conf import settings
settings.configure(INSTALLED_APPS=["shop"], DATABASES={"default": environ.Env().db("SHOP_DATABASE_URL")})
django.setup()
django.core.management.call_command("migrate", run_syncdb=True, verbosity=0)

from django.db import transaction
from shop.models import place_order
print(place_order(5).pk)
with contextlib.suppress(ValueError):
    place_order(0)
with transaction.atomic():
    place_order(6)
    transaction.set_rollback(True)
with transaction.atomic():
    print(place_order(7).pk)
    print("open", flush=True)
    input()
"""


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_job_starts_only_if_its_transaction_commits(hub, request, monkeypatch, kind):
    url = f"sqlite:///{hub.folder}/shop.db" if kind == "sqlite" else request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("SHOP_DATABASE_URL", url)
    (hub.folder / "shop").mkdir()
    (hub.folder / "shop/models.py").write_text(*blocks(PAGE, "python"))
    hub.apply(blocks(PAGE, "yaml")[-1])

    def confirmed():
        hub.advance("1s")
        hub.work()
        return hub.arguments("confirm", "order")

    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SHOP], cwd=hub.folder, env=env, **pipes) as shop:
        first, last, state = (shop.stdout.readline().strip() for _ in range(3))
        assert (state, confirmed()) == ("open", [first])
        shop.communicate("\n")
    assert (shop.returncode, confirmed()) == (0, [first, last])
    assert {execution.status for execution in hub.executions()} == {"success"}
