"""Real Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
NARROW = {"width": 375, "height": 700}
# Only to keep a broken test from hanging.
_PATIENCE_MS = 180_000


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


@contextmanager
def tab(browser, api, **options):
    """On a narrow screen. A script's error, a breach of the page's policy or a request to another host fails it."""
    faults, base_url = [], str(api.base_url).rstrip("/")
    with browser.new_context(base_url=base_url, viewport=NARROW, **options) as context:
        context.set_default_timeout(_PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda entry: "Content Security Policy" in entry.text and faults.append(entry.text))
        page.on(
            "request",
            lambda sent: sent.url.startswith("http") and "//127.0.0.1:" not in sent.url and faults.append(sent.url),
        )
        yield page
    assert not faults


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]
