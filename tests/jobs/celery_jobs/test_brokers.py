"""Brokers with TLS, and behind Sentinel."""

import subprocess

import pytest

from tests.support.certificates import self_signed
from tests.support.sentinel import Sentinel
from tests.support.servers import find_program, free_port, listening, wait_for

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.standalone]


@pytest.mark.parametrize("shop", ["redis"], indirect=True)
def test_redis_with_tls_has_its_certificate_checked(shop):
    port, (key, certificate) = free_port(), self_signed(shop.folder)
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    command = [find_program("redis-server"), "--port", "0", "--bind", "127.0.0.1", "--save", "", *tls]
    shop.workers.append(subprocess.Popen(command, cwd=shop.folder, stdout=subprocess.DEVNULL, start_new_session=True))
    wait_for(lambda: listening(port))
    shop.broker = f"rediss://127.0.0.1:{port}/0"
    assert "certificate verify failed" in shop.send("price").details["error"]
    shop.broker += f"?ssl_ca_certs={certificate}"
    shop.start(broker_url=f"{shop.broker}&ssl_cert_reqs=required")
    assert shop.ended(shop.send("price")).status == "success"


@pytest.mark.parametrize("shop", ["rabbitmq"], indirect=True)
def test_rabbitmq_with_tls_has_its_certificate_checked(shop, rabbitmq, monkeypatch):
    shop.start()
    shop.broker = rabbitmq.tls_url()
    assert "certificate verify failed" in shop.send("price").details["error"]
    monkeypatch.setenv("SSL_CERT_FILE", str(rabbitmq.certificate))
    assert shop.ended(shop.send("price", 2)).outputs["total"] == "2.20"
    shop.broker = shop.broker.replace("127.0.0.1", "localhost")
    assert "mismatch" in shop.send("price").details["error"]
    assert shop.ran() == ["2"]


@pytest.mark.parametrize("shop", ["redis"], indirect=True)
def test_a_task_that_runs_while_sentinel_fails_over_ends_its_job(shop):
    with Sentinel() as sentinel:
        shop.broker = sentinel.url()
        options = {"master_name": sentinel.master_name, "sentinel_kwargs": {"password": sentinel.password}}
        shop.start(broker_transport_options=options)
        assert "master_name" in shop.send("price").details["error"]
        assert shop.ended(shop.send("price", 1, transport_options=options)).status == "success"
        running = shop.send("slow", 2, transport_options=options)
        wait_for(lambda: len(shop.ran()) == 2)
        sentinel.fail_over()
        shop.release()
        assert shop.ended(running).status == "success"
        assert shop.ended(shop.send("price", 3, transport_options=options)).status == "success"
        assert len(shop.ran()) == 3
