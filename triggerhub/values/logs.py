import json
import logging
from datetime import UTC, datetime

from triggerhub.values.clock import rfc3339


class JsonFormatter(logging.Formatter):
    """A line of JSON for each record. `extra={"facts": {...}}` adds keys."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": rfc3339(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)
