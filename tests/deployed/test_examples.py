"""The example producers and receivers, and the recipe for testing a backend, run against the local stack."""

import hmac
import http.client
import json
import os
import re
import shutil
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
INVOICE = json.loads(re.search(r"^echo '(.*)' \| pombo publish$", (ROOT / "README.md").read_text(), re.M)[1])


@pytest.fixture
def dev(tmp_path):
    with Dev(tmp_path) as dev:
        yield dev


def producer(language, folder):
    """The command that runs an example producer. Node's gets a stand-in for its SDK."""
    if language == "python":
        return [sys.executable, ROOT / "examples/producer.py"]
    if language == "rust":
        return [POMBO.with_name("example-producer")]
    package = folder / "node_modules/@aws-sdk/client-sqs"
    package.mkdir(parents=True)
    (package / "package.json").write_text('{"exports": "./index.mjs"}')
    shutil.copy(ROOT / "tests/deployed/client_sqs_stand_in.mjs", package / "index.mjs")
    return ["node", shutil.copy(ROOT / "examples/producer.mjs", folder)]


@pytest.mark.parametrize("language", ["python", "node", "rust"])
def test_a_producer_publishes_the_readmes_invoice(dev, receiver, tmp_path, language):
    dev.command("createWebhook", url=receiver.url, eventTypes=["invoice.*"])
    stack = {"QUEUE_URL": dev.addresses["eventsQueueUrl"], "AWS_ENDPOINT_URL_SQS": dev.addresses["sqsEndpoint"]}

    subprocess.run(producer(language, tmp_path), env=os.environ | stack, check=True)

    assert json.loads(eventually(lambda: receiver.requests)[0].body)["data"] == INVOICE["data"]
    # Only an event that is equal in every field is a duplicate.
    assert dev.command("publishEvent", companyId=None, event=INVOICE)["event"]["outcome"] == "duplicate"


def run_recipe(folder, backend):
    """Runs pytest on the two files of docs/testing.md, with `backend` as the text of producer.py."""
    fixture, test = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/testing.md").read_text(), re.M | re.S)
    (folder / "conftest.py").write_text(fixture)
    (folder / "test_invoices.py").write_text(test)
    (folder / "producer.py").write_text(backend)
    environment = os.environ | {"PATH": f"{POMBO.parent}:{os.environ['PATH']}"}
    command = [sys.executable, "-m", "pytest", "--basetemp", folder / "temporary"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_recipe_passes_a_backend_that_is_right(tmp_path):
    result = run_recipe(tmp_path, (ROOT / "examples/producer.py").read_text())

    assert result.returncode == 0 and "1 passed" in result.stdout, result.stdout


def test_the_recipe_fails_a_backend_whose_event_is_refused_and_says_why(tmp_path):
    misspelt = (ROOT / "examples/producer.py").read_text().replace('"externalId"', '"extrenalId"')

    result = run_recipe(tmp_path, misspelt)

    assert "1 failed" in result.stdout, result.stdout
    assert re.search("AssertionError: .*extrenalId", result.stdout), result.stdout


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
