import numpy as np
import pandas as pd
import pytest

import residlens as rl
from residlens.models.heat import stream_heat, sun

MODEL = stream_heat.configure(width=2, depth=0.1, discharge=0.04, shade=0.4)


@pytest.fixture
def table():
    hours = np.arange(48)
    weather = {"shortwave": np.maximum(-800 * np.cos(hours * np.pi / 12), 0), "air_temp": 12 + np.sin(hours / 4)}
    weather |= {"rel_humidity": 70, "wind_speed": 1, "upstream_temp": 8}
    times = pd.DataFrame({"time": pd.date_range("2020-06-01", periods=48, freq="h")} | weather)
    return times.merge(pd.DataFrame({"site": [200, 600]}), how="cross")


def test_rows_come_back_in_the_order_given(table):
    shuffled = table.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(MODEL.simulate(shuffled).sort_index(), MODEL.simulate(table))
    np.testing.assert_array_equal(MODEL({}, shuffled), MODEL.simulate(shuffled)["simulated"])


def test_shade_that_opens_warms_the_water_only_from_then_on(table):
    opened = table.assign(shade_factor=1 - (table["time"] == "2020-06-01 14:00"))
    gain = pd.Series(MODEL({}, opened) - MODEL({}, table), table["time"])
    assert (gain[:"2020-06-01 13:00"] == 0).all()
    assert gain["2020-06-01 14:00"].min() > 0.3


def test_the_canopy_is_as_warm_as_the_air_unless_it_is_measured(table):
    measured = table.assign(canopy_temp=table["air_temp"] - 3)
    assert (MODEL({}, measured) < MODEL({}, table)).all()
    for choice in ("air_temp", None):
        np.testing.assert_array_equal(MODEL.configure(canopy_temp=choice)({}, measured), MODEL({}, table))


def test_gains_in_the_reachs_discharge_are_groundwater(table):
    reach = pd.DataFrame({"distance": [600, 0], "discharge": [0.052, 0.04], "groundwater_temp": [np.nan, 4]})
    surveyed = stream_heat.configure(reach=reach, width=2, depth=0.1, shade=0.4)
    np.testing.assert_allclose(surveyed({}, table), MODEL({"groundwater_inflow": 2e-5, "groundwater_temp": 4}, table))


def test_the_section_grows_with_discharge_by_mannings_equation(table):
    scaled = MODEL({"surveyed_discharge": 0.04 / 256}, table)
    np.testing.assert_allclose(scaled, MODEL({"width": 16, "depth": 0.8}, table))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="wind_speed"), "needs 'wind_speed'"),
        (lambda t: t.assign(air_temp=t["air_temp"] + 273), "Column 'air_temp', row 0, gives 285"),
        (lambda t: t.assign(rel_humidity=0.7), "percent"),
        (lambda t: t.assign(air_temp=t["site"] / 50), "differs between sites"),
        (
            lambda t: t.assign(air_temp=t["air_temp"].mask(t["time"].dt.day == 2)),
            "no value for 1 day after 2020-06-01 23",
        ),
        (lambda t: t.assign(air_temp=np.nan), "no value for"),
        (lambda t: t.assign(site=t["site"].map({200: "upper", 600: "lower"})), "no distance"),
        (lambda t: t.assign(time=np.arange(96)), "timestamps"),
        (lambda t: t[t["site"] == 600].drop(columns="site"), "length"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(table, spoil, message):
    with pytest.raises(rl.ResidlensError, match=message):
        MODEL({}, spoil(table))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shad": 0.1}, "Did you mean 'shade'"),
        ({"shade": 30}, "from 0 to 1"),
        ({"step": 0}, "above 0"),
        ({"step": 1e-6}, "limit"),
        ({"spacing": 1e-6}, "limit"),
        ({"length": 300}, "outside the reach"),
        ({"groundwater_inflow": 1e-5}, "groundwater_temp"),
        ({"reach": pd.DataFrame({"distance": [0, 0], "albedo": [0.1, 0.2]})}, "twice"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(table, options, message):
    with pytest.raises(rl.ResidlensError, match=message):
        MODEL.simulate(table, **options)


def test_glue_recovers_the_shade(table):
    table["observed"] = MODEL({"shade": 0.62}, table)
    runs = rl.glue.run(MODEL, table, n=60)
    assert runs.parameters.loc[runs.scores["nse"].idxmax(), "shade"] == pytest.approx(0.62, abs=0.07)


def test_the_sun_stands_and_reflects_as_in_the_textbooks():
    noon = sun.cos_zenith(pd.DatetimeIndex(["2021-06-21 12:00", "2021-06-21 00:00"]), 45, -75, -5)
    np.testing.assert_allclose(noon, [np.cos(np.radians(45 - 23.44)), 0], atol=1e-3)
    np.testing.assert_allclose(sun.reflectance(np.array([1, 0.5, 0])), [(0.333 / 2.333) ** 2, 0.06, 1], atol=1e-3)


def test_the_hflux_workbook_runs_uncalibrated_as_well_as_hflux(data):
    model, table = stream_heat.read_hflux(data / "catchment/hflux_input.xlsx")
    theirs, ours = pd.read_csv(data / "runs/hflux_loggers.csv", parse_dates=["time"]), model({}, table)
    assert (table["time"] == theirs["time"]).all()
    np.testing.assert_allclose(table[["site", "observed"]], theirs[["site", "observed"]], atol=0.051)
    assert rl.metrics.rmse(table["observed"], ours) <= 0.45
    assert rl.metrics.rmse(theirs["simulated"], ours) < 0.15


def test_a_file_that_is_no_hflux_workbook_is_named(tmp_path):
    (tmp_path / "text.xlsx").write_text("not a workbook")
    pd.DataFrame({"a": [1]}).to_excel(tmp_path / "other.xlsx")
    for name, cause in (("text.xlsx", "Cannot read"), ("absent.xlsx", "Cannot read"), ("other.xlsx", "'settings'")):
        with pytest.raises(rl.ResidlensError, match=f"{cause}.*{name}"):
            stream_heat.read_hflux(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("discharge", "L/s"),
        ("discharge", "ft³/s"),
        ("wind_speed", "km h-1"),
        ("air_temp", "°F"),
        ("shortwave", "MJ/m^2"),
        ("precipitation", "mm/day"),
        ("depth", "cm"),
    ],
)
def test_a_column_that_says_it_is_in_another_unit_is_refused(table, name, unit):
    table = table.assign(**{name: 1.0})
    table.attrs["units"] = {name: unit}
    with pytest.raises(rl.ResidlensError, match=f"but stream_heat takes {name} in"):
        MODEL({name: name}, table)


def test_a_column_is_found_with_its_unit_after_its_name(table):
    table = table.assign(longwave=250.0, precipitation=2.0)
    units = {"longwave": "W/m2", "precipitation": "mm", "air_temp": "°C", "wind_speed": "m s-1"}
    headed = table.rename(columns={name: f"{name} ({unit})" for name, unit in units.items()})
    np.testing.assert_array_equal(MODEL({}, headed), MODEL({}, table))
    with pytest.raises(rl.ResidlensError, match="is in mm, but"):  # a depth in two hours is no rate
        MODEL({}, headed[headed["time"].dt.hour % 2 == 0])


def test_glue_tells_the_model_its_time_and_site(table):
    model, upper = MODEL.configure(length=600), table[table["site"] == 200]
    renamed = upper.assign(observed=model({}, upper)).rename(columns={"time": "when", "site": "metres"})
    runs = rl.glue.run(model, renamed, parameters={"shade": [0.4]}, time="when", site="metres")
    assert runs.scores["rmse"].item() == 0
