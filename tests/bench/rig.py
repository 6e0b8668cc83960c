"""The engines, the receiver and the functions, and the loop that plays Lambda's queue triggers."""

import json
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import payloads
from function import Function, cpu_seconds
from servers import Json, Meter, Receiver

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "target/release"


class Rig:
    build = BUILD

    def __init__(self, source: Iterator[Json] | None = None, **settings: str) -> None:
        self.source, self.types = source or payloads.made_up(), set[str]()
        self.folder = tempfile.TemporaryDirectory()
        arguments = ["dev", "--no-workers", "--json", "--port", "0", "--data-dir", self.folder.name]
        self.engines = subprocess.Popen([self.build / "pombo", *arguments], env=settings, stdout=subprocess.PIPE)
        assert self.engines.stdout
        self.addresses = json.loads(self.engines.stdout.readline())
        self.variables = json.loads(Path(self.addresses["samEnvFile"]).read_text())["Parameters"]
        self.sqs = boto3.client("sqs", endpoint_url=self.addresses["sqsEndpoint"])
        self.receiver = Receiver(Path(self.folder.name))
        self.counts: Counter[str] = Counter()
        self.meters = {
            name: Meter(self.variables[name], self.counts).url
            for name in ("POMBO_DYNAMODB_ENDPOINT", "POMBO_SQS_ENDPOINT")
        }
        self.functions: list[Function] = []

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        for function in self.functions:
            function.stop()
        self.engines.kill()
        self.engines.wait()
        self.folder.cleanup()

    def start(self, language: str, name: str, metered: bool = True) -> Function:
        aws = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
        aws |= {"AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1", "AWS_ENDPOINT_URL": "http://127.0.0.1:9"}
        trust = {"SSL_CERT_FILE": str(self.receiver.authorities)}
        command = {
            "pombo": [str(self.build / f"pombo-{name}")],
            "python": [sys.executable, "-m", "awslambdaric", f"baseline.{name}"],
        }[language]
        self.functions.append(Function(command, self.variables | aws | trust | (self.meters if metered else {})))
        return self.functions[-1]

    def command(self, **command: object) -> None:
        with urllib.request.urlopen(self.addresses["adminUrl"], json.dumps(command).encode()) as reply:
            assert "error" not in (result := json.load(reply)), result

    def company(self, webhooks: int = 1) -> str:
        company = uuid.uuid4().hex[:8]
        for _ in range(webhooks):
            self.command(command="createWebhook", companyId=company, url=self.receiver.url, eventType="*")
        return company

    def events(self, company: str, count: int) -> list[str]:
        events = [next(self.source) for _ in range(count)]
        for name in {event["type"] for event in events} - self.types:
            # The built-in names have no dot or underscore, start with a capital, and cannot be registered.
            if not (name.isalpha() and name[0].isupper()):
                self.command(command="putEventType", name=name)
            self.types.add(name)
        return [payloads.published(event, company) for event in events]

    def publish(self, events: list[str]) -> None:
        for body in events:
            self.sqs.send_message(QueueUrl=self.addresses["eventsQueueUrl"], MessageBody=body)

    def take(self, queue: str, count: int) -> Json:
        url = self.variables[f"POMBO_{queue.upper()}_QUEUE"]
        messages: Any = self.sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=count).get("Messages", [])
        if messages:
            receipts: Any = [{"Id": str(n), "ReceiptHandle": it["ReceiptHandle"]} for n, it in enumerate(messages)]
            self.sqs.delete_message_batch(QueueUrl=url, Entries=receipts)
        source = {"eventSourceARN": f"arn:aws:sqs:us-east-1:000000000000:{queue}"}
        return {"Records": [{"messageId": it["MessageId"], "body": it["Body"]} | source for it in messages]}

    def drain(self, function: Function, queue: str, batch_size: int) -> None:
        while (batch := self.take(queue, batch_size))["Records"]:
            began, posts_before = time.perf_counter(), len(self.receiver.arrivals)
            function.handle(batch)
            has_posted = len(self.receiver.arrivals) > posts_before
            used: Json = {"invocations": 1, "seconds": time.perf_counter() - began, "waits_for_receiver": has_posted}
            self.counts.update(used)

    def load(self, language: str, events: list[str], batch_size: int = 10, metered: bool = True) -> dict[str, float]:
        """What these events use, each from publishing to its last attempt, in warm functions."""
        ingest, deliver = self.start(language, "ingest", metered), self.start(language, "deliver", metered)
        processes = {"ingest_cpu": ingest.process, "deliver_cpu": deliver.process, "engines_cpu": self.engines}

        def run(some: list[str]) -> Json:
            # In rounds, as on a queue that is keeping up.
            for start in range(0, len(some), 500):
                self.publish(some[start : start + 500])
                self.drain(ingest, "events", batch_size)
                for queue in ("deliveries", "retries"):
                    self.drain(deliver, queue, batch_size)
            logged = {"log_bytes": ingest.log_bytes() + deliver.log_bytes(), "posts": len(self.receiver.arrivals)}
            logged["log_lines"] = ingest.log_lines() + deliver.log_lines()
            logged |= {"sent_bytes": sum(self.receiver.sizes), "connections": len(self.receiver.connections)}
            return {**self.counts, **logged, **{name: cpu_seconds(process) for name, process in processes.items()}}

        before = run(self.events(json.loads(events[0])["companyId"], 1))
        after = run(events)
        used = {name: (after[name] - before.get(name, 0)) / len(events) for name in after}
        assert used["posts"] >= 1, "some events were refused, or not delivered"
        used |= {"ingest_rss_mb": ingest.peak_rss_mb(), "deliver_rss_mb": deliver.peak_rss_mb()}
        ingest.stop()
        deliver.stop()
        return used | {"cpu": used["ingest_cpu"] + used["deliver_cpu"]}
