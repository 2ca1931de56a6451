"""The home and the database among other people's files and tables."""

import shutil
import subprocess
import sys

import httpx
import pytest

from tests.production.scenes import GATED, HOOKED, begin, deliver, look, open_gate, probe
from tests.support.servers import PATIENCE, wait_for

pytestmark = pytest.mark.standalone

ANOTHER_PROJECT = """
import django, environ, sys
from django.conf import settings
from django.core.management import call_command
apps = ["django.contrib.auth", "django.contrib.contenttypes", *sys.argv[2:]]
settings.configure(DATABASES={"default": environ.Env.db_url_config(sys.argv[1])}, INSTALLED_APPS=apps)
django.setup()
call_command("migrate", verbosity=0)
print(*django.db.connection.introspection.table_names())
"""
ENDS_AMID_THE_TABLES = """
import os
from django.db.backends.base.schema import BaseDatabaseSchemaEditor as Editor
from triggerhub import cli
create = Editor.create_model
Editor.create_model = lambda self, model: os._exit(3) if model.__name__ == "Session" else create(self, model)
cli.main()
"""


def git(hub, *arguments):
    return subprocess.run(["git", *arguments], cwd=hub.folder, check=True, capture_output=True, text=True).stdout


def test_git_neither_stages_nor_cleans_the_home(embedded):
    git(embedded, "init")
    embedded.apply(HOOKED)
    git(embedded, "add", "-A")
    assert git(embedded, "ls-files") == "hub.yaml\n"
    git(embedded, "clean", "-fd")
    assert "hook" in embedded.command("export").stdout


def test_a_home_that_is_deleted_under_the_hub_is_put_back_whole(embedded):
    token = embedded.apply(HOOKED | {"jobs": HOOKED["jobs"] | {"gated": GATED}})["tokens"]["hook"]
    process = embedded.start()
    assert deliver(embedded, token, "before").status_code == 202
    running = begin(embedded, "gated")
    shutil.rmtree(embedded.folder / "home")
    try:
        assert deliver(embedded, token, "after").status_code == 503
    except httpx.TransportError:
        assert "The hub stops" in process.log.read_text()
    wait_for(lambda: "The hub stops" in process.log.read_text())
    open_gate(embedded)
    assert process.wait(PATIENCE) == 1
    assert "It has been put back whole" in process.log.read_text()
    embedded.start()
    assert [deliver(embedded, token, id).status_code for id in ("before", "after")] == [200, 202]
    assert look(embedded, running)["status"] == "success"
    assert (embedded.folder / "home" / "triggerhub.sqlite3").stat().st_mode & 0o077 == 0


def test_a_database_that_has_taken_the_place_of_ours_is_left_alone(embedded):
    embedded.apply(HOOKED)
    process, home = embedded.start(), embedded.folder / "home"
    embedded.command("token", "create", "other", "--role", "viewer", TRIGGERHUB_HOME="other")
    for file in home.glob("triggerhub.sqlite3-*"):
        file.unlink()
    (embedded.folder / "other" / "triggerhub.sqlite3").replace(home / "triggerhub.sqlite3")
    assert process.wait(PATIENCE) == 1
    (copy,) = home.glob("*-rescued-*")
    assert f"What it held is in {copy}" in process.log.read_text()
    assert "hook" in embedded.command("export", TRIGGERHUB_DATABASE_URL=f"sqlite:///{copy}").stdout
    assert "hook" not in embedded.command("export").stdout


def test_a_deleted_key_is_written_again(separate):
    token = separate.apply(HOOKED)["tokens"]["hook"]
    separate.launch("web", "--port", separate.port)
    key = separate.folder / "home" / "secret_key"
    before = key.read_text()
    shutil.rmtree(key.parent)
    wait_for(key.exists)
    assert key.read_text() == before
    assert deliver(separate, token, "1").status_code == 202
    assert probe(separate, "readyz").status_code == 200


def migrate_another_project(hub, *apps):
    """Gives the tables."""
    url = hub.env.setdefault("TRIGGERHUB_DATABASE_URL", f"sqlite:///{hub.folder}/shop.sqlite3")
    command = [sys.executable, "-c", ANOTHER_PROJECT, url, *apps]
    return subprocess.run(command, env=hub.env, check=True, capture_output=True, text=True).stdout.split()


def test_another_projects_database_is_refused_and_gets_no_tables(either):
    tables = migrate_another_project(either)
    refused = either.command("serve", "--port", either.port, check=False)
    assert refused.returncode == 1
    assert "belongs to another Django project, with the apps auth, contenttypes" in refused.stderr
    assert migrate_another_project(either) == tables


def test_a_hub_that_shares_a_database_can_only_move_out(embedded):
    embedded.env["TRIGGERHUB_DATABASE_URL"] = f"sqlite:///{embedded.folder}/shared.sqlite3"
    embedded.apply(HOOKED)
    migrate_another_project(embedded, "django.contrib.sites")
    assert "with the apps sites. Move the hub" in embedded.command("export", check=False).stderr
    embedded.command("backup", "move.sqlite3")
    del embedded.env["TRIGGERHUB_DATABASE_URL"]
    embedded.command("restore", "move.sqlite3")
    assert "hook" in embedded.command("export").stdout


def test_a_first_start_that_broke_off_does_not_hinder_the_next(either):
    command = [sys.executable, "-c", ENDS_AMID_THE_TABLES, "status"]
    assert subprocess.run(command, env=either.env).returncode == 3
    assert "Made a new hub" in either.command("apply", either.write(HOOKED)).stderr
