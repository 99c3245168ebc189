import subprocess

import pytest

from lastgood.config.settings import Settings
from lastgood.fleet.queues.broker import Broker
from tests.fleet.servers import program
from tests.support.processes import free_port, wait_for


def fault(url, tmp_path):
    return Broker(Settings(home=tmp_path, database_url="", broker_url=url)).fault()


@pytest.fixture
def tls_redis(tmp_path):
    """Its certificate is its own making, and for the address 127.0.0.1 alone."""
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=redis"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    options = ["--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port), "--tls-auth-clients", "no", "--save", ""]
    command = [program("redis-server"), *options, "--tls-cert-file", certificate, "--tls-key-file", key]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: not fault(f"rediss://127.0.0.1:{port}/0?ssl_cert_reqs=none", tmp_path), "Redis to start")
            yield port, certificate
        finally:
            server.kill()


def test_rediss_trusts_only_a_certificate_of_a_known_authority_for_that_host(tls_redis, tmp_path):
    port, certificate = tls_redis
    assert "certificate verify failed" in fault(f"rediss://127.0.0.1:{port}/0", tmp_path)
    assert "mismatch" in fault(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}", tmp_path)
    assert fault(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}", tmp_path) is None
