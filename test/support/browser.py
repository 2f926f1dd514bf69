"""A real headless Chromium."""

import contextlib
import shutil

import pytest


@contextlib.contextmanager
def open_page(width=1366, height=768):
    """Yields a page that must raise no error and reach no other host."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on the PATH: apt-get install chromium")
    playwright.expect.set_options(timeout=90_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page, problems = browser.new_context(viewport={"width": width, "height": height}).new_page(), []
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        local = ("http://127.0.0.1:", "file:", "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(local) or problems.append(request.url))
        yield page
        browser.close()
    assert not problems


def expect(locator):
    from playwright import sync_api

    return sync_api.expect(locator)
