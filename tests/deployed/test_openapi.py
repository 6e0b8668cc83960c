"""Others' tools against /openapi.json: a client generator, and schemathesis."""

import importlib
import pkgutil
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from support import Dev, event, eventually

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


ORDER = {
    "type": "object",
    "properties": {
        "paid": {"const": True},
        "note": {"type": "string", "nullable": True},
        "lines": {"type": "array", "items": {"type": "object", "properties": {"gift": {"const": False}}}},
    },
}


@pytest.mark.parametrize("preset", ["true", "false"])
def test_a_generated_client_imports_and_calls_the_api(tmp_path, monkeypatch, preset):
    package = f"client_{preset}"
    with Dev(tmp_path / "data", POMBO_BUILT_IN_TYPES=preset) as dev:
        dev.command("putEventType", name="order.paid", schema=ORDER, companyId=None)
        portal = dev.addresses["portalUrl"]
        urllib.request.urlretrieve(portal + "/openapi.json", tmp_path / "openapi.json")
        options = ["--path", "openapi.json", "--meta", "none", "--output-path", package, "--fail-on-warning"]
        subprocess.run(["openapi-python-client", "generate", *options], cwd=tmp_path, check=True)

        monkeypatch.syspath_prepend(tmp_path)
        generated = importlib.import_module(package)
        names = [module.name for module in pkgutil.walk_packages(generated.__path__, package + ".")]
        modules = {name.rpartition(".")[2]: importlib.import_module(name) for name in names}

        client = generated.AuthenticatedClient(portal, dev.command("createApiKey", name="generated")["key"])
        new = modules["models"].NewWebhook(url=portal, event_types=["order.paid"])
        created = modules["create_webhook"].sync(client=client, body=new)
        listed = modules["list_webhooks"].sync(client=client)
        assert [webhook.id for webhook in listed.items] == [created.webhook.id]


def test_no_reply_is_a_5xx_or_outside_the_schema(tmp_path):
    """schemathesis makes up URLs, so it and the stack run where there is only loopback."""
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    subprocess.run([*isolated, sys.executable, __file__, tmp_path], cwd=tmp_path, check=True, timeout=600)


def fuzz(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    settings = {"POMBO_RETRY_SCHEDULE": "none", "POMBO_SUSPEND_AFTER_EVENTS": "1", "POMBO_REQUESTS_PER_MINUTE": "none"}
    with Dev(folder, **settings) as dev:
        # Something of each kind, so that lists are not checked only when empty.
        dev.command("putMember", email="ana@example.com", manageIntegrations=True)
        dev.command("createWebhook", url=dev.addresses["portalUrl"], eventType="DocumentSigned")
        dev.publish(event(42, "e"))
        eventually(lambda: dev.command("listNotifications", email="ana@example.com")["items"])
        key = dev.command("createApiKey", name="schemathesis")["key"]

        options = ["--header", f"Authorization: Bearer {key}", "--checks", CHECKS, "--seed", "1"]
        run = ["schemathesis", "run", dev.addresses["portalUrl"] + "/openapi.json", *options, "--max-examples", "25"]
        # Revoking goes last, since it may find and revoke the key that the run uses.
        subprocess.run([*run, "--exclude-operation-id", "revoke_api_key"], check=True)
        subprocess.run([*run, "--include-operation-id", "revoke_api_key"], check=True)


if __name__ == "__main__":
    fuzz(Path(sys.argv[1]))
