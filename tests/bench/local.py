"""How many events a second `pombo dev` takes from its queue to a receiver, with its data on disk."""

import json
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path

import payloads
from servers import Handler, Json, Server


def measure(program: Path, count: int) -> Json:
    arrived: set[str] = set()

    class Receive(Handler):
        def do_POST(self) -> None:
            self.body()
            arrived.add(self.headers["Webhook-Id"])
            self.answer(200)

    # Beside the program, since the usual temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:

        def pombo(*arguments: str, lines: str = "") -> None:
            command = [str(program), *arguments, "--data-dir", folder]
            subprocess.run(command, input=lines.encode(), env={}, check=True, capture_output=True)

        dev = [str(program), "dev", "--json", "--port", "0", "--data-dir", folder]
        stack = subprocess.Popen(dev, env={}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            assert stack.stdout and json.loads(stack.stdout.readline())
            pombo("admin", "createWebhook", "companyId=42", "eventType=*", f"url=http://{Server(Receive).address}/")
            lines = "\n".join(payloads.published(event, "42") for event in islice(payloads.made_up(), count))
            began = time.perf_counter()
            pombo("publish", lines=lines)
            while len(arrived) < count:
                assert time.perf_counter() < began + count / 5, "the events did not all arrive"
                time.sleep(0.02)
            return {"dev_events_per_second": count / (time.perf_counter() - began)}
        finally:
            stack.kill()
            stack.wait()
