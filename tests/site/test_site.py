"""The built site, served on the loopback address and opened in Chromium."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urldefrag

import pytest
from playwright.sync_api import expect, sync_playwright

import mlxbackend

ROOT = Path(__file__).parents[2]
SITE = ROOT / "build" / "docs"
EXAMPLES = sorted(path.stem for path in (ROOT / "docs" / "examples").glob("*.py"))
IDS_AND_LINKS = """() => [
    Array.from(document.querySelectorAll("[id]"), one => one.id),
    Array.from(document.links, one => one.href),
]"""
#: Common screens, and the widths just past those at which the theme changes its layout.
WIDTHS = [390, 769, 1009, 1024, 1313, 1366, 1440]
#: In pixels. On a phone, the theme scrolls the text's column in place of the page.
OVERFLOW = """() => Math.max(...[document.documentElement, document.querySelector(".content")]
    .map(box => box.scrollWidth - box.clientWidth))"""
#: The contrast of an image's corner with the page, as WCAG defines it, and the number of grey
#: pixels, such as those of text and axes, that have a contrast of over 4.
CONTRASTS = """async image => {
    await image.decode();
    const [width, height] = [image.naturalWidth, image.naturalHeight];
    const pen = new OffscreenCanvas(width, height).getContext("2d");
    const pixels = (...area) => {
        const bytes = pen.getImageData(...area).data;
        return Array.from({length: bytes.length / 4}, (_, i) => bytes.subarray(4 * i, 4 * i + 3));
    };
    const light = colour => [0.2126, 0.7152, 0.0722].reduce(
        (sum, share, i) => sum + share * ((colour[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
    const paint = box => {
        pen.fillStyle = getComputedStyle(box).backgroundColor;
        pen.fillRect(0, 0, width, height);
        return light(pixels(0, 0, 1, 1)[0]);
    };
    const page = paint(document.body);
    paint(image);
    pen.drawImage(image, 0, 0, width, height);
    const contrast = colour => Math.max(light(colour) / page, page / light(colour));
    const greys = pixels(0, 0, width, height).filter(([r, g, b]) => r == g && g == b);
    return [contrast(pixels(0, 0, 1, 1)[0]), greys.filter(one => contrast(one) > 4).length];
}"""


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
        # Scroll bars take up width, as they do on most desktops.
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), ignore_default_args=["--hide-scrollbars"]
        )


@contextmanager
def open_tab(browser, address):
    """A tab that fails its test on a script's error or a missing file."""
    tab, faults = browser.new_page(base_url=address), []
    tab.on("pageerror", faults.append)
    tab.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def page(browser, address):
    with open_tab(browser, address) as tab:
        yield tab


@pytest.fixture(scope="module")
def survey(browser, address):
    """What one visit to every page finds. Loading them is most of this file's time."""
    found = SimpleNamespace(places=set(), links=set(), overflow={})
    with open_tab(browser, address) as tab:
        for path in SITE.rglob("*"):
            name = path.relative_to(SITE).as_posix()
            found.places.add(url := address + name)
            if path.suffix != ".html":
                continue
            tab.goto(url)
            ids, links = tab.evaluate(IDS_AND_LINKS)
            found.places.update(f"{url}#{one}" for one in ["", *ids])
            found.links.update(links)
            for width in WIDTHS:
                tab.set_viewport_size({"width": width, "height": 800})
                found.overflow[name, width] = tab.evaluate(OVERFLOW)
    return found


def test_every_link_within_the_site_leads_to_its_place(survey, address):
    inner = {link for link in survey.links if link.startswith(address)}
    assert len({urldefrag(link).url for link in inner}) > 30
    assert sorted(inner - survey.places) == []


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


def test_no_page_scrolls_sideways(survey):
    assert len(survey.overflow) > 30 * len(WIDTHS)
    assert {place: pixels for place, pixels in survey.overflow.items() if pixels} == {}


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("name", ["index", "measurements", "generated/gallery/index"])
def test_charts_have_the_background_of_the_page_and_legible_text(page, name, theme):
    page.emulate_media(color_scheme=theme)
    page.goto(f"{name}.html")
    images = page.locator("article img").all()
    assert images
    for image in images:
        background, legible_pixels = image.evaluate(CONTRASTS)
        assert background == 1, image.get_attribute("src")
        assert legible_pixels > 100, image.get_attribute("src")


def test_the_first_screen_has_the_install_a_script_its_output_and_a_chart(page):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto("index.html")
    expect(page.get_by_text("macOS 14")).to_be_in_viewport(ratio=1)
    for part in (".highlight-sh", ".highlight-python", ".highlight-text", "img"):
        expect(page.locator(f"article {part}")).to_be_in_viewport(ratio=1)
