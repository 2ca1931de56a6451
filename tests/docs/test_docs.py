"""The manual is true: its commands run, its manifests apply, and its links lead somewhere."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from django.core.management import get_commands

from tests.support.servers import PATIENCE, need, wait_for
from triggerhub.cli import HELP
from triggerhub.jobs import KINDS, JobSettings
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.values.settings import Settings

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_script(hub, script):
    script = script.replace("8787", str(hub.port)).replace("triggerhub serve", f"triggerhub serve --port {hub.port}")
    env = hub.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    leave_nothing = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
    done = subprocess.run(
        ["bash", "-euc", leave_nothing + script],
        cwd=hub.folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=6 * PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "manifest",
    [pytest.param(block, id=f"{page.stem}-{n}") for page in PAGES for n, block in enumerate(blocks(page, "yaml"))],
)
def test_every_manifest_applies(hub, monkeypatch, manifest):
    for variable in re.findall(r"\{env: (\w+)", manifest):
        monkeypatch.setenv(variable, "c2VjcmV0")
    assert hub.apply(manifest).changes


@pytest.mark.standalone
def test_the_tutorial(embedded):
    need("curl")
    output = run_script(embedded, "".join(blocks(PROJECT / "docs/tutorial.md", "sh")))
    assert re.findall(r'"status": "(\w+)"', output) == ["queued", "refused", "held"]
    assert "It waits for export-crm for day 2026-02-01" in output
    (load,) = embedded.json("history", "--job", "load")["results"]
    assert load["arguments"] == {"day": "2026-02-01", "rows": 42}


@pytest.mark.standalone
def test_the_readmes_commands(embedded):
    make, own_jobs = blocks(PROJECT / "README.md", "sh")
    assert "Hello, you" in run_script(embedded, own_jobs)
    command = [*make.partition("#")[0].split(), "-C", PROJECT, f"ARGS=--port {embedded.port}"]
    served = embedded.launch(*command[1:], program=command[:1])
    wait_for(lambda: {"success", "failed"} <= {execution["status"] for execution in embedded.executions()})
    served.send_signal(signal.SIGTERM)  # Make passes it on.
    served.wait(PATIENCE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_index_links_to_every_page():
    index = PROJECT / "docs/README.md"
    linked = {index.parent / path for path in re.findall(r"\]\(([^)#]+)", index.read_text())}
    assert set(PROJECT.glob("docs/**/*.md")) - linked == {index}


def keys_of(annotation):
    """The path of each key, such as ("auth", "scheme"). A composite's inputs have their own pages."""
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        for name, field in annotation.model_fields.items():
            yield (field.alias or name,)
            if name != "triggers":
                yield from ((field.alias or name, *path) for path in keys_of(field.annotation))
    else:
        for part in get_args(getattr(annotation, "__value__", annotation)):
            yield from keys_of(part)


def pages_of_keys():
    for folder, base, registry in (("triggers", TriggerSettings, TYPES), ("jobs", JobSettings, KINDS)):
        shared = set(keys_of(base))
        yield pytest.param(f"{folder}/README.md", shared, id=folder)
        for name, settings in registry.items():
            yield pytest.param(f"{folder}/{name.replace('_', '-')}.md", set(keys_of(settings)) - shared, id=name)


@pytest.mark.parametrize(("page", "keys"), list(pages_of_keys()))
def test_every_key_has_a_row_on_its_own_page(page, keys):
    """A row starts with its key, as in `checks.range`. Keys below that, such as `min`, are named in the row."""
    text = (PROJECT / "docs/reference" / page).read_text().replace(".NAME.", ".")
    rows = re.findall(r"^\|([^|]*)\|(.*)", text, re.MULTILINE)

    def has_row(path):
        key, deeper = ".".join(path[:2]), path[2:]
        return any(f"`{key}`" in first and all(f"`{name}`" in rest for name in deeper) for first, rest in rows)

    assert {".".join(path) for path in keys if not has_row(path)} == set()


def test_every_command_and_setting_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    commands = {name for name, app in get_commands().items() if app in ("triggerhub", "monitoring")}
    assert {name for name in commands if f"\n  {name} " not in HELP or f"`{name}" not in manual} == set()
    variables = re.findall(r'(?:env\.\w+|number)\(\s*"(\w+)"', (PROJECT / "triggerhub/settings.py").read_text())
    assert {name for name in variables if f"TRIGGERHUB_{name}" not in manual} == set()
