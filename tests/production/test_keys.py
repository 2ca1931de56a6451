"""The home folder, and the key that secrets are stored under."""

import stat

import pytest

from tests.production.scenes import HOOKED, deliver, run

pytestmark = pytest.mark.standalone
VALUE = "a-value-that-must-stay-secret"
TELL = {"kind": "command", "shell": 'printf %s "$VALUE" > told', "env": {"VALUE": "{{ secrets.value }}"}}
SCENE = HOOKED | {"secrets": {"value": {"env": "THE_VALUE"}}, "jobs": HOOKED["jobs"] | {"tell": TELL}}


def assert_secrets_open(hub, token):
    hub.start()
    assert deliver(hub, token, "one").status_code == 202
    assert hub.ended(run(hub, "tell"))["status"] == "success"
    assert (hub.folder / "told").read_text() == VALUE


def assert_wrong_key(hub, *command, **env):
    done = hub.command(*command, check=False, **env)
    assert done.returncode == 1
    assert done.stderr.startswith("error: This key does not open the secrets")


def test_the_home_is_its_owners_alone_and_holds_no_secret_in_the_clear(embedded):
    home = embedded.folder / "home"
    home.mkdir()
    home.chmod(0o755)
    token = embedded.apply(SCENE, THE_VALUE=VALUE)["tokens"]["hook"]
    assert_secrets_open(embedded, token)
    embedded.command("backup", home / "backup.sqlite3")

    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()}
    assert {"secret_key", "triggerhub.sqlite3", "triggerhub.sqlite3-wal", "backup.sqlite3"} <= modes.keys()
    assert (stat.S_IMODE(home.stat().st_mode), set(modes.values())) == (0o700, {0o600})
    stored = b"".join(path.read_bytes() for path in home.iterdir())
    assert VALUE.encode() not in stored and token.encode() not in stored


def test_rotating_the_homes_key(embedded):
    token = embedded.apply(SCENE, THE_VALUE=VALUE)["tokens"]["hook"]
    old = (embedded.folder / "home" / "secret_key").read_text().strip()
    embedded.start()
    assert "Stop the hub first" in embedded.command("keys", "rotate", check=False).stderr
    embedded.stop()

    assert embedded.json("keys", "rotate") == {"secrets": 2}
    assert_wrong_key(embedded, "status", TRIGGERHUB_SECRET_KEY=old)
    assert_secrets_open(embedded, token)


def test_rotating_a_shared_key_while_the_hub_runs(separate):
    hub = separate
    hub.env["TRIGGERHUB_SECRET_KEY"] = "the old key"
    token = hub.apply(SCENE, THE_VALUE=VALUE)["tokens"]["hook"]
    hub.env |= {"TRIGGERHUB_SECRET_KEY": "the new key", "TRIGGERHUB_OLD_SECRET_KEYS": "the old key"}
    hub.launch("web", "--port", hub.port)
    assert deliver(hub, token, "before").status_code == 202
    assert hub.json("keys", "rotate") == {"secrets": 2}
    assert deliver(hub, token, "after").status_code == 202
    hub.stop()

    del hub.env["TRIGGERHUB_OLD_SECRET_KEYS"]
    assert_wrong_key(hub, "worker", TRIGGERHUB_SECRET_KEY="the old key")
    assert_secrets_open(hub, token)


def test_a_lost_key_is_a_clear_error_with_a_way_out(embedded):
    old_token = embedded.apply(SCENE, THE_VALUE=VALUE)["tokens"]["hook"]
    (embedded.folder / "home" / "secret_key").unlink()
    assert_wrong_key(embedded, "serve", "--port", embedded.port)
    assert_wrong_key(embedded, "keys", "rotate")

    token = embedded.json("keys", "forget")["tokens"]["hook"]
    embedded.apply(SCENE, THE_VALUE=VALUE)
    assert_secrets_open(embedded, token)
    assert deliver(embedded, old_token, "two").status_code == 401
