"""An upgrade must not look like a change in the data."""

import json
from pathlib import Path

import pytest

from tests.sources.released import FILES
from tests.sources.stores import file_source
from triggerhub.sources.access import profile
from triggerhub.sources.comparison import compare
from triggerhub.sources.profiles import Profile
from triggerhub.sources.settings import Thresholds

STORED = json.loads(Path(__file__).with_name("released_profiles.json").read_text())


@pytest.mark.parametrize("name", FILES)
def test_a_stored_profile_equals_a_new_one_of_the_same_file(tmp_path, name):
    (tmp_path / name).write_text(FILES[name], newline="")
    stored, found = Profile.load(STORED[name]), profile(file_source(tmp_path / name), {})
    measures = compare(stored, found, Thresholds(), list(stored.by_name))
    assert {measure.value for measure in measures} == {0}
    if name != "windows.csv":  # Version 0.1.0 changed the line ends inside values.
        assert (found.columns, found.digest) == (stored.columns, stored.digest)
