"""Measures Pombo's release binaries, and a Python baseline in the same way. docs/performance.md has the method."""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gated
import hanging
import isolation
import local
import order
import payloads
import plot
import prices
from function import cpu_seconds
from rig import BUILD, Rig
from servers import Json


def cost_and_cpu(source: Iterator[Json] | None, count: int) -> Json:
    with Rig(source) as rig:
        ours, theirs = (rig.load(language, rig.events(rig.company(), count)) for language in ("pombo", "python"))
        unbatched = rig.load("pombo", rig.events(rig.company(), count // 10), batch_size=1)
    return {
        "write_units": max(ours["write_units"], unbatched["write_units"]),
        "read_units": max(ours["read_units"], unbatched["read_units"]),
        "read_units_batched": ours["read_units"],
        "usd_per_million": prices.per_million(ours)["total"],
        "usd_per_million_parts": prices.per_million(ours),
        "usd_per_million_unbatched": prices.per_million(unbatched, batch_size=1)["total"],
        "usd_per_million_all_in": prices.all_in_per_million(ours)["total"],
        "usd_per_million_all_in_parts": prices.all_in_per_million(ours),
        "stored_bytes": ours["stored_bytes"],
        "log_bytes": ours["log_bytes"],
        "aws_calls": ours["aws_calls"],
        "connections": ours["connections"],
        "cpu_ratio": theirs["cpu"] / ours["cpu"],
        "cpu_seconds_per_1000": {
            "ingest": ours["ingest_cpu"] * 1000,
            "deliver": ours["deliver_cpu"] * 1000,
            "baseline": theirs["cpu"] * 1000,
            "engines": ours["engines_cpu"] * 1000,
        },
        "peak_rss_mb": max(ours["ingest_rss_mb"], ours["deliver_rss_mb"]),
        "baseline_peak_rss_mb": max(theirs["ingest_rss_mb"], theirs["deliver_rss_mb"]),
    }


def closing_receiver(count: int) -> Json:
    """A receiver that closes each connection after its reply."""
    with Rig() as rig:
        rig.receiver.keeps_connections = False
        ours, theirs = (rig.load(name, rig.events(rig.company(), count // 2)) for name in ("pombo", "python"))
    assert ours["connections"] == ours["posts"] == 1
    return {
        "closing_receiver": {
            "cpu_ratio": theirs["cpu"] / ours["cpu"],
            "cpu_seconds_per_1000": ours["cpu"] * 1000,
            "usd_per_million": prices.per_million(ours)["total"],
            "usd_per_million_all_in": prices.all_in_per_million(ours)["total"],
        }
    }


def long_replies(count: int) -> Json:
    """A receiver whose replies are 1 KB of random digits."""
    with Rig() as rig:
        rig.receiver.reply = random.Random(1).randbytes(512).hex().encode()
        used = rig.load("pombo", rig.events(rig.company(), count // 10))
    return {"write_units_long_reply": used["write_units"]}


def mixed_batches(count: int) -> Json:
    """Each event of a batch is another company's, so they share no read and no connection."""
    with Rig() as rig:
        companies = [rig.company() for _ in range(10)]
        ours, theirs = (
            rig.load(name, [rig.events(companies[n % 10], 1)[0] for n in range(count // 2)])
            for name in ("pombo", "python")
        )
    return {
        "mixed_batches": {
            "cpu_ratio": theirs["cpu"] / ours["cpu"],
            "cpu_seconds_per_1000": ours["cpu"] * 1000,
            "aws_calls": ours["aws_calls"],
            "usd_per_million": prices.per_million(ours)["total"],
        }
    }


def bad_endpoints(count: int) -> Json:
    with Rig(POMBO_RETRY_SCHEDULE="0s,0s,0s") as rig:
        rig.receiver.status = 500
        used = rig.load("pombo", rig.events(rig.company(), count // 10))
    assert used["posts"] == 4
    return {
        "usd_per_million_down": prices.per_million(used)["total"],
        "usd_per_million_hanging": prices.per_million(hanging.used_per_event(500))["total"],
        "usd_idle_month": prices.idle_month(),
    }


def cold_start(count: int) -> Json:
    def starts(language: str) -> Iterator[float]:
        company, ingest = rig.company(), rig.start(language, "ingest", metered=False)
        for _ in range(max(count // 100, 9)):
            rig.publish(rig.events(company, 1))
            rig.drain(ingest, "events", 1)
            batch, deliver = rig.take("deliveries", 1), rig.start(language, "deliver", metered=False)
            assert batch["Records"]
            deliver.handle(batch)
            yield (time.perf_counter() - deliver.started) * 1000
            deliver.stop()

    with Rig() as rig:
        ours, theirs = (statistics.median(starts(language)) for language in ("pombo", "python"))
    return {"cold_start_ratio": theirs / ours, "cold_start_ms": ours, "baseline_cold_start_ms": theirs}


def latency(count: int) -> Json:
    with Rig() as rig:
        company, waits = rig.company(), []
        ingest, deliver = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver"))
        for body in rig.events(company, count // 4 + 1):
            began = time.perf_counter()
            rig.publish([body])
            rig.drain(ingest, "events", 10)
            rig.drain(deliver, "deliveries", 10)
            waits.append((rig.receiver.arrivals.pop() - began) * 1000)
    percentiles = statistics.quantiles(waits[1:], n=100, method="inclusive")
    return {"publish_to_post_ms": {"median": percentiles[49], "p99": percentiles[98]}}


def extremes(_count: int) -> Json:
    with Rig() as rig:
        fan_out = rig.load("pombo", rig.events(rig.company(webhooks=200), 1))
    assert fan_out["posts"] == 200
    return {
        "fan_out_to_200": {name: fan_out[name] for name in ("ingest_cpu", "deliver_cpu", "write_units", "read_units")},
        "binary_mb": {it.name: it.stat().st_size / 2**20 for it in sorted(BUILD.glob("pombo-*")) if not it.suffix},
    }


def growth(count: int) -> Json:
    def rounds(rig: Rig, companies: int, history: int) -> Iterator[dict[str, float]]:
        # Half of the history is the measured company's own.
        own, others = rig.company(), [rig.company() for _ in range(companies - 1)]
        past = rig.events(own, history // 2) + [rig.events(others[n % len(others)], 1)[0] for n in range(history // 2)]
        rig.load("pombo", past, metered=False)
        admin, page = rig.start("pombo", "admin"), {"command": "listDeliveries", "companyId": own}
        admin.invoke(page)
        for _ in range(9):
            used = rig.load("pombo", rig.events(own, count // 20))
            units, cpu = rig.counts["read_units"], cpu_seconds(admin.process)
            assert all(len(admin.invoke(page)["items"]) == 50 for _ in range(50))
            yield {
                "delivery_units": used["write_units"] + used["read_units"],
                "delivery_cpu": used["cpu"],
                "page_units": (rig.counts["read_units"] - units) / 50,
                "page_cpu": (cpu_seconds(admin.process) - cpu) / 50,
            }

    with Rig() as small, Rig() as large:
        # The two take turns, so that a change in the machine's speed falls on both.
        pairs = list(zip(rounds(small, 10, count // 2), rounds(large, 100, count * 5), strict=True))
    first, _ = pairs[0]
    ratios = {name: statistics.median(tenfold[name] / usual[name] for usual, tenfold in pairs) for name in first}
    return {"growth": max(ratios.values()), "growth_parts": ratios, "page_read_units": first["page_units"]}


def on_one_machine(count: int) -> Json:
    return local.measure(BUILD / "pombo", count)


def fairness(_count: int) -> Json:
    return isolation.measure(BUILD / "pombo")


def order_by_key(_count: int) -> Json:
    return order.measure(BUILD / "pombo")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="500 events instead of 2,000, and no isolation or order")
    parser.add_argument("--json", action="store_true", help="end with all figures as one line of JSON")
    parser.add_argument("--plot", metavar="FILE", help="draw the monthly bill")
    parser.add_argument("--events", type=Path, metavar="FILE", help="measure only cost and CPU, on these JSON Lines")
    options = parser.parse_args()

    measures: list[Callable[[int], Json]]
    if options.events:
        measures = [partial(cost_and_cpu, payloads.replayed(options.events))]
    else:
        measures = [
            bad_endpoints,
            *([] if options.quick else [fairness, order_by_key]),
            long_replies,
            extremes,
            growth,
            gated.measure,
            closing_receiver,
            mixed_batches,
            partial(cost_and_cpu, None),
            on_one_machine,
            latency,
            cold_start,
        ]
    figures: Json = {}
    for measure in measures:
        rounded = json.loads(
            json.dumps(measure(500 if options.quick else 2000)), parse_float=lambda it: round(float(it), 3)
        )
        for name, value in rounded.items():
            print(f"{name:28} {value}", file=sys.stderr if options.json else sys.stdout, flush=True)
        figures |= rounded
    if options.plot:
        lines = {
            "One event at a time": figures["usd_per_million_unbatched"],
            "Full batches": figures["usd_per_million"],
        }
        plot.monthly_bill(options.plot, lines)
    if options.json:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
