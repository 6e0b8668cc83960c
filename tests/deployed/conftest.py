import pytest
from browser import launch_options
from emulator import Emulator
from playwright.sync_api import sync_playwright
from support import Receiver


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    emulator = Emulator(tmp_path_factory.mktemp("ministack"))
    print(f"\nThe emulator's log is {emulator.log}", end="")
    try:
        emulator.package()
        yield emulator
    finally:
        emulator.stop()


@pytest.fixture(scope="module")
def stack(aws):
    return aws.deploy("pombo")


@pytest.fixture
def receiver():
    receiver = Receiver()
    yield receiver
    receiver.server.shutdown()


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(**launch_options()).new_context(
            viewport={"width": 1100, "height": 640},
            locale="pt-BR",
            timezone_id="America/Sao_Paulo",
            permissions=["clipboard-read", "clipboard-write"],
        )
        yield context.new_page()
