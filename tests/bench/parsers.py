"""Gives each parser of outside input its worst case at two sizes, and fails if its CPU time outgrows them."""

import argparse
import http.client
import json
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from function import cpu_seconds
from servers import Handler, Json, Server

GROWTH = 4
# Quadratic work would take 16 times as long. The rest is room for noise.
MOST_ALLOWED = 7


class Echo(Handler):
    def do_POST(self) -> None:
        self.body()
        self.answer(200, self.headers.get("X-0", "").encode())


class Stack:
    def __init__(self, program: Path, folder: str) -> None:
        self.program, self.folder = program, folder
        arguments = ["dev", "--json", "--port", "0", "--data-dir", folder]
        self.process = subprocess.Popen(
            [program, *arguments], env={}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self.process.stdout
        self.addresses = json.loads(self.process.stdout.readline())
        self.hook = {"url": f"http://{Server(Echo).address}/", "eventType": "a.b"}
        self.command("putMember", email="ana@example.com", manageIntegrations=True)
        welcome, _ = call(self.command("createPortalLink", email="ana@example.com")["url"], "", {})
        self.headers = {
            "Cookie": welcome.headers["Set-Cookie"].split(";")[0],
            "Authorization": "Bearer " + self.command("createApiKey", name="bench")["key"],
        }
        self.csrf = self.portal("/webhooks").split('name="csrf" value="')[1].split('"')[0]

    def command(self, name: str, /, **arguments: object) -> Json:
        command = json.dumps({"command": name, "companyId": 42} | arguments)
        reply: Json = json.loads(call(self.addresses["adminUrl"], command, {})[1])
        return reply

    def portal(self, path: str, body: str | None = None, cookies: str = "") -> str:
        headers = self.headers | {"Cookie": cookies + self.headers["Cookie"]}
        return call(self.addresses["portalUrl"] + path, body, headers)[1]

    def form(self, fields: list[tuple[str, str]]) -> str:
        return self.portal("/webhooks/new", urlencode([("csrf", self.csrf), *fields]))

    def create(self, **arguments: object) -> Json:
        return self.command("createWebhook", **(self.hook | {"companyId": uuid.uuid4().hex} | arguments))

    def echo(self, values: list[str]) -> None:
        webhook = self.create(headers={f"X-{n}": value for n, value in enumerate(values)})["webhook"]
        company = {"companyId": webhook["companyId"]}
        test = self.command("sendTest", webhookId=webhook["id"], **company)["delivery"]
        for _ in range(600):
            time.sleep(0.3)
            if self.command("getDelivery", deliveryId=test["id"], **company)["delivery"]["attempts"]:
                return
        raise TimeoutError("the test was never recorded")

    def event(self, data: str) -> None:
        event = f'{{"companyId": 42, "type": "UpdateOperation", "data": {{"Id": 1, {data}}}}}'
        arguments = ["publish", "--dry-run", "--data-dir", self.folder]
        subprocess.run([self.program, *arguments], input=event.encode(), env={}, check=True, capture_output=True)

    def filtered(self, pattern: Json, data: Json) -> None:
        company = self.create(filter=pattern)["webhook"]["companyId"]
        event = json.dumps({"companyId": company, "type": "a.b", "data": data})
        subprocess.run(
            [self.program, "publish", "--data-dir", self.folder], input=event.encode(), check=True, capture_output=True
        )
        for _ in range(600):
            time.sleep(0.3)
            if self.command("listDeliveries", companyId=company, status="delivered")["items"]:
                return
        raise TimeoutError("the event was never delivered")

    def cpu(self) -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return cpu_seconds(self.process) + children.ru_utime + children.ru_stime


def call(url: str, body: str | None, headers: dict[str, str]) -> tuple[http.client.HTTPResponse, str]:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=180)
    connection.request("GET" if body is None else "POST", url.split(parts.netloc, 1)[1], body, headers)
    reply = connection.getresponse()
    assert reply.status < 500 and reply.status not in (401, 413, 414, 431), (reply.status, url[:80])
    return reply, reply.read().decode()


def cases(stack: Stack) -> dict[str, tuple[int, Callable[[int], object]]]:
    """Each has the smaller of its sizes, and a way to send an input of any size."""

    def numbered(count: int) -> list[str]:
        return [f"h{number}" for number in range(count)]

    def rows(count: int) -> list[tuple[str, str]]:
        return [(field, name) for name in numbered(count) for field in ("headerName", "remove")]

    return {
        "repeated query field": (3500, lambda n: stack.portal("/v1/deliveries?" + "a=1&" * n)),
        "distinct query fields": (1500, lambda n: stack.portal("/v1/deliveries?" + "=1&".join(numbered(n)))),
        "repeated log filter": (1200, lambda n: stack.portal("/logs?" + "status=held&" * n)),
        "cookies": (2500, lambda n: stack.portal("/webhooks", cookies="a=1; " * n)),
        "header rows of a form": (500, lambda n: stack.form(rows(n))),
        "headers of a command": (5000, lambda n: stack.create(headers=dict.fromkeys(numbered(n), "v"))),
        "unknown arguments": (10000, lambda n: stack.create(**dict.fromkeys(numbered(n)))),
        "international host": (
            500,
            lambda n: stack.create(url="https://" + "".join(map(chr, range(19968, 19968 + n)))),
        ),
        "list of statuses": (20000, lambda n: stack.command("listDeliveries", status=["error"] * n)),
        "echoed backslashes": (100, lambda n: stack.echo(["\\" * n])),
        "echoed nested values": (1000, lambda n: stack.echo(["a" * (n - number) for number in range(20)])),
        "filtered list of objects": (
            2500,
            lambda n: stack.filtered({"a": {"b": [1], "c": [2]}}, {"a": [{"b": 1, "c": 0}] * n + [{"b": 1, "c": 2}]}),
        ),
        "types of a webhook": (10000, lambda n: stack.create(eventType=None, eventTypes=["a.*"] * n)),
        "keys of an event": (5000, lambda n: stack.event(",".join(f'"{name}":0' for name in numbered(n)))),
        "members of an event": (3000, lambda n: stack.event(f'"Members": [{",".join(["{}"] * n)}]')),
        "depth of an event": (15, lambda n: stack.event(f'"a": {"[" * n}{"0," * n * 2000}0{"]" * n}')),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a built pombo")
    with tempfile.TemporaryDirectory() as folder:
        stack, superlinear = Stack(parser.parse_args().program, folder), []

        def cost(send: Callable[[int], object], size: int) -> float:
            before = stack.cpu()
            send(size)
            return stack.cpu() - before

        try:
            for name, (size, send) in cases(stack).items():
                small, large = (min(cost(send, each) for _ in range(3)) for each in (size, size * GROWTH))
                print(f"{name:28} {small * 1000:8.1f} ms {large * 1000:8.1f} ms  x{large / small:.1f}", flush=True)
                superlinear += [name] if large / small > MOST_ALLOWED else []
        finally:
            stack.process.kill()
    sys.exit(f"Worse than linear: {', '.join(superlinear)}" if superlinear else 0)


main()
