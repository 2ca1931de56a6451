import subprocess

from tests.support.servers import need

REQUEST = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tests"


def self_signed(folder):
    """The paths of a new key and of its certificate, which is for 127.0.0.1."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([need("openssl"), *REQUEST.split(), *files], check=True, capture_output=True)
    return key, certificate
