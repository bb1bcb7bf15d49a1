import re
import shutil
import subprocess
import sys

import pytest


class Dashboard:
    """A page of the running dashboard, and the moves that tests make on it."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def go(self, screen):
        self.page.click(f".navbar a[data-value={screen}]")

    def sees(self, output, text):
        from playwright.sync_api import expect

        expect(self.page.locator(f"#{output}")).to_contain_text(text, timeout=45_000)

    def type(self, control, value):
        self.page.fill(f"#{control}", str(value))
        self.page.press(f"#{control}", "Enter")
        self.page.locator(f"#{control}").blur()

    def tick(self, *names):
        for name in names:
            self.page.get_by_label(f"Tick {name}", exact=True).check()
            self.sees("ticked_note", name)

    def download(self, button):
        self.page.wait_for_selector(f"#{button}[href*=download]")
        with self.page.expect_download() as started:
            self.page.click(f"#{button}")
        started.value.save_as(path := self.folder / started.value.suggested_filename)
        return path


@pytest.fixture(scope="module")
def address():
    command = [
        sys.executable,
        "-c",
        "from fsteps.cli import main; main()",
        "dashboard",
        "--no-browser",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.kill()


@pytest.fixture
def app(address, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("There is no Chromium on the PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page, surprises = browser.new_page(viewport={"width": 1400, "height": 950}), []
        page.on(
            "request",
            lambda request: (
                request.url.startswith((address, "data:")) or surprises.append(request.url)
            ),
        )
        page.on("pageerror", lambda error: surprises.append(error))
        page.goto(address)
        dashboard = Dashboard(page, tmp_path)
        dashboard.sees("preview", "Open a file")
        yield dashboard
        assert not page.evaluate("window.injected")
        assert not page.locator(".shiny-output-error:visible").all_inner_texts()
        browser.close()
    assert not surprises
