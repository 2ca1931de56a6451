"""A private RabbitMQ on loopback."""

import os
import signal
import subprocess

from amqp import Connection

from tests.support.certificates import self_signed
from tests.support.servers import Server, free_port, wait_for


class RabbitMq(Server):
    program = "rabbitmq-server"

    def start(self):
        self.tls_port, (key, self.certificate) = free_port(), self_signed(self.folder)
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\nlisteners.ssl.1 = 127.0.0.1:{self.tls_port}\n"
            f"ssl_options.certfile = {self.certificate}\nssl_options.keyfile = {key}\n"
        )
        (self.folder / "plugins").write_text("[].")
        settings = {
            "NODENAME": f"tests{self.port}@localhost",
            "DIST_PORT": free_port(),
            "CONFIG_FILE": self.folder / "rabbitmq.conf",
            "ENABLED_PLUGINS_FILE": self.folder / "plugins",
            "MNESIA_BASE": self.folder / "data",
            "LOG_BASE": self.folder / "log",
            "SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none",
        }
        env = {f"RABBITMQ_{name}": str(value) for name, value in settings.items()}
        # Erlang would otherwise start a port mapper that listens everywhere and stays.
        mapper = {"ERL_EPMD_ADDRESS": "127.0.0.1", "ERL_EPMD_PORT": str(free_port())}
        env |= mapper | {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}
        options = {"env": env, "cwd": self.folder, "stdout": subprocess.DEVNULL, "start_new_session": True}
        # Debian's command on the path switches to the system's own user and folders.
        commands = ("epmd", "/usr/lib/rabbitmq/bin/rabbitmq-server")
        self.processes = [subprocess.Popen([command], **options) for command in commands]
        wait_for(self._answers, seconds=180, every=0.2)

    def _answers(self):
        assert self.processes[-1].poll() is None, "RabbitMQ did not start"
        try:
            with Connection(f"127.0.0.1:{self.port}"):
                return True
        except OSError:
            return False

    def stop(self):
        for process in self.processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def url(self):
        return f"amqp://guest:guest@127.0.0.1:{self.port}//"

    def tls_url(self):
        return f"amqps://guest:guest@127.0.0.1:{self.tls_port}//"
