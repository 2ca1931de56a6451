from collections.abc import Iterator
from contextlib import contextmanager

from django import forms

from triggerhub.values.errors import Conflict, Invalid


class HubForm(forms.Form):
    @contextmanager
    def taking_blame(self) -> Iterator[None]:
        """Shows what the hub refuses at the field that it names, or else above the form."""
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
