import numpy as np
import pytest

import residlens as rl


def test_dotty_plots_show_the_likelihood_before_and_after(runs):
    likelihood = runs.transform("nse", "power", 3)
    before, _, after, _ = (ax for ax in likelihood.plot("dotty").figure.axes if ax.get_visible())
    kept = runs.scores["nse"] > 0
    np.testing.assert_array_equal(before.lines[1].get_xydata(), np.c_[runs.parameters["a"], runs.scores["nse"]][kept])
    np.testing.assert_allclose(after.lines[1].get_ydata(), runs.scores["nse"][kept] ** 3)


@pytest.mark.parametrize("kind", ["histogram", "distribution"])
def test_a_variables_plots_mark_its_quantiles(runs, kind):
    ensemble = runs.behavioural("nse", 0.5)
    marks = [line.get_xdata()[0] for line in ensemble.plot(kind, variable="c").lines[-2:]]
    assert marks == list(
        np.quantile(ensemble.parameters["c"], [0.05, 0.95], weights=ensemble.weights, method="inverted_cdf")
    )


def test_the_hydrograph_fills_between_the_bounds(runs):
    ensemble = runs.behavioural("nse", 0.5)
    drawn = ensemble.plot("hydrograph", start="2020-02-01").collections[0].get_paths()[0].vertices[:, 1]
    assert set(drawn) == set(ensemble.quantiles([0.05, 0.95])[31:].to_numpy().ravel())


def test_every_result_reports_its_findings_after_loading(line, table, tmp_path):
    runs = rl.glue.run(line, table.assign(site="<a>$x$"), n=80)
    pooled = rl.glue.pool({"one": runs, "two": runs}).behavioural("rmse", top=0.01)
    results = [runs, runs.combine("nse", "kge"), runs.distribution("nse", "a"), pooled, runs.explain()]
    for result in [*results, runs.behavioural("rmse").cluster()]:
        html = rl.load(result.save(tmp_path / "saved")).report(tmp_path / "page.html").read_text()
        assert result.findings()[0] in html
        assert "<a>$x$" not in html
    assert "too few for steady bounds" in pooled.findings()[0]
