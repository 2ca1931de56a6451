"""POST /apply: manifests, all or nothing."""

import json
from typing import Annotated, Any

from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions import applying
from triggerhub.api.base import Endpoint, documented
from triggerhub.api.bodies import MAX_BYTES
from triggerhub.config.manifest_files import ManifestFiles
from triggerhub.values import given_files
from triggerhub.values.data import Text, check_storable
from triggerhub.values.errors import Invalid
from triggerhub.values.given_files import Given, GivenFile
from triggerhub.values.names import Name
from triggerhub.values.roles import ADMIN, VIEWER, Access
from triggerhub.values.settings import Settings


class Application(Settings):
    files: Annotated[dict[str, str | dict[str, Any]], Field(min_length=1)]
    """Each manifest by its name, as YAML text or as an object."""
    name: str | None = None
    """One name for them all, under which the definitions are remembered."""
    namespace: Name | None = None
    """For documents that name none."""
    vars: dict[str, Text] = {}
    """Values for {{ vars.NAME }}."""
    env: dict[str, str] = {}
    """Values for secrets that have `env`."""
    prune: bool = False
    """Remove what these manifests made and no longer have."""
    dry_run: bool = False
    """Save nothing; also backtest the changed triggers."""


def body_limit(access: Access) -> int:
    """Large enough for the largest manifest in base64, for those who may send one."""
    return given_files.MAX_BYTES * 3 // 2 if access.namespaces(ADMIN) or access.allows(VIEWER) else 2 * MAX_BYTES


class Apply(Endpoint):
    @documented(Application)
    def post(self, request: Request) -> Response:
        """Load manifests as one whole. The answer has `changes`, `warnings`, `tokens` and `backtests`."""
        data = self.json(body_limit(self.access))
        try:
            check_storable(data)
        except ValueError as error:
            raise Invalid({"": str(error)}) from None
        body = Application.parse(data)
        texts = {
            name: one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)
            for name, one in body.files.items()
        }
        given = [Given([GivenFile(name, text.encode(), name)], name) for name, text in texts.items()]
        files = ManifestFiles(given, body.vars, body.namespace, body.name)
        return Response(applying.apply(self.access, files, body.env, body.prune, body.dry_run).dump())
