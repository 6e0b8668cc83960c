"""Gives each function its fullest load of the largest events, and fails if it takes half of its memory."""

import argparse
import random
import sys
import time
import uuid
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
# The first looks at every value, and makes the validator remember each.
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


def record(shape: str, company: str, event_type: str) -> Json:
    event_id = uuid.uuid4().hex
    start = f'{{"id":"{event_id}","companyId":"{company}","type":"{event_type}","data":{{"a":'
    body = (start + SHAPES[shape][0](EVENT_BYTES - len(start) - 2) + "}}").ljust(EVENT_BYTES)
    assert len(body) == EVENT_BYTES
    return {"messageId": event_id, "body": body}


def batch_of_text(company: str) -> Json:
    return {"Records": [record("incompressible text", company, "large.text") for _ in range(EVENTS_IN_A_BATCH)]}


def add_webhook(rig: Rig, company: str, **details: object) -> None:
    rig.command(command="createWebhook", companyId=company, url=rig.receiver.url, eventType="*", **details)


def ingest(shapes: list[str]) -> float:
    """A batch of these shapes under each schema, in one process, for webhooks whose filters find nothing."""
    with Rig() as rig:
        company = rig.company()
        for path, value in product({SHAPES[shape][1] for shape in shapes}, ["one", "another"]):
            add_webhook(rig, company, filter={path: [value]})
        function = rig.start("pombo", "ingest", metered=False)

        for batch, schema in enumerate(SCHEMAS):
            # With a type each, the events reach their schemas at different moments.
            types = {f"large{batch}.{number}": shape for number, shape in enumerate(shapes)}
            for name in types:
                rig.command(command="putEventType", name=name, schema=schema)
            # Ingest trusts the catalogue that it has for two seconds.
            time.sleep(2)
            function.handle({"Records": [record(shape, company, name) for name, shape in types.items()]})

        accepted = sum(len(rig.take("deliveries", 10)["Records"]) for _ in range(2))
        assert accepted == 2 * len(shapes), accepted
        return function.peak_rss_mb()


def deliver() -> float:
    """A batch of ten different events. Deliver never parses a body, so only its size counts."""
    with Rig() as rig:
        company = rig.company()
        feeding, function = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver"))
        for _ in range(2):
            feeding.handle(batch_of_text(company))

        function.handle(rig.take("deliveries", 10))

        assert len(rig.receiver.sizes) == 10
        return function.peak_rss_mb()


def runner() -> float:
    """One process serves shift after shift, until 300 deliveries have reached a receiver that takes 3 s."""
    webhooks = 300 // EVENTS_IN_A_BATCH
    with Rig() as rig:
        company, rig.receiver.delay = rig.company(webhooks=0), 3
        for _ in range(webhooks):
            add_webhook(rig, company, maxInFlight=250)
        feeding, function = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver"))
        feeding.handle(batch_of_text(company))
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
    cases: dict[str, Callable[[], float]] = {
        f"ingest of {shape}": partial(ingest, [shape] * EVENTS_IN_A_BATCH) for shape in SHAPES
    }
    cases["ingest of mixed shapes"] = partial(ingest, [*reversed(SHAPES)][:EVENTS_IN_A_BATCH])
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
