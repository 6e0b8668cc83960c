"""Arithmetic on list prices in us-east-1, in US dollars, with no free tier. Nothing here is a measurement."""

import re
from pathlib import Path

TEMPLATE = (Path(__file__).parents[2] / "infra/template.yaml").read_text()
MEMORY_GB = int(re.findall(r"MemorySize: (\d+)", TEMPLATE)[0]) / 1024
# Lambda gives one whole core at 1,769 MB, and a share of one below that.
CORE_SHARE = MEMORY_GB * 1024 / 1769
RECEIVER_SECONDS = 0.3
# An invocation makes up to four AWS calls one after another. This allows 10 ms for each.
AWS_WAIT_SECONDS = 0.04

PER_MILLION = {"write_unit": 0.625, "read_unit": 0.125, "sqs": 0.40, "fair_sqs": 0.50, "invocation": 0.20}
GB_SECOND = 0.0000166667
LOG_GB = 0.50
# CloudWatch adds this to the size of each log line.
LOG_LINE_BYTES = 26
PER_GB = {"table_month": 0.25, "backup_month": 0.20, "log_month": 0.03, "traffic": 0.09}
# What a new connection sends: a TLS handshake with an ML-KEM key, and the packets that open and close it.
CONNECTION_BYTES = 2300
# What each POST sends beside its text: the headers of its TLS record, of its packets, and of one acknowledgement.
POST_BYTES = 200
MINUTES_A_MONTH = 30 * 24 * 60


def per_million(used: dict[str, float], batch_size: int = 10) -> dict[str, float]:
    """From what one event uses. The producer's sends are included, in batches of the same size."""
    seconds = used["cpu"] / CORE_SHARE + used["invocations"] * AWS_WAIT_SECONDS
    seconds += used["waits_for_receiver"] * RECEIVER_SECONDS + used.get("runner_seconds", 0)
    # Where lines were not counted, this allows one for the event, and one for each POST and each invocation.
    log_lines = used.get("log_lines", 1 + used["posts"] + used["invocations"])
    # Each invocation is one receive and one delete. Only the events queue is not a fair one.
    plain_calls, fair_calls = 3 / batch_size, used["sqs_sends"] + 2 * (used["invocations"] - 1 / batch_size)
    parts = {
        "dynamodb": used["write_units"] * PER_MILLION["write_unit"] + used["read_units"] * PER_MILLION["read_unit"],
        "sqs": plain_calls * PER_MILLION["sqs"] + fair_calls * PER_MILLION["fair_sqs"],
        "lambda": used["invocations"] * PER_MILLION["invocation"] + seconds * MEMORY_GB * GB_SECOND * 1e6,
        "logs": (used["log_bytes"] + log_lines * LOG_LINE_BYTES) * 1e6 / 2**30 * LOG_GB,
    }
    return parts | {"total": sum(parts.values())}


def all_in_per_million(used: dict[str, float]) -> dict[str, float]:
    """With 30 days of storage and backups, and the traffic to the receivers."""
    parts, gigabytes = per_million(used), 1e6 / 2**30
    sent_bytes = used["sent_bytes"] + used["posts"] * POST_BYTES + used["connections"] * CONNECTION_BYTES
    parts = {name: price for name, price in parts.items() if name != "total"} | {
        "storage": used["stored_bytes"] * gigabytes * PER_GB["table_month"]
        + parts["logs"] / LOG_GB * PER_GB["log_month"],
        "backups": used["stored_bytes"] * gigabytes * PER_GB["backup_month"],
        "traffic": sent_bytes * gigabytes * PER_GB["traffic"],
    }
    return parts | {"total": sum(parts.values())}


def idle_month() -> dict[str, float]:
    long_polls = TEMPLATE.count("Type: SQS") * 5 * MINUTES_A_MONTH * 3
    # The sweep makes five reads of half a unit each, and is allowed 50 ms.
    sweep = PER_MILLION["invocation"] + 1.00 + 2.5 * PER_MILLION["read_unit"] + 0.05 * MEMORY_GB * GB_SECOND * 1e6
    parts = {
        "dashboard": 3.00,
        "alarms": TEMPLATE.count("Type: AWS::CloudWatch::Alarm") * 0.10,
        "sweep_metric": 0.30,
        "secret": 0.40,
        "polling": long_polls * PER_MILLION["sqs"] / 1e6,
        "sweep": MINUTES_A_MONTH * sweep / 1e6,
    }
    return parts | {"total": sum(parts.values())}
