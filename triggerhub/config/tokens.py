"""API tokens. Whoever hands one out is an admin wherever it applies, and it works only while they are."""

from django.contrib.auth.models import AnonymousUser, User

from triggerhub.engine.store import audit
from triggerhub.engine.store.transactions import writing
from triggerhub.models import Token, access_of
from triggerhub.models.cache import until_definitions_change
from triggerhub.values.errors import Conflict, Invalid, NotFound
from triggerhub.values.names import check_name
from triggerhub.values.roles import ADMIN, Access


def create(access: Access, token: Token) -> str:
    """Create a token and return it. It cannot be read again later."""
    access.require(ADMIN, token.namespace)
    if not (0 < len(token.name) <= 100 and token.name.isprintable()):
        raise Invalid({"name": "must be 1 to 100 printable characters"})
    try:
        check_name(token.namespace or "all")
    except ValueError as error:
        raise Invalid({"namespace": str(error)}) from None
    with writing():
        if Token.objects.filter(name=token.name).exists():
            raise Conflict(f"There is a token named '{token.name}' already; revoke it, or choose another name.")
        text = token.generate()
        token.save()
        audit.note_now(access.name, "create", token, role=token.role)
    return text


def revoke(access: Access, name: str) -> None:
    token = Token.objects.filter(name=name).first()
    if token is None:
        raise NotFound(f"There is no token named '{name}'.")
    access.require(ADMIN, token.namespace)
    with writing():
        audit.note_now(access.name, "revoke", token)
        token.delete()


def take_over(access: Access, token: Token, owner: User) -> None:
    access.require(ADMIN, token.namespace)
    with writing():
        audit.note_now(
            access.name, "take over", token, owner={"old": token.owner and str(token.owner), "new": str(owner)}
        )
        Token.objects.filter(pk=token.pk).update(owner=owner)


def works(token: Token) -> bool:
    return token.owner_id is None or _owners_access(token.owner_id).allows(ADMIN, token.namespace)


@until_definitions_change  # The admin saves a user as a change of definitions.
def _owners_access(user_id: int) -> Access:
    return access_of(User.objects.filter(pk=user_id).first() or AnonymousUser())
