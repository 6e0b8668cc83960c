"""OAuth against Authlib's authorisation server, and a receiver that Authlib protects."""

import threading
import time
from dataclasses import dataclass

import flask
import pytest
from authlib.integrations.flask_oauth2 import AuthorizationServer, ResourceProtector
from authlib.oauth2.rfc6749 import ClientMixin, TokenMixin
from authlib.oauth2.rfc6749.grants import ClientCredentialsGrant
from authlib.oauth2.rfc6750 import BearerTokenValidator
from support import Dev, event, eventually
from werkzeug.serving import make_server

CLIENT_ID, SECRET = "pombo:shop", "s3+cr/et=%41&é:"


@dataclass
class Client(ClientMixin):
    method: str
    secret: str

    def check_client_secret(self, secret):
        return secret == self.secret

    def check_endpoint_auth_method(self, method, _):
        return method == f"client_secret_{self.method}"

    def check_grant_type(self, grant_type):
        return grant_type == "client_credentials"

    def get_allowed_scope(self, scope):
        return scope or ""


@dataclass
class Token(TokenMixin):
    scope: str
    audience: str
    expires_at: float
    revoked: bool = False

    def get_scope(self):
        return self.scope

    def is_expired(self):
        return time.time() > self.expires_at

    def is_revoked(self):
        return self.revoked


class Provider:
    """Knows one client, which may prove itself in only one way."""

    def __init__(self, method):
        self.method, self.tokens, self.taken = method, {}, []
        app, tokens = flask.Flask(__name__), self.tokens
        app.config["OAUTH2_SCOPES_SUPPORTED"] = ["hooks:write", "other"]

        def save(token, _):
            expires_at = time.time() + token["expires_in"]
            tokens[token["access_token"]] = Token(token.get("scope"), flask.request.form.get("audience"), expires_at)

        class Grant(ClientCredentialsGrant):
            TOKEN_ENDPOINT_AUTH_METHODS = ["client_secret_basic", "client_secret_post"]

        class Validator(BearerTokenValidator):
            def authenticate_token(self, token):
                return tokens.get(token)

        authorisation = AuthorizationServer(app, {CLIENT_ID: Client(method, SECRET)}.get, save)
        authorisation.register_grant(Grant)
        protected = ResourceProtector()
        protected.register_token_validator(Validator())

        @app.post("/token")
        def token():
            return authorisation.create_token_response()

        @app.post("/hook")
        @protected("hooks:write")
        def hook():
            self.taken.append(flask.request.headers["Webhook-Id"])
            return flask.request.headers["Authorization"]

        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def arguments(self, **changes):
        oauth = {"tokenUrl": f"{self.url}/token", "clientId": CLIENT_ID, "clientSecret": SECRET}
        oauth |= {"method": self.method, "scope": "hooks:write other", "params": {"audience": "https://shop.test/"}}
        return {"url": f"{self.url}/hook", "eventType": "DocumentSigned", "oauth": oauth | changes}


@pytest.fixture(params=["basic", "post"])
def provider(request, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    provider = Provider(request.param)
    yield provider
    provider.server.shutdown()


@pytest.fixture
def dev(tmp_path):
    with Dev(tmp_path) as dev:
        yield dev


def test_deliveries_share_a_token_and_get_another_when_it_is_revoked(dev, provider):
    webhook = dev.command("createWebhook", **provider.arguments())["webhook"]

    dev.publish(*(event(42, f"e{number}") for number in range(30)))

    eventually(lambda: len(provider.taken) == 30, seconds=30)
    [token] = provider.tokens.values()
    assert token.audience == "https://shop.test/"
    token.revoked = True
    attempt = dev.attempt_of_test(webhook)
    assert (attempt["statusCode"], len(provider.tokens)) == (200, 2)
    # The receiver sends each token back, and the log must not keep it.
    log = str(dev.command("listDeliveries"))
    assert "Bearer" in log and not any(value in log for value in provider.tokens)


def test_a_refusal_is_shown_in_the_servers_words(dev, provider):
    other_method = {"basic": "post", "post": "basic"}[provider.method]
    for change, error in [
        ({"clientSecret": "not-the-secret"}, "invalid_client"),
        ({"method": other_method}, "invalid_client"),
        ({"scope": "unknown"}, "invalid_scope"),
    ]:
        attempt = dev.attempt_of_test(dev.command("createWebhook", **provider.arguments(**change))["webhook"])

        assert attempt["error"]["kind"] == "oauth" and error in attempt["response"]
    assert provider.taken == []


def test_the_deployed_roles_can_keep_a_token(stack, provider):
    stack.command("createWebhook", provider.method, **provider.arguments())

    for count in (1, 2):
        stack.publish(event(provider.method, f"e{count}"))
        stack.deliveries(provider.method, "delivered", count)

    assert len(provider.tokens) == 1
