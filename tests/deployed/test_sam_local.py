"""Each function under `sam local invoke`, against `pombo dev --no-workers` on a Docker network with no way out."""

import ipaddress
import json
import os
import re
import shutil
import ssl
import subprocess
import tarfile
import uuid
from contextlib import ExitStack

import pytest
from support import BUILD, POMBO, ROOT, eventually

EVENTS = ROOT / "infra/events"
SECRET = "a secret for this test"
SETTINGS = {"POMBO_RETRY_SCHEDULE": "none", "POMBO_SUSPEND_AFTER_EVENTS": "1", "POMBO_SUSPEND_AFTER": "0s"}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def make_image(name, folder):
    """From this machine's own files, so that nothing is pulled: what SAM's Dockerfile runs, glibc and certificates."""
    programs = {f"/bin/{program}": shutil.which(program) for program in ("sh", "mv", "chmod")}
    linked = run("ldd", *programs.values(), POMBO, BUILD / "DeliverFunction/bootstrap")
    files = programs | {path: path for path in re.findall(r"(/\S+) \(0x", linked)}
    files["/etc/ssl/certs/ca-certificates.crt"] = ssl.get_default_verify_paths().cafile
    with tarfile.open(folder / "root.tar", "w", dereference=True) as root:
        for inside, outside in files.items():
            root.add(outside, inside)
    run("docker", "import", folder / "root.tar", f"{name}:base")


class Local:
    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.name = f"pombo-test-{uuid.uuid4().hex[:8]}"
        make_image(self.name, folder)
        cleanup.callback(self.remove_images)
        # Docker gives a container a fixed address only in a subnet that was named, so let it choose one first.
        run("docker", "network", "create", "--internal", self.name)
        subnet = json.loads(run("docker", "network", "inspect", self.name))[0]["IPAM"]["Config"][0]["Subnet"]
        run("docker", "network", "rm", self.name)
        run("docker", "network", "create", "--internal", "--subnet", subnet, self.name)
        cleanup.callback(run, "docker", "network", "rm", self.name)
        stack, receiver = (str(ipaddress.ip_network(subnet)[host]) for host in (10, 11))

        self.receiver_url = f"http://{receiver}:8000/hook"
        self.receiver = self.start(receiver, {}, "listen", "--bind", receiver, "--secret", SECRET, "--fail", "1")
        settings = SETTINGS | {"POMBO_ALLOW_NETWORKS": f"{receiver}/32"}
        self.stack = self.start(stack, settings, "dev", "--no-workers", "--json", "--bind", stack)
        addresses = json.loads(eventually(lambda: run("docker", "logs", self.stack)))
        run("docker", "cp", f"{self.stack}:{addresses['samEnvFile']}", folder / "env.json")

    def start(self, address, settings, *arguments):
        options = ["--network", self.name, "--ip", address, "--volume", f"{POMBO}:/pombo:ro"]
        options += [f"--env={name}={value}" for name, value in settings.items()]
        container = run("docker", "run", "--detach", *options, f"{self.name}:base", "/pombo", *arguments).strip()
        self.cleanup.callback(run, "docker", "rm", "--force", container)
        return container

    def remove_images(self):
        run("docker", "rmi", *run("docker", "images", self.name, "--format", "{{.Repository}}:{{.Tag}}").split())

    def invoke(self, function, event):
        options = ["--invoke-image", f"{self.name}:base", "--skip-pull-image", "--docker-network", self.name]
        options += ["--template", BUILD / "template.yaml", "--env-vars", self.folder / "env.json", "--event", "-"]
        # SAM asks STS for the account, and would wait 5 s for the endpoint at which nothing listens.
        place = {"cwd": ROOT / "infra", "env": os.environ | {"AWS_MAX_ATTEMPTS": "1"}}
        return json.loads(run("sam", "local", "invoke", function, *options, input=json.dumps(event), **place))

    def command(self, name, /, **arguments):
        return self.invoke("AdminFunction", {"command": name, "companyId": 42} | arguments)

    def take(self, queue):
        return json.loads(run("docker", "exec", self.stack, "/pombo", "take", queue))


def sample(name):
    return json.loads((EVENTS / f"{name}.json").read_text())


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Local(tmp_path_factory.mktemp("sam-local"), cleanup)


def test_an_outage_and_its_recovery_one_invocation_at_a_time(local):
    no_failures = {"batchItemFailures": []}
    created = local.invoke("AdminFunction", sample("admin") | {"url": local.receiver_url, "secret": SECRET})
    webhook = created["webhook"]["id"]

    assert local.invoke("IngestFunction", sample("ingest")) == no_failures
    batch = local.take("deliveries")
    assert json.loads(batch["Records"][0]["body"]).keys() == json.loads(sample("deliver")["Records"][0]["body"]).keys()
    assert local.invoke("DeliverFunction", batch) == no_failures
    assert "verified (xsign), answering 500" in run("docker", "logs", local.receiver)

    assert local.invoke("SuspendCheckFunction", sample("suspend-check")) == {"warned": 0, "suspended": 1}
    assert "<td>suspended</td>" in local.invoke("AdminFunction", sample("admin-widget"))

    local.command("reactivateWebhook", webhookId=webhook)
    local.command("resendMany", **{"from": "2020-01-01"})
    assert local.invoke("JobsFunction", local.take("jobs")) == no_failures
    for queue in ("retries", "lines"):
        assert local.invoke("DeliverFunction", local.take(queue)) == no_failures
    assert "verified (xsign), answering 200" in run("docker", "logs", local.receiver)
    assert [it["status"] for it in local.command("listDeliveries")["items"]] == ["delivered"]

    listing = sample("portal") | {"rawPath": "/v1/webhooks"}
    listing["headers"]["authorization"] = "Bearer " + local.command("createApiKey", name="test")["key"]
    assert [it["id"] for it in json.loads(local.invoke("PortalFunction", listing)["body"])["items"]] == [webhook]


@pytest.mark.parametrize(("function", "name"), [("DeliverFunction", "deliver"), ("JobsFunction", "jobs")])
def test_a_sample_that_names_nothing_stored_is_read_and_acknowledged(local, function, name):
    assert local.invoke(function, sample(name)) == {"batchItemFailures": []}
