"""Absolute addresses, for messages and callers outside."""

from typing import Any

from django.conf import settings

from triggerhub.models.cache import until_definitions_change
from triggerhub.models.process import Process
from triggerhub.models.trigger import Trigger


def link(path: str) -> str:
    return f"{settings.HUB_URL or settings.HUB_OWN_URL or _announced_url()}/{path}"


@until_definitions_change
def _announced_url() -> str:
    web = Process.objects.filter(role="web").order_by("-seen_at").first()
    return str(web.details["url"]) if web else "http://127.0.0.1:8787"


def endpoint_of(trigger: Trigger) -> dict[str, Any] | None:
    """Where and how callers reach a trigger, if they do."""
    endpoint = trigger.settings.endpoint(trigger.address)
    if endpoint is None:
        return None
    urls = [link(path) for path in endpoint.pop("paths")]
    return {"url": urls[0], "urls": urls, **endpoint}
