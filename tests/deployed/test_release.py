"""The release archive deploys and upgrades a stack with the manual's commands, and with no Rust on the path."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest
from emulator import SENDER
from support import BUILD, ROOT, event
from test_lifecycle import FIRST_DEPLOY, UPGRADE


def pack(architecture, archive):
    subprocess.run([sys.executable, ROOT / "infra/pack_stack.py", BUILD, architecture, archive], check=True)


def deploy(aws, folder, command, *more):
    sam = shutil.which("sam")
    environment = os.environ | {"AWS_ENDPOINT_URL": aws.url, "SAM_CLI_POLL_DELAY": "0.5", "PATH": ""}
    arguments = shlex.split(command.replace("webhooks@example.com", SENDER))[1:]
    subprocess.run([sam, *arguments, *more], cwd=folder, env=environment, input=b"y\n", check=True, timeout=300)
    return aws.settled("pombo")


def deliver_code(stack):
    return stack.functions.get_function(FunctionName=stack.resource("DeliverFunction"))["Configuration"]["CodeSha256"]


def test_the_archive_deploys_and_a_later_one_upgrades(aws, tmp_path, receiver):
    pack("x86_64", tmp_path / "stack.zip")
    shutil.unpack_archive(tmp_path / "stack.zip", tmp_path)
    folder = tmp_path / "stack"
    (folder / "template.yaml").write_text(json.dumps(aws.within_its_abilities(folder / "template.yaml")))

    first = deploy(aws, folder, FIRST_DEPLOY, "AllowHttp=true", "AllowNetworks=127.0.0.0/8")
    first.webhook(42, receiver)
    first.publish(event(42, "before"))
    first.deliveries(42, "delivered")
    code_before = deliver_code(first)

    with zipfile.ZipFile(folder / "functions/DeliverFunction.zip", "a") as code:
        code.writestr("later", "as in a later release")
    second = deploy(aws, folder, UPGRADE)
    second.publish(event(42, "after"))

    assert deliver_code(second) != code_before
    assert second.outputs == first.outputs
    assert len(second.deliveries(42, "delivered", count=2)) == len(receiver.requests) == 2


def test_binaries_of_another_architecture_are_refused(tmp_path, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        pack("arm64", tmp_path / "stack.zip")

    assert "was not built for arm64" in capfd.readouterr().err
    assert not (tmp_path / "stack.zip").exists()
