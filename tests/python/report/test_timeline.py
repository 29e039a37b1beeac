"""The timeline, as a reader drives it in Chromium."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.report.page import Page, explore, render
from residlens.report.timeline import Timeline, Trace, beside_observations

pytestmark = pytest.mark.browser
WIDTHS = pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])


def lines(page, panel=0):
    """The values of each line that is drawn, with None at its breaks."""
    return page.locator(".plot").nth(panel).evaluate("plot => plot.data.filter(one => one.name).map(one => one.y)")


def period(page):
    """The time axis, which every panel must share."""
    ranges = page.locator(".plot").evaluate_all("plots => plots.map(plot => plot.layout.xaxis.range)")
    assert all(one == ranges[0] for one in ranges)
    return [pd.Timestamp(end) if isinstance(end, str) else end for end in ranges[0]]


def key(page, name):
    return page.locator("#timeline .keys label").filter(has=page.get_by_text(name, exact=True)).first


def point_at(page, phone=False):
    plot = page.locator(".plot").first
    plot.tap() if phone else plot.hover()
    return page.inner_text("#timeline-time").split(" · ")[0]


def pick(page, typed, shown):
    page.fill("#timeline-site", typed)
    page.press("#timeline-site", "Enter")
    page.locator("#timeline-at").get_by_text(shown, exact=True).wait_for()


@WIDTHS
def test_a_reader_zooms_reads_values_and_hides_lines(visit, sites, sites_report, phone):
    page, rows = visit(sites_report, phone), sites.table().query("site == 'Upper'")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    edges = page.locator(".plot .nsewdrag").evaluate_all("all => all.map(one => one.getBoundingClientRect())")
    assert len(edges) == 4 and len({(edge["left"], edge["right"]) for edge in edges}) == 1

    start, end = period(page)
    page.get_by_text("Zoom in").click()
    assert np.diff(period(page))[0] / (end - start) == pytest.approx(1 / 3)
    row = rows.set_index("time").loc[pd.Timestamp(point_at(page, phone), tz="Asia/Tokyo")]
    driver = sites.importance.index[0]
    for name, column, within in [("Observed", "observed", 1e-3), (driver, f"contribution_{driver}", 0.06)]:
        assert float(key(page, name).locator("output").inner_text()) == pytest.approx(row[column], rel=within)

    page.check("#timeline-log")
    assert page.locator(".plot").first.evaluate("plot => plot.layout.yaxis.type") == "log"
    page.get_by_text("Whole record").click()
    key(page, "Observed").locator("input").uncheck()
    (left,) = lines(page)
    assert period(page) == [start, end] and max(filter(None, left)) == pytest.approx(rows["simulated"].max(), rel=1e-4)


def test_a_drag_zooms_every_panel_and_a_site_is_picked_by_typing(visit, sites, sites_report):
    page = visit(sites_report)
    start, end = period(page)
    area = page.locator(".plot .nsewdrag").nth(1)
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 30, steps=3)
    page.mouse.up()
    page.wait_for_timeout(500)
    assert [(time - start) / (end - start) for time in period(page)] == pytest.approx([0.25, 0.5], abs=0.004)

    pick(page, "low", "Lower")
    page.get_by_text("Whole record").click()
    observed = lines(page)[-1]
    assert max(filter(None, observed)) == pytest.approx(sites.rows.query("site == 'Lower'")["observed"].max(), rel=1e-4)
    assert observed.count(None) == 2  # No line crosses the stretch that was left out.
    pick(page, "Nile", "Lower")
    assert page.inner_text("#timeline-message") == "There is no site “Nile”."


@WIDTHS
def test_a_finding_leads_to_its_site_and_period(visit, sites, sites_report, phone):
    page, stuck = visit(sites_report, phone), sites.suspect.iloc[0]
    page.locator(".findings li", has_text="are suspect").locator("a").click()
    page.locator("#timeline-at").get_by_text("Lower").wait_for()
    (start, end), first, last = period(page), stuck["start"].tz_localize(None), stuck["end"].tz_localize(None)
    assert start < first < last < end and end - start < 1.5 * (last - first)
    paths = page.locator(".plot").last.evaluate("plot => plot.layout.shapes[0].path")
    assert float(paths[1:].split(",")[0]) == pytest.approx((first - start) / (end - start), abs=0.005)

    finding = page.locator(".findings li", has_text="Regime ").filter(has=page.locator("a")).last
    name = finding.inner_text().split(":")[0]
    regime = sites.regimes.loc[int(name.split()[1])]
    finding.locator("a").click()
    page.wait_for_timeout(500)
    assert page.inner_text("#timeline-at") == regime["example_site"] and key(page, name).locator("input").is_checked()
    assert period(page)[0] < regime["example_start"].tz_localize(None) < period(page)[1]


def test_names_stay_text_inside_the_script(visit, sites, sites_report):
    page, hostile = visit(sites_report), next(site for site in sites.site_scores.index if "<" in site)
    pick(page, hostile, hostile)
    assert key(page, hostile + " wind").count() and page.evaluate("window.ran") is None
    assert not page.locator("img[src='x'], a[href='x']").count()


def test_the_page_is_whole_without_scripts_and_in_print(visit, sites_report):
    def shown(page):
        return page.locator("img, table").evaluate_all("all => all.map(one => one.checkVisibility())")

    page = visit(sites_report, scripts=False)
    assert page.locator(".still img").first.is_visible() and not page.locator("#timeline, .places").first.is_visible()
    assert not page.locator("#settings table").is_visible()
    page.get_by_role("heading", name="Settings").click()
    assert page.locator("#settings table").is_visible()
    for one in (page, visit(sites_report)):
        assert not all(shown(one))
        one.emulate_media(media="print")
        assert all(shown(one)) and not one.locator("#timeline").is_visible()


def test_a_long_record_keeps_its_peaks_on_a_phone(visit, tmp_path):
    observed = 1000 + np.random.default_rng(1).random(300_000)
    observed[[77_777, 200_001]] = 1012.25, 991.5
    rows = pd.DataFrame({"time": np.arange(len(observed)), "observed": observed})
    roles = SimpleNamespace(observed="Level", unit="m", dated=False, step=1, site=None)
    panels = beside_observations(rows, roles, [Trace("Simulated", np.full(len(rows), 1000.5), "#E69F00")])
    path = tmp_path / "long.html"
    path.write_text(render(Page("Long", "", [], [explore([])], {}, Timeline(rows, roles, panels))), encoding="utf-8")
    page = visit(path, phone=True)
    drawn = lines(page)[-1]
    assert len(drawn) < 1500 and drawn.count(None) == 1 and "thinned" in page.inner_text("#timeline")
    assert [min(drawn[:-1]), max(drawn[:-1])] == pytest.approx([991.5, 1012.25], abs=1e-3)


def _catchment():
    rng = np.random.default_rng(5)
    rain = rng.exponential(12, 800) * (rng.random(800) < 0.35)
    table = pd.DataFrame({"time": pd.date_range("2001-01-01", periods=800), "rain": rain, "pet": 2.5})
    truth = {"cmax": 180, "b": 0.5, "quick_share": 0.7, "slow_rate": 0.02, "quick_rate": 0.5}
    flow = np.asarray(rl.models.pdm(truth, table))
    return table.assign(observed=flow * rng.lognormal(0, 0.15, 800), simulated=1.3 * flow), truth


@pytest.mark.parametrize("workflow", ["ranking", "glue", "forecasts", "location"])
def test_each_workflow_shows_its_own_series(visit, tmp_path, workflow):
    table, truth = _catchment()
    if workflow == "ranking":
        result = rl.compare(table.assign(b=table["simulated"] / 1.3, c=1.0), models=["simulated", "b", "c"])
        name, values = "c", result.rows.set_index("time")["c"]
    elif workflow == "glue":
        result = rl.glue.run(rl.models.pdm, table.drop(columns="simulated"), n=200).behavioural("nse", 0.2)
        name, values = "Weighted median", result.bounds.set_index("time")["median"]
    elif workflow == "forecasts":
        result = rl.correct(table, learner="ridge", horizons=[1, 3])
        name, values = "3 days ahead", result.held_out_forecasts.query("horizon == 3").set_index("time")["corrected"]
    else:
        run = table.drop(columns="simulated")
        result = rl.locate(rl.models.pdm, run, parameters=truth | {"quick_rate": 0.2}, workers=0)
        name, values = "Present", result.rows.set_index("time")["current"]
    page = visit(result.report(tmp_path / "report.html"))
    time = pd.Timestamp(point_at(page))
    assert float(key(page, name).locator("output").inner_text()) == pytest.approx(values[time], rel=1e-3)
