"""A company's developer goes through an outage in Chromium. Screenshots land in target/screenshots."""

import json
import re
import subprocess
from pathlib import Path

from browser import look, open_tab, press
from playwright.sync_api import Page, expect
from support import Dev, Receiver, event, eventually

SHORTENED = {"POMBO_RETRY_SCHEDULE": "1s", "POMBO_SUSPEND_AFTER_EVENTS": "2", "POMBO_SUSPEND_AFTER": "1s"}


def test_from_the_link_to_recovery(page, receiver, tmp_path):
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    rows = page.locator(".rows > li")
    with Dev(tmp_path, **SHORTENED) as dev:
        dev.command("putMember", email="ana@example.com", name="Ana Souza", manageIntegrations=True)
        page.goto(dev.command("createPortalLink", email="ana@example.com")["url"])
        expect(page.get_by_role("button", name="Entrar")).to_be_focused()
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
        rows.first.get_by_text("Cabeçalhos da requisição").click()
        expect(rows.first).to_contain_text("Authorization: [redacted]")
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
        expect(rows.first.locator(".badge")).to_have_text(["Retida", "Suspenso"])
        look(page, "webhooks")
        press(page, "CRM")
        expect(page.locator("#cause")).to_contain_text("HTTP 502")
        look(page, "suspended")
        page.go_back()
        rows.first.locator("summary").press("Enter")
        look(page, "menu")
        press(page, "Reativar")
        receiver.status = 200
        press(page, "Enviar teste")
        expect(page.get_by_role("status")).to_contain_text("HTTP 200")
        look(page, "reactivate")
        press(page, "Reativar")
        expect(page.get_by_text("Entregas que ainda não chegaram: 3")).to_be_visible()
        look(page, "resend")
        press(page, "Reenviar todos")
        expect(page.get_by_role("heading")).to_have_text("Reenvio concluído")
        expect(page.locator(".tallies dd")).to_have_text(["3", "3", "0", "0"])
        look(page, "progress")
        assert dev.command("listDeliveries", status="error")["items"] == []

        page.get_by_role("button", name="English").click()
        open_tab(page, "Events")
        look(page, "events")
        open_tab(page, "Catalogue")
        look(page, "catalogue")
        page.locator("[data-type] a").first.click()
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


def test_two_companies_in_two_tabs(page, receiver, tmp_path):
    tabs = {"Live": page, "Sandbox": page.context.new_page()}
    with Dev(tmp_path) as dev:
        for company, tab in tabs.items():
            member = {"companyId": company, "email": "ana@example.com"}
            dev.command("putCompany", companyId=company, name=company)
            dev.command("putMember", **member, manageIntegrations=True, language="en")
            tab.goto(dev.command("createPortalLink", **member)["url"])
            press(tab, "Sign in")
            expect(tab.get_by_text("No webhooks yet")).to_be_visible()

        for company, tab in tabs.items():
            tab.reload()
            press(tab, "New webhook")
            tab.get_by_label("URL").fill(receiver.url)
            tab.get_by_label("Name").fill(f"Made in {company}")
            tab.get_by_role("checkbox", name="DocumentSigned").check()
            press(tab, "Save")
            expect(tab).to_have_url(re.compile("/webhooks$"))
            tab.reload()
            expect(tab.locator(".company")).to_have_text(company)
            expect(tab.locator(".rows > li")).to_contain_text(f"Made in {company}")

        [live] = dev.command("listWebhooks", companyId="Live")["items"]
        dev.command("pauseWebhook", companyId="Live", webhookId=live["id"])
        dev.publish(event("Live", "held"))
        eventually(lambda: dev.command("listMissed", companyId=None)["items"])
        page.reload()
        look(page, "missed")
        press(page, "Dismiss")
        look(page, "dismiss")
        press(page, "Dismiss")
        expect(page.get_by_role("heading", level=1)).to_have_text("Made in Live")
        assert dev.command("listMissed", companyId=None)["items"] == []

        open_tab(page, "Webhooks")
        page.locator(".rows summary").click()
        press(page, "Edit")
        page.get_by_label("Name").fill("Renamed")
        meanwhile = {"url": f"{receiver.url}/moved", "eventTypes": ["FormFilled"]}
        dev.command("updateWebhook", companyId="Live", webhookId=live["id"], **meanwhile)
        tabs["Sandbox"].get_by_role("button", name="Sign out").click()
        expect(tabs["Sandbox"].get_by_text("Você não está conectado")).to_be_visible()
        press(page, "Save")
        expect(page.get_by_role("heading", level=1)).to_have_text("Renamed")

        [live] = dev.command("listWebhooks", companyId="Live")["items"]
        assert meanwhile.items() <= live.items()
        assert [it["name"] for it in dev.command("listWebhooks", companyId="Sandbox")["items"]] == ["Made in Sandbox"]


