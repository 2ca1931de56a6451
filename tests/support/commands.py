"""The remote client, speaking to the in-process `hub` fixture."""

import io
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

from triggerhub.remote import RemoteCommand


def remote(client, *words, between=lambda: None):
    """`between` is called before each request that follows something."""

    class InProcess(RemoteCommand):
        def _post(self, **body):
            if "progress" in body:
                between()
            response = client.post("commands", {"words": self.words, **body})
            assert response.status_code == 200, response.content
            return response.json()

    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = InProcess("http://hub.invalid", "unused", [str(word) for word in words]).run()
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())
