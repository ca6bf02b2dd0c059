"""A page as headless Chromium shows it, with the network off."""

import shutil
from contextlib import contextmanager

import pytest

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if (program := next(filter(None, found), None)) is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


def show(browser, file, width=1200):
    """The page, and a list of all it did beyond loading itself: requests, dialogs, complaints."""
    page = browser.new_context(offline=True, viewport={"width": width, "height": 900}).new_page()
    events, address = [], file.resolve().as_uri()
    page.on("request", lambda each: each.url.startswith((address, "data:")) or events.append(each))
    for kind in ("dialog", "console", "pageerror"):
        page.on(kind, lambda each: events.append(each))
    page.goto(address)
    return page, events
