RECORD_A_LATER_MIGRATION = (
    "from django.db.migrations.recorder import MigrationRecorder as Recorder;"
    "Recorder.Migration.objects.create(app='triggerhub', name='9999_later')"
)


def test_a_database_from_a_later_version_is_refused_in_one_sentence(live):
    live.command("status")
    live.command("shell", "-c", RECORD_A_LATER_MIGRATION)
    for command in (["status"], ["serve", "--port", live.port]):
        refused = live.command(*command, check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert refused.stderr == (
            "error: This database was upgraded by a later TriggerHub; install that version to use it.\n"
        )
