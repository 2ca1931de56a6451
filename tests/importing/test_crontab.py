import getpass
import json
import pwd
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from tests.importing.conftest import enable_all
from tests.support.live import TRIGGERHUB
from triggerhub.values.errors import HubError

ME = getpass.getuser()


@pytest.fixture
def crontab(run_import, tmp_path):
    def read(text, *options, name="crontab"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return run_import("crontab", path, *options)

    return read


@pytest.fixture
def output_of(crontab, hub, tmp_path):
    """What an imported command writes when its slot comes."""

    def run(command, settings=""):
        enable_all(hub, crontab(f"HOME={tmp_path}\n{settings}\n* * * * * exec > out; {command}\n".encode()))
        hub.advance("1m")
        hub.work()
        assert [execution.status for execution in hub.executions()] == ["success"]
        return (tmp_path / "out").read_text()

    return run


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (r"printf '[\%s]' 'a\\b' 'c\d' 'e\%f'", r"[a\b][c\d][e%f]"),
        (r"cat%one%%two \% x\y \\ z\\%w", "one\n\ntwo % x\\y \\\\ z\\%w\n"),
        ("cat%it's $HOME%", "it's $HOME\n"),
        ("cat%", ""),
        ("echo a # not for cron", "a\n"),
        ("echo '{{range .X}}{{ end }}' \"{{{a}}}\" {{secrets.x}}", "{{range .X}}{{ end }} {{{a}}} {{secrets.x}}\n"),
        ("cat%{{ name }}", "{{ name }}\n"),
        ("echo 'grüß:\tyes'", "grüß:\tyes\n"),
    ],
)
def test_a_command_runs_as_cron_runs_it(output_of, command, output):
    assert output_of(command) == output


def test_it_gets_crons_variables_and_folder(output_of, tmp_path):
    found = output_of("echo $PATH $SHELL $LOGNAME $HOME $(pwd -P)", "LOGNAME=changed")
    assert found.split() == ["/usr/bin:/bin", "/bin/sh", ME, str(tmp_path), str(tmp_path.resolve())]


def test_settings_are_text_that_nothing_expands(output_of):
    settings = "A = two words  \nB=\" padded \"\nC='$HOME/x'\nD=a # b\nE=\nF=010\nSHELL=/bin/bash"
    found = output_of('echo "$A|$B|$C|$D|${E-unset}|$F|${BASH_VERSION:+bash}"', settings)
    assert found == "two words| padded |$HOME/x|a # b||010|bash\n"


def test_a_setting_applies_to_the_lines_below_it(crontab):
    text = "@daily true\nCRON_TZ=Asia/Tokyo\nA=1\n@daily true\nCRON_TZ=\nTZ=Asia/Tokyo\nA=2\n@daily true"
    imported = crontab(text, "--timezone", "Europe/Berlin")
    assert [job["env"].get("A") for job in imported.jobs.values()] == [None, "1", "2"]
    assert [row["timezone"] for row in imported.triggers.values()] == ["Europe/Berlin", "Asia/Tokyo", "Europe/Berlin"]
    assert [job["env"]["TZ"] for job in imported.jobs.values()] == ["Europe/Berlin", "Europe/Berlin", "Asia/Tokyo"]
    assert imported.jobs["true"]["cwd"] == pwd.getpwnam(ME).pw_dir


def test_slots_overlap_and_missed_ones_are_not_run(crontab, hub):
    enable_all(hub, crontab("CRON_TZ=Asia/Kolkata\n35,40 17-18 * * MON\t/bin/true"))
    hub.advance("11m")
    assert [f"{execution.created_at:%H:%M} {execution.status}" for execution in hub.executions()] == [
        "12:05 queued",
        "12:10 queued",
    ]
    hub.jump("3h")
    hub.tick()
    assert hub.verdicts("true") == ["queued", "queued", "skipped.missed"]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"  \n"])
def test_a_crontab_as_people_keep_it(crontab, ending):
    lines = [
        "\ufeff# m h  dom mon dow   command",
        "  05\t4 *  * 7\t/usr/local/bin/backup.sh --full",
        "",
        "# Nightly report",
        "@daily cd /srv/app && python3 report.py",
        "#0 0 * * * switched-off",
        "*/5 * * * * LANG=C /opt/7z a",
        "0 0 1 jan * /usr/local/bin/backup.sh",
    ]
    imported = crontab(ending.join(line.encode() for line in lines))
    assert {name: (row["cron"], imported.jobs[name].get("description")) for name, row in imported.triggers.items()} == {
        "backup": ("05 4 * * 7", None),
        "report": ("@daily", "Nightly report"),
        "job-7z": ("*/5 * * * *", None),
        "backup-2": ("0 0 1 jan *", None),
    }
    assert imported.jobs["backup"]["shell"] == "/usr/local/bin/backup.sh --full"
    assert imported.notes == []


