"""Builds the manual, and uses it in headless Chromium."""

import functools
import http.server
import shutil
import subprocess
import sys
import threading

import pytest

from support import ROOT

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: apt-get install chromium")


@pytest.fixture
def site(tmp_path):
    """The address of the built manual."""
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-f", "site/mkdocs.yml", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page()


def test_the_manual_works_in_a_browser(page, site):
    """One test, since building the manual takes most of its time."""
    faults = []
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: None if request.url.startswith((site, "data:")) else faults.append(request.url))

    # Every written page and one of each generated kind, as narrow as a phone.
    docs = ROOT / "site" / "docs"
    written = [file.relative_to(docs).with_suffix("").as_posix().removesuffix("index") for file in docs.rglob("*.md")]
    widths = []
    page.set_viewport_size({"width": 390, "height": 800})
    for path in [*written, "catalogue/matmul_bf16/", "source/sgemm/naive/"]:
        assert page.goto(site + path).ok
        widths += page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert all(widths), path
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
    assert widths

    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(site)

    # Search finds a lesson.
    page.wait_for_selector(".md-search-result__meta:has-text('Type to start')", state="attached")
    page.locator(".md-search__input").press_sequentially("swizzling")
    page.locator(".md-search-result__link[href*='learn/swizzled/']").first.click()
    page.wait_for_url("**/learn/swizzled/**")
    assert "times the speed of ldmatrix" in page.inner_text("article")

    page.goto(site + "learn/banks/")
    for settings, verdict in [
        ({}, "32-way conflict: 32 passes"),
        ({"layout": "1"}, "No conflict: 1 pass"),
        ({"layout": "2"}, "2-way conflict: 2 passes"),
        ({"layout": "swizzle"}, "No conflict: 1 pass"),
        ({"size": "2"}, "No conflict: 1 pass"),
        ({"layout": "0"}, "16-way conflict: 16 passes"),
        ({"width": "4", "size": "16"}, "4-way conflict: 16 passes"),
        ({"layout": "swizzle"}, "No conflict: 4 passes"),
        ({"layout": "0", "access": "row"}, "No conflict: 4 passes"),
    ]:
        for name, value in settings.items():
            page.select_option(f"#controls [name={name}]", value=value)
        assert page.inner_text("#verdict") == verdict, settings
    assert faults == []
