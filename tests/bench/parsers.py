"""Gives each parser of outside input its worst case at two sizes, and fails if its time or memory outgrows them."""

import argparse
import http.client
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from function import cpu_seconds
from servers import Handler, Json, Server

GROWTH = 4
# Quadratic work would take 16 times as long. The rest is room for noise.
MOST_ALLOWED = 7
# What one input may add to the peak memory of the local stack, whose engines hold copies of it too.
MOST_MEGABYTES = 96
# Below this, a difference in memory is the allocator's noise.
LEAST_MEGABYTES = 4


class Echo(Handler):
    def do_POST(self) -> None:
        self.body()
        self.answer(200, self.headers.get("X-0", "").encode())


class Stack:
    def __init__(self, program: Path, folder: str) -> None:
        self.program, self.folder = program, folder
        arguments = ["dev", "--json", "--port", "0", "--data-dir", folder]
        # A function has one thread. With a heap for each of this program's, every repeat would add to the peak.
        self.process = subprocess.Popen(
            [program, *arguments], env={"MALLOC_ARENA_MAX": "1"}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self.process.stdout
        self.addresses = json.loads(self.process.stdout.readline())
        self.hook = {"url": f"http://{Server(Echo).address}/", "eventType": "a.b"}
        # For a type that is not in the catalogue, each new webhook would also read its company's log.
        assert "eventType" in self.command("putEventType", name="a.b")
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

    def filtered(self, patterns: list[Json], data: Json) -> None:
        """Routes an event through a webhook for each pattern, beside one with no filter that shows when it is done."""
        company = self.create()["webhook"]["companyId"]
        for pattern in patterns:
            assert "webhook" in self.create(companyId=company, filter=pattern)
        event = json.dumps({"companyId": company, "type": "a.b", "data": data})
        subprocess.run(
            [self.program, "publish", "--data-dir", self.folder], input=event.encode(), check=True, capture_output=True
        )
        for _ in range(600):
            time.sleep(0.3)
            if self.command("listDeliveries", companyId=company, status="delivered")["items"]:
                return
        raise TimeoutError("the event was never delivered")

    def refused(self, schema: Json, data: Json) -> None:
        assert "eventType" in self.command("putEventType", name="checked", schema=schema)
        event = json.dumps({"companyId": 42, "type": "checked", "data": data})
        [checked] = self.command("checkEvents", messages=[event])["items"]
        assert "the schema's rule" in checked["error"]["message"], checked

    def peak_megabytes(self) -> float:
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return int(kilobytes) / 1024

    def cpu(self) -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return cpu_seconds(self.process) + children.ru_utime + children.ru_stime


Send = Callable[[Stack, int], object]


@contextmanager
def new_stack(program: Path) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(program, folder)
        try:
            yield stack
        finally:
            stack.process.kill()
            stack.process.wait()


def call(url: str, body: str | None, headers: dict[str, str]) -> tuple[http.client.HTTPResponse, str]:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=180)
    connection.request("GET" if body is None else "POST", url.split(parts.netloc, 1)[1], body, headers)
    reply = connection.getresponse()
    assert reply.status < 500 and reply.status not in (401, 413, 414, 431), (reply.status, url[:80])
    return reply, reply.read().decode()


