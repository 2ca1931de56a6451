from django.http import HttpResponse

from monitoring.dashboard.curl import curl_for
from monitoring.dashboard.forms.dialogs import RotateForm
from monitoring.dashboard.visit import Visit, form_page
from triggerhub.config import secrets
from triggerhub.values.roles import ADMIN


@form_page
def rotate_token(visit: Visit, id: str) -> HttpResponse:
    """The new token is in this one answer and nowhere else: not in a message, a session or a URL."""
    trigger = visit.trigger(id)
    visit.access.require(ADMIN, trigger.namespace)
    form = RotateForm(visit.posted)
    if form.is_valid():
        with form.showing_errors():
            overlap, replaces = form.cleaned_data["overlap"], visit.posted.get("replaces")
            token = secrets.rotate_token(visit.access, trigger, overlap, replaces)
            return visit.render("dialogs/token", trigger=trigger, token=token, curl=curl_for(trigger, token))
    return visit.render("dialogs/rotate", trigger=trigger, form=form, replaces=secrets.token_revision(trigger))
