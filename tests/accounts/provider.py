"""A small OpenID Connect provider on loopback, which signs in whoever the test says."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "hub", "the-clients-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "only"})


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = new_key()
        self.claims = {"sub": "1", "preferred_username": "person"}
        self.codes = {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, (_, _, path, query, _) = self.server, urlsplit(self.path)
        if path == "/authorize":
            provider.codes[code := secrets.token_hex(8)] = asked = dict(parse_qsl(query))
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            return self.answer(302, {}, Location=back)
        if path == "/keys":
            return self.answer(200, {"keys": [provider.key.as_dict(private=False)]})
        paths = {"issuer": "", "authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
        metadata = {name: provider.url + path for name, path in paths.items()}
        return self.answer(200, metadata | {"id_token_signing_alg_values_supported": ["ES256"]})

    def do_POST(self):
        provider, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = provider.codes.pop(form["code"], {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        client = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        expected = asked.get("code_challenge"), asked.get("redirect_uri"), f"{CLIENT_ID}:{CLIENT_SECRET}"
        if (proof, form["redirect_uri"], client) != expected:
            return self.answer(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        token = jwt.encode({"alg": "ES256", "kid": "only"}, claims | provider.claims, provider.signing_key)
        return self.answer(200, {"access_token": "unused", "token_type": "Bearer", "id_token": token})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