@pytest.mark.parametrize(
    ("lines", "note", "count"),
    [
        ("@reboot /bin/start", "line 2: not imported: the hub has no trigger for a machine's start", 1),
        ("61 * * * * /bin/x", "line 2: not imported: '61' is not a valid minute", 1),
        ("0 0 30 2 * /bin/x", "line 2: not imported: '0 0 30 2 *' never fires", 1),
        ("* * * * /bin/x", "line 2: not imported: neither", 1),
        ("some\x1b[2J prose\u2028jobs: 1", "line 2: not imported: neither", 1),
        ("@daily /bin/x \0", "line 2: not imported: holds a NUL", 1),
        ("CRON_TZ=Europe/Berln\n@daily /bin/x", "line 3: not imported: unknown time zone", 1),
        ("A={{ secrets.a }}\n@daily /bin/x", "line 3: not imported: the hub would take {{ secrets.a }}", 1),
        ("MAILTO=ops@example.com", "line 2: MAILTO=ops@example.com: output is not mailed", 1),
        ("RANDOM_DELAY=5", "line 2: RANDOM_DELAY=5: starts are not delayed", 1),
        ("@daily /bin/date +%F", "line 2: date: as in cron, what follows a %", 2),
        ("0 22-2 * * * /bin/x", "line 2: x: a range that runs backwards", 2),
        ("0 0 * * sat-sun /bin/x", "line 2: x: a range that runs backwards", 2),
        ("@daily no-such-user /bin/x", "line 2: no-such-user: no-such-user is no program", 2),
        ("HOME=/no/such/folder\n@daily /bin/x", "line 3: x: its `cwd`", 2),
    ],
)
def test_what_differs_is_listed_by_line(crontab, hub, lines, note, count):
    imported = crontab(f"@hourly /bin/true\n{lines}".encode())
    (found,) = imported.notes
    assert found.startswith(note)
    assert f"\n# {found}\n" in imported.text
    assert len(hub.apply(imported.manifest).changes) == 2 * count


@pytest.mark.parametrize(("name", "options"), [("copy", []), ("copy", ["--system"]), ("cron.d/jobs", [])])
def test_a_system_crontab_has_a_user_column(crontab, name, options):
    imported = crontab("17 * * * *\troot\tcd / && ls\n@daily no-such-user /bin/x", *options, name=name)
    found = [(job["shell"], job["env"]["LOGNAME"], job["cwd"]) for job in imported.jobs.values()]
    assert found == [("cd / && ls", "root", pwd.getpwnam("root").pw_dir), ("/bin/x", "no-such-user", "/")]
    assert "line 1: ls: it runs as the hub's worker does, not necessarily as root" in imported.notes
    assert any("read as a user" in note for note in imported.notes) == (name == "copy" and not options)


def test_a_program_named_like_an_account_is_no_user(crontab):
    assert crontab("@daily sync /data").jobs["sync"]["shell"] == "sync /data"
    assert crontab("@daily root -b", "--no-system").jobs["root"]["shell"] == "root -b"


def test_the_owner_is_named_or_taken_from_the_spool(crontab, tmp_path):
    (tmp_path / "spool").mkdir()
    for imported in crontab("@daily ls", "--user", "nobody"), crontab("@daily ls", name="spool/cron/nobody"):
        assert imported.jobs["ls"]["env"]["LOGNAME"] == "nobody"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (b"# Only a comment\n", [], "nothing that can be imported"),
        (b"\n@daily echo caf\xe9", [], "Line 2 of the crontab is not UTF-8"),
        (b"@daily root", ["--system"], "nothing that can be imported"),
        (b"@daily ls", ["--namespace", "a b"], "namespace: 'a b' is not a name"),
    ],
)
def test_bad_input_names_its_cause(crontab, text, options, message):
    with pytest.raises(HubError, match=message):
        crontab(text, *options)


def test_the_command_needs_no_hub_reads_a_pipe_and_takes_the_hosts_zone(embedded):
    done = subprocess.run(
        [*TRIGGERHUB, "import", "crontab", "-", "--json", "--namespace", "moved"],
        input="@reboot start\n@daily ls\n",
        env=embedded.env | {"TZ": "America/Chicago"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    manifest = json.loads(done.stdout)
    assert (manifest["namespace"], manifest["triggers"]["ls"]["timezone"]) == ("moved", "America/Chicago")
    assert done.stderr.startswith("line 1: not imported")
    assert not Path(embedded.env["TRIGGERHUB_HOME"]).exists()


def test_debians_cron_ignores_cron_tz(crontab):
    text = "CRON_TZ=Asia/Tokyo\n@daily /bin/true"
    assert "--cron debian" in crontab(text).notes[0]
    assert crontab(text, "--cron", "debian", "--timezone", "UTC").triggers["true"]["timezone"] == "UTC"


def test_the_machines_variables_apply_and_cronies_mail_option_is_dropped(crontab, tmp_path):
    (tmp_path / "environment").write_text('# A=0\nPATH="/opt/bin:/bin"\nexport A=1\nB=2\n')
    (job,) = crontab("B=3\n@daily -n echo -n hi", "--environment", tmp_path / "environment").jobs.values()
    assert (job["shell"], [job["env"][name] for name in ("PATH", "A", "B")]) == (
        "echo -n hi",
        ["/opt/bin:/bin", "1", "3"],
    )
