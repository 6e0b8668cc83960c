"""What deliveries cost when they wait in a line: one that comes alone, and a backlog at the fastest pace."""

import time

from core_share import held_to
from function import Function, cpu_seconds
from prices import CORE_SHARE
from rig import Rig
from servers import Json

LONE_DELIVERIES = 20


def paced_company(rig: Rig) -> str:
    company = rig.company(webhooks=0)
    rig.command(command="createWebhook", companyId=company, url=rig.receiver.url, eventType="*", perSecond=300)
    return company


def park(rig: Rig, ingest: Function, deliver: Function, events: list[str]) -> None:
    posts = len(rig.receiver.arrivals)
    rig.publish(events)
    rig.drain(ingest, "events", 10)
    rig.drain(deliver, "deliveries", 10)
    assert len(rig.receiver.arrivals) == posts, "the deliveries did not wait in a line"


def serve(rig: Rig, runner: Function, posts: int) -> None:
    """Runs shifts until the receiver has had this many POSTs in all."""
    deadline = time.monotonic() + 300
    while len(rig.receiver.arrivals) < posts:
        assert time.monotonic() < deadline, "the line did not empty"
        rig.drain(runner, "lines", 1)
    assert len(rig.receiver.arrivals) == posts


def alone() -> Json:
    """Each delivery opens the line, and has a runner to itself."""
    with Rig() as rig:
        company = paced_company(rig)
        ingest, deliver = (rig.start("pombo", name) for name in ("ingest", "deliver"))
        for sent in range(1, LONE_DELIVERIES + 1):
            park(rig, ingest, deliver, rig.events(company, 1))
            serve(rig, deliver, sent)
        return {f"{units}_gated_alone": rig.counts[units] / LONE_DELIVERIES for units in ("write_units", "read_units")}


def backlog(count: int) -> Json:
    """How fast a warm runner empties a line, with a function's share of a core.

    It is really held to that share, since a runner that is short of CPU makes larger batches, which take less.
    """
    with Rig() as rig:
        company = paced_company(rig)
        ingest, deliver, runner = (rig.start("pombo", name, metered=False) for name in ("ingest", "deliver", "deliver"))
        park(rig, ingest, deliver, rig.events(company, 10))
        serve(rig, runner, 10)

        park(rig, ingest, deliver, rig.events(company, count))
        began, cpu_before = time.perf_counter(), cpu_seconds(runner.process)
        with held_to(CORE_SHARE, runner.process):
            serve(rig, runner, 10 + count)
        seconds, cpu = time.perf_counter() - began, cpu_seconds(runner.process) - cpu_before
    assert cpu / seconds < CORE_SHARE * 1.05, "the runner had more than its share"
    return {"runner_cpu_ms": cpu / count * 1000, "runner_attempts_per_second": count / seconds}


def measure(count: int) -> Json:
    return alone() | backlog(count)