def test_a_branded_panel_with_200_webhooks_and_long_names(page, receiver, tmp_path):
    brand = {"POMBO_BRAND_NAME": "Ledgerly", "POMBO_BRAND_COLOR": "#ffd400", "POMBO_BRAND_HELP_URL": receiver.url}
    settings = {"POMBO_RETRY_SCHEDULE": "none", "POMBO_OUTBOUND_ADDRESSES": "198.51.100.7"}
    with Dev(tmp_path, **brand, **settings) as dev:
        dev.command("putCompany", name="Companhia Brasileira de Nomes Compridos " * 4, returnUrl=receiver.url)
        dev.command("putMember", email="ana@example.com", manageIntegrations=True)
        long = {"name": "W" * 200, "url": f"{receiver.url}/{'x' * 300}", "headers": {"X-Token": "t"}}
        first = dev.command("createWebhook", eventType="DocumentSigned", **long)["webhook"]["id"]
        for number in range(199):
            dev.command("createWebhook", url=receiver.url, eventType=f"a.b{number}", paused=number == 0)
        receiver.status = 500
        dev.publish(event(42, "e" * 128, externalId="x" * 128))
        eventually(lambda: dev.command("listDeliveries", status="abandoned")["items"])
        link = dev.command("createPortalLink", email="ana@example.com", language="en")["url"]
        page.goto(link)
        look(page, "long-welcome")
        press(page, "Sign in")
        expect(page.locator(".rows > li")).to_have_count(200)
        look(page, "long-webhooks")
        page.get_by_role("searchbox").fill("b198")
        press(page, "Search")
        expect(page.locator(".rows > li")).to_have_count(1)

        own = {"webhook": "", "delete": "/delete", "regenerate": "/secret", "backfill": "/backfill"}
        pages = {name: f"/webhooks/{first}{path}" for name, path in own.items()}
        pages |= {name: f"/{name}" for name in ("logs", "events", "jobs", "audit", "guide", "nothing")}
        for name, path in (pages | {"trace": f"/trace?eventId={'e' * 128}"}).items():
            page.goto(dev.addresses["portalUrl"] + path)
            look(page, f"long-{name}")
        page.goto(dev.addresses["portalUrl"] + "/webhooks/new")
        press(page, "Save")
        expect(page.get_by_label("URL")).to_be_focused()
        look(page, "long-errors")
        page.set_viewport_size({"width": 375, "height": 667})
        open_tab(page, "Logs")
        expect(page.locator(".rows > li").first).to_be_in_viewport()
        page.get_by_role("button", name="Sign out").click()
        # The link's language ends with its session, and this browser's is Portuguese.
        expect(page.get_by_role("link", name="Abrir o painel de novo")).to_have_attribute("href", receiver.url)
        look(page, "long-signed-out")


