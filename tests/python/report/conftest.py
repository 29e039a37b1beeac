import shutil

import numpy as np
import pandas as pd
import pytest

import planted
import residlens as rl

HOSTILE = "</script><img src=x onerror='window.ran=1'><a href='x'>{{7*7}}</a>"


@pytest.fixture(scope="session")
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("Chromium is not installed")
    api = pytest.importorskip("playwright.sync_api")
    return api, program


@pytest.fixture(scope="module")
def browser(chromium):
    api, program = chromium
    with api.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page logs an error or asks for anything but itself."""
    faults, contexts = [], []

    def opened(path, phone=False, scripts=True):
        size = {"width": 375, "height": 700} if phone else {"width": 1200, "height": 1000}
        options = {"has_touch": phone, "is_mobile": phone, "java_script_enabled": scripts, "offline": True}
        contexts.append(browser.new_context(viewport=size, timezone_id="America/Denver", **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        if scripts:
            page.wait_for_selector("#timeline[data-ready]", timeout=90_000)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def sites():
    """A diagnosis of three generated sites. One has a hostile name, as a driver has, and one a stuck sensor."""
    parts = []
    for seed, site in enumerate(["Upper", "Lower", HOSTILE]):
        table = planted.two_faults(planted.weather(seed, 500), 3).table
        table["time"] = pd.date_range("2020-01-01", periods=500, freq="h", tz="Asia/Tokyo")
        table.loc[np.arange(200, 300) if site == "Lower" else [], "observed"] = 7.25
        parts.append(table.assign(site=site).rename(columns={"wind": HOSTILE + " wind"}))
    return rl.diagnose(pd.concat(parts), trials=1, lags=0)


@pytest.fixture(scope="session")
def sites_report(sites, tmp_path_factory):
    return sites.report(tmp_path_factory.mktemp("sites") / "report.html", sites="Upper")
