"""What events cost when their receiver never answers, with the real time-out and the real runners."""

import time
from concurrent.futures import Future, ThreadPoolExecutor

from function import Function, cpu_seconds
from rig import Rig

ATTEMPTS = 4


def used_per_event(count: int) -> dict[str, float]:
    with Rig(POMBO_RETRY_SCHEDULE="0s,0s,0s") as rig, ThreadPoolExecutor(8) as pool:
        company, rig.receiver.delay = rig.company(), 31
        ingest, deliver, *runners = (rig.start("pombo", name) for name in ["ingest"] + ["deliver"] * 5)
        # One attempt shows that the webhook is slow. Its cost is counted too.
        rig.publish(rig.events(company, 1))
        rig.drain(ingest, "events", 10)
        rig.drain(deliver, "deliveries", 10)
        waited = 30.0
        rig.publish(rig.events(company, count - 1))
        rig.drain(ingest, "events", 10)

        def shift(runner: Function, call: dict[str, object]) -> float:
            began = time.perf_counter()
            runner.handle(call)
            return time.perf_counter() - began

        shifts: list[tuple[Function, Future[float]]] = []
        deadline = time.monotonic() + count * 2
        while len(rig.receiver.arrivals) < count * ATTEMPTS or not all(done.done() for _, done in shifts):
            assert time.monotonic() < deadline, "the attempts did not end"
            for queue in ("deliveries", "retries"):
                rig.drain(deliver, queue, 10)
            free = [runner for runner in runners if all(done.done() for busy, done in shifts if busy is runner)]
            if free and (call := rig.take("lines", 1))["Records"]:
                shifts.append((free[0], pool.submit(shift, free[0], call)))
            time.sleep(0.5)

        used: dict[str, float] = {
            **rig.counts,
            "invocations": rig.counts["invocations"] + len(shifts),
            "waits_for_receiver": 0,
            "runner_seconds": waited + sum(done.result() for _, done in shifts),
            "cpu": sum(cpu_seconds(function.process) for function in rig.functions),
            "log_bytes": sum(function.log_bytes() for function in rig.functions),
            "posts": len(rig.receiver.arrivals),
        }
        return {name: total / count for name, total in used.items()}
