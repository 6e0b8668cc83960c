"""Chromium, and what every page is checked for."""

import shutil

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support import ROOT

# No other name resolves, so the browser's own background requests go nowhere.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--no-proxy-server"]
expect.set_options(timeout=30_000)


def launch_options():
    chromium = shutil.which("chromium")
    assert chromium, "install Debian's chromium package"
    return {"executable_path": chromium, "args": OFFLINE}


def look(page, name):
    """Saves the page on a desktop in the light theme and on a phone in the dark one, and checks both."""
    desktop = page.viewport_size
    for suffix, size, theme in [("-phone", {"width": 375, "height": 667}, "dark"), ("", desktop, "light")]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        page.screenshot(path=ROOT / f"target/screenshots/{name}{suffix}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
        assert found.violations_count == 0, f"{name}{suffix}: {found.generate_report()}"


def press(page, name):
    main = page.get_by_role("main")
    main.get_by_role("button", name=name, exact=True).or_(main.get_by_role("link", name=name, exact=True)).click()


def open_tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
