"""Which sites are wrong in the same way, and which attributes go with that. It needs only tables by site."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.clusters import cluster
from residlens.clusters.regimes import leading_drivers
from residlens.clusters.rules import Conditions, conditions_on
from residlens.diagnosis.links import attribute_links
from residlens.symptoms.changes import OF_THE_DRIFT
from residlens.symptoms.selection import FEWEST_ROWS
from residlens.table.contract import Run

QUARTERS = ("December to February", "March to May", "June to August", "September to November")
WHOLE_YEAR = "all year"
_FEWEST_SITES, _SITES_IN_A_GROUP, _MOST_GROUPS = 6, 2, 8
_PENALTY = 0.02  # as for regimes
_SHAPES = ("timing", "damping", "seasonal_timing", "drift")
_SHARED = 0.6  # of a group's sites
_ONE_WAY, _ALIKE = 0.75, 3  # This share of a group's sites have a bias within this factor of their median.
_LEAST_BIAS = 0.1  # of a site's spread
_FAIR_RULE = 0.5  # phi


@dataclass(frozen=True, eq=False)
class SiteTables:
    """What each site adds to a diagnosis of several, indexed by its label."""

    scores: pd.DataFrame
    symptoms: pd.DataFrame  # by site and symptom
    importance: pd.DataFrame  # sites x drivers
    errors: pd.DataFrame  # as ``site_errors`` gives


def site_errors(run: Run, simulated: np.ndarray, observed: np.ndarray, amount: bool) -> pd.DataFrame:
    """By site: the RMSE and each quarter's mean error over the observations' spread, and each quarter's bias.

    ``simulated`` and ``observed`` are on the error scale. A bias is in percent for an amount, and else in units.
    """
    paired, by = run.paired, pd.Index(run.sites[run.paired], name="site")
    quarter = run.times[paired].month % 12 // 3 if run.roles.dated else np.zeros(len(paired), int)
    rows = pd.DataFrame(
        {"error": (simulated - observed)[paired], "residual": run.residual[paired], "observed": run.observed[paired]},
        by,
    )
    spread = pd.Series(observed[paired], by).groupby("site", observed=True).std().replace(0, np.nan)
    means = {WHOLE_YEAR: rows.groupby("site", observed=True).mean()}
    if run.roles.dated and len(np.unique(quarter)) > 1:
        means |= {
            QUARTERS[one]: part.groupby("site", observed=True).mean() for one, part in rows.groupby(np.asarray(quarter))
        }
    found = {"rmse": np.sqrt((rows["error"] ** 2).groupby("site", observed=True).mean()) / spread}
    for name, mean in means.items():
        found[f"error {name}"] = mean["error"] / spread
        found[f"bias {name}"] = (
            100 * mean["residual"] / mean["observed"].replace(0, np.nan) if amount else mean["residual"]
        )
    return pd.DataFrame(found).rename(index=str)


def survey(
    tables: SiteTables, attributes: pd.DataFrame, amount: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """A row for each site, for each group of sites, and for each link from an attribute to an error."""
    every = tables.errors.index.astype(object)
    sites, biases = _leading(tables, every), tables.errors.filter(like="bias ").set_axis(every)
    described = attributes.reindex(every)
    # A site that was visited a few times is listed, but neither grouped nor used for the links.
    enough = (sites["rows"] >= FEWEST_ROWS).to_numpy()
    tables = replace(tables, errors=tables.errors[enough]) if enough.any() else tables
    index = tables.errors.index.astype(object)
    attributes, signature = attributes.reindex(index), _signature(tables, amount)
    group = _sifted(tables, _grouped(signature, seed), amount) if enough.any() else pd.Series(1, index)
    members = pd.get_dummies(group, dtype=float).add_prefix("group ") if group.nunique() > 1 else None
    sizes = tables.symptoms["size"].unstack().reindex(index)[list(_SHAPES)]
    errors = pd.concat([biases.loc[index], sizes, tables.scores["nse"].reindex(index), members], axis=1)
    links = attribute_links(attributes, errors, seed)
    groups = {
        number: _shared_error(tables, signature.index[group == number], amount)[0]
        | _shared_attribute(
            attributes[links["attribute"][links["error"] == f"group {number}"]], (group == number).to_numpy()
        )
        for number in sorted(group.unique())
        if members is not None
    }
    sites = sites.assign(group=group if members is not None else pd.NA).astype({"group": "Int64"}).join(biases)
    sites = sites.join(described.rename(columns={name: f"{name} (attribute)" for name in sites}))
    return sites, pd.DataFrame.from_dict(groups, orient="index").rename_axis("group"), links


def _signature(tables: SiteTables, amount: bool) -> pd.DataFrame:
    """Each kind of error as a signed part of the site's RMSE, over its spread: so all are in one unit."""
    errors = tables.errors.filter(like="error ")
    quarters = errors.drop(columns=f"error {WHOLE_YEAR}") if errors.shape[1] > 1 else errors
    parts = dict((quarters / np.sqrt(quarters.shape[1])).items())
    for name in _SHAPES:
        symptom = tables.symptoms.xs(name, level="symptom").reindex(errors.index)
        sign = np.sign(symptom["size"] - _none(name, amount))
        parts[name] = sign * np.sqrt(symptom["share"] * symptom["found"]) * tables.errors["rmse"]
    signature = pd.DataFrame(parts).astype(float).fillna(0).set_axis(errors.index.astype(object))
    # One hopeless site would otherwise be the only thing that the clusters tell apart.
    length = np.linalg.norm(signature, axis=1)
    return signature.mul(np.minimum(np.quantile(length, 0.8) / np.maximum(length, 1e-300), 1), axis=0)


