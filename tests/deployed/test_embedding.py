"""The example host page on localhost, with the panel on 127.0.0.1, which is another site."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from browser import launch_options, press
from emulator import is_listening
from playwright.sync_api import expect, sync_playwright
from support import ROOT, Dev, eventually, free_port


class Product:
    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.playwright = cleanup.enter_context(sync_playwright())
        ports = [free_port(), free_port()]
        self.listed, self.unlisted = (f"http://localhost:{port}" for port in ports)
        self.dev = cleanup.enter_context(Dev(folder / "data", POMBO_EMBED_ORIGINS=self.listed, POMBO_LANGUAGE="en"))
        stack = {"FUNCTION": "admin:links", "AWS_ENDPOINT_URL": self.dev.addresses["sqsEndpoint"]}
        for port in ports:
            example = [sys.executable, ROOT / "examples/embedded_panel.py"]
            host = subprocess.Popen(example, env=os.environ | stack | {"PORT": str(port)}, stderr=subprocess.DEVNULL)
            cleanup.callback(host.kill)
            eventually(lambda port=port: is_listening(port))

    def page(self, **preferences):
        (self.folder / "profile/Default").mkdir(parents=True)
        blocked = {"cookie_controls_mode": 1, "block_third_party_cookies": True}
        (self.folder / "profile/Default/Preferences").write_text(json.dumps({"profile": blocked | preferences}))
        return self.playwright.chromium.launch_persistent_context(
            self.folder / "profile", **launch_options()
        ).new_page()


@pytest.fixture
def product(tmp_path):
    with ExitStack() as cleanup:
        yield Product(tmp_path, cleanup)


def test_signing_in_creating_and_resending_with_third_party_cookies_blocked(product, receiver):
    page = product.page()
    page.goto(product.listed)
    frame = page.frame_locator("iframe")

    page.emulate_media(color_scheme="dark")
    press(frame, "New webhook")
    expect(frame.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(frame.locator("header img, header button")).to_have_count(0)
    frame.get_by_label("URL").fill(receiver.url)
    frame.get_by_role("checkbox", name="DocumentSigned").check()
    press(frame, "Save")
    press(frame, "Send test")
    expect(frame.get_by_text("HTTP 200")).to_be_visible()
    press(frame, "Resend")

    expect(frame.get_by_text("HTTP 200")).to_have_count(2)
    plain_cookie = "document.cookie = 'plain=1; SameSite=None; Secure', document.cookie"
    assert page.frames[1].evaluate(plain_cookie) == "", "third-party cookies are not blocked"


def test_a_browser_that_keeps_no_cookie_in_a_frame_is_offered_a_tab(product):
    page = product.page(content_settings={"exceptions": {"cookies": {"127.0.0.1,localhost": {"setting": 2}}}})
    page.goto(product.listed)

    with page.context.expect_page() as opened:
        press(page.frame_locator("iframe"), "Open in a new tab")

    expect(opened.value.get_by_text("No webhooks yet")).to_be_visible()
    expect(opened.value.get_by_role("button", name="Sign out")).to_be_visible()


def test_an_origin_that_is_not_listed_cannot_frame_it_or_post_to_it(product):
    page, portal = product.page(), product.dev.addresses["portalUrl"]
    page.goto(product.listed)
    press(page.frame_locator("iframe"), "New webhook")
    # The two hosts are one site, so the other's requests carry this session. It is even given the form's token.
    csrf = page.frame_locator("iframe").locator("[name=csrf]").first.input_value()

    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.goto(product.unlisted)
    fields = f'<input name="csrf" value="{csrf}"><input name="name" value="stolen"><button>Go</button>'
    page.set_content(f'<iframe name="f"></iframe><form method="post" target="f" action="{portal}/api-keys">{fields}')
    with page.expect_response(f"{portal}/api-keys") as posted:
        page.get_by_role("button").click()

    assert posted.value.status == 403
    assert product.dev.command("listApiKeys")["items"] == []
