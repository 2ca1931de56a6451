"""Private S3 and SFTP servers on loopback."""

import getpass
import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.servers import Server, find_program, free_port, listening, wait_for


class S3(Server):
    """SeaweedFS."""

    program = "weed"
    key, secret = "reader", "the-secret-of-the-bucket"

    def start(self):
        identity = {"name": "reader", "credentials": [{"accessKey": self.key, "secretKey": self.secret}]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
        parts = ("master", "volume", "filer")
        ports = [f"-{part}.port{kind}={free_port()}" for part in parts for kind in ("", ".grpc")]
        ports += [f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"]
        command = [find_program(self.program), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports]
        command += ["-dir=.", "-s3", "-s3.config=s3.json", "-master.telemetry=false", "-master.peers=none"]
        command += ["-master.volumeSizeLimitMB=16", "-volume.max=100", "-volume.minFreeSpace=0"]
        command += [f"-{part}.localSocket={self.folder}/{part}.socket" for part in ("filer", "s3")]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.client = botocore.session.get_session().create_client(
            "s3", "us-east-1", None, False, None, self.endpoint, self.key, self.secret, config=Config(proxies={})
        )
        wait_for(self._answers, every=0.3)

    def _answers(self):
        with suppress(BotoCoreError, ClientError):
            return listening(self.port) and self.client.list_buckets()

    def stop(self):
        self.process.kill()
        self.process.wait()


class Sftp(Server):
    """OpenSSH. It lets in the user who runs the tests, with `private_key`."""

    program = "sshd"

    def __init__(self):
        super().__init__()
        for name in ("host", "client"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name], check=True)
        self.host_key, self.private_key = ((self.folder / name).read_text() for name in ("host.pub", "client"))
        self.url = f"sftp://{getpass.getuser()}@127.0.0.1:{self.port}"

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        options = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host",
            "AuthorizedKeysFile": self.folder / "client.pub",
            "AuthenticationMethods": "publickey",
            "StrictModes": "no",
            "PidFile": "none",
            "Subsystem": "sftp internal-sftp",
            "ForceCommand": "internal-sftp",
        }
        (self.folder / "config").write_text("".join(f"{key} {value}\n" for key, value in options.items()))
        command = [find_program(self.program), "-D", "-f", self.folder / "config", "-E", self.folder / "log"]
        self.process = subprocess.Popen(command)
        wait_for(lambda: listening(self.port))

    def stop(self):
        self.process.terminate()
        self.process.wait()
