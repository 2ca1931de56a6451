"""Several files as one whole, variables, and whose definitions a prune removes."""

import subprocess

import pytest

from tests.support.commands import remote
from tests.support.live import LiveHub
from triggerhub.actions import applying
from triggerhub.config.manifest_files import ManifestFiles
from triggerhub.models import Job, Origin, Secret, Trigger
from triggerhub.values.given_files import read_given
from triggerhub.values.roles import COMMAND_LINE

LOG = "{kind: command, command: [./run]}"


@pytest.fixture
def apply(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def apply(*words, client=hub.api, **files):
        for name, text in files.items():
            (path := tmp_path / f"{name.replace('_', '/')}.yaml").parent.mkdir(exist_ok=True)
            path.write_text(text)
        done = remote(client, "apply", *words)
        return done.out + done.err

    return apply


def jobs():
    return sorted(map(str, Job.objects.all()))


def test_prune_removes_only_what_its_manifest_made(hub, apply, admin_client):
    apply("a.yaml", a=f"jobs: {{a: {LOG}}}")
    apply("b.yaml", b=f"jobs: {{b: {LOG}, old: {LOG}}}")
    hub.api.post("jobs", {"name": "by-hand", "kind": "command", "command": ["true"]})
    assert apply("b.yaml", "--prune", b=f"jobs: {{b: {LOG}}}") == "- job old\n1 removed.\n"
    assert jobs() == ["a", "b", "by-hand"]
    assert "a.yaml</code>" in admin_client.get(f"/admin/triggerhub/job/{hub.job('a').pk}/change/").text

    hub.api.post("jobs", {"name": "old", "kind": "command", "command": ["true"]})
    assert "takes over 1 of the definitions from" in apply("b.yaml", "--prune", b=f"jobs: {{a: {LOG}, b: {LOG}}}")
    apply("a.yaml", "--prune", a="jobs: {}")
    assert jobs() == ["a", "b", "by-hand", "old"]


def test_a_folder_is_one_whole_and_a_deleted_file_is_pruned(hub, apply, tmp_path):
    wrong = apply("d", d_jobs=f"jobs: {{a: {LOG}}}", d_triggers="triggers:\n  t: {type: manual, job: b}")
    assert (wrong.startswith("error: d/triggers.yaml:2: triggers.t.job: unknown job"), jobs()) == (True, [])
    assert "2 created" in apply("d", d_triggers="triggers: {t: {type: manual, job: a}}")
    assert hub.job("a").settings.cwd is None
    assert "is defined in d/jobs.yaml too" in apply("d", "twice.yaml", twice=f"jobs: {{a: {LOG}}}")
    (tmp_path / "d/triggers.yaml").unlink()
    assert apply("d/", "--prune") == "- trigger t\n1 removed.\n"
    assert Origin.objects.count() == 1


def test_a_manifests_name_is_the_same_in_every_checkout(tmp_path):
    for folder in ("one", "two"):
        subprocess.run(["git", "init", "-q", tmp_path / folder], check=True)
        subprocess.run(["git", "-C", tmp_path / folder, "remote", "add", "origin", "git@host:us/shop.git"], check=True)
        (tmp_path / folder / "hub.yaml").write_text("{}")
        assert read_given(str(tmp_path / folder / "hub.yaml")).name == "shop/hub.yaml"


def test_one_manifest_serves_two_namespaces(hub, apply):
    manifest = """
        vars: {stage: null, most: 1, version: 3.10}
        jobs:
          a:
            kind: command
            command: [run, "{{ vars.stage }}-{{ vars.version }}", "{{ vars.stage }}"]
            limits: {max_concurrency: "{{ vars.most }}"}
    """
    assert "m.yaml:6: jobs.a.command.1: vars.stage has no value" in apply("m.yaml", m=manifest)
    assert "did you mean 'stage'" in apply("m.yaml", "--var", "stag=x")
    apply("m.yaml", "--prune", "--namespace", "test", "--var", "stage=007")
    apply("m.yaml", "--prune", "--namespace", "live", "--var", "stage=a: b", "--var", "most=5")
    found = [(job.settings.command[1:], job.settings.limits.max_concurrency) for job in Job.objects.order_by("pk")]
    assert found == [(["007-3.10", "007"], 1), (["a: b-3.10", "a: b"], 5)]
    assert "'live' was asked for" in apply("m.yaml", "--namespace", "live", m="namespace: test")
    assert "more than 64 MiB" in apply("m.yaml", m=f"vars: {{x: {'x' * 100_000}}}\njobs: {{a: '{'{{vars.x}}' * 700}'}}")


def test_a_viewers_dry_run_saves_nothing_and_tells_nothing_of_secrets(hub, apply, monkeypatch):
    monkeypatch.setenv("KEY", "first")
    apply("m.yaml", m="secrets: {key: {env: KEY}}")
    monkeypatch.setenv("KEY", "a guess")
    said = apply(
        "m.yaml", "--dry-run", client=hub.client("viewer"), m=f"secrets: {{key: {{env: KEY}}}}\njobs: {{a: {LOG}}}"
    )
    assert said.startswith("+ job a\n1 to be created.")
    assert (jobs(), Secret.objects.get().reveal()) == ([], "first")
    assert "takes the admin role" in apply("m.yaml", "--dry-run", client=hub.client("viewer", "default"))


def test_the_api(hub):
    files = {"jobs": f"jobs: {{a: {LOG}}}", "triggers": {"triggers": {"t": {"type": "webhook", "job": "a"}}}}
    assert len(hub.api.post("apply", {"files": files, "dry_run": True}).json()["changes"]) == 2
    assert not Trigger.objects.exists()
    assert list(hub.api.post("apply", {"files": files}).json()["tokens"]) == ["t"]
    wrong = hub.api.post("apply", {"files": files | {"triggers": "triggers: {t: {type: crom}}"}})
    assert (wrong.status_code, list(wrong.json()["fields"])) == (400, ["triggers:1: triggers.t.type"])
    (change,) = hub.api.post("apply", {"files": files | {"triggers": "{}"}, "prune": True}).json()["changes"]
    assert (change["action"], change["name"]) == ("delete", "t")


@pytest.mark.standalone
def test_validate_needs_no_hub_and_no_secrets(embedded):
    job = {"kind": "command", "command": ["x"], "env": {"A": "{{ secrets.a }}{{ secrets.b }}"}}
    good = {"secrets": {"a": {"env": "NOT_SET"}}, "jobs": {"j": job}}
    said = embedded.command(
        "validate", embedded.write(good), TRIGGERHUB_DATABASE_URL="postgresql://127.0.0.1:1/x"
    ).stdout
    assert ("secrets.b: It is not in these files" in said, "Valid: 1 in secrets, 1 in jobs." in said) == (True, True)
    cycle = good | {"triggers": {"t": {"type": "upstream", "job": "j", "upstreams": ["j"]}}}
    assert "hub.yaml:1: triggers.t.upstreams" in embedded.command("validate", embedded.write(cycle), check=False).stderr
    assert not (embedded.folder / "home").exists()


@pytest.mark.standalone
def test_completion_in_bash(embedded):
    script = embedded.command("completion", "bash").stdout
    ask = 'COMP_WORDS=(triggerhub apply --pr); COMP_CWORD=2; _shtab_triggerhub; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash"], input=f"{script}\n{ask}", capture_output=True, text=True).stdout == "--prune\n"


PATHS = """
sources:
  orders: {path: orders.csv}
  parts: {path: "parts/*.csv"}
  local: {url: "sqlite:///shop.db", table: orders}
jobs:
  here: {kind: command, command: [cat, mark]}
  below: {kind: command, command: [./run], cwd: tools}
  fixed: {kind: command, command: [./run], cwd: /tmp}
"""


def apply_locally(folder, text=PATHS):
    folder.mkdir(exist_ok=True)
    (folder / "hub.yaml").write_text(text)
    files = ManifestFiles([read_given(str(folder / "hub.yaml"))], name="shop", is_local=True)
    return applying.apply(COMMAND_LINE, files, {}).report


def test_another_checkout_is_no_change_and_the_jobs_follow_it(hub, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two [b]"
    apply_locally(one)
    report = apply_locally(two)
    assert (report.changes, report.warnings) == ([], [f"Relative paths start at {two}, and no longer at {one}."])
    (two / "mark").write_text("two")
    assert hub.perform("here").log().strip() == "two"
    (change,) = apply_locally(one, PATHS.replace("cwd: tools", "cwd: bin")).changes
    assert (change.address.name, list(change.fields)) == ("below", ["cwd"])


def test_jobs_follow_a_link_to_the_checkout_without_another_apply(hub, tmp_path):
    (tmp_path / "old").mkdir()
    (link := tmp_path / "current").symlink_to("old")
    apply_locally(link)
    (tmp_path / "old").rename(tmp_path / "new")
    link.unlink()
    link.symlink_to("new")
    (tmp_path / "new/mark").write_text("moved")
    assert hub.perform("here").log().strip() == "moved"


@pytest.mark.standalone
def test_a_project_that_moves_with_its_home_goes_on(tmp_path):
    (old := tmp_path / "old").mkdir()
    (old / "mark").write_text("moved")
    LiveHub(old).apply(PATHS)
    with LiveHub(old.rename(tmp_path / "new")) as hub:
        hub.start()
        assert hub.ended(hub.api.post("jobs/here/run").json()["execution_id"])["status"] == "success"
        assert hub.api.get("sources/orders").json()["path"] == str(tmp_path / "new/orders.csv")
        assert hub.api.get("sources/local").json()["url"] == f"sqlite:///{tmp_path}/new/shop.db"
        assert (hub.api.get("jobs/fixed").json()["cwd"], hub.apply(PATHS)["changes"]) == ("/tmp", [])
