"""A Redis with a replica, and a Sentinel that watches them."""

import subprocess
from contextlib import ExitStack

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from tests.support.servers import Redis, Server, find_program, listening, need, wait_for


class Sentinel(Server):
    program = "redis-server"
    master_name, password = "main", "word"

    def start(self):
        need(self.program)
        self._stack = stack = ExitStack()
        self._master, spare = stack.enter_context(Redis()), stack.enter_context(Redis())
        retry = Retry(ConstantBackoff(0.1), 10)  # Sentinel closes a replica's connections when it promotes it.
        clients = (redis.from_url(one.url(), retry=retry) for one in (self._master, spare))
        self.old, self.new = map(stack.enter_context, clients)
        self.old.config_set("repl-diskless-sync-delay", 0)
        self.new.replicaof("127.0.0.1", self._master.port)
        wait_for(lambda: self.new.info("replication")["master_link_status"] == "up")
        (config := self.folder / "sentinel.conf").write_text(
            f"port {self.port}\nbind 127.0.0.1\nrequirepass {self.password}\ndir {self.folder}\n"
            f"sentinel monitor main 127.0.0.1 {self._master.port} 1\n"
            "sentinel down-after-milliseconds main 3000\nsentinel failover-timeout main 10000\n"
        )
        command = [find_program(self.program), config, "--sentinel"]
        stack.callback(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).kill)
        wait_for(lambda: listening(self.port))

    def fail_over(self):
        self.old.wait(1, 0)
        self._master.stop()
        wait_for(lambda: self.new.info("replication")["role"] == "master", 90)

    def stop(self):
        self._stack.close()

    def url(self):
        return f"sentinel://127.0.0.1:{self.port}/0"
