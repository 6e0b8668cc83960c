"""A customer loses invoices to a wrong filter, and gets them back, in Chromium."""

import json
from pathlib import Path

from browser import look, open_tab, press
from playwright.sync_api import Page, expect
from support import Dev, Receiver, event, eventually


def register_types(dev: Dev) -> None:
    dev.command("putEventType", name="invoice.paid", description="It was paid.", sample={"currency": "usd"})
    for noun in ["charge", "customer", "invoice", "payout", "refund"]:
        for verb in ["created", "updated", "deleted"]:
            dev.command("putEventType", name=f"{noun}.{verb}")


def invoice(number: int, currency: str) -> dict[str, object]:
    data = {"currency": currency, "number": number}
    return event(42, f"evt-{number}", type="invoice.paid", externalId=f"INV-{number}", data=data)


def test_a_wrong_filter_is_warned_of_mended_and_back_filled(page: Page, receiver: Receiver, tmp_path: Path) -> None:
    complaints: list[str] = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    rows = page.locator(".rows > li")
    with Dev(tmp_path) as dev:
        register_types(dev)
        page.goto(dev.command("createPortalLink", actor="Ana", language="en")["url"])
        press(page, "Sign in")

        press(page, "New webhook")
        page.get_by_label("URL").fill(receiver.url)
        page.get_by_label("Search types").fill("invoice")
        expect(page.locator("[data-type-group]:visible")).to_have_count(1)
        page.get_by_role("checkbox", name="invoice.*").check()
        page.get_by_label("Header", exact=True).fill("Authorization")
        page.get_by_label("Value").fill("Bearer t0ken")
        page.get_by_text("Advanced options").click()
        page.get_by_label("Filter").fill('{"data": {"currency": ["usd"]}}')
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("a filter's root is already the event's data")
        assert dev.command("listWebhooks")["items"] == []
        look(page, "story-warning")
        press(page, "Save anyway")
        expect(page.get_by_role("link", name="Send past events")).to_be_visible()
        look(page, "story-created")

        dev.publish(invoice(1, "usd"), invoice(2, "brl"), invoice(3, "usd"))
        eventually(lambda: len(dev.command("listEvents")["items"]) == 3)
        assert receiver.requests == []
        open_tab(page, "Events")
        look(page, "story-events")
        page.get_by_role("searchbox").fill("INV-3")
        press(page, "Search")
        expect(rows).to_have_count(1)
        press(page, "invoice.paid")
        expect(rows).to_contain_text("Its filter did not let the event through.")
        expect(page.locator("pre")).to_contain_text('"number": 3')
        look(page, "story-event")

        press(page, "Edit webhook")
        page.get_by_label("Filter").fill('{"currency": ["usd"]}')
        press(page, "Preview")
        expect(page.get_by_role("alert")).to_contain_text("it would get 2 of 3")
        look(page, "story-preview")
        press(page, "Save")
        expect(page.get_by_role("status")).to_contain_text("The webhook is saved")
        look(page, "story-offer")
        press(page, "Start the back-fill")
        expect(page.locator(".tallies dd")).to_have_text(["2", "2", "0", "0"])
        look(page, "story-running")
        expect(page.get_by_role("heading")).to_have_text("Back-fill finished", timeout=120_000)

        assert sorted(json.loads(request.body)["data"]["number"] for request in receiver.requests) == [1, 3]
        assert {request.headers["authorization"] for request in receiver.requests} == {"Bearer t0ken"}
    assert complaints == []


def test_a_large_body_is_shown_in_part_and_downloaded_whole(page: Page, receiver: Receiver, tmp_path: Path) -> None:
    errors: list[str] = []
    page.on("pageerror", lambda error: errors.append(error.message))
    with Dev(tmp_path) as dev:
        dev.command("createWebhook", url=receiver.url, eventType="a.b")
        # The page cuts this off inside the string, whose brackets must not be taken for JSON's.
        large = event(42, "large", type="a.b", data={"text": "]}," * 300_000})
        dev.command("publishEvent", companyId=None, event=large)
        [request] = eventually(lambda: receiver.requests)
        page.goto(dev.command("createPortalLink", actor="Ana", language="en", page="/trace?eventId=large")["url"])
        press(page, "Sign in")

        with page.expect_download() as download:
            press(page, "Download")

        assert download.value.path().read_bytes() == request.body
        expect(page.locator("pre")).to_contain_text('"text": "]},]},')
        look(page, "large-body")
    assert errors == []
