import io
from types import SimpleNamespace

import pytest
from django.core.management import call_command

from triggerhub.config.documents import load_documents


@pytest.fixture
def run_import():
    def run(*arguments):
        out, errors = io.StringIO(), io.StringIO()
        call_command("import", *map(str, arguments), stdout=out, stderr=errors)
        (manifest,) = load_documents(out.getvalue().encode())
        return SimpleNamespace(
            text=out.getvalue(), notes=errors.getvalue().splitlines()[:-1], manifest=manifest, **manifest
        )

    return run


def enable_all(hub, imported):
    """The manifest as it was printed, and then each trigger as a user would enable it."""
    hub.apply(imported.manifest)
    for name in imported.triggers:
        assert not hub.trigger(name).enabled
        assert hub.api.post(f"triggers/{name}/enable").status_code == 200
