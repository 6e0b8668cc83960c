"""The events that the benchmark sends: made up here, or replayed from a file."""

import itertools
import json
import random
import uuid
from collections.abc import Iterator
from pathlib import Path

from servers import Json

FIRST_NAMES = ["Ana", "João", "Mei", "Oluwaseun", "Priya", "Lars", "Fatima", "Diego", "Hannah", "Kenji", "Zoë", "Tomás"]
LAST_NAMES = ["Souza", "Okafor", "Lindqvist", "Nakamura", "Haddad", "Müller", "Patel", "O'Brien", "Kowalski", "Reyes"]
WORDS = ["annual", "plan", "seat", "upgrade", "renewal", "support", "priority", "storage", "overage"]
WORDS += ["credit", "refund", "consulting", "onboarding", "license", "migration", "audit", "domain", "shipping"]
WORDS += ["express", "warehouse", "return", "discount", "loyalty", "bundle", "training"]
TYPES = ["invoice.paid", "invoice.created", "order.shipped", "subscription.updated", "payment.refunded"]


def made_up(size: int = 1024) -> Iterator[Json]:
    """Each has its own ids, people, amounts, times and words. None is padded with a repeated character."""
    dice = random.Random(1)

    def token(prefix: str) -> str:
        return f"{prefix}_{''.join(dice.choices('abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789', k=14))}"

    def line() -> Json:
        description = " ".join(dice.choices(WORDS, k=3))
        return {
            "id": token("li"),
            "description": description,
            "quantity": dice.randint(1, 20),
            "amount": dice.randint(99, 99999),
        }

    while True:
        first, last, invoice = dice.choice(FIRST_NAMES), dice.choice(LAST_NAMES), token("in")
        data: Json = {
            "id": invoice,
            "number": f"INV-{dice.randint(10000, 99999)}",
            "status": dice.choice(["open", "paid", "refunded", "past_due"]),
            "currency": dice.choice(["usd", "eur", "brl"]),
            "created": 1_770_000_000 + dice.randint(0, 10**7),
            "url": f"https://billing.example.com/i/{invoice}?key={dice.getrandbits(128):032x}",
            "customer": {
                "id": token("cus"),
                "name": f"{first} {last}",
                "email": f"{first}.{last}{dice.randint(1, 99)}@example.com".lower(),
                "phone": f"+{dice.randint(10**10, 10**11)}",
                "address": {
                    "line1": f"{dice.randint(1, 999)} {dice.choice(LAST_NAMES)} Street",
                    "zip": dice.randint(10**4, 10**5),
                },
            },
            "lines": [],
            "memo": "",
        }
        event = {"type": dice.choice(TYPES), "data": data}
        left = size - len(published(event, "company1").encode())
        while left > 130:
            data["lines"].append(line())
            left -= len(json.dumps(data["lines"][-1], separators=(",", ":"))) + 1
        data["memo"] = " ".join(dice.choices(WORDS, k=30))[:left]
        yield event


def replayed(file: Path) -> Iterator[Json]:
    """JSON Lines of `type` and `data`, over and over."""
    events = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig").split("\n"), 1):
        try:
            if line.strip():
                event = json.loads(line)
                events.append({"type": event["type"], "data": event["data"]})
        except (ValueError, KeyError, TypeError) as error:
            raise SystemExit(f"{file}, line {number}: not an object with type and data: {error!r}") from None
    if not events:
        raise SystemExit(f"{file} holds no events")
    return itertools.cycle(events)


def published(event: Json, company: str) -> str:
    return json.dumps(
        {"id": str(uuid.uuid4()), "companyId": company} | event, ensure_ascii=False, separators=(",", ":")
    )
