"""The `pombo` program, run against a deployed stack with only the operator's policy."""

import json
import os
import subprocess
from typing import Any

from emulator import Emulator, Stack
from support import POMBO


class Operator:
    def __init__(self, aws: Emulator, stack: Stack) -> None:
        self.aws, self.stack = aws, stack
        self.key, self.secret = aws.key_with(stack.outputs["OperatorPolicyArn"])

    def run(self, *arguments: str, endpoint: str | None = None) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"AWS_ACCESS_KEY_ID": self.key, "AWS_SECRET_ACCESS_KEY": self.secret}
        environment["AWS_ENDPOINT_URL"] = endpoint or self.aws.url
        return subprocess.run([POMBO, *arguments], env=environment, capture_output=True, text=True, check=False)

    def findings(self, *arguments: str, endpoint: str | None = None) -> list[str]:
        """What `pombo doctor` finds."""
        ran = self.run("doctor", "--stack", self.stack.name, *arguments, endpoint=endpoint)
        found = [line.strip() for line in ran.stdout.splitlines() if line.startswith(" ")]
        assert (ran.returncode == 0) == (not found) and "ok " in ran.stdout, ran
        return found

    def queues(self) -> list[dict[str, Any]]:
        """The queues that `pombo status` shows."""
        ran = self.run("status", "--json", "--function", self.stack.outputs["AdminFunctionName"])
        assert ran.returncode == 0, ran
        return json.loads(ran.stdout)["queues"]
