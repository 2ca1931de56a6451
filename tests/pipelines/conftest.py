from tests.dashboard.conftest import admin, sign_in  # noqa: F401
