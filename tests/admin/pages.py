"""The admin's pages, read and sent back the way that a browser does it."""

from html.parser import HTMLParser

from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from triggerhub.models import Grant


def signed_in(role, namespace="", **client_options):
    """A person who is neither staff nor a superuser."""
    user, new = User.objects.get_or_create(username=f"{role}-of-{namespace or 'all'}")
    if role and new:
        Grant.objects.create(user=user, role=role, namespace=namespace)
    client = Client(**client_options)
    client.force_login(user)
    client.user = user
    return client


def url(model, view="changelist", *args, **query):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=args, query=query)


def notes(response):
    """The messages on the page that a response is, or led to."""
    return " ".join(map(str, response.context["messages"]))


def act(client, action, *rows):
    data = {"action": action, "_selected_action": [row.pk for row in rows], "index": 0}
    response = client.post(path := url(type(rows[0])), data, follow=True)
    return Form(client, path, response).press("_confirmed").response if "confirm_form" in response.text else response


class Form(HTMLParser):
    """The page's main form: what it would send, the choices it offers, and the errors at its fields."""

    def __init__(self, client, path, response=None):
        super().__init__()
        self.client, self.path = client, path
        self.response = response or client.get(path)
        self.data, self.options, self.errors = {}, {}, {}
        self._inside = self._open = self._erring = None
        self.feed(self.response.content.decode())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, type = attributes.get("name"), attributes.get("type")
        if tag == "form":
            self._inside = attributes.get("id", "").endswith(("definition", "_form"))
        elif tag == "ul" and "errorlist" in attributes.get("class", ""):
            self._erring = attributes.get("id", "").removeprefix("id_").removesuffix(":errors").removesuffix("_error")
        elif not self._inside:
            return
        elif tag == "input" and type != "submit":
            sent = self.data.setdefault(name, [])
            if type not in ("checkbox", "radio"):
                sent.append(attributes.get("value", "").replace("\n", "").replace("\r", ""))
            elif "checked" in attributes:
                sent.append(attributes.get("value", "on"))
        elif tag in ("textarea", "select"):
            self._open, self.data[name] = (tag, name), [""]
        elif tag == "option" and self._open:
            options = self.options.setdefault(self._open[1], [])
            if "selected" in attributes or not options:
                self.data[self._open[1]] = [attributes["value"]]
            options.append(attributes["value"])

    def handle_data(self, text):
        if self._erring is not None:
            self.errors[self._erring] = self.errors.get(self._erring, "") + text
        elif self._open and self._open[0] == "textarea":
            self.data[self._open[1]] = [text.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self._open = None if tag in ("textarea", "select") else self._open
        self._erring = None if tag == "ul" else self._erring

    def fill(self, values):
        assert values.keys() <= self.data.keys(), f"the form has only {list(self.data)}"
        self.data |= values
        return self

    def press(self, button="_save", value=""):
        response = self.client.post(self.path, self.data | {button: value}, follow=True)
        return Form(self.client, self.path, response)

    def save(self, values=None):
        page = self.fill(values or {}).press()
        assert (page.response.status_code, page.errors) == (200, {}), page.errors
        return page.response


def adding(client, model, **query):
    return Form(client, url(model, "add", **query))


def changing(client, row):
    return Form(client, url(type(row), "change", row.pk))
