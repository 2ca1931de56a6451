"""Behind the nginx of deploy/, with TLS."""

import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.production.scenes import HOOKED, probe
from tests.support.certificates import self_signed
from tests.support.live import PASSWORD
from tests.support.servers import LOOPBACK, free_port, listening, need, wait_for

pytestmark = pytest.mark.standalone
EXAMPLE = Path(__file__).parents[2] / "deploy" / "nginx.conf"


@contextmanager
def nginx(folder, port, hub_port):
    """A client that trusts it. Only the example's addresses and paths are changed."""
    self_signed(folder)
    site = EXAMPLE.read_text().replace("/etc/ssl/triggerhub", str(folder))
    for theirs, ours in {" 443 ": f" 127.0.0.1:{port} ", ":8787;": f":{hub_port};", ":8788;": f":{hub_port};"}.items():
        site = site.replace(theirs, ours)
    spools = "".join(f"{kind}_temp_path spool;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {spools}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    with subprocess.Popen([need("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            wait_for(lambda: listening(port))
            trust = ssl.create_default_context(cafile=folder / "certificate.pem")
            with httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trust, **LOOPBACK) as client:
                yield client
        finally:
            server.kill()


def test_behind_a_tls_proxy(separate):
    hub, port = separate, free_port()
    public = hub.env["TRIGGERHUB_URL"] = f"https://127.0.0.1:{port}"
    token = hub.apply(HOOKED)["tokens"]["hook"]
    assert "no issues" in hub.command("check", "--deploy", "--fail-level", "WARNING").stdout
    hub.start()

    with nginx(hub.folder, port, hub.port) as client:
        monitored = client.get("/api/v1/triggers/monitoring/hook", headers=hub.api.headers).raise_for_status()
        url = monitored.json()["details"]["endpoint"]["url"]
        assert url == f"{public}/api/v1/triggers/webhook/hook"
        accepted = client.post(url, headers={"Authorization": f"Bearer {token}"}, json={"padding": "x" * 500_000})
        assert accepted.status_code == 202

        form = client.get("/login/")
        assert "max-age" in form.headers["Strict-Transport-Security"]
        login = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": form.cookies["csrftoken"]}
        assert client.post("/login/", data=login, headers={"Origin": public}).status_code == 302
        assert "sessionid" in client.cookies and all(cookie.secure for cookie in client.cookies.jar)
        assert client.get("/admin/").status_code == 200
        assert client.get("/static/admin/css/base.css").status_code == 200

    assert probe(hub, "admin/").headers["Location"] == f"{public}/admin/"
    assert [probe(hub, path).status_code for path in ("healthz", "readyz")] == [200, 200]


def test_the_deployment_check_objects_without_tls(embedded):
    assert "security.W008" in embedded.command("check", "--deploy", "--fail-level", "WARNING", check=False).stderr
