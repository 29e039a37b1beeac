import html

import numpy as np
import pandas as pd
import pytest

import residlens as rl
import testbed


@pytest.mark.parametrize(("name", "factor"), [("share", 2), ("quick", 0.45), ("slow", 4)])
def test_a_wrong_parameter_is_named_with_its_value(river, name, factor):
    where = river.locate(wrong={name: river.truth[name] * factor})
    first = where.parameters.iloc[0]
    assert (where.verdict, where.change, first.name, where.holds, where.was_run) == (
        "parameter",
        "parameter",
        name,
        True,
        True,
    )
    assert first["lower"] < river.truth[name] < first["upper"] < 1.3 * first["lower"]
    assert list(where.parameters["lead"]) == [True, False, False]
    np.testing.assert_allclose(where.rows["suggested"], river.model(where.suggested, river.table()))
    assert f"{name} would have to be {'lower' if factor > 1 else 'higher'}" in where.findings()[0]


def test_two_wrong_parameters_are_refitted_together(river):
    where = river.locate(wrong={"share": 0.65, "quick": 0.25})
    assert (where.verdict, where.change, where.holds) == ("parameter", "parameters", True)
    assert where.suggested == pytest.approx(river.truth, rel=0.1)


def test_a_missing_process_is_named_with_its_size(river):
    where = river.locate(river.table(catch=1.45, days=5000))
    first = where.processes.iloc[0]
    assert (where.verdict, where.holds, where.was_run) == ("structure", True, True)
    # The model multiplies rain by share, so the two are one part.
    assert list(where.processes["part"][:2]) == ["share", "rain"]
    assert (first["when"], first["direction"]) == ("when air_temp is below 0", "higher")
    assert where.processes["changed"][1] == pytest.approx(1.45, abs=0.05)
    assert first["changed"] / first["usual"] == pytest.approx(1.45, abs=0.08)
    assert "cannot be named" in " ".join(where.findings())


def test_a_seasonal_rate_is_found_through_a_catchments_stores(data):
    found = testbed.missing_process(0, "seasonal melt")
    table, values = found.forcing.assign(observed=found.observed), testbed.calibrated(found)
    where = rl.locate(testbed.hbv, table, parameters=values, ranges=testbed.LIMITS, warmup=365, workers=0)
    first = where.processes.iloc[0]
    assert (where.verdict, first["part"], first["condition"], where.was_run) == ("structure", "melt", "season", False)
    assert first["when"] in ("around May", "around June", "around July")
    assert "estimated" in " ".join(where.findings())
    assert where.runs <= 40 * 8


@pytest.mark.parametrize("noise", [0, 0.25])
def test_a_sound_model_is_not_accused_even_with_noisy_rain(river, noise):
    for seed in range(4):
        table = river.table(seed)
        noisy = table["rain"] * np.random.default_rng(seed + 100).lognormal(0, noise, len(table))
        table["rain"] = noisy * table["rain"].sum() / noisy.sum()  # Rain that is too low in all would be a real fault.
        where = river.locate(table)
        assert (where.verdict, where.holds, where.comparison, where.suggested) == ("none", None, None, river.truth)


def test_observations_with_no_noise_leave_no_process(river):
    table = river.table().assign(observed=lambda table: river.model(river.truth, table))
    assert river.locate(table).verdict == "none"
    where = river.locate(table, wrong={"quick": 0.23})
    assert where.suggested == pytest.approx(river.truth, rel=0.01)
    assert not where.processes["lead"].any()


def test_the_validation_period_chooses_nothing_and_can_refuse_the_change(river):
    table, wrong = river.table(), {"share": 0.8}
    first = river.locate(table, wrong=wrong)
    later = (first.rows["period"] == "validation").to_numpy()
    second = river.locate(table.assign(observed=table["observed"] * np.where(later, 1.6, 1)), wrong=wrong)
    pd.testing.assert_frame_equal(first.parameters, second.parameters)
    pd.testing.assert_frame_equal(first.processes, second.processes)
    assert (first.holds, second.holds) == (True, False)
    assert "does not hold" in second.findings()[1]
    assert river.locate(table, wrong=wrong, validation=0).holds is None


def test_parameters_that_act_alike_are_named_as_a_set(river):
    def model(parameters, table):
        return parameters["area"] * river.model(parameters, table)

    where = river.locate(model=model, wrong={"area": 1.8})
    assert set(where.parameters.index[where.parameters["lead"]]) == {"area", "share"}
    assert "cannot tell" in where.findings()[1]


@pytest.mark.parametrize("present", [0.15, 0.25])
def test_no_run_leaves_a_range_and_the_wish_to_is_named(river, present):
    seen = []

    def model(parameters, table):
        seen.append(parameters["quick"])
        return river.model(parameters, table)

    where = river.locate(model=model, wrong={"quick": present}, ranges=river.ranges | {"quick": (0.1, 0.25)})
    assert 0.1 <= min(seen) < max(seen) == 0.25
    assert (where.verdict, where.parameters.loc["quick", "leaves_range"]) == ("parameter", "above")
    assert "quick wants to go above 0.25" in " ".join(where.findings())


