"""Ordered webhooks under `pombo dev`: what one failing key costs the other keys, and how fast one key goes."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import boto3
from servers import Handler, Json, Server

KEYS, KEYS_PER_SECOND = 1000, 20
FAILING_KEY, BACKLOG = "failing", 200
ONE_KEY_EVENTS = 300


class Scenario:
    """One ordered webhook, whose receiver answers at once and fails only `FAILING_KEY`."""

    def __init__(self, addresses: Json) -> None:
        self.addresses = addresses
        self.sqs = boto3.client("sqs", endpoint_url=addresses["sqsEndpoint"])
        self.arrivals: list[tuple[str, int, float]] = []
        arrivals = self.arrivals

        class Receive(Handler):
            def do_POST(self) -> None:
                data = json.loads(self.body())["data"]
                arrivals.append((data["key"], data["number"], time.perf_counter()))
                self.answer(500 if data["key"] == FAILING_KEY else 200)

        self.command("createWebhook", url=f"http://{Server(Receive).address}/", eventType="a.b", ordered=True)

    def command(self, name: str, **arguments: object) -> Json:
        command = json.dumps({"command": name, "companyId": 42} | arguments).encode()
        with urllib.request.urlopen(self.addresses["adminUrl"], command) as reply:
            result: Json = json.load(reply)
        assert "error" not in result, result
        return result

    def publish(self, key: str, number: int = 0) -> None:
        self.sqs.send_message(
            QueueUrl=self.addresses["orderedEventsQueueUrl"],
            MessageBody=json.dumps({"companyId": 42, "type": "a.b", "data": {"key": key, "number": number}}),
            MessageGroupId=key,
            MessageDeduplicationId=f"{key}-{number}",
        )

    def waiting_behind_failures(self) -> list[int]:
        [webhook] = self.command("listWebhooks")["items"]
        return [key["waiting"] for key in self.command("listHeldUpKeys", webhookId=webhook["id"])["items"]]

    def hold_up_one_key(self) -> None:
        for number in range(1 + BACKLOG):
            self.publish(FAILING_KEY, number)
        wait_until(lambda: self.waiting_behind_failures() == [BACKLOG])
        self.arrivals.clear()

    def latency_ms(self) -> dict[str, float]:
        """From publishing to the POST, for one event of each key."""
        began, published = time.perf_counter(), {}
        for number in range(KEYS):
            time.sleep(max(began + number / KEYS_PER_SECOND - time.perf_counter(), 0))
            published[f"key-{number}"] = time.perf_counter()
            self.publish(f"key-{number}")
        wait_until(lambda: len(self.arrivals) >= KEYS)
        assert sorted(key for key, _, _ in self.arrivals) == sorted(published)

        waits = [(at - published[key]) * 1000 for key, _, at in self.arrivals]
        percentiles = statistics.quantiles(waits, n=100, method="inclusive")
        return {"median": percentiles[49], "p99": percentiles[98], "worst": max(waits)}

    def one_key_per_second(self) -> float:
        """From the first publishing to the last POST."""
        began = time.perf_counter()
        for number in range(ONE_KEY_EVENTS):
            self.publish("only", number)
        wait_until(lambda: len(self.arrivals) >= ONE_KEY_EVENTS)
        assert [number for _, number, _ in self.arrivals] == list(range(ONE_KEY_EVENTS))
        _, _, ended = self.arrivals[-1]
        return ONE_KEY_EVENTS / (ended - began)


def wait_until(is_done: Callable[[], bool]) -> None:
    deadline = time.perf_counter() + 300
    while not is_done():
        assert time.perf_counter() < deadline, "the events did not all get through"
        time.sleep(0.25)


@contextmanager
def on_a_new_stack(program: Path) -> Iterator[Scenario]:
    # Beside the program, since the usual temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        command = [str(program), "dev", "--json", "--port", "0", "--data-dir", folder]
        settings = {"POMBO_RETRY_SCHEDULE": "1h"}
        stack = subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            assert stack.stdout
            yield Scenario(json.loads(stack.stdout.readline()))
        finally:
            stack.kill()
            stack.wait()


def measure(program: Path) -> Json:
    with on_a_new_stack(program) as scenario:
        alone = scenario.latency_ms()
    with on_a_new_stack(program) as scenario:
        scenario.hold_up_one_key()
        beside = scenario.latency_ms()
        assert scenario.waiting_behind_failures() == [BACKLOG]
    with on_a_new_stack(program) as scenario:
        rate = scenario.one_key_per_second()
    return {"order": {"keys_ms": alone, "keys_beside_a_failing_one_ms": beside, "one_key_per_second": rate}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a built pombo")
    print(json.dumps(measure(parser.parse_args().program)))
