"""Reads pages as a person would, without a browser."""

import html
import re

from django.test import Client


def text_of(response):
    markup = re.sub(r"<head>.*?</head>", "", response.content.decode(), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def content_of(response, id):
    """The text of a <pre>."""
    return html.unescape(re.search(rf'<pre id="{id}">(.*?)</pre>', response.content.decode(), re.DOTALL)[1])


class Visitor(Client):
    def read(self, path, **query):
        response = self.get(path, query)
        assert response.status_code == 200, text_of(response)
        return text_of(response)

    def names(self, **query):
        """Of the overview's rows."""
        return [str(trigger) for trigger, _ in self.get("/", query).context["rows"]]

    def send(self, path, **data):
        """The page that a form leads to."""
        return text_of(self.post(path, data, follow=True))

    def press(self, action, *rows, on="triggers", **data):
        return self.send(f"/controls/{on}/", action=action, id=[row.pk for row in rows], **data)
