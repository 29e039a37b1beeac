"""The stream heat model against HFLUX's loggers and run, and the demo over 20 weathers. Cases: hflux, speed, demo."""

import sys

import pandas as pd

import residlens as rl
from timing import data_folder, timed


def hflux() -> None:
    model, table = rl.models.stream_heat.read_hflux(data_folder() / "catchment/hflux_input.xlsx")
    ours, theirs = model({}, table), pd.read_csv(data_folder() / "runs/hflux_loggers.csv")["simulated"]
    rmse, day = rl.metrics.rmse, table["shortwave"] > 100
    print(f"RMSE at the loggers: ours {rmse(table['observed'], ours):.3f}, HFLUX {rmse(table['observed'], theirs):.3f}")
    print(
        f"From HFLUX's run: RMS {rmse(theirs, ours):.3f}, mean {rl.metrics.bias(theirs, ours):.3f}, largest "
        f"{rl.metrics.max_error(theirs, ours):.2f}; RMS with shortwave above 100 {rmse(theirs[day], ours[day]):.3f}"
    )


def speed() -> None:
    model, table = rl.models.stream_heat.read_hflux(data_folder() / "catchment/hflux_input.xlsx")
    print(f"HFLUX workbook, 1 m and 1 min: {timed(lambda: model({}, table), repeats=3)[0]:.3f} s")
    study = rl.demo.case_study()
    print(f"Demo, 20 m and 1 min: {timed(lambda: rl.demo.model({}, study), repeats=3)[0]:.3f} s")


def demo() -> None:
    found = pd.DataFrame([_one_weather(seed) for seed in range(20)])
    print(found.to_string())
    print(found.select_dtypes(bool).sum().to_string())


def _one_weather(seed: int) -> dict[str, object]:
    table = rl.demo.case_study(seed)
    diagnosis, mended = rl.diagnose(table), rl.demo.mend(table)
    cold = diagnosis.regimes.query("12 <= peak_hour <= 17 and mean_residual < 0").nlargest(1, "share_of_error")
    shade = rl.compare(mended, after="shade_mended", diagnosis=diagnosis).regimes.loc[cold.index]
    night = rl.compare(mended, after="canopy_mended", periods=rl.demo.PERIODS).periods.loc["night"]
    return {
        "found": len(cold) == 1,
        "mean_residual": cold["mean_residual"].mean(),
        "share_of_error": cold["share_of_error"].mean(),
        "shade_lowers": bool((shade["change"] < 0).any()),
        "shade_shown": bool((shade["verdict"] == "better").any()),
        "canopy_lowers": bool(night["change"] < 0),
        "canopy_shown": night["verdict"] == "better",
    }


if __name__ == "__main__":
    CASES = {case.__name__: case for case in (hflux, speed, demo)}
    for chosen in sys.argv[1:] or CASES:
        CASES[chosen]()
