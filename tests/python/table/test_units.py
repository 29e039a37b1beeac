import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.table.contract import conform, prepare


def run_in(**units):
    """A generated run whose columns declare these units."""
    values = np.random.default_rng(0).normal(size=(60, 4))
    table = pd.DataFrame(values, columns=["observed", "simulated", "revised", "air"]).assign(time=range(60))
    table.attrs["units"] = units
    return table


@pytest.mark.parametrize(
    ("one", "other"), [("°C", "°F"), ("degC", "K"), ("m3/s", "cfs"), ("m³ s⁻¹", "mm/d"), ("m", "ft"), ("mg/L", "µg/L")]
)
def test_observations_and_a_simulation_in_different_units_are_refused(one, other):
    for workflow in (rl.diagnose, rl.correct, rl.compare):
        with pytest.raises(rl.ResidlensError, match=f"'simulated' is in {other}, but 'observed' is in {one}. Convert"):
            workflow(run_in(observed=one, simulated=other))


@pytest.mark.parametrize(
    ("one", "other"), [("°C", "deg C"), ("℃", "Celsius"), ("m³/s", "m^3 s-1"), ("cfs", "ft3/s"), ("mg/L", "g/m3")]
)
def test_spellings_of_one_unit_pass_in_silence(one, other):
    assert prepare(run_in(observed=one, simulated=other)).notes == []


@pytest.mark.parametrize(("one", "other"), [("mm", "mm/d"), ("NTU", "FNU")])
def test_units_that_may_be_the_same_get_a_note(one, other):
    assert (
        f"is in {other}, but 'observed' is in {one}" in rl.compare(run_in(observed=one, revised=other)).findings()[-1]
    )


@pytest.mark.parametrize("like", ["observed", "simulated"])
def test_the_second_simulation_is_checked_too(like):
    with pytest.raises(rl.ResidlensError, match=f"'revised' is in L/s, but '{like}' is in m3/s"):
        rl.compare(run_in(**{like: "m3/s"}, revised="L/s"))


def test_new_rows_must_be_in_the_units_of_training():
    roles = prepare(run_in(air="°C")).roles
    assert len(conform(run_in(), roles).drivers) == 60
    with pytest.raises(rl.ResidlensError, match="'air' is in °F, but the one in training is in °C"):
        conform(run_in(air="°F"), roles)


def test_units_in_a_files_header_are_checked(cli, tmp_path):
    names = {"observed": "Q (m3/s)", "revised": "new (cfs)"}
    run_in().rename(columns=names).to_csv(tmp_path / "run.csv", index=False)
    status, _, err = cli(
        "compare", tmp_path / "run.csv", "--observed", "Q (m3/s)", "--after", "new (cfs)", "-o", tmp_path
    )
    assert status == 1
    assert "is in cfs" in err
