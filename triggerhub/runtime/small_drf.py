"""DRF imports some large packages whenever they are installed, for features that the hub does not use."""

import sys
from importlib import import_module

UNUSED = ("django.contrib.postgres", "markdown", "pygments", "requests")


def import_drf_without_extras() -> None:
    """Saves about 20 MiB. Call it before other threads start, since it hides those for a moment."""
    hidden = [name for name in UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("rest_framework.compat")
    finally:
        for name in hidden:
            del sys.modules[name]
