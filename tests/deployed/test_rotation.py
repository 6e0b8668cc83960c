"""Overlapping secrets and ed25519, checked by libraries that others wrote."""

import base64
import subprocess

import pytest
import stripe
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from standardwebhooks import Webhook, WebhookAsymmetric, WebhookVerificationError
from support import POMBO, Dev, event, eventually, free_port
from test_moving_in import STRIPE_STYLE


def rotate(dev, receiver, signing, **details):
    old = dev.command("createWebhook", url=receiver.url, eventType="DocumentSigned", signing=signing)
    new = dev.command("regenerateSecret", webhookId=old["webhook"]["id"], **details)
    dev.publish(event(42, "e"))
    return old, new, eventually(lambda: receiver.requests)[0]


def test_either_secret_verifies_during_an_overlap(tmp_path, receiver):
    with Dev(tmp_path) as dev:
        old, new, request = rotate(dev, receiver, "standard", overlap="1h")

    assert [Webhook(it["secret"]).verify(request.body, request.headers)["Data"]["Id"] for it in (old, new)] == [7, 7]


def test_the_stripe_recipe_has_room_for_an_overlap(tmp_path, receiver):
    with Dev(tmp_path, POMBO_SIGNING_SCHEME=STRIPE_STYLE["SigningScheme"]) as dev:
        old, new, request = rotate(dev, receiver, "custom", overlap="1h")

    for secret in (old["secret"], new["secret"]):
        assert stripe.WebhookSignature.verify_header(request.body.decode(), request.headers["stripe-signature"], secret)


def test_ed25519_verifies_in_both_versions_and_only_for_its_own_endpoint(tmp_path, receiver):
    with Dev(tmp_path) as dev:
        old, new, request = rotate(dev, receiver, "ed25519")
    endpoint, key, headers = new["webhook"]["id"], new["webhook"]["publicKey"], request.headers

    assert WebhookAsymmetric(endpoint, [key]).verify(request.body, headers)["Data"]["Id"] == 7
    [older_version] = [it[4:] for it in headers["webhook-signature"].split() if it.startswith("v1a,")]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + request.body
    Ed25519PublicKey.from_public_bytes(base64.b64decode(key[5:])).verify(base64.b64decode(older_version), signed)
    for wrong in (WebhookAsymmetric("wh_other", [key]), WebhookAsymmetric(endpoint, [old["webhook"]["publicKey"]])):
        with pytest.raises(WebhookVerificationError):
            wrong.verify(request.body, headers)


def test_the_listener_takes_a_public_key(tmp_path):
    port = str(free_port())
    with Dev(tmp_path) as dev:
        details = {"url": f"http://127.0.0.1:{port}/", "eventType": "DocumentSigned", "signing": "ed25519"}
        key, _ = (dev.command("createWebhook", **details)["webhook"]["publicKey"] for _ in range(2))
        with subprocess.Popen(
            [POMBO, "listen", "--port", port, "--public-key", key], stdout=subprocess.PIPE
        ) as listener:
            try:
                listener.stdout.readline()
                dev.publish(event(42, "e"))
                printed = b"".join(listener.stdout.readline() for _ in range(4))
            finally:
                listener.kill()

    assert printed.count(b"verified (ed25519)") == printed.count(b"answering 401") == 1
