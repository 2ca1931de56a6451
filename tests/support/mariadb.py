"""A private MariaDB server on loopback."""

import getpass
import subprocess

import pymysql

from tests.support.servers import Server, find_program, listening, wait_for


class MariaDB(Server):
    program = "mariadbd"

    def __init__(self):
        super().__init__()
        self.options = ["--no-defaults", f"--datadir={self.folder / 'data'}", f"--user={getpass.getuser()}"]
        self.options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        self.options += [f"--tmpdir={self.folder}"]  # One that starts deletes the temporary tables that it finds.
        install = [find_program("mariadb-install-db"), *self.options, "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True)

    def start(self):
        address = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder / 'socket'}"]
        command = [find_program(self.program), *self.options, *address, "--character-set-server=utf8mb4"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def url(self, database="test"):
        return f"mariadb://root@127.0.0.1:{self.port}/{database}"

    def connect(self):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", database="test", autocommit=True)
