import pytest

from tests.accounts.test_oidc import provider, sign_in  # noqa: F401
from triggerhub.models import access_of
from triggerhub.values.group_roles import parse_group_roles


def test_roles_follow_the_groups_at_each_sign_in(provider, settings):  # noqa: F811
    settings.HUB_OIDC_GROUPS = parse_group_roles("cn=data,dc=x=operator:crm; leads=admin:crm; all=viewer")
    for groups, roles in (
        (["leads", "cn=data,dc=x", "all", "other"], {"crm": "admin", "": "viewer"}),
        ("cn=data,dc=x", {"crm": "operator"}),
        ("leads and all", {}),
        (None, {}),
    ):
        provider.claims["groups"] = groups
        assert access_of(sign_in()).roles == roles
    settings.HUB_OIDC_GROUPS_CLAIM, provider.claims["realm_access"] = "realm_access.roles", {"roles": ["all"]}
    assert access_of(sign_in()).roles == {"": "viewer"}


@pytest.mark.parametrize("text", ["leads", "leads=owner", "a=admin,b=viewer", "a=admin:"])
def test_a_mapping_that_is_unclear_is_refused(text):
    with pytest.raises(ValueError, match="semicolons"):
        parse_group_roles(text)
