"""The report in a real browser: on a phone, and on paper."""

import os
import shutil

import pytest

import alp_bench

A4_TEXT_PIXELS = 718
LONG_NAME = "a_module_with_a_long_name:AnAgentWithALongName(depth=3)"
OVERHANG = """
const edges = [...document.querySelectorAll(arguments[0])].map(each => each.getBoundingClientRect().right);
return Math.max(...edges) - document.documentElement.clientWidth;
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser, small, tmp_path_factory):
    """Shows a report with wide tables at some width."""
    folder = tmp_path_factory.mktemp("report")
    agents = {LONG_NAME: "max-pay", **{f"always {level}": f"constant(level={level})" for level in range(6)}}
    keywords = {"payments": [0.02, 0.05, 0.1, 0.15, 0.2, 0.25], "markets": "concave-to-fixed", "budget": 10}
    alp_bench.run(agents, **small | keywords, hindsight=True, out=folder, quiet=True)

    def show(width, media):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
        browser.get((folder / "report.html").as_uri())
        return browser

    return show


def test_on_paper_no_column_passes_the_margin(page):
    browser = page(A4_TEXT_PIXELS, "print")
    assert browser.execute_script(OVERHANG, "td, th, img, li") <= 0
    headings = {heading.text for heading in browser.find_elements("css selector", "th")}
    assert {"Final AUC", "Worse in", "Paid $0.02", "Paid $0.25", "always 5", "always 0"} <= headings


def test_on_a_phone_the_leaderboard_and_figures_need_no_scrolling(page):
    browser = page(360, "screen")
    assert browser.execute_script(OVERHANG, ".cards td, .cards small, img, li, p, .scroll") <= 0
    # A panel has 7-point text at 3.25 inches, which stays readable down to about this width.
    assert all(image.size["width"] > 300 for image in browser.find_elements("css selector", "img"))


def test_the_page_opens_with_its_verdict_and_each_figure_has_its_own_caption(page):
    browser = page(1200, "screen")
    assert " best, with a score of " in browser.find_element("css selector", "body > :first-child").text
    captions = {
        figure.find_element("css selector", "img").get_attribute("alt").partition(":")[0]: figure.text
        for figure in browser.find_elements("css selector", "figure")
    }
    assert "dashed line at 100" in captions["Ranking"]
    assert "vertical line" in captions["AUC against spend"] and LONG_NAME in captions["AUC against spend"]
    assert "strips" in captions["Payments against their true quality"]
    assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
