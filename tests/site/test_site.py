"""The built site, served on the loopback address and opened in Chromium."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urldefrag

import pytest
from playwright.sync_api import expect, sync_playwright

import mlxbackend

ROOT = Path(__file__).parents[2]
SITE = ROOT / "build" / "docs"
EXAMPLES = sorted(path.stem for path in (ROOT / "docs" / "examples").glob("*.py"))


@pytest.fixture(scope="module")
def address():
    handler = partial(SimpleHTTPRequestHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, address):
    """A tab that fails its test on a script's error or a missing file."""
    tab, faults = browser.new_page(base_url=address), []
    tab.on("pageerror", faults.append)
    tab.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield tab
    tab.close()
    assert faults == []


def test_every_link_within_the_site_leads_to_its_place(page, address):
    places, links = set(), set()
    for path in SITE.rglob("*"):
        url = address + path.relative_to(SITE).as_posix()
        places.add(url)
        if path.suffix == ".html":
            page.goto(url)
            ids = page.eval_on_selector_all("[id]", "all => all.map(one => one.id)")
            places.update(f"{url}#{one}" for one in ["", *ids])
            links.update(page.eval_on_selector_all("a[href]", "all => all.map(one => one.href)"))
    inner = {link for link in links if link.startswith(address)}
    assert len({urldefrag(link).url for link in inner}) > 30
    assert sorted(inner - places) == []


@pytest.mark.parametrize(
    ("words", "hit"),
    [("conv2d", "mlxbackend.nn.conv2d"), ("infeed", "Queries, memory"), ("MiniLM", "by meaning")],
)
def test_search_leads_to_a_page_with_the_words(page, words, hit):
    page.goto("index.html")
    page.get_by_placeholder("Search").fill(words)
    page.keyboard.press("Enter")
    page.locator("#search-results").get_by_role("link", name=hit).first.click()
    expect(page.locator("article")).to_contain_text(words)


def test_the_reference_has_every_function_and_class_with_its_signature(page):
    ids = set()
    for name in ("classes", "mlxbackend"):
        page.goto(f"generated/api/{name}.html")
        ids.update(page.eval_on_selector_all("dt[id]", "all => all.map(one => one.id)"))
    names = [name for name in mlxbackend.__all__ if callable(getattr(mlxbackend, name))]
    names = [name for name in names if type(getattr(mlxbackend, name)) is not mlxbackend.DType]
    assert {f"mlxbackend.{name}" for name in names} - ids == set()
    expect(page.locator("[id='mlxbackend.sum']")).to_contain_text("where: Mask = True) → Array")


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_gallery_shows_what_an_example_printed_and_drew(page, example):
    page.goto("generated/gallery/index.html")
    page.locator(f".gallery a[href^='{example}/']").click()
    assert page.locator(".highlight-text pre").inner_text().strip()
    source = page.locator(".highlight-default, .highlight-python").inner_text()
    assert page.locator("article img").count() == source.count("savefig(")
