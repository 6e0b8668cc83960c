"""schemathesis against /openapi.json. It makes up URLs, so it and the stack run where there is only loopback."""

import socket
import subprocess
import sys
from pathlib import Path

from support import Dev, event, eventually

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


def test_no_reply_is_a_5xx_or_outside_the_schema(tmp_path):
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
