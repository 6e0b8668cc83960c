"""Paths, waiting and a receiver, shared by the tests here."""

import http.server
import json
import os
import socket
import subprocess
import threading
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("BUILT_STACK") or ROOT / "infra/.aws-sam/build")
POMBO = ROOT / "target/debug/pombo"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(look, seconds=120):
    """The first result of `look` that is true."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"nothing came of {look.__code__} in {seconds} s"
        time.sleep(0.25)
    return found


def event(company, event_id, **changes):
    return {"id": event_id, "companyId": company, "type": "DocumentSigned", "data": {"Id": 7, "Name": "João"}} | changes


def copy_of_table(dynamodb, name, suffix):
    """Stands in for a restore."""
    table = dynamodb.describe_table(TableName=name)["Table"]
    shape = {part: table[part] for part in ("KeySchema", "AttributeDefinitions")}
    indexes = table.get("GlobalSecondaryIndexes", [])
    if indexes:
        shape["GlobalSecondaryIndexes"] = [
            {k: it[k] for k in ("IndexName", "KeySchema", "Projection")} for it in indexes
        ]
    dynamodb.create_table(TableName=name + suffix, BillingMode="PAY_PER_REQUEST", **shape)
    for item in dynamodb.scan(TableName=name)["Items"]:
        dynamodb.put_item(TableName=name + suffix, Item=item)


@dataclass
class Request:
    headers: dict
    body: bytes


class Receiver:
    """A company's server on loopback, which answers with `status`."""

    def __init__(self):
        self.status = 200
        self.reply = b""
        self.delay = 0
        self.requests = []
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                status = receiver.status
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append(Request({name.lower(): value for name, value in self.headers.items()}, body))
                time.sleep(receiver.delay)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(receiver.reply)

            def log_message(self, *_):
                pass

        class Server(http.server.ThreadingHTTPServer):
            request_queue_size = 128

        self.server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/hook"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()


class Dev:
    """`pombo dev` on free ports."""

    def __init__(self, folder, **settings):
        arguments = [POMBO, "dev", "--port", "0", "--json", "--data-dir", folder]
        self.process = subprocess.Popen(arguments, env=settings, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.addresses = json.loads(self.process.stdout.readline())
        self.folder = folder

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def reply(self, name, /, **arguments):
        command = json.dumps({"command": name, "companyId": 42} | arguments).encode()
        with urllib.request.urlopen(self.addresses["adminUrl"], command) as reply:
            return json.load(reply)

    def command(self, name, /, **arguments):
        result = self.reply(name, **arguments)
        assert "error" not in result, result
        return result

    def attempt_of_test(self, webhook):
        test = self.command("sendTest", webhookId=webhook["id"])["delivery"]
        return eventually(lambda: self.command("getDelivery", deliveryId=test["id"])["delivery"]["attempts"])[0]

    def publish(self, *events):
        file = self.folder / "events.json"
        file.write_text(json.dumps(events))
        subprocess.run([POMBO, "publish", file, "--data-dir", self.folder], check=True, capture_output=True)
