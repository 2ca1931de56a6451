import io
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.mocks import HttpMock
from tests.upgrade.released import COMMIT, Service, UpgradedHub, fill

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def released_code(tmp_path_factory):
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=HERE.parent.parent, capture_output=True)

    if git("cat-file", "-e", f"{COMMIT}^{{commit}}").returncode:
        pytest.skip(f"this clone lacks the released commit {COMMIT}; `git fetch --unshallow` brings it")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(git("archive", COMMIT).stdout)) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "sqlite-backup-to-postgresql"])
def upgraded(request, released_code, tmp_path_factory):
    """Today's code, running on what the released code has left. Each test carries on with a part of its own."""
    database = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    restores = "backup" in request.param
    with HttpMock() as mock, UpgradedHub(tmp_path_factory.mktemp("hub"), None if restores else database) as hub:
        hub.service, today = Service(mock), hub.env
        hub.env = today | {"PYTHONPATH": str(released_code)}
        assert str(released_code) in hub.command("shell", "-c", "import triggerhub; print(triggerhub.__file__)").stdout
        fill(hub, (HERE / "released.yaml").read_text())
        hub.env = today
        if restores:
            hub.env["TRIGGERHUB_DATABASE_URL"] = database
            hub.command("restore", "backup.sqlite3")
        hub.write_rows("stock.csv", range(30))
        hub.start()
        hub.after = hub.everything()
        yield hub
        assert hub.json("verify")["problems"] == []
        assert "Traceback" not in hub.processes[-1].log.read_text()
