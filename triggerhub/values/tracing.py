"""A caller's W3C `traceparent`, which goes with its event to the jobs that it starts."""

import re
from collections.abc import Mapping
from typing import Any

TRACEPARENT = "traceparent"
VALID = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")

Trace = Mapping[str, str]
NO_TRACE: Trace = frozendict()


def trace_in(headers_or_details: Mapping[str, Any]) -> Trace:
    """The valid `traceparent`, if any. A malformed one is ignored, as the standard requires."""
    value = headers_or_details.get(TRACEPARENT)
    return {TRACEPARENT: value} if isinstance(value, str) and VALID.fullmatch(value) else NO_TRACE