def cases() -> dict[str, tuple[int, Send]]:
    """Each has the smaller of its sizes, and a way to send an input of any size."""

    def numbered(count: int) -> list[str]:
        return [f"h{number}" for number in range(count)]

    def rows(count: int) -> list[tuple[str, str]]:
        return [(field, name) for name in numbered(count) for field in ("headerName", "remove")]

    def deep_keys(count: int) -> list[str]:
        return [name + ".a" * 62 for name in numbered(count)]

    def nested(levels: int) -> Json:
        return {"a": nested(levels - 1) if levels else 0}

    def chain(length: int) -> Json:
        links: Json = {str(number): {"$ref": f"#/$defs/{number + 1}"} for number in range(length)}
        return {"$ref": "#/$defs/0", "$defs": links | {str(length): {"required": ["a"]}}}

    copied_by_or = {"a" + ".b" * 62: [1], "$or": [{f"a.{name}": [1]} for name in numbered(30)]}
    branch = {"type": "object", "properties": {"a": {"$ref": "#"}}}
    recursive_choice = {"oneOf": [branch | {"required": ["a"]}, branch | {"maxProperties": 0}]}

    return {
        "repeated query field": (3500, lambda stack, n: stack.portal("/v1/deliveries?" + "a=1&" * n)),
        "distinct query fields": (1500, lambda stack, n: stack.portal("/v1/deliveries?" + "=1&".join(numbered(n)))),
        "repeated log filter": (1200, lambda stack, n: stack.portal("/logs?" + "status=held&" * n)),
        "cookies": (2500, lambda stack, n: stack.portal("/webhooks", cookies="a=1; " * n)),
        "header rows of a form": (500, lambda stack, n: stack.form(rows(n))),
        "headers of a command": (5000, lambda stack, n: stack.create(headers=dict.fromkeys(numbered(n), "v"))),
        "unknown arguments": (10000, lambda stack, n: stack.create(**dict.fromkeys(numbered(n)))),
        "international host": (
            500,
            lambda stack, n: stack.create(url="https://" + "".join(map(chr, range(19968, 19968 + n)))),
        ),
        "list of statuses": (20000, lambda stack, n: stack.command("listDeliveries", status=["error"] * n)),
        "echoed backslashes": (100, lambda stack, n: stack.echo(["\\" * n])),
        "echoed nested values": (140, lambda stack, n: stack.echo(["a" * (n - number) for number in range(20)])),
        "filtered list of objects": (
            14000,
            lambda stack, n: stack.filtered([{"a": {"b": [1], "c": [2]}}], {"a": [{"b": 1, "c": 0}] * n}),
        ),
        "filters of deep keys": (
            49,
            lambda stack, n: stack.filtered([{"$or": [{key: [1]} for key in deep_keys(29)]}] * n, {"a": 1}),
        ),
        "filters that $or copies": (49, lambda stack, n: stack.filtered([copied_by_or] * n, {"a": 1})),
        "filters of 100 prefixes": (
            10,
            lambda stack, n: stack.filtered(
                [{"a": [{"prefix": f"{name}/"} for name in numbered(100)]}] * n, {"a": numbered(8000)}
            ),
        ),
        "event of dotted keys": (1850, lambda stack, n: stack.filtered([{"b": [1]}], dict.fromkeys(deep_keys(n), 0))),
        "dotted keys that a filter names": (
            1850,
            lambda stack, n: stack.filtered([{"a." + deep_keys(1)[0]: [1]}], {"a": [{deep_keys(1)[0]: 0}] * n}),
        ),
        "depth under a recursive oneOf": (15, lambda stack, n: stack.refused(recursive_choice, nested(n))),
        "chain of references": (1000, lambda stack, n: stack.refused(chain(n), {})),
        "deep lists under a schema": (
            2100,
            lambda stack, n: stack.refused({"required": ["b"]}, {"a": [json.loads("[" * 60 + "]" * 60)] * n}),
        ),
        "types of a webhook": (10000, lambda stack, n: stack.create(eventType=None, eventTypes=["a.*"] * n)),
        "keys of an event": (22000, lambda stack, n: stack.event(",".join(f'"{name}":0' for name in numbered(n)))),
        "members of an event": (87000, lambda stack, n: stack.event(f'"Members": [{",".join(["{}"] * n)}]')),
        "depth of an event": (15, lambda stack, n: stack.event(f'"a": {"[" * n}{"0," * n * 8700}0{"]" * n}')),
    }


def cost(program: Path, send: Send, size: int) -> tuple[float, float]:
    """CPU seconds, and megabytes added to the peak. Each has a new process, since a peak never falls."""
    with new_stack(program) as stack:
        peak_before = stack.peak_megabytes()
        seconds = []
        for _ in range(3):
            before = stack.cpu()
            send(stack, size)
            seconds.append(stack.cpu() - before)
        return min(seconds), stack.peak_megabytes() - peak_before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a built pombo")
    parser.add_argument("--case", action="append", choices=cases(), help="run only this case; may be repeated")
    arguments = parser.parse_args()
    program = arguments.program
    failures = []
    for name in arguments.case or cases():
        size, send = cases()[name]
        small_seconds, small_megabytes = cost(program, send, size)
        large_seconds, large_megabytes = cost(program, send, size * GROWTH)
        time_growth = large_seconds / small_seconds
        times = f"{small_seconds * 1000:8.1f} ms {large_seconds * 1000:8.1f} ms  x{time_growth:.1f}"
        print(f"{name:32} {times} {small_megabytes:6.1f} MB {large_megabytes:6.1f} MB", flush=True)
        if time_growth > MOST_ALLOWED:
            failures.append(f"{name}: its time is worse than linear")
        if large_megabytes > MOST_ALLOWED * max(small_megabytes, LEAST_MEGABYTES):
            failures.append(f"{name}: its memory is worse than linear")
        if large_megabytes > MOST_MEGABYTES:
            failures.append(f"{name}: it takes more than {MOST_MEGABYTES} MB")
    sys.exit("\n".join(failures) or 0)


main()
