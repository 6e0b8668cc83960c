"""A company's developer goes through an outage in Chromium. Screenshots land in target/screenshots."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT, Dev, event, eventually

SHORTENED = {"POMBO_RETRY_SCHEDULE": "1s", "POMBO_SUSPEND_AFTER_EVENTS": "2", "POMBO_SUSPEND_AFTER": "1s"}
# No name resolves, so the browser's own background requests go nowhere.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    assert chromium, "install Debian's chromium package"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield browser.new_page(
            viewport={"width": 1100, "height": 640},
            locale="pt-BR",
            timezone_id="America/Sao_Paulo",
            permissions=["clipboard-read", "clipboard-write"],
        )


def look(page, name):
    """Saves the page as a desktop and as a phone shows it, and checks that it fits the phone."""
    desktop = page.viewport_size
    page.screenshot(path=ROOT / f"target/screenshots/{name}.png", full_page=True)
    page.set_viewport_size({"width": 375, "height": 667})
    page.screenshot(path=ROOT / f"target/screenshots/{name}-phone.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
    page.set_viewport_size(desktop)


def press(page, name):
    main = page.get_by_role("main")
    main.get_by_role("button", name=name, exact=True).or_(main.get_by_role("link", name=name, exact=True)).click()


def open_tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def test_from_the_link_to_recovery(page, receiver, tmp_path):
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    rows = page.locator(".rows > li")
    with Dev(tmp_path, **SHORTENED) as dev:
        dev.command("putMember", email="ana@example.com", name="Ana Souza", manageIntegrations=True)
        page.goto(dev.command("createPortalLink", email="ana@example.com")["url"])
        page.keyboard.press("Enter")
        expect(page.get_by_text("Nenhum webhook ainda")).to_be_visible()
        look(page, "empty")

        press(page, "Novo webhook")
        page.get_by_label("URL").fill(receiver.url)
        page.get_by_role("checkbox", name="DocumentSigned").check()
        page.get_by_label("Nome").fill("CRM")
        press(page, "+ Adicionar outro")
        page.keyboard.type("Authorization")
        page.keyboard.press("Tab")
        page.keyboard.type("Bearer t0ken-of-the-company")
        look(page, "form")
        press(page, "Salvar")
        secret = page.locator("#secret").inner_text()
        press(page, "Copiar")
        expect(page.get_by_text("Copiado")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == secret and secret.startswith("whsec_")
        look(page, "secret")
        page.reload()
        expect(rows).to_have_count(1)
        assert secret not in page.content()

        dev.publish(event(42, "evt-1001"))
        eventually(lambda: dev.command("listDeliveries", status="delivered")["items"])
        assert receiver.requests[0].headers["authorization"] == "Bearer t0ken-of-the-company"
        receiver.status, receiver.reply = 502, b"<h1>Bad Gateway</h1>"
        dev.publish(event(42, "evt-1002"))
        eventually(lambda: dev.command("listDeliveries", status="abandoned")["items"])
        page.reload()
        expect(rows).to_contain_text("1 de 2 entregas abandonadas")
        look(page, "failing")

        open_tab(page, "Logs")
        expect(rows).to_have_count(2)
        look(page, "logs")
        page.get_by_label("Status").select_option(label="Erro")
        page.get_by_label("De", exact=True).fill("2020-01-01T09:00")
        press(page, "Filtrar")
        expect(page).to_have_url(re.compile(r"/logs\?from=2020-01-01T12%3A00%3A00.000Z&status=error$"))
        expect(page.get_by_label("De", exact=True)).to_have_value("2020-01-01T09:00")
        press(page, "Documento Assinado")
        expect(rows.first).to_contain_text("<h1>Bad Gateway</h1>")
        press(page, "Reenviar")
        expect(rows).to_have_count(3)
        look(page, "delivery")

        dev.publish(event(42, "evt-1003"))
        eventually(lambda: dev.command("listNotifications", email="ana@example.com")["items"])
        eventually(lambda: dev.command("listSuspended")["items"])
        dev.publish(event(42, "evt-1004"))
        eventually(lambda: dev.command("listDeliveries", status="held")["items"])
        expect(page.locator("time").first).not_to_contain_text("UTC")
        open_tab(page, "Notificações")
        expect(page.locator("nav .count")).to_have_text("1")
        expect(rows).to_contain_text("Webhook suspenso: CRM")
        look(page, "notifications")
        press(page, "Marcar como lida")
        expect(page.locator("nav .count")).to_have_count(0)

        for name, event_type in [("Arquivo", "DocumentReady"), ("Financeiro", "CreditConsumed")]:
            dev.command("createWebhook", url=f"{receiver.url}/{name.lower()}", eventType=event_type, name=name)
        open_tab(page, "Webhooks")
        expect(rows.first.locator(".badge")).to_have_text("Suspenso")
        look(page, "webhooks")
        rows.first.locator("summary").press("Enter")
        look(page, "menu")
        press(page, "Reativar")
        receiver.status = 200
        press(page, "Enviar teste")
        expect(page.get_by_role("status")).to_contain_text("HTTP 200")
        look(page, "reactivate")
        press(page, "Reativar")
        expect(page.get_by_text("Entregas abandonadas ou retidas: 3")).to_be_visible()
        look(page, "resend")
        press(page, "Reenviar todos")
        expect(page.get_by_role("heading")).to_have_text("Reenvio concluído")
        expect(page.locator(".tallies dd")).to_have_text(["3", "3", "0", "0"])
        look(page, "progress")
        assert dev.command("listDeliveries", status="error")["items"] == []

        page.get_by_role("button", name="English").click()
        open_tab(page, "Events")
        look(page, "events")
        rows.first.get_by_role("link").click()
        look(page, "sample")
        open_tab(page, "API keys")
        page.get_by_label("Name").fill("Monitoring")
        press(page, "Create key")
        press(page, "Done")
        look(page, "keys")
        press(page, "Revoke")
        look(page, "confirm")
        press(page, "Revoke")
        expect(page.get_by_text("No keys yet")).to_be_visible()
    assert complaints == []
