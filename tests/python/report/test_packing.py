"""What a page carries for its timeline."""

import base64
import gzip
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import residlens as rl
from residlens.report.series import extremes
from residlens.report.timeline import Panel, Place, Timeline, Trace, named_in, packing

ROLES = SimpleNamespace(dated=False, step=1, site="gauge")


def unpacked(site):
    content, rows = np.frombuffer(gzip.decompress(base64.b64decode(site["bytes"])), np.uint8), site["rows"]
    times = content[: 8 * rows].reshape(8, rows).T.copy().view("<f8").ravel().cumsum()
    return times, content[8 * rows :].reshape(-1, 4, rows).transpose(0, 2, 1).copy().view("<f4")[..., 0]


@given(st.lists(st.floats(-1e9, 1e9).filter(lambda x: not 0 < abs(x) < 1e-30) | st.just(np.nan), min_size=1))
def test_values_keep_four_digits_and_come_in_time_order(values):
    rows = pd.DataFrame({"time": -np.arange(len(values))})
    (site,) = packing.pack(Timeline(rows, ROLES, [Panel("", [Trace("a", values, "#000000")])])).data["sites"]
    times, (found,) = unpacked(site)
    assert list(times) == sorted(rows["time"])
    np.testing.assert_allclose(found, values[::-1], rtol=2e-5)


@given(st.lists(st.floats(-9, 9) | st.just(np.nan), min_size=1), st.integers(1, 9))
def test_thinning_keeps_the_extremes_of_every_stretch(values, stretches):
    values = pd.Series(values)
    kept, stretch = values[extremes(values.to_numpy(), stretches)], values.index * stretches // len(values)
    whole = values.groupby(stretch).agg(["min", "max"]).dropna()
    assert len(kept) <= 2 * stretches
    np.testing.assert_array_equal(kept.groupby(stretch[kept.index]).agg(["min", "max"]), whole)


def test_where_not_all_sites_fit_the_page_says_which_it_holds(monkeypatch):
    monkeypatch.setattr(packing, "MOST_BYTES", 20_000)
    rows = pd.DataFrame({"site": np.repeat([f"s{n}" for n in range(50)], 1000), "time": np.tile(np.arange(1000), 50)})
    panels = [Panel("", [Trace("a", np.random.default_rng(0).random(len(rows)), "#000000")])]
    timeline = Timeline(rows, ROLES, panels, sites=["s40", "s41"], links={"A finding.": [Place("s30")]})
    packed = packing.pack(timeline, ["s20"])
    names = [site["name"] for site in packed.data["sites"]]
    assert names[:4] == ["s20", "s40", "s30", "s41"] and sum(len(one["bytes"]) for one in packed.data["sites"]) < 20_000
    assert f"{len(names)} of 50 sites" in packed.remarks[0] and ", ".join(sorted(names)) in packed.remarks[1]
    assert packed.links == {"A finding.": [(0, "gauge s30")]}
    with pytest.raises(rl.ResidlensError, match="no site 's99'"):
        packing.pack(timeline, ["s99"])


def test_a_list_names_whole_sites_only():
    assert named_in("12, 1 and a b", ["1", "2", "a", "a b", "12"]) == [Place("12"), Place("1"), Place("a b")]


def test_a_usual_report_is_small_and_its_findings_are_plain_text(sites, sites_report):
    assert sites_report.stat().st_size < 6e6
    assert {type(finding) for finding in sites.findings()} == {str}
