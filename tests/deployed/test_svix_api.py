"""Svix's own libraries against the deployed function and against `pombo dev`."""

import json
import os
import subprocess
import sys

import pytest
from browser import look, press
from playwright.sync_api import expect
from support import ROOT, Dev, eventually
from svix.api import ApplicationIn, AppPortalAccessIn, EndpointIn, MessageIn, Svix, SvixOptions

PYTHONS = {"1.99.1": ROOT / ".venv/svix-1/bin/python", "2.9.1": sys.executable}


@pytest.fixture(scope="module")
def stack(aws):
    return aws.deploy("svix", SvixApi="true")


@pytest.fixture
def dev(tmp_path):
    with Dev(tmp_path, POMBO_SVIX_API="true") as dev:
        yield dev


@pytest.mark.parametrize("version", PYTHONS)
def test_the_library_drives_every_route_through_the_http_api(aws, stack, version):
    api = stack.resource("SvixHttpApi")
    assert f"{api}.execute-api." in stack.outputs["SvixApiUrl"]
    # The emulator's host for an API ends in 127.0.0.1, which no URL may, so this takes its other way to the API.
    url = f"{aws.url}/_aws/execute-api/{api}/$default"
    token = stack.command("createOperatorKey", name=version)["key"]

    subprocess.run([PYTHONS[version], ROOT / "tests/deployed/svix_story.py", version, url, token], check=True)


def test_it_is_off_by_default(aws, tmp_path):
    with Dev(tmp_path) as dev:
        assert "svixUrl" not in dev.addresses
    assert "SvixApiUrl" not in aws.deploy("plain", SendingPaused="true").outputs


def test_the_example_backend_recovers_an_outage_and_opens_the_portal(dev, page):
    settings = {"SVIX_SERVER_URL": dev.addresses["svixUrl"], "SVIX_AUTH_TOKEN": dev.addresses["svixToken"]}
    example = [sys.executable, ROOT / "examples/svix_backend.py"]

    printed = subprocess.check_output(example, env=os.environ | settings, text=True).splitlines()

    assert printed[1:6:2] == ["  attempts: [204]", "  attempts: [503]", "  attempts: [503, 204]"]
    page.goto(printed[-1].split()[-1])
    press(page, "Entrar")
    expect(page.get_by_role("main")).to_contain_text("/hook")


def test_the_panels_code_verifies_an_endpoints_requests(dev, page, receiver):
    svix = Svix(dev.addresses["svixToken"], SvixOptions(server_url=dev.addresses["svixUrl"] + "/"))
    svix.application.create(ApplicationIn(name="Acme", uid="42"))
    svix.endpoint.create("42", EndpointIn(url=receiver.url, uid="main", channels=["north"], metadata={"team": "a"}))
    svix.message.create("42", MessageIn(event_type="invoice.paid", payload={"name": "João"}, channels=["north"]))
    [request] = eventually(lambda: receiver.requests)
    page.goto(svix.authentication.app_portal_access("42", AppPortalAccessIn()).url)
    press(page, "Entrar")
    page.goto(page.url + "/main")
    look(page, "svix-endpoint")
    node, python, _ = page.locator("details[name=snippet] pre").all_text_contents()

    given = json.dumps([svix.endpoint.get_secret("42", "main").key, request.headers, request.body.decode()])
    node += f"\nconst [s, h, b] = {given}; console.log(verifySvix(s, h, b), verifySvix(s, h, b + ' '));"
    python += f"\ns, h, b = {given}\nh = {{name.title(): h[name] for name in h}}"
    python += "\nprint(verify_svix(s, h, b.encode()), verify_svix(s, h, b.encode() + b' '))"
    for command in (["node", "--input-type=module", "-e", node], [sys.executable, "-c", python]):
        assert subprocess.check_output(command, text=True).lower().split() == ["true", "false"]


def test_the_local_token_lasts_across_a_restart_until_it_is_revoked(tmp_path):
    tokens = []
    for revokes in (False, True, False):
        with Dev(tmp_path, POMBO_SVIX_API="true") as dev:
            tokens.append(dev.addresses["svixToken"])
            [key] = dev.command("listOperatorKeys")["items"]
            if revokes:
                dev.command("revokeOperatorKey", keyId=key["id"])

    assert tokens[0] == tokens[1] != tokens[2]
