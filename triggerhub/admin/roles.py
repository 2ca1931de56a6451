"""Whose roles apply to a request. Django's own permissions and `is_staff` play no part."""

from collections.abc import Iterable

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from triggerhub.config import namespaces
from triggerhub.models import access_of
from triggerhub.values.names import check_name
from triggerhub.values.roles import Access


def access_for(request: HttpRequest) -> Access:
    """Read once: one page asks dozens of times."""
    if "access" not in vars(request):
        vars(request)["access"] = access_of(request.user)
    access: Access = vars(request)["access"]
    return access


def clean_namespace(namespace: str) -> str:
    """Validate the namespace of a role or token. Empty means all namespaces."""
    try:
        return namespace and check_name(namespace)
    except ValueError as error:
        raise forms.ValidationError(str(error)) from None


def warn_of_empty(request: HttpRequest, names: Iterable[str]) -> None:
    for warning in namespaces.warnings_about(access_for(request), names):
        messages.warning(request, warning)
