"""The status page in headless Chromium. With BINWAKE_SCREENSHOT=docs/status.png, it renews the docs' picture."""

import os
import shutil
import time

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import Monitor, wait_until

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = ["no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS.split(), "disable-sync", "window-size=1060,1060", f"user-data-dir={tmp_path}", *as_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def schema():
    return "shop"


def test_the_page_follows_the_pipeline(pipeline, browser):
    def text_of(selector):
        return browser.execute_script("return document.querySelector(arguments[0])?.textContent", selector)

    monitor = Monitor()
    pipeline.start("--listen", monitor.address)
    browser.get(f"http://{monitor.address}/")
    assert (text_of("h1 .state"), text_of("dd.events")) == ("publishing", "0")

    pipeline.sql("XA START 'pay-7'; INSERT INTO entries VALUES (0, ''); XA END 'pay-7'; XA PREPARE 'pay-7'")
    try:
        screenshot, written = os.environ.get("BINWAKE_SCREENSHOT"), 0
        for step in range(600 if screenshot else 10):
            batch = 100 + step * 7 % 90 + step // 150 % 2 * 200
            pipeline.insert(*range(written + 1, written + batch + 1))
            written += batch
            time.sleep(0.5)
        if screenshot:
            browser.save_screenshot(screenshot)
        wait_until(lambda: text_of("dd.events") == f"{written:,}", "the page to show the events by itself")
        assert b"pay-7".hex() in text_of("#xa")
    finally:
        pipeline.sql("XA ROLLBACK 'pay-7'")

    curve = browser.execute_script("return document.querySelector('#events_chart path').getBBox()")
    assert curve["width"] > 0 and curve["height"] > 0 and text_of("#lag_seconds_chart h2 span") != "unknown"
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
    browser.set_window_size(375, 700)
    assert browser.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")
