"""Opening a page in headless Chromium."""

import contextlib
import shutil
from pathlib import Path

import pytest

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


@contextlib.contextmanager
def opened(path, width=1200, height=900, **options):
    """A playwright page that shows `path`. It must log no error and ask the network for nothing."""
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    faults = []

    def on_console(message):
        if message.type == "error":
            faults.append(f"console: {message.text}")

    def on_request(request):
        if not request.url.startswith(("file:", "data:")):
            faults.append(f"request: {request.url}")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        try:
            viewport = {"width": width, "height": height}
            page = browser.new_page(viewport=viewport, offline=True, **options)
            page.on("console", on_console)
            page.on("pageerror", lambda error: faults.append(f"script: {error}"))
            page.on("request", on_request)
            page.goto(Path(path).resolve().as_uri())
            yield page
            page.evaluate("0")  # a round trip, so that the last events arrive
        finally:
            browser.close()
    assert not faults, faults
