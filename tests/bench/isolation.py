"""How late a quiet company's attempts are under `pombo dev`, while other companies' receivers are slow or hang."""

import argparse
import json
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections import defaultdict
from pathlib import Path

import boto3
from servers import Handler, Json, Server

SLOW_EVENTS, SLOW_SECONDS = 5000, 25
HANGING_WEBHOOKS, HANGING_EVENTS = 20, 100
QUIET_EVENTS, QUIET_PER_SECOND = 900, 5
TIMEOUT = FIRST_WAIT = 30


class Scenario:
    def __init__(self, addresses: Json) -> None:
        self.addresses = addresses
        self.sqs = boto3.client("sqs", endpoint_url=addresses["sqsEndpoint"])
        self.arrivals: dict[int, list[float]] = defaultdict(list)
        self.troubled_posts: dict[str, float] = {}
        scenario = self

        class Receive(Handler):
            def do_POST(self) -> None:
                number, company = json.loads(self.body())["data"]["number"], self.path[1:]
                if company == "quiet":
                    scenario.arrivals[number].append(time.time())
                    return self.answer(500 if number % 10 == 0 and self.headers["Webhook-Attempt"] == "1" else 200)
                scenario.troubled_posts.setdefault(company, time.time())
                time.sleep(SLOW_SECONDS if company == "slow" else TIMEOUT + 1)
                self.answer(200)

        self.receiver = Server(Receive).address

    def command(self, name: str, company: str, **arguments: object) -> Json:
        command = json.dumps({"command": name, "companyId": company} | arguments).encode()
        with urllib.request.urlopen(self.addresses["adminUrl"], command) as reply:
            result: Json = json.load(reply)
        assert "error" not in result, result
        return result

    def publish(self, events: list[tuple[str, int]]) -> None:
        bodies = [json.dumps({"companyId": company, "type": "a.b", "data": {"number": n}}) for company, n in events]
        for first in range(0, len(bodies), 10):
            entries = [{"Id": str(n), "MessageBody": body} for n, body in enumerate(bodies[first : first + 10])]
            self.sqs.send_message_batch(QueueUrl=self.addresses["eventsQueueUrl"], Entries=entries)  # type: ignore[arg-type]

    def run(self) -> Json:
        hanging = [f"hanging-{number}" for number in range(HANGING_WEBHOOKS)]
        for company in ["slow", "quiet", *hanging]:
            self.command("createWebhook", company, url=f"http://{self.receiver}/{company}", eventType="a.b")
        trouble = [(company, n) for n in range(HANGING_EVENTS) for company in hanging]
        trouble += [("slow", n) for n in range(SLOW_EVENTS)]
        trouble.sort(key=lambda event: event[1] / (SLOW_EVENTS if event[0] == "slow" else HANGING_EVENTS))
        began, published = time.time(), []
        threading.Thread(target=self.publish, args=[trouble], daemon=True).start()
        for number in range(QUIET_EVENTS):
            time.sleep(max(began + number / QUIET_PER_SECOND - time.time(), 0))
            published.append(time.time())
            self.publish([("quiet", number)])
        while self.command("listDeliveries", "slow", status="pending,retrying", limit=1)["items"]:
            assert time.time() < began + 1800, "the slow company's deliveries did not end"
            time.sleep(10)
        assert not self.command("listDeliveries", "slow", status="error")["items"]

        first = [(due, self.arrivals[n][0] - due) for n, due in enumerate(published)]
        retries = [(at[0] + FIRST_WAIT, at[1] - at[0] - FIRST_WAIT) for n, at in self.arrivals.items() if n % 10 == 0]
        # The promise allows one time-out, from when the trouble began.
        settled = min(self.troubled_posts.values()) + TIMEOUT
        return {
            "first_attempt_late_s": lateness(first, settled),
            "retry_late_s": lateness(retries, settled),
            "slow_company_done_s": time.time() - began,
        }


def lateness(attempts: list[tuple[float, float]], settled: float) -> dict[str, float]:
    after = statistics.quantiles([late for due, late in attempts if due >= settled], n=100, method="inclusive")
    return {"median": after[49], "p99": after[98], "worst_of_all": max(late for _, late in attempts)}


def measure(program: Path) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["dev", "--json", "--port", "0", "--data-dir", folder]
        stack = subprocess.Popen([program, *arguments], env={}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            assert stack.stdout
            return {"isolation": Scenario(json.loads(stack.stdout.readline())).run()}
        finally:
            stack.kill()
            stack.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a built pombo")
    print(json.dumps(measure(parser.parse_args().program)))
