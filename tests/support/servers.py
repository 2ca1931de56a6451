"""Private PostgreSQL and Redis servers on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest

# How long a test waits for what must happen. It only ends a test that hangs, so it allows for a very busy machine.
PATIENCE = 150
LOOPBACK = {"timeout": PATIENCE, "trust_env": False}  # Options for an httpx client.

# A server takes its port seconds after it was chosen, and again after a restart. The system could give a port of its
# own range to another process meanwhile, so each process of the suite has a block below that range.
_BLOCK = 1000
_FIRST_PORT = 11_000 + _BLOCK * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 20)
_turns = itertools.count(os.getpid())


def free_port():
    while True:
        port = _FIRST_PORT + next(_turns) % _BLOCK
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_for(condition, seconds=PATIENCE, every=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        time.sleep(every)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def find_program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, debian)]))


def need(program):
    """The path of a program, or a skip that says what is missing. CI allows no skip."""
    path = find_program(program)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


class Server:
    program = ""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"triggerhub-{self.program}-"))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    program = "pg_ctl"

    def __init__(self, durable=False):
        super().__init__()
        self.options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={'on' if durable else 'off'}"
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.control("initdb", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-locale --no-sync")

    def control(self, *arguments):
        command = [find_program(self.program), "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.control("start", "-l", self.folder / "log", "-o", self.options)

    def stop(self):
        self.control("stop", "-m", "immediate")

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    program = "redis-server"

    def start(self):
        command = [find_program(self.program), "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def url(self, database=0):
        return f"redis://127.0.0.1:{self.port}/{database}"
