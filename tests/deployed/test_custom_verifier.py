"""The code that the panel writes for the operator's own scheme, run against real requests."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from browser import look, press
from playwright.sync_api import Page
from support import Dev, Receiver, event, eventually

SCHEMES = {
    "stripe": {
        "signed": "{timestamp}.{body}",
        "each": "v1={signature}",
        "separator": ",",
        "headers": {"Stripe-Signature": "t={timestamp},{signatures}"},
    },
    "bare": {"signed": "{body}", "algorithm": "sha1", "encoding": "base64", "headers": {"X-Hmac": "{signatures}"}},
    "awkward": {
        "signed": '"\\é\n{id}|{type}|{eventId}|{body}}{timestamp}',
        "each": '(v1/"\\,{signature})',
        "separator": ",",
        "algorithm": "sha512",
        "encoding": "base64",
        "key": "base64",
        "timestamp": "milliseconds",
        "headers": {"X-All": "{type}.{timestamp}.$[{signatures}]"},
    },
}
# Each runs the panel's code on the cases in its input, with a clock that each case sets.
RUNNERS = {
    "Node.js": (
        ["node", "--input-type=module", "--eval"],
        """
import { readFileSync } from "node:fs";
console.log(JSON.stringify(JSON.parse(readFileSync(0)).map(([now, secret, headers, body, ...more]) => {
  Date.now = () => now * 1000;
  return verifyCustom(secret, headers, Buffer.from(body), ...more);
})));
""",
    ),
    "Python": (
        [sys.executable, "-c"],
        """
import json, sys
results = []
for now, secret, headers, body, *more in json.load(sys.stdin):
    time.time = lambda: now
    message = Message()
    for name, value in headers.items():
        message[name] = value
    results.append(verify_custom(secret, message, body.encode(), *more))
print(json.dumps(results))
""",
    ),
}


@pytest.mark.parametrize("name", SCHEMES)
def test_the_code_takes_a_real_request_and_no_other(page: Page, receiver: Receiver, tmp_path: Path, name: str) -> None:
    scheme = SCHEMES[name]
    with Dev(tmp_path, POMBO_SIGNING_SCHEME=json.dumps(scheme)) as dev:
        created = dev.command("createWebhook", url=receiver.url, eventType="a.b", signing="custom")
        webhook, secret = created["webhook"]["id"], created["secret"]
        if "separator" in scheme:
            # The old secret's signature is then the second of two.
            dev.command("regenerateSecret", webhookId=webhook, overlap="1h")
        dev.publish(event(42, "evt.1", type="a.b"))
        [request] = eventually(lambda: receiver.requests)
        page.goto(dev.command("createPortalLink", actor="Ana", language="en", page=f"/webhooks/{webhook}")["url"])
        press(page, "Sign in")
        code = {it: page.locator("details", has_text=it).locator("pre").text_content() for it in RUNNERS}
        look(page, f"custom-{name}")

    now, headers, body = time.time(), request.headers, request.body.decode()
    unsent = ["evt.1"] if name == "awkward" else []
    cases = [
        ([now, secret, headers, body], True),
        ([now, secret, headers, body + " "], False),
        ([now, "whsec_b3RoZXI=", headers, body], False),
        ([now, secret, {}, body], False),
        ([now, secret, {header: value[:-9] + "é" for header, value in headers.items()}, body], False),
        ([now + 3600, secret, headers, body], name == "bare"),
    ]
    given = json.dumps([arguments + unsent for arguments, _ in cases])
    for language, (command, runner) in RUNNERS.items():
        program = f"{code[language]}\n{runner}"
        output = subprocess.run([*command, program], input=given, text=True, stdout=subprocess.PIPE, check=True)
        assert json.loads(output.stdout) == [expected for _, expected in cases], program
