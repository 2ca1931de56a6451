"""Runs a command on a remote hub, through its API. It does not load Django, so it starts quickly."""

import json
import os
import sys
import time
from base64 import b64encode
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from triggerhub.values.errors import HubError
lazy from triggerhub.values.given_files import read_given

TIMEOUT_SECONDS = 600
POLL_SECONDS = 0.3
OUTAGE_SECONDS = 120  # How long a command that only follows something waits for a hub that restarts.


class Unreachable(HubError):
    pass


class NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Never follow a redirect, which would send the token elsewhere."""


class RemoteCommand:
    def __init__(self, url: str, token: str, words: list[str]) -> None:
        if not url.startswith(("https://", "http://")):
            raise HubError(f"The remote must be the hub's address, such as https://hub.example.com, not '{url}'.")
        if not (token and token.isascii() and token.isprintable()):
            raise HubError(
                "A remote command needs an API token in TRIGGERHUB_TOKEN; `triggerhub token create` makes one."
            )
        self.url, self.token, self.words = url.rstrip("/"), token, words
        self.paths: dict[str, Any] = {}
        self.variables: dict[str, str | None] = {}
        self._texts = [os.fsencode(word) for word in words]

    def run(self) -> int:
        """Gives the exit status."""
        reply = self._post(paths=self.paths, variables=self.variables)
        while reply["needs_paths"] or reply["needs_variables"]:
            self._supply(reply["needs_paths"], reply["needs_variables"])
            reply = self._post(paths=self.paths, variables=self.variables)
        while True:
            for stream, text in reply["output"]:
                print(text, end="", file=sys.stderr if stream == "stderr" else sys.stdout, flush=True)
            if reply["progress"] is None:
                return int(reply["exit_status"])
            time.sleep(0 if reply["output"] else POLL_SECONDS)
            reply = self._follow(reply["progress"])

    def _supply(self, paths: list[str], variables: list[str]) -> None:
        """The hub gets only files that the command line names, and variables that it or those files name."""
        for path in paths:
            if not any(word == path or word.endswith((f"={path}", f"@{path}")) for word in self.words):
                raise HubError(f"The hub asks for {path!r}, which the command does not name.")
            given = read_given(path)
            # Drop NULs so that names are found in UTF-16 files too.
            self._texts += [file.content.replace(b"\0", b"") for file in given.files]
            files = [file._asdict() | {"content": b64encode(file.content).decode()} for file in given.files]
            self.paths[path] = {"name": given.name, "files": files}
        for name in variables:
            if not any(name.encode() in text for text in self._texts):
                raise HubError(f"The variable {name!r} is not sent: write its whole name in the manifest or a --var.")
            self.variables[name] = os.environ.get(name)

    def _follow(self, progress: Any) -> Any:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                return self._post(progress=progress)
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)

    def _post(self, **body: Any) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = json.dumps({"words": self.words, **body}).encode()
        try:
            request = Request(f"{self.url}/api/v1/commands", data, headers | {"User-Agent": "triggerhub"})
            with build_opener(NoRedirects).open(request, timeout=TIMEOUT_SECONDS) as response:
                reply = _object_in(response.read())
        except HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, HTTPException, ValueError) as error:
            raise Unreachable(f"Cannot reach {self.url}: {getattr(error, 'reason', error)}") from None
        if "exit_status" not in reply:
            raise HubError(f"{self.url} does not answer like a TriggerHub.")
        return reply

    def _refusal(self, error: HTTPError) -> HubError:
        with error:
            message = _object_in(error.read()).get("message", error.reason)
        if location := error.headers.get("Location"):
            message = f"it redirects to {location!r}"
        return (Unreachable if error.code >= 502 else HubError)(f"{self.url} answers {error.code}: {message}")


def _object_in(body: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(body))
    except ValueError, TypeError:
        return {}
