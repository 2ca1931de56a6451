from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from triggerhub.values.errors import Conflict, Invalid


class OptionalJson(forms.JSONField):
    def __init__(self, help_text: str) -> None:
        super().__init__(required=False, help_text=help_text, widget=forms.Textarea({"rows": 3, "spellcheck": "false"}))

    def prepare_value(self, value: Any) -> Any:
        return "" if value is None else super().prepare_value(value)  # Django would show null.


class HubForm(forms.Form):
    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Show the hub's errors on the field that they name, or else above the form."""
        try:
            yield
        except Invalid as error:
            for place, cause in error.fields.items():
                field = place.partition(".")[0]
                if field in self.fields:
                    self.add_error(field, cause[:1].upper() + cause[1:])
                else:
                    self.add_error(None, f"{place}: {cause}" if place else cause)
        except Conflict as error:
            self.add_error(None, str(error))
