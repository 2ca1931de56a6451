"""The forms in which a secret turns up: the credentials inside it, and each one's escaped spellings."""

import base64
import html
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus, unquote, unquote_plus

URL = re.compile(r"(?P<scheme>[\w+:]+)://(?:(?P<user>[^:/]*)(?::(?P<password>[^/]+))?@)?[^/?#]*(?P<rest>[^#]*)")
NAMED_PASSWORD = re.compile(r"(?:pass(?:wor|w)?d|pwd|secret|token|api_?key)=([^&;\s]+)", re.IGNORECASE)
AUTHORIZATION = re.compile(r"(?:Bearer|Basic|Token) +(\S+)", re.IGNORECASE)
WORDS = re.compile(r"/?[A-Z]?[a-z]{1,15}(?:[-_./ ](?:[a-z]{1,15}|v?\d{1,4}))*/?")


def is_ordinary(text: str) -> bool:
    """Whether other text may well contain it by chance, as with `warehouse`, `/api/v1` or `2024`."""
    is_passphrase = len(text) > 20 and not text.startswith("/")
    return len(text) < 6 or (bool(WORDS.fullmatch(text)) and not is_passphrase)


def credentials_in(secret: str) -> set[str]:
    """Its parts that give access on their own, as written and as their receiver decodes them."""
    secret = secret.strip()
    found = {line.strip() for line in secret.splitlines() if len(line.strip()) >= 8}
    found |= {*NAMED_PASSWORD.findall(secret), *AUTHORIZATION.findall(secret)}
    if url := URL.match(secret):
        found |= set(_credentials_in_url(url))
    return {decoded for part in found for decoded in (part, unquote(part), unquote_plus(part)) if decoded.strip()}


def _credentials_in_url(url: re.Match[str]) -> Iterator[str]:
    user, password, rest = url["user"] or "", url["password"] or "", url["rest"]
    is_web = url["scheme"].lower() in ("http", "https")
    if password:
        yield password
    if is_web and (user or password):  # As it is sent in the Authorization header.
        yield base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()
    if is_web:  # A webhook's address is its credential.
        yield from (part for part in (rest, rest.partition("?")[0]) if len(part) >= 6)
    # In other URLs, short pieces are the names of databases and options.
    pieces = [*re.split(r"/|[?&][^=&]*=|[?&]", rest), "" if password else user]
    yield from (piece for piece in pieces if len(piece) >= (8 if is_web else 20) and not WORDS.fullmatch(piece))


def spellings(text: str) -> set[str]:
    escaped = json.dumps(text)[1:-1]
    in_data = [escaped, escaped.replace("/", "\\/"), repr(text.encode(errors="replace") + b"\"'")[2:-4]]
    in_urls = [quote(text, safe=""), quote(text), quote_plus(text)]
    return {text, text.strip(), html.escape(text), *in_data, *in_urls} - {""}
