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
    ("one", "other", "factor", "offset"),
    [
        ("°C", "°F", 5 / 9, -160 / 9),
        ("degC", "K", 1, -273.15),
        ("m3/s", "cfs", 0.3048**3, 0),
        ("m", "ft", 0.3048, 0),
        ("mg/L as N", "µg N/L", 1e-3, 0),
        ("mm/d", "kg m**-2 s**-1", 86_400, 0),
        ("mm day-1", "m/d", 1000, 0),
        ("M3/S", "ML/d", 1000 / 86_400, 0),
    ],
)
def test_a_simulation_is_converted_to_the_unit_of_the_observations(one, other, factor, offset):
    table = run_in(observed=one, simulated=other)
    run = prepare(table)
    np.testing.assert_allclose(run.simulated, table["simulated"] * factor + offset, rtol=1e-10)
    np.testing.assert_allclose(conform(run_in(), run.roles).simulated, run.simulated)
    assert run.notes == [f"Column 'simulated' is converted from {other} to {one}."]


@pytest.mark.parametrize(
    ("one", "other"), [("m³ s⁻¹", "mm/d"), ("mg/L as N", "mg/L as NO3"), ("kg", "tons"), ("m", "°C")]
)
def test_units_that_do_not_convert_are_refused(one, other):
    with pytest.raises(rl.ResidlensError, match=f"'simulated' is in {other}, but 'observed' is in {one}. Convert"):
        prepare(run_in(observed=one, simulated=other))


def test_a_rate_becomes_an_amount_by_the_length_of_each_row():
    table = run_in(observed="mm", simulated="mm/d").assign(time=pd.date_range("2021", periods=60, freq="MS"))
    np.testing.assert_allclose((prepare(table).simulated / table["simulated"])[:3], [31, 28, 31])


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
    with pytest.raises(rl.ResidlensError, match=f"'revised' is in mm/d, but '{like}' is in m3/s"):
        rl.compare(run_in(**{like: "m3/s"}, revised="mm/d"))


def test_new_rows_are_brought_to_the_units_of_training():
    roles = prepare(run_in(air="°C")).roles
    np.testing.assert_allclose(conform(run_in(air="K"), roles).drivers["air"], run_in()["air"] - 273.15)
    with pytest.raises(rl.ResidlensError, match="'air' is in m, but the one in training is in °C"):
        conform(run_in(air="m"), roles)


def test_units_in_a_files_header_are_checked(cli, tmp_path):
    names = {"observed": "Q (m3/s)", "revised": "new (mm/d)"}
    run_in().rename(columns=names).to_csv(tmp_path / "run.csv", index=False)
    status, _, err = cli(
        "compare", tmp_path / "run.csv", "--observed", "Q (m3/s)", "--after", "new (mm/d)", "-o", tmp_path
    )
    assert status == 1
    assert "is in mm/d" in err
