import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.support.live import PASSWORD
from tests.support.servers import LOOPBACK

pytestmark = pytest.mark.standalone
PROJECT = Path(__file__).parents[2]


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_hub_serves_pages_and_styles_and_runs_a_job_from_any_folder(embedded, tmp_path, source):
    package = f"git+{PROJECT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", PROJECT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "install", "--no-deps", package)
    # Our libraries, but not our own editable copy: Python follows no further .pth file from here.
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    embedded.env.pop("PYTHONPATH", None)
    (tmp_path / "webhooks.py").write_text("raise SystemExit('The current folder is on the import path.')")
    installed = [os.fspath(tmp_path / "venv/bin/triggerhub")]

    embedded.command("init")
    embedded.launch("serve", "triggerhub.yaml", "--port", embedded.port, program=installed)
    assert embedded.ended(embedded.api.post("triggers/by-hand/fire").json()["execution_id"])["status"] == "success"
    with httpx.Client(base_url=embedded.url, follow_redirects=True, **LOOPBACK) as browser:
        browser.get("/login/")
        browser.post(
            "/login/",
            data={"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]},
        )
        for path in ("/", "/admin/", "/api/v1/docs"):
            assets = re.findall(r'"(/static/[^"]+)"', browser.get(path).raise_for_status().text)
            assert any(asset.endswith(".css") for asset in assets)
            assert {browser.get(asset).status_code for asset in assets} == {200}
