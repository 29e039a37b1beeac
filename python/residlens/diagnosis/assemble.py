"""Put the steps' outputs into a result, in the input's order and under its labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.clusters import Clustering
from residlens.clusters.regimes import error_by_regime
from residlens.diagnosis.batch import Explainer, Measured
from residlens.diagnosis.checks import supporting_checks
from residlens.diagnosis.effects import effect_curves
from residlens.diagnosis.error_model import Fit
from residlens.diagnosis.given import is_constant
from residlens.diagnosis.mending import Mended, Mending
from residlens.diagnosis.one_offs import find_one_offs
from residlens.diagnosis.options import Options
from residlens.diagnosis.other_sites import OtherSites
from residlens.diagnosis.regimes import Regimes
from residlens.diagnosis.result import Diagnosis
from residlens.diagnosis.rows import RowTables, importance_by_site, values_behind
from residlens.diagnosis.sites import SiteTables, site_errors, survey
from residlens.diagnosis.snow import snow_sign
from residlens.diagnosis.structure import Pattern
from residlens.diagnosis.symptoms import Symptoms
from residlens.diagnosis.uncertainty import importance_interval, kappa, strong_pair
from residlens.explain import importance_of
from residlens.features.inputs import Inputs
from residlens.partitions.merging import added_counts, by_site, merged_with_suspect
from residlens.stats.error_scale import ErrorScale
from residlens.stats.scoring import Scores, score_run
from residlens.stats.sign_flips import LEVEL
from residlens.table.contract import Run
from residlens.table.values import in_site_order


@dataclass(frozen=True, eq=False)
class Steps:
    """What each step gave. From ``inputs`` on, the residual is what the symptoms leave, on the error scale."""

    whole: Run
    run: Run  # without the suspect observations
    suspect: pd.DataFrame
    symptoms: Symptoms
    mending: Mending
    inputs: Inputs
    pattern: Pattern
    fit: Fit
    regimes: Regimes
    others: OtherSites


def assemble(
    table: pd.DataFrame, steps: Steps, attributes: pd.DataFrame, options: Options, threshold: Any
) -> Diagnosis:
    """The result of a diagnosis."""
    run, inputs, fit, mending, others = steps.run, steps.inputs, steps.fit, steps.mending, steps.others
    paired, clustering, mended = run.paired, steps.regimes.clustering, mending.applied(run, run.paired)
    contributions, on_scale = mended.contributions(fit.contributions)
    baseline = _baseline(steps, mended)
    predicted = fit.predicted if options.plain else baseline + contributions.to_numpy().sum(axis=1)
    values, volumes = values_behind(table, inputs, list(fit.contributions)), _volumes(run, mended)
    labels = None if clustering is None else clustering.labels.to_numpy()
    tables = RowTables.of(run, mended, contributions, values, predicted, labels)
    if clustering is not None:
        points = clustering.points.set_axis(run.labels[run.order[paired[clustering.points.index]]])
        clustering = replace(clustering, labels=tables.rows["regime"].astype(int).rename("cluster"), points=points)
    tables = others.explain(_explainer(steps, baseline, clustering), run, tables)
    scores = _scored(steps, run, threshold)
    reports: list[Run | Measured] = [run, *others.measured]
    notes, suspect = merged_with_suspect(
        [one.notes for one in reports], [steps.suspect, *(one.suspect for one in others.measured)]
    )
    effects, effect_volumes = effect_curves(inputs, fit, values, volumes)
    twins, several = inputs.coding.twins if fit.model is not None else [], len(steps.symptoms.by_site) > 1
    amount = others.sticks.amount
    p_value = steps.pattern.p_value if options.plain else min(steps.pattern.p_value, steps.symptoms.p_value)
    taken = steps.symptoms.skill if mending.names else 0.0
    site_tables = _site_tables(steps, scores, amount) if several else None
    sites, groups, links = (None,) * 3 if site_tables is None else survey(site_tables, attributes, amount, options.seed)
    return Diagnosis(
        sites=sites,
        site_groups=groups,
        site_links=links,
        suspect=suspect,
        symptoms=steps.symptoms.table,
        site_symptoms=steps.symptoms.site_table if run.roles.site is not None else None,
        snow=snow_sign(run, mended.scale.sizes) if amount else None,
        structured=p_value < LEVEL,
        p_value=p_value,
        skill=taken + (1 - taken) * max(fit.skill * steps.pattern.found, 0) if taken else fit.skill,
        driver_p_value=steps.pattern.p_value,
        driver_skill=fit.skill,
        lead=steps.pattern.lead,
        scores=scores.scores,
        score_intervals=scores.intervals.loc[scores.suited],
        score_spread=scores.spread,
        other_scores=pd.DataFrame(_other_scores(steps, mended, threshold), scores.scores.index),
        site_scores=scores.site_scores,
        bias_interval=scores.intervals.loc["bias"].tolist(),
        baseline=baseline,
        contributions=tables.contributions,
        predicted=tables.rows["predicted"],
        importance=importance_of(on_scale),
        importance_interval=importance_interval(inputs.run, fit, on_scale),
        site_importance=site_tables and site_tables.importance,
        effects=effects,
        effect_volumes=effect_volumes,
        interactions=fit.interactions,
        pair=strong_pair(fit.interactions, twins) if fit.joint_effects and fit.skill > 0 else [],
        twins=twins,
        one_offs=_one_offs(steps),
        clusters=tables.rows["regime"].dropna().astype(int),
        regimes=_in_units(steps.regimes.table, table, run, labels),
        regime_errors=_regime_errors(steps.regimes.table, volumes, labels),
        clustering=clustering,
        confusion=steps.regimes.confusion,
        kappa=kappa(steps.regimes.confusion),
        rows=tables.rows,
        values=tables.values,
        sampled=in_site_order(others.division.sampled) if others else None,
        lags=fit.lags,
        validation=fit.validation,
        checks=supporting_checks(inputs, options.seed),
        amount=amount,
        roles=run.roles,
        settings=_settings(inputs, fit, options) | {"errors": _scale_text(mending.scale)},
        set_aside=run.set_aside,
        left_out=added_counts(one.left_out for one in reports),
        notes=others.note()
        + notes
        + fit.notes
        + scores.scores.attrs["undefined"]
        + _scale_notes(mending.scale, options),
        mending=mending,
        model=fit.model,
        site_offsets={site: offset for one in others.explained for site, offset in one.offsets.items()},
    )


def _explainer(steps: Steps, baseline: float, clustering: Clustering | None) -> Explainer:
    run, fit = steps.run, steps.fit
    rows, period = (np.zeros(0, int),) * 2 if fit.probe is None else (fit.probe.rows, fit.probe.period)
    order = np.argsort(ticks := run.tick[run.paired[rows]], kind="stable")
    clustering = clustering and replace(clustering, labels=clustering.labels.iloc[:0])  # A worker needs none.
    return Explainer(
        steps.mending, steps.inputs.coding, fit.model, ticks[order], period[order], fit.baseline, baseline, clustering
    )


def _scored(steps: Steps, run: Run, threshold: Any, version: str = "", simulated: np.ndarray | None = None) -> Scores:
    others, blocks = steps.others.scores(version), steps.others.sticks.blocks
    return score_run(run, simulated=simulated, threshold=threshold, others=others, blocks=blocks)


def _site_tables(steps: Steps, scores: Scores, amount: bool) -> SiteTables:
    run, scale, others = steps.run, steps.mending.scale, steps.others
    importance = [
        importance_by_site(steps.inputs.run, steps.fit.contributions),
        *(one.importance for one in others.explained),
    ]
    errors = [site_errors(run, scale.apply(run.simulated, run.site), scale.apply(run.observed, run.site), amount)]
    errors += [one.errors for one in others.measured]
    return SiteTables(
        scores.site_scores, steps.symptoms.site_table, by_site(pd.concat(importance)), by_site(pd.concat(errors))
    )


def _baseline(steps: Steps, mended: Mended) -> float:
    """The constant part of the predicted residual, in its units."""
    run = steps.run
    if not mended.scale.relative:
        return steps.fit.baseline
    offset = run.simulated[run.paired] - mended.simulated - mended.in_units.to_numpy().sum(axis=1)
    left = 0 if steps.fit.contributions.to_numpy().any() else mended.simulated - run.observed[run.paired]
    return float(np.mean(offset + left))


def _volumes(run: Run, mended: Mended) -> pd.DataFrame:
    """The mended simulation and the observations, each row over its own size. Their sums' ratios give percentages."""
    both = pd.DataFrame({"simulated": mended.simulated, "observed": run.observed[run.paired]})
    return both.div(both.abs().mean(axis=1).replace(0, np.inf), axis=0)


