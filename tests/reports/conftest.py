"""Pages open in a real browser. A test fails if its page asks for anything, or meets an error."""

import os
import shutil

import pytest

from whirl.reports.matching import write_matching_report

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def program_named(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("WHIRL_TEST_BROWSER") == "required" else pytest.skip
        stop(f"there is no {names[0]} on PATH")
    return program


@pytest.fixture(scope="module")
def browser():
    program = program_named("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    # Playwright runs an event loop in this thread while it lasts, so it must not outlive the module.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def context(browser):
    with browser.new_context(offline=True, viewport={"width": 1200, "height": 800}) as context:
        yield context


@pytest.fixture
def visit(context):
    opened, requests, faults = set(), set(), []
    context.on("request", lambda request: requests.add(request.url))
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def visit(path):
        page = context.new_page()
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield visit
    assert requests == opened
    assert faults == []


@pytest.fixture
def show(visit, tmp_path):
    def show(report):
        write_matching_report(report, tmp_path / "report.html")
        return visit(tmp_path / "report.html")

    return show
