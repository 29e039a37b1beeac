"""How often a diagnosis of many sites is right. Cases: shared, noise, planted, links."""

import sys

import numpy as np
import pandas as pd

import residlens as rl
from planted import ar1
from residlens.diagnosis.links import attribute_links
from residlens.diagnosis.mending import Mending
from residlens.diagnosis.structure import look_for_pattern
from residlens.diagnosis.symptoms import find_symptoms
from residlens.features.inputs import Inputs, learn_coding
from residlens.stats.error_scale import learn_error_scale
from residlens.table.contract import prepare
from timing import data_folder


def rivers(seed: int, fault: float, days: int = 800) -> pd.DataFrame:
    """Nine small generated rivers whose flow is too high in wind, and one 100 times as large that has only noise.

    The noise is half shared among sites, and its spread follows the season.
    """
    rng, time = np.random.default_rng([seed, 20]), pd.date_range("2001-01-01", periods=days)
    season, shared, parts = np.sin(2 * np.pi * np.arange(days) / 365.25), ar1(rng, days, 0.8), []
    for site, size in enumerate([100, *rng.uniform(0.5, 2, 9)]):
        flow, wind = size * np.exp(0.6 * season + 0.6 * ar1(rng, days, 0.9)), rng.gamma(2, 1, days)
        noise = 0.1 * (1 + 0.5 * season) * (shared + ar1(rng, days, 0.8)) / np.sqrt(2)
        columns = {"time": time, "site": f"river {site}", "observed": flow * np.exp(noise), "wind": wind}
        columns |= {
            "simulated": flow * (1 + fault * (wind > 3) * (site > 0)),
            "humidity": 70 + 10 * ar1(rng, days, 0.7),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def shared() -> None:
    first = [rl.diagnose(rivers(seed, 0.3)).importance.index[0] == "wind" for seed in range(40)]
    print(
        f"A fault of wind at nine small sites beside a large one, 40 tables: first in {np.mean(first):.0%}", flush=True
    )


def called_a_pattern(table: pd.DataFrame) -> bool:
    """``diagnose(table).structured``, without the later steps."""
    run = prepare(table)
    coding, scale = learn_coding(run), learn_error_scale(run)
    symptoms = find_symptoms(Inputs(run, coding), scale, 0)
    return (
        symptoms.p_value < 0.05
        or look_for_pattern(Inputs(Mending.of(run, scale, symptoms).remainder(run), coding), 0).found
    )


def noise() -> None:
    called = np.mean([called_a_pattern(rivers(seed, 0)) for seed in range(100)])
    print(f"Correlated noise with seasonal spread at unequal sites, 100 tables: a pattern in {called:.0%}", flush=True)


def catchments() -> pd.DataFrame:
    return pd.read_parquet(data_folder() / "many/gb_catchments.parquet").drop(columns="regional")


def planted() -> None:
    table = catchments()
    late, high = np.random.default_rng(0).permutation(table["site"].unique().tolist())[:20].reshape(2, 10)
    table["simulated"] = table["simulated"].mask(table["site"].isin(late), table.groupby("site")["simulated"].shift(2))
    table.loc[table["site"].isin(high), "simulated"] *= 1.6
    first = rl.diagnose(table).sites["symptom"]
    print(f"40 catchments: late first at {sum(first[late] == 'timing')}/10, scale at {sum(first[high] == 'scale')}/10")


def links() -> None:
    """The link is planted in the sites' real biases, and tried among the same errors as in a diagnosis."""
    d = rl.diagnose(catchments(), trials=1, lags=0)
    errors = pd.concat(
        [d.sites.filter(regex="^bias |^nse"), d.site_symptoms["size"].unstack().drop(columns=["offset", "scale"])],
        axis=1,
    )
    attributes = rl.read_table(data_folder() / "many/gb_attributes.csv", time=False).drop(columns=["site", "name"])
    found, false = [], []
    for seed in range(200):
        shuffled = attributes.sample(frac=1, random_state=seed).set_axis(errors.index)
        false.append(len(attribute_links(shuffled, errors, seed)) > 0)
        factor, biases = 1 + 0.3 * (shuffled["aridity"] > shuffled["aridity"].median()), errors.filter(like="bias ")
        faulty = errors.assign(**((100 + biases).mul(factor, axis=0) - 100))
        found.append("aridity" in set(attribute_links(shuffled, faulty, seed)["attribute"]))
    print(
        f"200 draws: a planted 30% bias is linked in {np.mean(found):.1%}, shuffled attributes in {np.mean(false):.1%}"
    )


CASES = {case.__name__: case for case in (shared, noise, planted, links)}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
