"""Opening a page in headless Chromium, or in Firefox."""

import contextlib
import functools
import shutil
import socket
from pathlib import Path

import pytest

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# Each window would otherwise load an address bar, which costs as much as the page. This list takes
# the place of playwright's own, so it also names those of its features that would use the network.
DISABLED = (
    "InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "AimEnabled,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PreconnectToSearch,PaintHolding,DestroyProfileOnBrowserClose"
)
ONLY_LOOPBACK = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"

_browsers = []


@contextlib.contextmanager
def one_browser():
    """In this block, all pages open in one Chromium, each in a fresh profile."""

    @functools.cache
    def browser():
        program = next(filter(None, map(shutil.which, PROGRAMS)), None)
        if program is None:
            pytest.skip("Chromium is not installed")
        from playwright.sync_api import sync_playwright

        flags = [f"--disable-features={DISABLED}", f"--host-resolver-rules={ONLY_LOOPBACK}"]
        chromium = stack.enter_context(sync_playwright()).chromium
        return stack.enter_context(chromium.launch(executable_path=program, args=flags))

    with contextlib.ExitStack() as stack:
        _browsers.append(browser)
        stack.callback(_browsers.pop)
        yield


@contextlib.contextmanager
def opened(path, width=1200, height=900, expected=(), others=(), **options):
    """A playwright page that shows `path`, which is a file or an address on a test's own server.

    It must log no error but the `expected` statuses, and ask no server but `others` for anything.
    """
    faults, served = [], str(path).startswith("http://")
    own = ("/".join(path.split("/")[:3]) + "/",) if served else ("file:",)

    def on_console(message):
        if message.type == "error" and not any(status in message.text for status in expected):
            faults.append(f"console: {message.text}")

    def on_request(request):
        if not request.url.startswith((*own, *others, "data:")):
            faults.append(f"request: {request.url}")

    with contextlib.nullcontext() if _browsers else one_browser():
        viewport = {"width": width, "height": height}
        with _browsers[-1]().new_context(viewport=viewport, offline=not served, **options) as tabs:
            page = tabs.new_page()
            page.set_default_timeout(200_000 if served else 30_000)  # a worker may have to compile
            page.on("console", on_console)
            page.on("pageerror", lambda error: faults.append(f"script: {error}"))
            page.on("request", on_request)
            page.goto(path if served else Path(path).resolve().as_uri())
            yield page
            page.evaluate("0")  # a round trip, so that the last events arrive
    assert not faults, faults


@contextlib.contextmanager
def firefox(folder):
    """A Marionette session, since playwright drives only its own builds of Firefox."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("Firefox is not installed")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, prefs = str(folder / "gecko.log"), {"network.proxy.type": 0, "network.dns.disabled": True}
    session = Marionette(port=port, bin=program, headless=True, gecko_log=log, prefs=prefs)
    try:
        session.start_session()
        session.timeout.implicit = 200
        yield session
    finally:
        session.cleanup()
