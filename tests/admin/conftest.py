import pytest

from tests.admin.pages import signed_in


@pytest.fixture
def admin(hub):
    return signed_in("admin")
