import pytest

from tests.docs.test_docs import PROJECT, blocks, run_script

PAGE = PROJECT / "docs/how-to/deploy-from-ci.md"


@pytest.mark.standalone
def test_the_pipeline(embedded):
    (embedded.folder / "hub").mkdir()
    embedded.write(*blocks(PAGE, "yaml"), "hub/shop.yaml")
    embedded.start()
    tokens, review, deploy = blocks(PAGE, "sh")
    output = run_script(embedded, f"{tokens}export TRIGGERHUB_HOME=unwanted\n{review}export REPORT_KEY=a-key\n{deploy}")
    assert ("3 to be created" in output, output.count("3 created"), "Reporting on staging" in output) == (True, 2, True)
    assert embedded.api.get("jobs/production:report").json()["command"] == ["echo", "Reporting on production"]
    assert not (embedded.folder / "unwanted").exists()
