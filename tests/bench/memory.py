"""Gives each function its fullest load of the largest events, and fails if it takes half of its memory."""

import argparse
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice, product
from pathlib import Path

from rig import Rig
from servers import Json

EVENT_BYTES = 1 << 20
# Lambda ends a batch at 6 MB, so no batch of events has more bytes than this many.
EVENTS_IN_A_BATCH = 6
MOST_MEGABYTES = 256 / 2
# The first looks at every value, and makes the validator remember each. Deep lists use up its steps, and are refused.
SCHEMAS = [{"items": {"$ref": "#"}, "additionalProperties": {"$ref": "#"}}, {"required": ["a"]}]
DEEP_KEY = ".".join("a" * 60)
# Their JSON needs no escapes, and they do not compress below two thirds.
NOISE = [chr(code) for code in range(35, 127) if chr(code) != "\\"]


def repeated(item: str) -> Callable[[int], str]:
    return lambda room: "[" + ",".join([item] * ((room - 1) // (len(item) + 1))) + "]"


def keys(room: int) -> str:
    names = islice(product(NOISE, repeat=3), room // 8 - 1)
    return "{" + ",".join(f'"{"".join(name)}":0' for name in names) + "}"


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


def batch_of(shape: str, company: str, batch: int) -> Json:
    records = []
    for number in range(EVENTS_IN_A_BATCH):
        start = f'{{"id":"{batch}-{number}","companyId":"{company}","type":"large{batch}","data":{{"a":'
        body = (start + SHAPES[shape][0](EVENT_BYTES - len(start) - 2) + "}}").ljust(EVENT_BYTES)
        assert len(body) == EVENT_BYTES
        records.append({"messageId": str(number), "body": body})
    return {"Records": records}


def add_webhook(rig: Rig, company: str, **details: object) -> None:
    rig.command(command="createWebhook", companyId=company, url=rig.receiver.url, eventType="*", **details)


def ingest(shape: str) -> float:
    """A batch under each schema, in one process, for a webhook with no filter and two whose filters find nothing."""
    with Rig() as rig:
        company = rig.company()
        for value in ("one", "another"):
            add_webhook(rig, company, filter={SHAPES[shape][1]: [value]})
        function = rig.start("pombo", "ingest", metered=False)

        for number, schema in enumerate(SCHEMAS):
            rig.command(command="putEventType", name=f"large{number}", schema=schema)
            function.handle(batch_of(shape, company, number))

        accepted = sum(len(rig.take("deliveries", 10)["Records"]) for _ in range(2))
        assert accepted == EVENTS_IN_A_BATCH * (1 if shape == "deep lists" else 2), accepted
        return function.peak_rss_mb()


def deliver() -> float:
    """A batch of ten different events. Deliver never parses a body, so only its size counts."""
    with Rig() as rig:
        company = rig.company()
        feeding, function = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver"))
        for number in range(2):
            rig.command(command="putEventType", name=f"large{number}")
            feeding.handle(batch_of("incompressible text", company, number))

        function.handle(rig.take("deliveries", 10))

        assert len(rig.receiver.sizes) == 10
        return function.peak_rss_mb()


def runner() -> float:
    """One process serves shift after shift, until 300 deliveries have reached a receiver that takes 3 s."""
    webhooks = 300 // EVENTS_IN_A_BATCH
    with Rig() as rig:
        rig.command(command="putEventType", name="large0")
        company, rig.receiver.delay = rig.company(webhooks=0), 3
        for _ in range(webhooks):
            add_webhook(rig, company, maxInFlight=250)
        feeding, function = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver"))
        feeding.handle(batch_of("incompressible text", company, 0))
        rig.drain(function, "deliveries", 10)
        assert not rig.receiver.sizes, "the deliveries did not wait in lines"

        deadline = time.monotonic() + 300
        while len(rig.receiver.sizes) < 300:
            assert time.monotonic() < deadline, "the lines did not empty"
            rig.drain(function, "lines", 1)
            time.sleep(0.2)
        return function.peak_rss_mb()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the built programs, such as target/debug")
    cases: dict[str, Callable[[], float]] = {f"ingest of {shape}": partial(ingest, shape) for shape in SHAPES}
    cases |= {"deliver": deliver, "runner": runner}
    parser.add_argument("--case", action="append", choices=cases, help="run only this case; may be repeated")
    arguments = parser.parse_args()
    Rig.build = arguments.build.resolve()
    failures = []
    for name in arguments.case or cases:
        megabytes = cases[name]()
        print(f"{name:32} {megabytes:6.1f} MB", flush=True)
        if megabytes >= MOST_MEGABYTES:
            failures.append(f"{name}: it takes half of the function's memory")
    sys.exit("\n".join(failures) or 0)


main()
