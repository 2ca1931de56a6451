"""The forms of a user, with their roles as one field."""

from itertools import count, takewhile
from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.contrib.auth.models import User
from django.template.loader import render_to_string

from triggerhub.admin.recorded import MergingForm
from triggerhub.admin.roles import access_for, clean_namespace
from triggerhub.config import namespaces
from triggerhub.models import Grant
from triggerhub.values.roles import ADMIN, EVERYWHERE, ROLES


class RoleRows(forms.Widget):
    """Its value is a list of (namespace, role), or a mapping from the one to the other."""

    use_fieldset = True
    namespaces: list[str] = []

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        rows = takewhile(lambda row: f"{row}-role" in data, (f"{name}-{index}" for index in count()))
        kept = (row for row in rows if not data.get(f"{row}-DELETE"))
        typed = [(data.get(f"{row}-namespace", "").strip(), data[f"{row}-role"]) for row in kept]
        return data[name] if isinstance(data.get(name), dict) else [row for row in typed if any(row)]

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        rows = [*(value.items() if isinstance(value, dict) else value or []), ("", "")]
        context = {"name": name, "rows": rows, "roles": ROLES, "namespaces": self.namespaces}
        return render_to_string("admin/parts/roles.html", context)


class RolesField(forms.Field):
    widget = RoleRows

    def clean(self, value: Any) -> dict[str, str]:
        roles = {}
        for namespace, role in sorted(value):
            where = f"'{namespace}'" if clean_namespace(namespace) else "all namespaces"
            if role not in ROLES:
                raise forms.ValidationError(f"Choose a role for {where}, or remove the row.")
            if namespace in roles:
                raise forms.ValidationError(f"There are two roles for {where}; a user has one in each namespace.")
            roles[namespace] = role
        return roles

    def has_changed(self, initial: Any, data: Any) -> bool:
        return dict(data) != (initial or {})


class WithRoles(MergingForm):
    grants = RolesField(
        label="Roles",
        required=False,
        help_text=f"{Grant._meta.get_field('role').help_text} Leave the namespace empty for all of them.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["grants"].widget.namespaces = namespaces.in_use(access_for(self.request))

    def other_initial(self) -> dict[str, Any]:
        return {"grants": dict(sorted(self.instance.grants.values_list("namespace", "role")))}


class NewUserForm(WithRoles, auth.AdminUserCreationForm):  # type: ignore[type-arg]
    pass


class UserForm(WithRoles, auth.UserChangeForm):  # type: ignore[type-arg]
    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if not self.errors and self.instance == self.request.user:
            manages = data["is_superuser"] or data["grants"].get(EVERYWHERE) == ADMIN
            if not (data["is_active"] and manages):
                raise forms.ValidationError("You would lock yourself out. Another admin can take your role away.")
        return data


class OnlyThePassword:
    """Saves only the password. Django saves the whole user, which would undo an edit made during the hashing."""

    def save(self, commit: bool = True) -> User:
        user: User = super().save(commit=False)  # type: ignore[misc]
        user.save(update_fields=["password"])
        return user


class OwnPasswordForm(OnlyThePassword, auth.PasswordChangeForm):
    pass


class OthersPasswordForm(OnlyThePassword, auth.AdminPasswordChangeForm):  # type: ignore[type-arg]
    pass
