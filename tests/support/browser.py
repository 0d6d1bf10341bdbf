"""A real, headless Chromium that cannot reach the network."""

import os
import shutil
from contextlib import contextmanager

import pytest

_OFFLINE = (
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium():
    """A Playwright browser; skips the calling test where Chromium or Playwright is absent."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("chromium is not installed")
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    # Chromium refuses to start its sandbox as root; Playwright passes --no-sandbox when that is turned off.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=[*_OFFLINE], chromium_sandbox=not is_root)
        try:
            yield browser
        finally:
            browser.close()
