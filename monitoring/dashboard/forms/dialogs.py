"""The small dialog forms. The actions that they call validate their values."""

from typing import Any

from django import forms

from monitoring.dashboard.forms.base import HubForm, OptionalJson
from triggerhub.config.secrets import OVERLAP
from triggerhub.values.durations import format_duration, parse_duration


class BackfillForm(HubForm):
    start = forms.CharField(label="From", help_text="A day, or a time like 2027-01-31T06:00.")
    end = forms.CharField(label="To", help_text="Included. Both are in the schedule's zone.")
    concurrency = forms.IntegerField(initial=1, label="Slots at a time")
    rerun = forms.BooleanField(required=False, label="Also run the slots that have run before")
    only = forms.MultipleChoiceField(
        required=False,
        label="Or only the slots that",
        choices=[("failed", "failed at any step"), ("missing", "have not run")],
        widget=forms.CheckboxSelectMultiple,
    )


class ResolveForm(HubForm):
    status = forms.ChoiceField(
        label="What really happened",
        required=False,
        choices=[
            ("", "Leave its status as it is"),
            ("success", "It succeeded"),
            ("failed", "It failed"),
            ("stopped", "It was stopped"),
        ],
        help_text="Downstream triggers hear of a new status.",
    )
    outputs = OptionalJson("A JSON object. Downstream triggers get it along with a new status.")
    note = forms.CharField(required=False, help_text="For the record.")

    @property
    def request(self) -> dict[str, Any]:
        data = self.cleaned_data
        given = {"status": data["status"] or None, "note": data["note"]}
        return given | (
            {"outputs": {} if data["outputs"] is None else data["outputs"]} if "outputs" in self.data else {}
        )


class RotateForm(HubForm):
    overlap = forms.CharField(
        initial=format_duration(OVERLAP),
        label="Accept the old token for",
        help_text="Such as 30m or 1d. With 0s it stops working at once.",
    )

    def clean_overlap(self) -> Any:
        try:
            return parse_duration(self.cleaned_data["overlap"])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
