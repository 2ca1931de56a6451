"""API tokens. Whoever hands one out is an admin wherever it applies."""

from triggerhub.engine.store import audit
from triggerhub.engine.store.transactions import writing
from triggerhub.models import Token
from triggerhub.values.errors import Conflict, Invalid, NotFound
from triggerhub.values.names import check_name
from triggerhub.values.roles import ADMIN, Access


def create(access: Access, token: Token) -> str:
    """Gives the token itself, which cannot be had again."""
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