def _other_scores(steps: Steps, mended: Mended, threshold: Any) -> dict[str, pd.Series]:
    found = {}
    if steps.run is not steps.whole or any(one.with_suspect for one in steps.others.measured):
        found["with suspect observations"] = _scored(steps, steps.whole, threshold, "with_suspect").scores
    if steps.mending.names:
        simulated = steps.run.simulated.copy()
        simulated[steps.run.paired] = mended.simulated
        found["with symptoms mended"] = _scored(steps, steps.run, threshold, "mended", simulated).scores
    return found


def _one_offs(steps: Steps) -> pd.DataFrame:
    run, mending = steps.run, steps.mending
    left = (mending.remainder(run, but="drift") if "drift" in mending.names else steps.inputs.run).residual[run.paired]
    # What a symptom leaves may be next to nothing, and a share of that would alarm for no reason.
    spread = (mending.scale.apply(run.simulated, run.site) - mending.scale.apply(run.observed, run.site))[
        run.paired
    ].std()
    return find_one_offs(run, left - (left if is_constant(run, left) else steps.fit.predicted), max(spread, left.std()))


def _in_units(regimes: pd.DataFrame, table: pd.DataFrame, run: Run, labels: Any) -> pd.DataFrame:
    """The regimes with the plain residual's mean and RMSE; for an ensemble, also how often no run reaches them."""
    if regimes.empty:
        return regimes
    regimes = regimes.assign(**error_by_regime(labels, run.residual[run.paired])[["mean_residual", "rmse"]])
    if "envelope" not in table.attrs:
        return regimes
    low, high = (table[name].to_numpy()[run.order[run.paired]] for name in table.attrs["envelope"])
    outside = pd.Series((run.observed[run.paired] < low) | (run.observed[run.paired] > high))
    return regimes.assign(share_outside=outside.groupby(labels).mean())


