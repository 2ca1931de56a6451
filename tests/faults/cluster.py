"""The hub's processes, each started again when it ends, as a service manager would."""

import math
import signal
import subprocess
import threading
import time
from collections import defaultdict

from tests.support.servers import free_port, wait_for


class Service:
    def __init__(self, hub, command, name):
        self.role = name.partition("-")[0]
        self.process = None
        self.crashes = []
        """Processes that had been ready, and ended unasked."""
        self.absences = defaultdict(list)
        """By process id: from when until when it was frozen or dead."""
        self._hub, self._command, self._log = hub, command, hub.folder / f"{name}.log"
        self._ready = self._ending = self._retired = False
        self._back_at = 0
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()

    @property
    def healthy(self):
        return self._ready and not self._ending and time.time() > self._back_at

    def _supervise(self):
        while not self._retired:
            self._ending = False
            self.process = subprocess.Popen(
                self._command, cwd=self._hub.folder, env=self._hub.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            with self.process, self._log.open("ab", buffering=0) as log:
                for line in self.process.stdout:
                    log.write(line)
                    self._ready |= b"is ready" in line
            if self._ready and not self._ending:
                self.crashes.append(f"{self._log.stem} exited with {self.process.returncode}")
            self._ready = False

    def end(self, number):
        self._ending = True
        if number == signal.SIGKILL:
            self.absences[self.process.pid].append((time.time(), math.inf))
        self.process.send_signal(number)

    def cut_short(self):
        """A graceful stop whose grace time is over at once."""
        process = self.process
        self.end(signal.SIGTERM)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)

    def freeze(self, seconds):
        self._back_at = time.time() + seconds
        self.absences[self.process.pid].append((time.time(), self._back_at))
        freeze(self.process, seconds)

    def retire(self):
        self._retired = self._ending = True
        while self._supervisor.is_alive():
            if self.process:
                self.process.kill()
            self._supervisor.join(0.1)


def freeze(process, seconds):
    process.send_signal(signal.SIGSTOP)
    thaw = threading.Timer(seconds, process.send_signal, [signal.SIGCONT])
    thaw.daemon = True
    thaw.start()


class Cluster:
    """Two web, three worker and two beat processes when given servers; otherwise one `serve`."""

    def __init__(self, hub, program, postgres=None, redis=None):
        self.hub, self.postgres, self.redis = hub, postgres, redis
        self.ports = [hub.port, free_port()] if postgres else [hub.port]
        listeners = [["web" if postgres else "serve", "--port", str(port)] for port in self.ports]
        commands = listeners + ([["worker"]] * 3 + [["beat"]] * 2 if postgres else [])
        self.services = [
            Service(hub, [*program, *command], f"{command[0]}-{index}") for index, command in enumerate(commands)
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for service in self.services:
            service.retire()

    def wait_until_whole(self):
        wait_for(lambda: all(service.healthy for service in self.services), seconds=180)

    def victim(self, role, random):
        """Of several in one role, one is always left."""
        peers = [service for service in self.services if service.role == role]
        wait_for(lambda: sum(service.healthy for service in peers) >= min(2, len(peers)), seconds=180)
        first = random.randrange(len(peers))
        return next(service for service in peers[first:] + peers if service.healthy)

    @property
    def absences(self):
        return {pid: spans for service in self.services for pid, spans in service.absences.items()}

    @property
    def crashes(self):
        return [crash for service in self.services for crash in service.crashes]
