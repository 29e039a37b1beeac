import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.table.contract import conform, prepare

LIMITS, SIDES = [0.12, 0.02, 0.07, 2.0, 0.05, 2.0], [0, -1, 0, 1, -1, 1]
MARKS = ["", "<", "", ">", "<", ">"]


def samples(**columns):
    return pd.DataFrame({"time": range(6), "simulated": [0.1, 0.01, 0.1, 3.0, 0.08, 1.5], **columns})


@pytest.mark.parametrize(
    "columns",
    [
        {"observed": [0.12, "<0.02", "0.07", ">2.0", "< 0.05", "≥2"]},
        {"observed": LIMITS, "remark": MARKS},
        {"observed": LIMITS, "observed_cd": ["A", "A:<", "A", "P:>", "<", ">"]},
        {"observed": LIMITS, "R": MARKS, "NO3": [1, 5, 2, 7, 3, 1], "NO3_remark": MARKS[::-1]},
    ],
)
def test_a_simulation_within_the_allowed_range_has_no_error(columns):
    table = samples(**columns)[::-1]
    trained = prepare(table)
    for run in (trained, conform(table, trained.roles)):
        assert run.censored.tolist() == SIDES
        np.testing.assert_array_equal(run.limit, np.where(SIDES, LIMITS, np.nan))
        np.testing.assert_allclose(run.residual, [-0.02, 0, 0.03, 0, 0.03, -0.5])
        assert "2 below a limit and 2 above a limit" in run.notes[-1]
    assert set(trained.roles.drivers) <= {"NO3"}
    np.testing.assert_allclose(trained.observed_against(np.zeros(6)), [0.12, 0, 0.07, 2, 0, 2])


def test_another_columns_remarks_do_not_censor_the_observations():
    run = prepare(samples(observed=LIMITS, NO3=[1, 5, 2, 7, 3, 1], NO3_remark=MARKS))
    assert not run.censored.any()
    assert run.set_aside == {"NO3_remark": "it marks detection limits"}


def test_remarks_that_could_belong_to_any_column_are_a_question():
    with pytest.raises(rl.ResidlensError, match="'observed_remark'"):
        prepare(samples(observed=LIMITS, flag=MARKS, remark=MARKS[::-1]))


def test_a_file_gives_limits_and_remarks(read):
    table = read("date;TP\n2016-05-03;0,12\n2016-05-10;<0,02\n2016-05-17;\n2016-05-24;> 2\n")
    np.testing.assert_array_equal(table["TP"], [0.12, 0.02, np.nan, 2])
    assert table["TP_remark"].fillna("").tolist() == ["", "<", "", ">"]
