import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, urljoin

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from triggerhub.jobs.base import JobSettings
from triggerhub.jobs.run import Context, JobError, Outcome
from triggerhub.values.data import Text
from triggerhub.values.durations import Duration
from triggerhub.values.names import Name
from triggerhub.values.parameters import ArgumentError
from triggerhub.values.paths import MISSING, Filter, Mapped, find, matches
from triggerhub.values.placeholders import PLACEHOLDER, as_text, fill, fill_data, names_in, secrets_in
from triggerhub.values.settings import Misplaced, Settings, policy
from triggerhub.values.statuses import Status
lazy from triggerhub.jobs.request import SEE_OTHER, Reply, Request, Unreachable, same_origin

Method = Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"], BeforeValidator(lambda m: str(m).upper())]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[\w!#$%&'*+.^`|~-]+$")]
ORIGIN = re.compile(r"(https?://)?[^/?#]*", re.IGNORECASE)
LOGGED_REPLY_BYTES = 4096
NO_NAMES = ("", ".", "..")
NOT_IN_A_PATH = "goes into a URL's path, so it cannot be empty, '.' or '..'."
POLL_GRACE = timedelta(seconds=10)  # A poll gets this long to answer, even if the attempt's time is up.


class Poll(Settings):
    url: str
    """What to GET. {{ outputs.name }} is a value from the first reply."""
    every: Annotated[Duration, Field(ge=timedelta(milliseconds=100))] = timedelta(seconds=10)
    """The time between requests."""
    success_when: Filter
    """A JSONPath filter over the reply, such as $.state == 'success'."""
    failure_when: Filter | None = None
    """The same, for a failure."""

    def pause(self, reply: Reply) -> timedelta:
        return max(self.every, timedelta(seconds=reply.retry_after))


