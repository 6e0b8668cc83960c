"""The example producers and receivers, run against the local stack."""

import hmac
import http.client
import os
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
from emulator import is_listening
from standardwebhooks import Webhook
from support import POMBO, ROOT, Dev, event, eventually, free_port

RECEIVERS = {
    "python": [sys.executable, ROOT / "functions/portal/receivers/receiver.py"],
    "node": ["node", ROOT / "functions/portal/receivers/receiver.mjs"],
    "rust": [POMBO.with_name("example-receiver")],
}
PRODUCERS = {
    "DocumentSigned": [sys.executable, ROOT / "examples/producer.py"],
    "DocumentReady": [POMBO.with_name("example-producer")],
}


@pytest.fixture
def dev(tmp_path):
    with Dev(tmp_path) as dev:
        yield dev


@pytest.mark.parametrize("event_type", PRODUCERS)
def test_a_producers_event_is_delivered(dev, receiver, event_type):
    dev.command("createWebhook", url=receiver.url, eventType=event_type)
    stack = {"QUEUE_URL": dev.addresses["eventsQueueUrl"], "AWS_ENDPOINT_URL": dev.addresses["sqsEndpoint"]}

    subprocess.run(PRODUCERS[event_type], env=os.environ | stack, check=True)

    assert b'"ExternalId":"contract-77"' in eventually(lambda: receiver.requests)[0].body


@pytest.mark.parametrize("signing", ["forsign", "xsign", "standard"])
@pytest.mark.parametrize("language", RECEIVERS)
def test_a_receiver_handles_a_delivery_once_and_refuses_a_changed_or_old_one(
    dev, receiver, tmp_path, language, signing
):
    port, handled = free_port(), tmp_path / "handled"
    details = {"eventType": "DocumentSigned", "signing": signing}
    secret = dev.command("createWebhook", url=f"http://127.0.0.1:{port}/", **details)["secret"]
    # A second webhook with the same secret gives the test a genuine request to tamper with.
    second = dev.command("createWebhook", url=receiver.url, secret=secret, **details)["webhook"]
    if signing == "standard":
        dev.command("regenerateSecret", webhookId=second["id"], overlap="1h")
    settings = {"SECRET": secret, "SIGNING": signing, "PORT": str(port)}

    def post(headers, body):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/", body, {name: headers[name] for name in headers if name != "content-length"})
        return connection.getresponse().status

    with handled.open("w") as output:
        process = subprocess.Popen(
            RECEIVERS[language], env=os.environ | settings, stdout=output, stderr=subprocess.DEVNULL
        )
    try:
        eventually(lambda: is_listening(port))
        dev.publish(event(42, "e"))
        eventually(lambda: len(dev.command("listDeliveries", status="delivered")["items"]) == 2)
        [genuine] = receiver.requests

        assert post(genuine.headers, genuine.body + b" ") == 401
        assert post(signed_long_ago(genuine, signing, secret), genuine.body) == 401
        assert post({}, genuine.body) == 401
        assert [post(genuine.headers, genuine.body) for _ in range(2)] == [204, 204]
        dev.publish(event(42, "last", data={"Id": "the last one"}))
        eventually(lambda: "the last one" in handled.read_text())
        assert handled.read_text().count("handled") == 3
    finally:
        process.kill()


def signed_long_ago(request, signing, secret):
    """Headers whose signature is right and whose timestamp is an hour old."""
    then = int(time.time()) - 3600
    if signing == "forsign":
        return request.headers | {"x-forsign-timestamp": str(then)}
    if signing == "xsign":
        signature = hmac.digest(secret.encode(), f"{then}000.".encode() + request.body, "sha256").hex()
        return request.headers | {"x-sign-timestamp": f"{then}000", "x-sign-signature": f"sha256={signature}"}
    signature = Webhook(secret).sign(
        request.headers["webhook-id"], datetime.fromtimestamp(then, UTC), request.body.decode()
    )
    return request.headers | {"webhook-timestamp": str(then), "webhook-signature": signature}
