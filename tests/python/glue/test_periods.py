import numpy as np
import pandas as pd
import pytest

import residlens as rl


def made(times, **options):
    table = pd.DataFrame({"time": times, "observed": np.arange(len(times)) % 7})
    return rl.glue.run(lambda p, table: p["k"] * table["observed"], table, parameters={"k": [0.9]}, **options)


def counts(times, **options):
    return made(times, **options).behavioural().bounds["period"].value_counts(sort=False).tolist()


def test_a_warm_up_of_monthly_steps_counts_months():
    assert counts(pd.date_range("1990", periods=240, freq="MS"), warmup=120) == [120, 120, 0]


def test_a_warm_up_that_could_be_a_year_is_said_to_be_steps():
    runs = made(pd.date_range("1948", periods=3000), warmup="1950")
    assert "give it as 1950-01-01" in " ".join(runs.findings())


@pytest.mark.parametrize(("span", "hours"), [(("2020-01-02", "2020-01-03"), 48), (("2020-02", "2020-02"), 29 * 24)])
def test_a_day_or_month_that_ends_the_validation_is_all_within_it(span, hours):
    assert counts(pd.date_range("2020", periods=2000, freq="h", tz="Asia/Tokyo"), validation=span)[2] == hours


def test_a_zone_is_followed_only_if_the_table_has_one():
    times = pd.date_range("2020", periods=48, freq="h")
    assert counts(times.tz_localize("UTC"), validation="2020-01-02T00:00-07:00") == [0, 31, 17]
    with pytest.raises(rl.ResidlensError, match="a time like the table's"):
        made(times, validation="2020-01-02T00:00-07:00")


def test_a_measure_that_fails_in_validation_alone_rejects_no_run():
    def needs_many(observed, simulated):
        return 1 / (len(observed) > 50)

    runs = made(np.arange(100), validation=0.3, measures={"own": (needs_many, "higher")})
    assert (runs.failed, runs.scores["own"].item(), runs.validation_scores["own"].isna().item()) == (0, 1, True)