class HttpJob(JobSettings):
    templated = ("url", "headers", "body", "poll")

    kind: Literal["http"] = "http"
    url: str
    """Where to send the request."""
    method: Method = "POST"
    """The request's method."""
    headers: dict[HeaderName, Text] = {}
    """Headers to add. The execution's id is sent as Idempotency-Key."""
    body: Any = Field(None, alias="json")
    """The body, sent as JSON."""
    outputs: dict[Name, Mapped] = {}
    """Outputs taken from the JSON reply, by JSONPath."""
    wait_for_callback: bool = False
    """Then wait, holding no worker, for a call to {{ callback.url }} with {{ callback.token }}."""
    poll: Poll | None = None
    """Then ask a URL, holding no worker in between, until the work has ended."""

    @model_validator(mode="after")
    @policy
    def _check_request(self) -> Self:
        if self.poll and self.wait_for_callback:
            raise Misplaced("poll", "give either `poll` or `wait_for_callback`")
        if not re.match(r"https?://[^/]|\{\{", self.url, re.IGNORECASE):
            raise Misplaced("url", "must start with http:// or https://")
        hosts = {"url": _origin(self.url), "poll.url": _origin(self.poll.url if self.poll else "")}
        hosts |= {f"headers.{name}": value for name, value in self.headers.items() if name.lower() == "host"}
        for key, host in hosts.items():
            for name in self.free_text_in(host):
                raise Misplaced(key, f"'{name}' would let a caller choose the host; give it an enum")
        return self

    @property
    def waits(self) -> bool:
        return self.wait_for_callback or self.poll is not None

    @property
    def waits_for(self) -> str:
        return "a poll to find its work finished" if self.poll else "its callback"

    @property
    def _has_secret_url(self) -> bool:
        return bool(secrets_in([self.url, self.poll and self.poll.url]))

    def extra_placeholders(self, key: str) -> set[str]:
        if key == "poll":
            return {f"outputs.{name}" for name in self.outputs}
        return {"callback.url", "callback.token"} if self.wait_for_callback else set()

    def check_arguments(self, arguments: dict[str, Any]) -> None:
        for name in self.free_text_in(self.headers):
            if re.search(r"[\x00-\x1f\x7f]", as_text(arguments[name])):
                raise ArgumentError(f"Argument '{name}' goes into a header, so it cannot hold a line break.")
        for url in (self.url, self.poll.url if self.poll else ""):
            for name in self._escaping_placeholders(url, arguments):
                raise ArgumentError(f"Argument '{name}' {NOT_IN_A_PATH}")

    def _escaping_placeholders(self, url: str, values: dict[str, Any]) -> Iterator[str]:
        """The placeholders whose values, such as "" or "..", would point the URL at a collection or a parent path."""
        for segment in re.split(r"[?#]", url)[0].split("/"):
            texts = {name: as_text(values.get(name, "x")) for name in names_in(segment)}
            for name, text in texts.items():
                parameter = self.parameters.get(name)
                if text.strip() not in NO_NAMES or (parameter and text in (parameter.enum or ())):
                    continue
                is_optional_part = parameter and not parameter.required and text == as_text(parameter.default)
                if not is_optional_part or fill(segment, texts).strip() in NO_NAMES:
                    yield name

    def run(self, context: Context) -> Outcome:
        if context.resume is None:
            return self._request(context)
        return self._poll(context, self.poll, context.resume) if self.poll else context.wait(context.resume)

    def _request(self, context: Context) -> Outcome:
        url, body = _fill_url(self.url, context.values), fill_data(self.body, context.values)
        request = Request(self.method, url, self._headers(context), body, secret=self._has_secret_url)
        try:
            outcome = self._judge(context, url, request.send(context), request.handled)
        except JobError as error:
            outcome = Outcome(Status.FAILED, error=str(error))
        outcome.work_done = request.handled
        return outcome

    def _judge(self, context: Context, url: str, reply: Reply, handled: bool) -> Outcome:
        context.log.line(f"{self.method} {url} answered {reply.status}")
        _log_body(context, reply.body)
        details = {"status_code": reply.status}
        if handled and reply.status == SEE_OTHER:
            context.log.line("It was handled. Its result is on another host, which is not followed.")
        elif not 200 <= reply.status < 300:
            error = f"{self.method} {url} answered {reply.status}."
            return Outcome(Status.FAILED, error=error, details=details, retry_after=reply.retry_after)
        outputs = self._outputs(reply.json() if self.outputs and (reply.body or not (self.waits or handled)) else None)
        if self.waits:
            return context.wait(outputs, self.poll.pause(reply) if self.poll else None)
        return Outcome(Status.SUCCESS, self._complete(outputs), details=details)

    def _poll(self, context: Context, poll: Poll, outputs: dict[str, Any]) -> Outcome:
        first = _fill_url(self.url, context.values)
        values = context.values | {f"outputs.{name}": value for name, value in outputs.items()}
        if missing := [name for name in names_in(poll.url) if name not in values]:
            raise JobError(f"The first reply had no value for {missing[0]}, which the URL to poll needs.")
        for name in self._escaping_placeholders(poll.url, values):
            raise JobError(f"The value of {name} {NOT_IN_A_PATH}")
        shown = _fill_url(poll.url, values)  # Log this one: joined to a secret URL, it might not be masked.
        url = urljoin(first, shown)
        is_same_origin = same_origin(first, url)
        if not is_same_origin and any(name.startswith("outputs.") for name in names_in(_origin(poll.url))):
            raise JobError(f"The reply says to poll another host, {_origin(url)}; that is not followed.")
        try:
            headers = self._headers(context) if is_same_origin else {}
            reply = Request("GET", url, headers, secret=self._has_secret_url).send(context.with_at_least(POLL_GRACE))
        except Unreachable as error:  # The work itself may be going well.
            context.log.line(str(error).replace(url, shown))
            return context.wait(outputs, poll.every)
        context.log.line(f"GET {shown} answered {reply.status}")
        if reply.status in (401, 403):
            raise JobError(f"GET {shown} answered {reply.status}.")
        try:
            state = reply.json() if 200 <= reply.status < 300 and reply.body else None
        except JobError as error:
            context.log.line(str(error))
            state = None
        failed = state is not None and poll.failure_when and matches(poll.failure_when, state)
        if not failed and (state is None or not matches(poll.success_when, state)):
            return context.wait(outputs, poll.pause(reply))
        _log_body(context, reply.body)
        outputs = outputs | self._outputs(state)
        if failed:
            return Outcome(Status.FAILED, outputs, f"The reply matched {poll.failure_when}.")
        return Outcome(Status.SUCCESS, self._complete(outputs))

    def _headers(self, context: Context) -> dict[str, str]:
        headers = {name.title(): fill(value, context.values) for name, value in self.headers.items()}
        trace = {name.title(): value for name, value in context.trace.items()}
        return {"Idempotency-Key": context.execution_id, "User-Agent": "TriggerHub"} | trace | headers

    def _outputs(self, reply: Any) -> dict[str, Any]:
        found = {name: find(field.path, reply) for name, field in self.outputs.items()}
        return {name: value for name, value in found.items() if value is not MISSING}

    def _complete(self, outputs: dict[str, Any]) -> dict[str, Any]:
        for name, field in self.outputs.items():
            if name not in outputs and not field.optional:
                raise JobError(f"The reply has no {field.path} for output '{name}'.")
        return outputs


def _origin(url: str) -> str:
    return url[: len(found[0])] if (found := ORIGIN.match(url)) else ""


def _fill_url(url: str, values: dict[str, Any]) -> str:
    """A placeholder at the very start is a URL itself, such as a secret one. Any other is escaped."""
    start = found[0] if (found := PLACEHOLDER.match(url)) else ""
    return fill(start, values) + fill(url.removeprefix(start), values, lambda text: quote(text, safe=""))


def _log_body(context: Context, body: bytes) -> None:
    if len(body) > LOGGED_REPLY_BYTES:  # Cutting it could leave half a secret, which no mask would find.
        context.log.line(f"[a reply of {len(body):,} bytes]")
    elif body:
        context.log.write(body + b"\n")