@pytest.mark.parametrize("budget", [8, 14, 40, None])
def test_the_budget_caps_the_runs(river, budget):
    calls = []
    where = river.locate(
        river.table(catch=1.45), lambda *given: calls.append(1) or river.model(*given), {"quick": 0.2}, budget=budget
    )
    assert len(calls) == where.runs <= (budget or 120)
    assert where.parameters.index[0] == "quick"
    assert where.findings()


def test_failures_and_idle_parameters_are_named_and_not_ranked(river):
    def model(parameters, table):
        if parameters["brittle"] != 1 or parameters["quick"] > 0.5:
            raise ArithmeticError("unstable")
        return river.model(parameters, table)

    where = river.locate(model=model, wrong={"share": 1.0, "idle": 2, "brittle": 1})
    assert set(where.not_ranked) == {"idle", "brittle"}
    assert not {"idle", "brittle"} & {*where.parameters.index, *where.processes["part"]}
    assert where.parameters.index[0] == "share"
    assert {"brittle = 0.5", "quick = 0.8"} <= set(where.failures["run"])
    assert "ArithmeticError: unstable" in " ".join(where.findings())


def test_a_model_that_does_not_repeat_itself_is_refused(river):
    rng = np.random.default_rng(0)

    def restless(parameters, table):
        return river.model(parameters, table) * rng.lognormal(0, 0.01, len(table))

    with pytest.raises(rl.ResidlensError, match="'restless' gave different results twice"):
        river.locate(model=restless)


def test_sites_count_alike_in_any_order_of_rows_and_with_gaps(river):
    sizes = {"small": 1, "large": 100}
    table = pd.concat(
        [river.table(seed, days=700).assign(site=site) for seed, site in enumerate(sizes)], ignore_index=True
    )
    table["observed"] = (table["observed"] * table["site"].map(sizes)).mask(table.index % 7 == 0)

    def model(parameters, table):
        runs = [pd.Series(sizes[site] * river.model(parameters, one), one.index) for site, one in table.groupby("site")]
        return pd.concat(runs)[table.index].to_numpy()

    mixed = table.sample(frac=1, random_state=0)
    first, second = (river.locate(one, model, {"quick": 0.2}, budget=30) for one in (table, mixed))
    assert first.suggested["quick"] == pytest.approx(0.4, rel=0.05)
    assert second.suggested == pytest.approx(first.suggested, rel=0.01)
    assert second.rows.index.equals(mixed.index)


def test_results_below_a_detection_limit_accuse_nothing(river):
    table = river.table()
    table["observed"] = table["observed"].map(lambda flow: "<1.2" if flow < 1.2 else f"{flow:.4f}")
    assert river.locate(table).verdict == "none"
    assert river.locate(table, wrong={"share": 0.9}).suggested["share"] == pytest.approx(0.5, rel=0.03)


def test_an_ensemble_gives_the_model_the_table_and_the_start(river):
    runs = rl.glue.run(river.model, river.table(), ranges=river.ranges, n=40, warmup=50, validation=0.4, workers=0)
    where = rl.locate(runs.behavioural("nse", top=0.2), workers=0)
    assert where.parameters["current"].to_dict() == runs.parameters.loc[runs.best("nse")].to_dict()
    assert where.rows["period"].value_counts().to_dict() == {"warm-up": 50, "calibration": 870, "validation": 580}
    assert where.parameters["together"].to_dict() == pytest.approx(river.truth, rel=0.15)


def test_workers_and_a_checkpoint_change_nothing(river, tmp_path):
    options = {"wrong": {"quick": 0.2}, "budget": 40}
    here = river.locate(**options)
    for _ in range(2):
        pd.testing.assert_frame_equal(
            river.locate(workers=2, checkpoint=tmp_path, **options).parameters, here.parameters
        )


def test_a_saved_result_reports_and_names_stay_text(river, tmp_path):
    name = "<u>$k^$"
    table = river.table(catch=1.45).rename(columns={"air_temp": "<u>$t_$"})

    def model(parameters, table):
        return river.model(parameters | {"quick": parameters[name]}, table)

    where = rl.locate(model, table, parameters={"share": 0.5, name: 0.4, "slow": 0.03}, workers=0)
    loaded = rl.load(where.save(tmp_path / "where.rlens"))
    assert loaded.findings() == where.findings()
    page = loaded.report(tmp_path / "where.html").read_text(encoding="utf-8")
    assert "<u>" not in page
    assert name in html.unescape(page)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": None}, "present values"),
        ({"parameters": [0.5, 0.4]}, "by name"),
        ({"wrong": {"offset": -1}}, "'offset' is -1.*range"),
        ({"ranges": {"quik": (0, 1)}}, "Did you mean 'quick'"),
        ({"budget": 7}, "budget.*at least 8"),
        ({"inputs": "observed"}, "'observed' is not a numeric driver"),
        ({"warmup": 1400}, "100 times"),
        ({"simulations": np.zeros((7, 1500))}, "not both"),
        ({"diagnosis": 3}, "diagnosis must be"),
        ({"model": lambda parameters, table: parameters["absent"]}, "fails with its present values: KeyError"),
        ({"model": lambda parameters, table: table["rain"]}, "None has any effect"),
    ],
)
def test_bad_input_names_its_cause(river, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        river.locate(**options)
