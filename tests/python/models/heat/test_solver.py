import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import residlens as rl
from residlens.models.heat import stream_heat

RHO_C, SIGMA = 4.182e6, 5.670374e-8
STILL = {"shortwave": 0, "air_temp": 10, "rel_humidity": 70, "wind_speed": 1}
BROOK = stream_heat.configure(length=600, width=2, depth=0.1, discharge=0.04, upstream_temp=8, **STILL)


def rows(hours, minutes, sites=None):
    table = pd.DataFrame(
        {"time": pd.date_range("2020-06-01", periods=int(hours * 60 / minutes) + 1, freq=f"{minutes}min")}
    )
    table["seconds"] = (table["time"] - table["time"][0]).dt.total_seconds()
    return table if sites is None else table.merge(pd.DataFrame({"site": sites}), how="cross")


def wave_error(step, spacing):
    """A wave that travels at Q/A and fades into the bed's temperature. So deep a channel leaves the surface no say."""
    table, period = rows(6, 1, [200, 600]), 3 * 3600
    table["inlet"] = 10 + 3 * np.sin(2 * np.pi * table["seconds"] / period)
    width, depth, speed, conductance = 0.01, 1000.0, 0.2, 4.0
    model = BROOK.configure(width=width, depth=depth, discharge=speed * width * depth, bed_temp=10, bed_depth=1)
    model = model.configure(bed_conductivity=conductance, upstream_temp="inlet", step=step, spacing=spacing)
    travel, rate = table["site"] / speed, conductance * np.hypot(width, 4 * depth) / (RHO_C * width * depth)
    exact = 10 + 3 * np.sin(2 * np.pi * (table["seconds"] - travel) / period) * np.exp(-rate * travel)
    return np.abs(model({}, table) - exact)[table["seconds"] > 2 * 3600].max()


def test_advection_with_exchange_converges_on_the_closed_form():
    errors = np.array([wave_error(step, step / 5) for step in (20, 10, 5, 2.5)])
    assert errors[-1] < 0.006
    np.testing.assert_allclose(errors[:-1] / errors[1:], 2, rtol=0.1)


def by_hand(water, sun=600, air=15, canopy=19, wind=2, shade=0.3, view=0.6):
    """The default fluxes, from the documented equations."""

    def saturated(temp):
        return 0.611 * np.exp(17.27 * temp / (237.3 + temp))

    transfer = 1000 * (2.501e6 - 2361 * water) * (1.505e-8 + 1.6e-8 * wind)
    return {
        "shortwave": 0.95 * (1 - shade) * sun,
        "longwave": 0.96
        * (view * 300 + (1 - view) * 0.96 * SIGMA * (canopy + 273.15) ** 4 - SIGMA * (water + 273.15) ** 4),
        "latent": -transfer * (saturated(water) - 0.7 * saturated(air)),
        "sensible": transfer * 0.00061 * 101.3 * (air - water),
        "precipitation": RHO_C * 0.005 / 3600 * (air - water),
        "bed": np.hypot(2, 0.4) / 2 * 1.4 / 0.5 * (6 - water),
    }


SUNNY = BROOK.configure(shortwave=600, air_temp=15, canopy_temp=19, wind_speed=2, shade=0.3, view_to_sky=0.6)
SUNNY = SUNNY.configure(longwave=300, precipitation=5, bed_temp=6)


def test_each_flux_follows_its_equation():
    found = SUNNY.simulate(rows(0, 1), length=1, spacing=1).iloc[0]
    for name, flux in by_hand(found["simulated"]).items():
        assert found[f"{name}_flux"] == pytest.approx(flux), name


def test_the_steady_profile_matches_an_independent_integration():
    def slope(x, water):
        return (3e-5 * (4 - water) + 2 * sum(by_hand(water).values()) / RHO_C) / (0.04 + 3e-5 * x)

    exact = solve_ivp(slope, (0, 600), [8], t_eval=[0, 250, 600], rtol=1e-9).y[0]
    found = SUNNY({"groundwater_inflow": 3e-5, "groundwater_temp": 4, "spacing": 0.25}, rows(0, 1, [0, 250, 600]))
    np.testing.assert_allclose(found, exact, atol=1e-3)


@pytest.mark.parametrize("methods", [{}, {"latent": "penman"}, {"sensible": "dingman"}])
def test_the_energy_budget_closes(methods):
    table = rows(24, 5, np.arange(0, 601, 50)).assign(sun=lambda t: 400 - 400 * np.cos(t["seconds"] / 13751))
    joins = pd.DataFrame({"distance": [300], "discharge": [0.01], "temp": [14]})
    model = SUNNY.configure(shortwave="sun", groundwater_inflow=2e-5, groundwater_temp=4, tributaries=joins, **methods)
    found = table.join(model.simulate(table, step=300, spacing=50, initial_temp=3))
    water = found.pivot(index="time", columns="site", values="simulated").to_numpy()
    outlet = found[found["site"] == 600].iloc[1:]
    stored = RHO_C * 2 * 0.1 * 50 * (water[-1, 1:] - water[0, 1:]).sum()
    carried = RHO_C * 300 * (0.04 * 8 + 0.012 * 4 + 0.01 * 14 - 0.062 * outlet["simulated"]).sum()
    exchanged = 1200 * 300 * (outlet["net_flux"] - outlet["groundwater_flux"] - outlet["tributary_flux"]).sum()
    assert stored - carried == pytest.approx(exchanged, rel=1e-5)


def test_a_tributary_mixes_by_its_share_of_the_flow():
    joins = pd.DataFrame({"distance": [300], "discharge": ["side"], "temp": [20.0]})
    found = BROOK.configure(tributaries=joins, discharge=300)({}, rows(0, 1, [299, 300]).assign(side=100))
    np.testing.assert_allclose(found, [8, 11], atol=1e-3)


def test_a_losing_reach_needs_no_groundwater_temperature_and_cannot_run_dry():
    assert SUNNY({"groundwater_inflow": -5e-5}, rows(0, 1)) > SUNNY({}, rows(0, 1))
    with pytest.raises(rl.ResidlensError, match="loses more water"):
        SUNNY({"groundwater_inflow": -1e-4}, rows(0, 1))


@given(
    minutes=st.sampled_from([1, 60, 1440, 43200]),
    spacing=st.sampled_from([1, 600]),
    discharge=st.sampled_from([0, 1e-4, 0.04, 1000]),
    start=st.floats(0, 50),
    air=st.floats(-30, 40),
    humidity=st.sampled_from([5, 70, 100]),
    sun=st.sampled_from([0, 300]),
    latent=st.sampled_from(["mass_transfer", "penman"]),
)
def test_any_step_approaches_the_steady_state_without_swinging(
    minutes, spacing, discharge, start, air, humidity, sun, latent
):
    model = BROOK.configure(step=60 * minutes, spacing=spacing, discharge=discharge, air_temp=air, latent=latent)
    model, table = model.configure(rel_humidity=humidity, shortwave=sun), rows(minutes / 6, minutes, [spacing])
    found, steady = model({"initial_temp": start}, table), model({}, table)[0]
    assert min(start, steady) - 0.2 <= found.min() <= found.max() <= max(start, steady) + 0.2
    assert (np.diff(np.abs(found - steady)) < 0.2).all()


def test_water_never_falls_below_freezing():
    assert BROOK({"air_temp": -30, "upstream_temp": 0.1}, rows(2, 60)).tolist() == [0, 0, 0]
