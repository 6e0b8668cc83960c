"""The loopback servers around a function: a meter in front of the engines, and an HTTPS receiver."""

import base64
import http.client
import json
import math
import re
import ssl
import threading
import time
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import trustme

Json = dict[str, Any]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status: int, body: bytes = b"", headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.wfile.flush()

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 2048

    def __init__(self, handler: type[Handler], tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """A function that is stopped drops its connections. Anything worse shows as a failed record."""


class Meter:
    """Passes a function's calls on to an engine, and counts what AWS would bill."""

    def __init__(self, engine_url: str, counts: Counter[str]) -> None:
        lock = threading.Lock()
        items: dict[str, Json] = {}

        class Forward(Handler):
            def setup(self) -> None:
                super().setup()
                self.engine = http.client.HTTPConnection(engine_url.removeprefix("http://"))

            def do_POST(self) -> None:
                body, (service, operation) = self.body(), self.headers["X-Amz-Target"].split(".")
                if service != "AmazonSQS":
                    body = json.dumps(json.loads(body) | {"ReturnConsumedCapacity": "TOTAL"}).encode()
                passed = {
                    name: self.headers[name] for name in ("X-Amz-Target", "Content-Type", "Authorization", "X-Amz-Date")
                }
                self.engine.request("POST", "/", body, passed)
                reply = self.engine.getresponse()
                content = reply.read()
                with lock:
                    counts.update(billed(service, operation, body, json.loads(content)) | {"aws_calls": 1})
                    stored = items_stored(operation, json.loads(body), json.loads(content), items)
                    for item in stored if reply.status == 200 else []:
                        before = items.get(key_of(item))
                        counts["stored_bytes"] += stored_size(item) - (stored_size(before) if before else 0)
                        items[key_of(item)] = item
                self.answer(reply.status, content, {"Content-Type": self.headers["Content-Type"]})

        self.url = f"http://{Server(Forward).address}"


def billed(service: str, operation: str, request: bytes, reply: Json) -> Json:
    if service == "AmazonSQS":
        return {"sqs_sends": math.ceil(len(request) / 65536)}
    consumed = reply.get("ConsumedCapacity", [])
    # A write whose condition fails reports nothing, and costs at least one unit.
    units = sum(part["CapacityUnits"] for part in (consumed if isinstance(consumed, list) else [consumed])) or 1
    return {"read_units" if operation in ("BatchGetItem", "GetItem", "Query", "Scan") else "write_units": units}


def items_stored(operation: str, request: Json, reply: Json, items: dict[str, Json]) -> Iterator[Json]:
    """Each item that a put or a batch of statements has left. `items` has them as they were before."""
    if operation == "PutItem":
        yield request["Item"]
    if operation != "BatchExecuteStatement":
        return
    for statement, response in zip(request["Statements"], reply["Responses"], strict=True):
        if "Error" in response:
            continue
        # Each parameter follows its attribute's name. Those that are set come before those of the condition.
        text = statement["Statement"]
        named = list(zip(re.findall(r"""(\w+)(?:':|" =) \?""", text), statement["Parameters"], strict=True))
        if text.startswith("INSERT"):
            yield dict(named)
        else:
            changed = items.get(key_of(dict(named)), {}) | dict(named) | dict(named[: text.count(" SET ")])
            removed = re.findall(r'REMOVE "(\w+)"', text)
            yield {name: value for name, value in changed.items() if name not in removed}


def key_of(item: Json) -> str:
    return json.dumps([item.get(name) for name in ("eventKey", "webhookKey", "deliveryId", "place")])


def stored_size(item: Json) -> int:
    """By DynamoDB's rules for billing storage, which add 100 bytes to each item."""

    def size(typed: Json) -> int:
        [(kind, value)] = typed.items()
        match kind:
            case "S":
                return len(value.encode())
            case "B":
                return len(base64.b64decode(value))
            case "N":
                return math.ceil(len(value) / 2) + 1
            case "L":
                return 3 + sum(size(element) + 1 for element in value)
            case "M":
                return 3 + sum(len(name) + size(element) + 1 for name, element in value.items())
        return 1

    return 100 + sum(len(name) + size(value) for name, value in item.items())


class Receiver:
    """Answers at once, with a certificate from a test authority that joins the machine's usual ones."""

    def __init__(self, folder: Path) -> None:
        self.status = 200
        self.reply = b'{"received":true}'
        self.delay = 0
        self.keeps_connections = True
        self.connections: list[float] = []
        self.arrivals: list[float] = []
        self.sizes: list[int] = []
        receiver = self

        class Receive(Handler):
            # How long it keeps an idle connection, as Node and Apache do.
            timeout = 5

            def setup(self) -> None:
                super().setup()
                receiver.connections.append(time.perf_counter())

            def do_POST(self) -> None:
                receiver.sizes.append(len(self.requestline) + len(bytes(self.headers)) + len(self.body()))
                receiver.arrivals.append(time.perf_counter())
                time.sleep(receiver.delay)
                closing = {} if receiver.keeps_connections else {"Connection": "close"}
                self.answer(receiver.status, receiver.reply, closing)

        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        self.url = f"https://{Server(Receive, tls).address}/webhooks/signatures"
        self.authorities = folder / "authorities.pem"
        usual = Path(ssl.get_default_verify_paths().cafile).read_bytes()
        self.authorities.write_bytes(usual + authority.cert_pem.bytes())
