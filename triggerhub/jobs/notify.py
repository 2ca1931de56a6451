from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
lazy from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
lazy from apprise.utils.parse import parse_urls

from triggerhub.jobs.base import JobSettings
from triggerhub.jobs.run import Context, JobError, Outcome
from triggerhub.values.data import Text, or_just_one
from triggerhub.values.limits import Retry
from triggerhub.values.placeholders import fill
from triggerhub.values.settings import Misplaced, policy
from triggerhub.values.statuses import Status

LONGEST_DELIVERY = timedelta(minutes=1)
Severity = Literal["info", "success", "warning", "failure"]
# The severity for the last word of a hub event's name.
SEVERITIES: dict[Severity, tuple[str, ...]] = {
    "failure": ("failed", "uncertain", "overdue", "expired"),
    "warning": ("stopped", "drifted", "schema_changed", "nearly_full"),
    "success": ("succeeded", "passed", "recovered"),
}


class NotifyJob(JobSettings):
    templated = ("urls", "title", "message")
    urgent = True

    kind: Literal["notify"] = "notify"
    urls: Annotated[list[str], or_just_one(), Field(min_length=1)]
    """Apprise URLs: mail, Slack, Teams, PagerDuty and more. Keep those with credentials in secrets."""
    title: Text = "TriggerHub"
    """The subject."""
    message: Text
    """The text."""
    severity: Severity | None = None
    """Left out, it follows the hub's event that started the job, and is otherwise info."""
    retry: Retry = Field(default_factory=lambda: Retry(attempts=5, delay=timedelta(seconds=2)))
    """How a failed delivery is repeated; five attempts by default."""

    @model_validator(mode="after")
    @policy
    def _check_hosts(self) -> Self:
        for name in self.free_text_in(self.urls):
            raise Misplaced("urls", f"'{name}' would let a caller choose where messages go; give it an enum")
        return self

    def run(self, context: Context) -> Outcome:
        delivered = set(context.details.get("delivered", []))  # A retry skips the targets that already got the message.
        errors = []
        targets = list(self._targets(context))
        for index, (place, url) in enumerate(targets):
            if index not in delivered:
                context.check(LONGEST_DELIVERY * len(targets))
                try:
                    context.log.line(f"Sent by {self._deliver(url, context)}")
                    delivered.add(index)
                except JobError as error:
                    errors.append(f"urls.{place}: {error}")
        return Outcome(
            Status.FAILED if errors else Status.SUCCESS, {}, " ".join(errors), {"delivered": sorted(delivered)}
        )

    def _targets(self, context: Context) -> Iterator[tuple[int, str]]:
        """One entry, such as a secret, may hold several URLs with commas between them."""
        for place, entry in enumerate(self.urls):
            for url in parse_urls(fill(entry, context.values)) or [""]:  # type: ignore[no-untyped-call]
                yield place, url

    def _severity(self, context: Context) -> Severity:
        word = context.details.get("hub_event", "").rpartition(".")[2]
        return self.severity or next((name for name, words in SEVERITIES.items() if word in words), "info")

    def _deliver(self, url: str, context: Context) -> str:
        sender = Apprise(asset=AppriseAsset(http_redirects=False, async_mode=False))
        if not sender.add(url):
            raise JobError("not a URL that Apprise knows.")
        title = " ".join(fill(self.title, context.values).split())
        body = fill(self.message, context.values)
        seconds = (context.timeout or LONGEST_DELIVERY).total_seconds()
        type = NotifyType(self._severity(context))
        with sender.notify(body or title, title, type, NotifyFormat.TEXT, timeout=seconds) as result:
            if not result:
                raise JobError(" ".join(entry.message for entry in result.logs()) or result.status.name.lower())
            return ", ".join(str(service.name) for service in result)
