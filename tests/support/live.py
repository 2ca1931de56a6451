"""The hub as real processes, driven the way that users drive it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import httpx

from tests.support.servers import LOOPBACK, PATIENCE, free_port, wait_for

PASSWORD = "a password for tests"
TRIGGERHUB = [str(Path(sys.executable).with_name("triggerhub"))]


class LiveHub:
    """Embedded, or with a database URL and a broker URL as three roles."""

    def __init__(self, folder, database=None, broker=None, **settings):
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.separate = bool(broker)
        self.processes = []
        own = {"HOME": self.folder / "home", "DATABASE_URL": database, "BROKER_URL": broker, "ADMIN_PASSWORD": PASSWORD}
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("TRIGGERHUB_", "DJANGO_"))
        }
        self.env = inherited | {f"TRIGGERHUB_{name}": str(value) for name, value in (own | settings).items() if value}
        self.env["TMPDIR"] = str(self.folder)  # A process that is killed cannot tidy up.
        self._api = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        if self._api:
            self._api.close()

    def command(self, *arguments, check=True, **env):
        done = subprocess.run(
            [*TRIGGERHUB, *map(str, arguments)],
            cwd=self.folder,
            env=self.env | env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.command(*arguments, "--json", **options).stdout)

    def write(self, manifest, name="hub.yaml"):
        (self.folder / name).write_text(dedent(manifest) if isinstance(manifest, str) else json.dumps(manifest))
        return name

    def apply(self, manifest, *options, **env):
        """The report, with the generated `tokens`."""
        return self.json("apply", self.write(manifest), *options, **env)

    def launch(self, *arguments, program=TRIGGERHUB, ready="is ready", **env):
        """One process, once it says that it is ready. Its output is in `process.log`."""
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*program, *map(str, arguments)], cwd=self.folder, env=self.env | env, stdout=output, stderr=output
            )
        process.log = log
        self.processes.append(process)
        wait_for(lambda: ready in log.read_text() or process.poll() is not None, every=0.01)
        assert ready in log.read_text(), log.read_text()
        return process

    def start(self, *serve_arguments):
        """Everything. Gives the process that runs jobs."""
        if not self.separate:
            return self.launch("serve", "--port", self.port, *serve_arguments)
        self.launch("web", "--port", self.port)
        self.launch("beat")
        return self.launch("worker")

    def stop(self, number=signal.SIGTERM):
        running = [process for process in self.processes if process.poll() is None]
        for process in running:
            process.send_signal(number)
        return [process.wait(PATIENCE) for process in running]

    @property
    def api(self):
        """An admin's client, under /api/v1."""
        if self._api is None:
            token = self.command("token", "create", "tests", "--role", "admin").stdout.strip()
            headers = {"Authorization": f"Bearer {token}"}
            self._api = httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, **LOOPBACK)
        return self._api

    def executions(self, **filters):
        return self.api.get("executions", params={"limit": 1000, **filters}).raise_for_status().json()["results"]

    def ended(self, execution_id):
        def finished():
            execution = self.api.get(f"executions/{execution_id}").json()
            return execution["finished_at"] and execution

        return wait_for(finished)
