import pytest

from triggerhub.values.masking import Masker


@pytest.mark.parametrize(
    ("secret", "part"),
    [
        ("postgresql://me:p%40ss%2Fword@db/x", "p@ss/word"),
        ("postgresql://me:p%40ss%2fword@db/x", "p%40ss%2Fword"),
        ("redis://:hunter2@db/0", "hunter2"),
        ("postgresql://me@db/x?password=hunter2&sslmode=require", "hunter2"),
        ("host=db password=hunter2 user=me", "hunter2"),
        ("amqp://me:correct-horse-battery-staple@db", "correct-horse-battery-staple"),
        ("https://hooks.example.com/services/T01/B02/Zx81kQ0pLm", "Zx81kQ0pLm"),
        ("https://example.com/run?a=1&sig=Zx81%2BkQ0pLm", "Zx81+kQ0pLm"),
        ("https://Zx81kQ0pLm@example.com/repo.git", "Zx81kQ0pLm"),
        ("slack://T01/B02/Zx81kQ0pLmZx81kQ0pLm", "Zx81kQ0pLmZx81kQ0pLm"),
        ("Bearer Zx81kQ0pLm", "Zx81kQ0pLm"),
        ("a<b>&c", "a&lt;b&gt;&amp;c"),
    ],
)
def test_the_credential_inside_a_secret_is_masked_everywhere(secret, part):
    masker = Masker([secret])
    assert (masker.mask(f"[{part}]"), masker.mask_data([f"/{part}/"])) == ("[***]", ["/***/"])


@pytest.mark.parametrize(
    ("secret", "value"),
    [
        ("postgresql://postgres:postgres@db/postgres", "postgresql://other/db"),
        ("postgresql://me:2027@db/x", {"year": 2027, "day": "2027-03-01"}),
        ("postgresql://me:data_lake@db/analytics_production_replica", "s3://data_lake/analytics_production_replica"),
        ("redis://:x@db/0", "/0/export.xlsx"),
        ("https://example.com/api/v1/customers", "/api/v1/customers/7"),
    ],
)
def test_data_that_only_shares_a_word_with_a_secret_is_unchanged(secret, value):
    assert Masker([secret]).mask_data(value) == value
