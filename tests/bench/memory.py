"""Gives each function its fullest load of the largest events, and fails if it takes half of its memory."""

import argparse
import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rig import Rig
from servers import Json

EVENT_BYTES = 1 << 20
# Lambda ends a batch at 6 MB, so no batch of events has more bytes than this many.
EVENTS_IN_A_BATCH = 6
MOST_MEGABYTES = 256 / 2
# It looks at every value, and its references make the validator remember what it has seen.
SCHEMA = {"items": {"$ref": "#"}, "additionalProperties": {"$ref": "#"}}
DEEP_KEY = ".".join("a" * 60)
# Their JSON needs no escapes, and they do not compress below two thirds.
NOISE = [chr(code) for code in range(35, 127) if chr(code) != "\\"]


def repeated(item: str) -> Callable[[int], str]:
    return lambda room: "[" + ",".join([item] * ((room - 1) // (len(item) + 1))) + "]"


def keys(room: int) -> str:
    return "{" + ",".join(f'"{NOISE[n % 91]}{NOISE[n // 91 % 91]}{NOISE[n // 8281]}":0' for n in range(room // 8 - 1)) + "}"


def noise(room: int) -> str:
    return '"' + "".join(random.choices(NOISE, k=room - 2)) + '"'


# For each shape: what fills a given number of bytes with it, and the path by which a filter looks all through it.
SHAPES: dict[str, tuple[Callable[[int], str], str]] = {
    "incompressible text": (noise, "a"),
    "tiny numbers": (repeated("1"), "a"),
    "tiny objects": (repeated('{"a":1}'), "a.a"),
    "tiny keys": (keys, "a.a"),
    "deep lists": (repeated("[" * 60 + "]" * 60), "a"),
    "deep objects": (repeated('{"a":' * 60 + "1" + "}" * 60), f"a.{DEEP_KEY}"),
    "dotted keys": (repeated(f'{{"{DEEP_KEY}":1}}'), f"a.{DEEP_KEY}"),
}


def batch_of(shape: str, company: str, first_number: int) -> Json:
    records = []
    for number in range(first_number, first_number + EVENTS_IN_A_BATCH):
        start = f'{{"id":"{number}","companyId":"{company}","type":"large","data":{{"a":'
        body = (start + SHAPES[shape][0](EVENT_BYTES - len(start) - 2) + "}}").ljust(EVENT_BYTES)
        assert len(body) == EVENT_BYTES
        records.append({"messageId": str(number), "body": body})
    return {"Records": records}


def add_webhook(rig: Rig, company: str, **details: object) -> None:
    rig.command(command="createWebhook", companyId=company, url=rig.receiver.url, eventType="*", **details)


def ingest_and_deliver(shape: str) -> Iterator[tuple[str, float]]:
    """Two batches for ingest, since the second may find its heap in pieces, and then ten events for deliver."""
    with Rig() as rig:
        rig.command(command="putEventType", name="large", schema=SCHEMA)
        company = rig.company()
        for value in ("one", "another"):
            add_webhook(rig, company, filter={SHAPES[shape][1]: [value]})
        ingest, deliver = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver"))

        for first_number in (0, EVENTS_IN_A_BATCH):
            ingest.handle(batch_of(shape, company, first_number))
        deliver.handle(rig.take("deliveries", 10))

        assert len(rig.receiver.sizes) == 10, json.dumps(rig.take("rejected", 1))[:200]
        yield f"ingest, {shape}", ingest.peak_rss_mb()
        yield f"deliver, {shape}", deliver.peak_rss_mb()


def runner() -> Iterator[tuple[str, float]]:
    """One process serves shift after shift, until 300 deliveries have reached a receiver that takes 3 s."""
    webhooks = 300 // EVENTS_IN_A_BATCH
    with Rig() as rig:
        rig.command(command="putEventType", name="large")
        company, rig.receiver.delay = rig.company(webhooks=0), 3
        for _ in range(webhooks):
            add_webhook(rig, company, maxInFlight=250)
        ingest, deliver, serving = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver", "deliver"))
        ingest.handle(batch_of("incompressible text", company, 0))
        rig.drain(deliver, "deliveries", 10)
        assert not rig.receiver.sizes, "the deliveries did not wait in lines"

        deadline = time.monotonic() + 300
        while len(rig.receiver.sizes) < 300:
            assert time.monotonic() < deadline, "the lines did not empty"
            rig.drain(serving, "lines", 1)
            time.sleep(0.2)
        yield "a runner", serving.peak_rss_mb()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the built programs, such as target/debug")
    cases = [*SHAPES, "runner"]
    parser.add_argument("--case", action="append", choices=cases, help="run only this case; may be repeated")
    arguments = parser.parse_args()
    Rig.build = arguments.build.resolve()
    failures = []
    for case in arguments.case or cases:
        for name, megabytes in runner() if case == "runner" else ingest_and_deliver(case):
            print(f"{name:32} {megabytes:6.1f} MB", flush=True)
            if megabytes >= MOST_MEGABYTES:
                failures.append(f"{name}: it takes half of the function's memory")
    sys.exit("\n".join(failures) or 0)


main()
