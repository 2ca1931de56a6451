"""Whose roles apply to a request. Django's own permissions and `is_staff` play no part."""

from django import forms
from django.http import HttpRequest

from triggerhub.models import access_of
from triggerhub.values.names import check_name
from triggerhub.values.roles import Access


def access_for(request: HttpRequest) -> Access:
    """Read once: one page asks dozens of times."""
    if "access" not in vars(request):
        vars(request)["access"] = access_of(request.user)
    access: Access = vars(request)["access"]
    return access


class RoleForm(forms.ModelForm):  # type: ignore[type-arg]
    """Of a user's role, or a token's."""

    def clean_namespace(self) -> str:
        namespace: str = self.cleaned_data["namespace"]
        try:
            return namespace and check_name(namespace)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