def _regime_errors(regimes: pd.DataFrame, volumes: pd.DataFrame, labels: Any) -> pd.DataFrame:
    return regimes[["mean_residual", "rmse"]].join(
        volumes.groupby(np.zeros(len(volumes), int) if labels is None else labels).mean()
    )


def _scale_text(scale: ErrorScale) -> str:
    if scale.transform is None:
        return "relative to each site's spread" if scale.relative else "as they are"
    return {"log": "relative (logarithms)", "sqrt": "of square roots"}[scale.transform.kind]


def _scale_notes(scale: ErrorScale, options: Options) -> list[str]:
    if scale.transform is None:
        return ["Sites differ in size, so errors are judged against each site's own spread."] * scale.relative
    if options.transform is not None:
        return [scale.transform.note()]
    offset = f"{scale.transform.offsets[0]:.3g}" if len(scale.sites) == 1 else "a share of the site's mean"
    return [f"Errors grow with the value, so they are judged on log(value + {offset}), which allows for zeros."]


def _settings(inputs: Inputs, fit: Fit, options: Options) -> dict[str, Any]:
    history = f"{fit.lags} lags" + (f" ({inputs.span_text(fit.lags)})" if inputs.run.roles.dated and fit.lags else "")
    layout = {
        "preset": "paper" if options.paper else None,
        "method": options.method,
        "step": inputs.span_text(1),
    }
    return layout | {"history": history} | fit.settings | {"seed": options.seed}
