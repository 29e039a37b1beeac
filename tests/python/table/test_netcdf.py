import netCDF4
import numpy as np
import pandas as pd
import pytest

import residlens as rl

DAYS = {"units": "days since 2020-01-13"}


@pytest.fixture
def nc(tmp_path):
    """Write variables, each as (dimensions, values, attributes), and return the path."""

    def write(**variables):
        with netCDF4.Dataset(path := tmp_path / "run.nc", "w") as data:
            for name, (dims, values, attrs) in variables.items():
                values = np.ma.asarray(values)
                for dim, size in zip(dims.split(), values.shape, strict=True):
                    if dim not in data.dimensions:
                        data.createDimension(dim, size)
                variable = data.createVariable(name, values.dtype, dims.split())
                variable[:] = values
                variable.setncatts(attrs)
        return path

    return write


@pytest.mark.parametrize("stamp", [0, 0.25, 0.5, 1])
def test_means_belong_to_their_bounds_wherever_they_are_stamped(nc, stamp):
    starts, values = np.arange(5.0), [3.0, 1, 4, 1, 5]
    model = nc(
        time=("time", starts + stamp, DAYS | {"bounds": "ends"}),
        ends=("time nv", np.c_[starts, starts + 1], {}),
        simulated=("time", values, {"cell_methods": "area: mean time: mean"}),
    )
    gauge = pd.DataFrame({"time": pd.date_range("2020-01-13", periods=5), "observed": values})
    assert rl.join(gauge, model)["simulated"].tolist() == values


def test_monthly_means_and_hourly_sums_are_as_declared(nc):
    gauge = pd.DataFrame({"time": pd.date_range("2020-01-01", "2020-03-31"), "observed": np.arange(91.0)})
    ends = np.array([[0, 31], [31, 60], [60, 91]])
    for stamps in (ends[:, 1], ends.mean(axis=1)):
        time = ("time", stamps, {"units": "days since 2020-01-01", "bounds": "ends"})
        model = nc(
            time=time, ends=("time nv", ends, {}), simulated=("time", [15.0, 45, 75], {"cell_methods": "time: mean"})
        )
        joined = rl.join(gauge, model)
        assert joined["observed"].tolist() == joined["simulated"].tolist() == [15, 45, 75]
        assert joined["time"].dt.month.tolist() == [1, 2, 3]
    hours = np.arange(48.0)
    time = ("time", hours + 1, {"units": "hours since 2020-01-01", "bounds": "ends"})
    model = nc(
        time=time, ends=("time nv", np.c_[hours, hours + 1], {}), x=("time", hours, {"cell_methods": "time: sum"})
    )
    assert rl.join(gauge[:2], model)["x"].tolist() == [276, 852]


@pytest.mark.parametrize(
    ("units", "first"),
    [
        ("hours since 2000-01-01 00:00 -06:00", "2000-01-01 01:00-06:00"),
        ("hours since 2000-1-1 0:0:0 -6", "2000-01-01 01:00-06:00"),
        ("hours since 2000-01-01T00:00:00+05:30", "2000-01-01 01:00+05:30"),
        ("hours since 2000-01-01 00:00:00.0 UTC", "2000-01-01 01:00Z"),
        ("days since 2000-01-01", "2000-01-02"),
        ("months since 2000-01-01", "2000-02-01"),
    ],
)
def test_the_stated_zone_is_kept(nc, units, first):
    time = rl.read_table(nc(time=("time", [1, 2], {"units": units}), Q=("time", [1, 2], {})))["time"][0]
    assert time.isoformat() == pd.Timestamp(first).isoformat()


def test_values_out_of_range_or_never_written_are_missing(nc):
    values = np.ma.masked_equal([1.0, 500, 7, 3], 7)
    table = rl.read_table(nc(time=("time", range(4), DAYS), Q=("time", values, {"valid_range": [0.0, 100]})))
    np.testing.assert_array_equal(table["Q"], [1, np.nan, np.nan, 3])


@pytest.mark.parametrize(
    "link",
    [("station", [2, 3], {"sample_dimension": "obs"}), ("obs", [0, 0, 1, 1, 1], {"instance_dimension": "station"})],
)
def test_ragged_stations_keep_their_ids_and_attributes(nc, link):
    table = rl.read_table(
        nc(
            link=link,
            id=("station letters", np.array([list("007"), list("012")], "S1"), {"cf_role": "timeseries_id"}),
            area=("station", [70.0, 120], {}),
            time=("obs", [0, 1, 0, 1, 2], DAYS),
            Q=("obs", [1.0, 2, 3, 4, 5], {}),
        )
    )
    assert table["time"].dt.day.tolist() == [13, 14, 13, 14, 15]
    assert table.drop(columns="time").to_dict("list") == {
        "site": ["007"] * 2 + ["012"] * 3,
        "area": [70] * 2 + [120] * 3,
        "Q": [1, 2, 3, 4, 5],
    }


def test_a_360_day_year_keeps_every_row_in_order_and_in_its_season(nc):
    time = ("time", range(720), {"units": "days since 2019-01-01", "calendar": "360_day"})
    times = rl.read_table(nc(time=time, Q=("time", range(720), {})))["time"]
    assert times.diff().dropna().dt.days.between(1, 2).all()
    assert times[[0, 359, 360, 719]].dt.strftime("%F").tolist() == [
        "2019-01-01",
        "2019-12-31",
        "2020-01-01",
        "2020-12-31",
    ]


def test_a_grid_gives_the_cell_nearest_to_each_site(nc, saved):
    values = np.arange(24.0).reshape(2, 3, 4)
    grid = nc(
        time=("time", [0, 1], DAYS),
        lat=("lat", [52.0, 51, 50], {}),
        lon=("lon", [356.0, 357, 358, 359], {}),
        Q=("time lat lon", values, {}),
    )
    for locations in ({"a": (50.2, -3.1), "b": (51.9, -1.2)}, saved("site,lat,lon\na,50.2,-3.1\nb,51.9,-1.2\n")):
        table = rl.read_table(grid, locations=locations)
        assert table["site"].tolist() == list("aabb")
        assert table["Q"].tolist() == [*values[:, 2, 1], *values[:, 0, 3]]
    with pytest.raises(rl.ResidlensError, match=r"'far'.* outside the grid"):
        rl.read_table(grid, locations={"far": (-3.1, 50.2)})
    with pytest.raises(rl.ResidlensError, match="--locations"):
        rl.read_table(grid)
