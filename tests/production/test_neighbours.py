"""The real programs around a hub: PgBouncer, Redis with TLS, Sentinel, and a container's process namespace."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import psutil
import pytest

from tests.production.scenes import HOOKED, deliver
from tests.support.certificates import self_signed
from tests.support.live import TRIGGERHUB, LiveHub
from tests.support.sentinel import Sentinel
from tests.support.servers import PATIENCE, free_port, listening, need, wait_for

pytestmark = pytest.mark.standalone
CONNECT = (
    "from triggerhub.celery import app; app.connection_for_write().ensure_connection(max_retries=0).default_channel"
)


@contextmanager
def running(port, *command):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: listening(port))
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_behind_pgbouncer(tmp_path, postgres, mode):
    port, name = free_port(), postgres.new_database().rpartition("/")[2]
    (config := postgres.folder / f"{mode}.ini").write_text(
        f"[databases]\nhub = host=127.0.0.1 port={postgres.port} dbname={name} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = {mode}\ndefault_pool_size = {30 if mode == 'session' else 4}\nserver_round_robin = 1\n"
    )
    bouncer = [need("pgbouncer"), *(["-u", postgres.user] if postgres.user else []), config]
    with running(port, *bouncer), LiveHub(tmp_path, f"postgresql://postgres@127.0.0.1:{port}/hub") as hub:
        token = hub.apply(HOOKED)["tokens"]["hook"]
        served = hub.start()
        with ThreadPoolExecutor(4) as senders:
            assert set(senders.map(lambda n: deliver(hub, token, str(n)).status_code, range(24))) == {202}
        wait_for(lambda: len(hub.executions(status="success")) == 24, 60)
        assert hub.api.get(f"{hub.url}/metrics").status_code == 200
        assert hub.api.post("commands", json={"words": ["verify"]}).json()["exit_status"] == 0
        assert "ERROR" not in served.log.read_text()
        show = "with transaction.atomic(): print(connection.cursor().execute('SHOW enable_seqscan').fetchone())"
        assert "('off',)" in hub.command("shell", "-c", f"from django.db import connection, transaction\n{show}").stdout


def test_the_urls_options_add_to_ours_and_a_failure_has_its_cause(tmp_path, postgres):
    show = "print([connection.cursor().execute(f'SHOW {one}').fetchone()[0] for one in ('jit', 'enable_seqscan')])"
    hub = LiveHub(tmp_path, f"{postgres.url()}?options=-c%20jit%3Don")
    assert "['on', 'off']" in hub.command("shell", "-c", f"from django.db import connection; {show}").stdout
    failed = LiveHub(tmp_path, postgres.url("absent")).command("status", check=False)
    assert 'database "absent" does not exist' in failed.stderr


def test_a_brokers_certificate_is_verified(tmp_path):
    port, (key, certificate) = free_port(), self_signed(tmp_path)
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]

    def connect(address):
        hub = LiveHub(tmp_path, broker=f"rediss://{address}")
        return subprocess.run([*TRIGGERHUB, "shell", "-c", CONNECT], env=hub.env, capture_output=True, text=True)

    with running(port, need("redis-server"), "--port", 0, "--bind", "127.0.0.1", "--save", "", *tls):
        assert "CERTIFICATE_VERIFY_FAILED" in connect(f"127.0.0.1:{port}/0").stderr
        assert "mismatch" in connect(f"localhost:{port}/0?ssl_ca_certs={certificate}").stderr
        assert connect(f"127.0.0.1:{port}/0?ssl_ca_certs={certificate}").returncode == 0


def test_a_broker_behind_sentinel_fails_over(tmp_path, postgres):
    with Sentinel() as sentinel:
        assert "BROKER_MASTER" in LiveHub(tmp_path, broker=sentinel.url()).command("worker", check=False).stderr
        settings = {"BROKER_MASTER": sentinel.master_name, "SENTINEL_PASSWORD": sentinel.password}
        with LiveHub(tmp_path, postgres.new_database(), sentinel.url(), **settings) as hub:
            token = hub.apply(HOOKED)["tokens"]["hook"]
            hub.launch("web", "--port", hub.port)
            worker, ids = hub.launch("worker"), map(str, count())

            def carries_wake_ups(server):
                """Only the web process sends, and only the worker listens."""
                assert hub.ended(deliver(hub, token, next(ids)).json()["execution_id"])["status"] == "success"
                listens = any(client["cmd"] == "brpop" for client in server.client_list())
                return listens and "cmdstat_lpush" in server.info("commandstats")

            wait_for(lambda: carries_wake_ups(sentinel.old), 60, every=0.5)
            sentinel.fail_over()
            sentinel.new.config_resetstat()
            wait_for(lambda: carries_wake_ups(sentinel.new), 90, every=0.5)
            assert worker.poll() is None


def test_as_a_containers_first_process_it_hides_its_key_and_collects_orphans(embedded):
    script = "(sleep 0.1 &); sleep 1; cat /proc/1/environ; echo zombies $(cat /proc/*/status | grep -c zombie)"
    embedded.apply({"jobs": {"job": {"kind": "command", "shell": script}}})
    container = [
        need("unshare"),
        "--pid",
        "--kill-child",
        "--mount-proc",
        *(["--map-root-user"] if os.geteuid() else []),
    ]
    if subprocess.run([*container, "true"]).returncode:
        pytest.skip("this machine allows no process namespaces")
    outer = embedded.launch("serve", "--port", embedded.port, program=[*container, *TRIGGERHUB])
    id = embedded.ended(embedded.api.post("jobs/job/run").json()["execution_id"])["id"]
    log = embedded.api.get(f"executions/{id}/log").text
    assert ("TRIGGERHUB_" in log, "zombies 0" in log) == (False, True), log
    psutil.Process(outer.pid).children()[0].send_signal(signal.SIGTERM)
    assert outer.wait(PATIENCE) == 0


def test_entras_shared_issuer_is_refused(tmp_path):
    hub = LiveHub(tmp_path, OIDC_ISSUER="https://login.microsoftonline.com/common/v2.0", OIDC_CLIENT_ID="hub")
    assert "must name your Entra tenant" in hub.command("status", check=False).stderr
