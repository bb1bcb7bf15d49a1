import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=45_000)
_FLAGS = [
    "--disable-quic",
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,RenderDocument,PaintHolding",
]
# Drawing spinners without a graphics card takes longer than the work that they wait for.
_NO_ANIMATION = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important }");
  document.adoptedStyleSheets = [sheet];
}"""


class Dashboard:
    """A page of the running dashboard, and the moves that tests make on it."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def go(self, screen):
        self.page.click(f".navbar a[data-value={screen}]")

    def sees(self, output, text):
        expect(self.page.locator(f"#{output}")).to_contain_text(text, use_inner_text=True)

    def lacks(self, output, text):
        expect(self.page.locator(f"#{output}")).not_to_contain_text(text)

    def refuses(self, text):
        self.sees("refusal", text)
        expect(self.page.locator("#refusal")).to_be_in_viewport(ratio=1)

    def open(self, data, name="study.csv"):
        self.go("data")
        data.to_csv(self.folder / name, index=False)
        self.page.set_input_files("#file", self.folder / name)
        self.sees("preview", f"{name}: {len(data):,} rows")

    def load(self, settings):
        self.go("export")
        self.page.set_input_files("#saved_settings", settings)

    def run(self, size=3):
        self.go("votes")
        self.type("size", size)
        self.type("resamples", 4)
        self.page.click("#run")
        self.sees("status", "Selected now")

    def pick(self, control, name):
        self.page.fill(f"#{control}", name)
        self.page.keyboard.press("Enter")
        self.sees(f"{control}_chosen", name)

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def weigh(self, name, weight):
        box = self.page.get_by_label(f"Weight of {name}", exact=True)
        box.fill(str(weight))
        box.press("Tab")
        return box

    def constrain(self, rule, *ticked):
        self.tick(*ticked)
        self.page.select_option("#rule", rule)
        self.page.click("#add_rule")
        self.sees("ticked_note", "nothing")

    def make_block(self, name):
        self.type("block_name", name)
        self.page.click("#add_block")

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


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("There is no Chromium on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_FLAGS)


@pytest.fixture(scope="module")
def tab(browser, address):
    """One page for all tests, since a new one is slow to start; and what it should not have done."""
    page, surprises = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.add_init_script(_NO_ANIMATION)
    page.on(
        "request",
        lambda request: request.url.startswith((address, "data:")) or surprises.append(request.url),
    )
    page.on("pageerror", lambda error: surprises.append(error))
    return page, surprises


@pytest.fixture
def app(tab, address, tmp_path):
    page, surprises = tab
    surprises.clear()
    page.goto(address)
    dashboard = Dashboard(page, tmp_path)
    dashboard.sees("preview", "Open a file")
    yield dashboard
    assert not page.evaluate("window.injected")
    assert not page.locator(".shiny-output-error:visible").all_inner_texts()
    assert not surprises
