"""What users say about where files are: a path or URL, and the options of its store."""

import glob
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from triggerhub.sources.stores.globs import URL
from triggerhub.values.placeholders import PLACEHOLDER, names_in
from triggerhub.values.settings import Misplaced, policy

EXTRAS = frozendict(s3="s3", gs="gcs", az="azure", sftp="sftp")
"""By a URL's scheme, the extra that installs its library."""
CONFIDENTIAL = re.compile(
    r".*(secret|password|passphrase|(account|private|access)_key|_token)|connection_string|credential"
)


@policy
def _check_location(path: str) -> str:
    if not (url := URL.match(path)):
        return path
    if url["scheme"] not in EXTRAS:
        raise ValueError(f"must be a path, or start with one of {', '.join(f'{scheme}://' for scheme in EXTRAS)}")
    if ":" in url["host"].rpartition("@")[0]:
        raise ValueError("holds a password; store it as a secret, and give it as storage.password")
    if not url["host"] or glob.has_magic(re.sub(r"\[[\da-fA-F:]+\]", "", url["host"])):
        raise ValueError(f"must name one bucket or server, as in {url['scheme']}://name/inbox/*.csv")
    return path


@policy
def _keep_credentials_in_secrets(options: dict[str, Any]) -> dict[str, Any]:
    for key, value in options.items():
        for name in names_in(value):
            if not name.startswith("secrets."):
                raise Misplaced(key, f"'{name}' is unknown here; only {{{{ secrets.name }}}} is filled in")
        if CONFIDENTIAL.fullmatch(key) and not PLACEHOLDER.search(str(value)):
            raise Misplaced(key, "store it as a secret and write {{ secrets.name }} in its place")
    return options


Location = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$"), AfterValidator(_check_location)]
Storage = Annotated[dict[str, Any], AfterValidator(_keep_credentials_in_secrets)]


def is_remote(path: str | None) -> bool:
    return bool(path and URL.match(path))


def check_storage(path: str | None, storage: dict[str, Any]) -> None:
    if storage and not is_remote(path):
        raise Misplaced("storage", "applies only to a path that is a URL, such as s3://bucket/inbox/*.csv")


def anchored(path: str, folder: Path) -> str:
    """A relative glob, taken to start at `folder`. A slash at its end is kept, since it means the folder's files."""
    if is_remote(path):
        return path
    return os.path.join(glob.escape(str(folder.absolute())), os.path.expanduser(path).removeprefix("./"))  # noqa: PTH111, PTH118


def absolute(path: str) -> str:
    """Make a path absolute. A path that was saved without a manifest is relative to the worker's folder."""
    return path if path.startswith("/") or is_remote(path) else anchored(path, Path.cwd())