def copied(page: Page, group: str) -> str:
    button = page.get_by_role("group", name=group).get_by_role("button")
    button.click()
    expect(button).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_the_aws_set_up_a_poller_and_a_client_certificate(page: Page, receiver: Receiver, tmp_path: Path) -> None:
    queue = "arn:aws:sqs:us-east-1:111122223333:orders"
    with Dev(tmp_path, POMBO_AWS_DESTINATIONS="true", POMBO_AWS_ENDPOINT=receiver.url) as dev:
        dev.command("putMember", email="ana@example.com", manageIntegrations=True, language="en")
        page.goto(dev.command("createPortalLink", email="ana@example.com")["url"])
        press(page, "Sign in")

        press(page, "New webhook")
        look(page, "kinds")
        press(page, "In your AWS account")
        page.get_by_label("ARN of the queue").fill(queue)
        look(page, "aws-arn")
        page.keyboard.press("Enter")
        trust = json.loads(copied(page, "Trust policy"))
        assert queue in copied(page, "Permissions policy")
        page.get_by_role("checkbox", name="DocumentSigned").check()
        page.get_by_label("ARN of the role").fill("arn:aws:iam::111122223333:role/sender")
        page.keyboard.press("Enter")
        expect(page.locator("#roleArn-error")).to_contain_text("must start with pombo-")
        look(page, "aws-refused")
        expect(page.get_by_role("checkbox", name="DocumentSigned")).to_be_checked()
        condition = trust["Statement"][0]["Condition"]["StringEquals"]
        assert copied(page, "Your external id") == condition["sts:ExternalId"]

        open_tab(page, "Webhooks")
        press(page, "New webhook")
        press(page, "By polling")
        page.get_by_label("Name").fill("Warehouse")
        page.get_by_role("checkbox", name="DocumentSigned").check()
        look(page, "poll-form")
        press(page, "Save")
        press(page, "Create a key that only polls it")
        key, curl = page.locator("#secret").inner_text(), page.locator("pre").first.inner_text()
        look(page, "poll-key")
        press(page, "Done")
        press(page, "Send test")
        expect(page.get_by_role("status")).to_contain_text("waits to be fetched")
        look(page, "poll-delivery")
        eventually(lambda: json.loads(subprocess.check_output(curl, shell=True, env={"KEY": key}))["items"], 30)
        press(page, "How to fetch it")
        look(page, "poll-webhook")
        open_tab(page, "API keys")
        look(page, "poll-keys")

        new_certificate = "openssl req -x509 -newkey ed25519 -nodes -days 9 -subj /CN=acme -keyout key -out certificate"
        subprocess.run(new_certificate.split(), cwd=tmp_path, check=True, capture_output=True)
        open_tab(page, "Webhooks")
        press(page, "New webhook")
        page.get_by_label("URL").fill("https://127.0.0.1:1/hook")
        page.get_by_role("checkbox", name="DocumentSigned").check()
        for section in ("Advanced options", "OAuth", "Client certificate (mutual TLS)"):
            page.get_by_text(section, exact=True).click()
        page.get_by_label("Token endpoint").fill("https://127.0.0.1:1/token")
        page.get_by_label("Client id").fill("acme")
        page.get_by_label("Client secret").fill("typed-once")
        page.get_by_label("Certificate", exact=True).fill((tmp_path / "certificate").read_text())
        page.get_by_label("Private key").fill((tmp_path / "key").read_text())
        press(page, "Save")
        press(page, "Done")
        expect(page.get_by_text("The client certificate expires at")).to_be_visible()
        look(page, "kinds-list")
        press(page, "Replace it")
        assert "typed-once" not in page.content() and "PRIVATE KEY" not in page.content()
        look(page, "proofs-form")
        press(page, "Save")
        expect(page.locator(".facts")).to_contain_text("CN=acme")
        look(page, "proofs-webhook")
        open_tab(page, "Audit")
        look(page, "proofs-audit")


def test_a_key_that_is_held_up_and_a_delivery_that_waits(page: Page, receiver: Receiver, tmp_path: Path) -> None:
    key = "k" * 128
    receiver.status = 500
    with Dev(tmp_path, POMBO_RETRY_SCHEDULE="1h") as dev:
        dev.command("putMember", email="ana@example.com", manageIntegrations=True, language="en")
        dev.command("createWebhook", url=receiver.url, eventType="DocumentSigned", name="Ledger", ordered=True)
        for number in range(3):
            dev.command("publishEvent", event=event(42, f"e{number}", orderingKey=key))
        [first] = eventually(lambda: dev.command("listDeliveries", status="retrying")["items"])
        waiting, _ = dev.command("listDeliveries", status="pending")["items"]
        page.goto(dev.command("createPortalLink", email="ana@example.com")["url"])
        press(page, "Sign in")

        press(page, "Ledger")
        expect(page.get_by_role("heading", name="Keys that are held up")).to_be_visible()
        expect(page.get_by_role("listitem").filter(has_text=key).first).to_contain_text("2 waiting")
        look(page, "order-webhook")

        page.goto(f"{dev.addresses['portalUrl']}/logs/{waiting['id']}")
        notice = page.get_by_text("waits for an earlier one")
        expect(notice).to_be_visible()
        look(page, "order-waiting")
        notice.get_by_role("link").click()
        expect(page).to_have_url(re.compile(f"/logs/{first['id']}$"))