def _grouped(signature: pd.DataFrame, seed: int) -> pd.Series:
    if len(signature.round(9).drop_duplicates()) < _FEWEST_SITES:
        return pd.Series(1, signature.index)
    sizes = range(2, min(len(signature) // _SITES_IN_A_GROUP, _MOST_GROUPS) + 1)
    smallest = max(_SITES_IN_A_GROUP / len(signature), 0.02) - 1e-9
    return cluster(signature, clusters=sizes, smallest=smallest, penalty=_PENALTY, seed=seed).labels


def _sifted(tables: SiteTables, clusters: pd.Series, amount: bool) -> pd.Series:
    """Groups from 1, the largest first. Any cloud can be cut up, so a group must be borne out by its description.

    Clusters with the same shared error are one group. Sites that lack their cluster's error join those with none.
    """
    kinds = pd.Series("", clusters.index)
    for _, sites in clusters.groupby(clusters):
        shared, having = _shared_error(tables, sites.index, amount)
        if len(having) >= _SITES_IN_A_GROUP:
            kinds[having] = f"{shared['error']} {shared['within']} {shared['size'] > _none(shared['error'], amount)}"
    return kinds.map({kind: place for place, kind in enumerate(kinds.value_counts().index, 1)})


def _none(symptom: str, amount: bool) -> int:
    """The size that stands for no symptom."""
    return int(symptom in ("scale", "damping") or (symptom == "drift" and amount))


def _shared_error(tables: SiteTables, sites: pd.Index, amount: bool) -> tuple[dict[str, Any], pd.Index]:
    """The error that most of the sites share, and the sites that have it.

    That is a symptom; or else the part of the year in which nearly all are biased one way, by a like amount.
    """
    found = {"sites": len(sites), "nse": tables.scores["nse"][sites].median(), "error": "", "size": np.nan}
    found |= {"within": "", "window": np.nan}
    own = tables.symptoms.loc[sites].loc[lambda rows: rows["found"] & (rows["within"] != OF_THE_DRIFT)].reset_index()
    kinds = own.groupby(["symptom", own["size"] > own["symptom"].map(lambda name: _none(name, amount)).astype(float)])
    if common := [part for _, part in kinds if len(part) >= _SHARED * len(sites)]:
        best = max(common, key=lambda part: part["share"].sum())
        within = best["within"].mode()[0] if best["within"].value_counts().max() > len(best) / 2 else ""
        usual = best[["size", "window"]].median().to_dict()
        return found | usual | {"error": best["symptom"].iloc[0], "within": within}, pd.Index(best["site"])
    errors = tables.errors.loc[sites].filter(like="error ").rename(columns=lambda name: name.removeprefix("error "))
    alike = (errors / errors.median()).apply(lambda ratio: ratio.between(1 / _ALIKE, _ALIKE))
    # The whole year is named unless a part of it stands well out.
    sizes = (errors.median().abs() * (1 + 0.5 * (errors.columns == WHOLE_YEAR)))[alike.mean() >= _ONE_WAY]
    if not sizes.max() >= _LEAST_BIAS:
        return found, sites[:0]
    when = sizes.idxmax()
    size = tables.errors.loc[sites, f"bias {when}"].median()
    return found | {"error": "bias", "size": size, "within": when}, sites[alike[when].to_numpy()]


def _shared_attribute(linked: pd.DataFrame, member: np.ndarray) -> dict[str, object]:
    """A rule on the attributes whose link to the group has held."""
    candidates = [condition for name, column in linked.items() for condition in conditions_on(str(name), column)]
    rule, picked = Conditions.of(candidates, len(member)).rule(member, most=1)
    fair = bool(rule) and np.corrcoef(picked, member)[0, 1] >= _FAIR_RULE
    return {"rule": rule if fair else ""}


def _leading(tables: SiteTables, index: pd.Index) -> pd.DataFrame:
    """Each site's main scores, its first symptom and its leading drivers."""
    first = tables.symptoms[tables.symptoms["found"]].reset_index("symptom").groupby("site", sort=False).head(1)
    sites = tables.scores.reindex(index)[["rows", "nse", "kge", "rmse", "bias", "pbias"]]
    sites = sites.join(first[["symptom", "size", "share", "within"]]).fillna({"symptom": "", "within": ""})
    importance = tables.importance.set_axis(tables.importance.index.astype(object)).reindex(index)
    if not importance.to_numpy().any():
        return sites.assign(drivers="")
    return sites.assign(
        drivers=leading_drivers(np.arange(len(index)), importance).map(", ".join).to_numpy()
        * importance.any(axis=1).to_numpy()
    )
