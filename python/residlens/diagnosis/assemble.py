"""Put the steps' outputs into a result, in the input's order and under its labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from residlens.clusters.regimes import error_by_regime
from residlens.diagnosis.checks import supporting_checks
from residlens.diagnosis.effects import effect_curves
from residlens.diagnosis.error_model import Fit
from residlens.diagnosis.given import is_constant
from residlens.diagnosis.mending import Mended, Mending
from residlens.diagnosis.one_offs import find_one_offs
from residlens.diagnosis.options import Options
from residlens.diagnosis.regimes import Regimes
from residlens.diagnosis.result import Diagnosis
from residlens.diagnosis.sites import SiteTables, site_errors, survey
from residlens.diagnosis.snow import snow_sign
from residlens.diagnosis.structure import Pattern
from residlens.diagnosis.symptoms import Symptoms
from residlens.diagnosis.uncertainty import importance_interval, kappa, strong_pair
from residlens.explain import importance_of
from residlens.features.calendar import position
from residlens.features.inputs import Inputs
from residlens.stats.error_scale import ErrorScale
from residlens.stats.scales import is_amount
from residlens.stats.scoring import Scores, score_run
from residlens.stats.sign_flips import LEVEL
from residlens.table.contract import Run, as_frame


@dataclass(frozen=True, eq=False)
class Steps:
    """What each step gave. From ``inputs`` on, the residual is what the symptoms leave, on the error scale."""

    whole: Run
    run: Run  # without the suspect observations
    suspect: pd.DataFrame
    scores: Scores
    symptoms: Symptoms
    mending: Mending
    inputs: Inputs
    pattern: Pattern
    fit: Fit
    regimes: Regimes


def assemble(
    table: pd.DataFrame, steps: Steps, attributes: pd.DataFrame, options: Options, threshold: Any
) -> Diagnosis:
    """The result of a diagnosis."""
    run, inputs, fit, mending, scores = steps.run, steps.inputs, steps.fit, steps.mending, steps.scores
    paired, clustering, mended = run.paired, steps.regimes.clustering, mending.applied(run, run.paired)
    contributions, on_scale = mended.contributions(fit.contributions)
    baseline = _baseline(steps, mended)
    predicted = fit.predicted if options.plain else baseline + contributions.to_numpy().sum(axis=1)
    labels = pd.array([pd.NA] * len(paired) if clustering is None else clustering.labels, dtype="Int64")
    rows = run.labelled(_rows(run).assign(predicted=predicted, regime=labels), paired)
    clusters = rows["regime"].dropna().astype(int)
    if clustering is not None:
        points = clustering.points.set_axis(run.labels[run.order[paired[clustering.points.index]]])
        clustering = replace(clustering, labels=clusters.rename("cluster"), points=points)
    values, volumes = _values(table, inputs, list(fit.contributions)), _volumes(run, mended)
    effects, effect_volumes = effect_curves(inputs, fit, values, volumes)
    twins, several = inputs.coding.twins if fit.model is not None else [], len(steps.symptoms.by_site) > 1
    amount = is_amount(run.observed[paired], run.site[paired], run.roles.unit)
    p_value = steps.pattern.p_value if options.plain else min(steps.pattern.p_value, steps.symptoms.p_value)
    taken = steps.symptoms.skill if mending.names else 0.0
    by_site = _site_tables(steps, on_scale, amount) if several else None
    sites, groups, links = (None,) * 3 if by_site is None else survey(by_site, attributes, amount, options.seed)
    return Diagnosis(
        sites=sites,
        site_groups=groups,
        site_links=links,
        suspect=steps.suspect,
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
        other_scores=_other_scores(steps, mended, threshold),
        site_scores=scores.site_scores,
        bias_interval=scores.intervals.loc["bias"].tolist(),
        baseline=baseline,
        contributions=run.labelled(contributions, paired),
        predicted=rows["predicted"],
        importance=importance_of(on_scale),
        importance_interval=importance_interval(inputs.run, fit, on_scale),
        site_importance=by_site and by_site.importance,
        effects=effects,
        effect_volumes=effect_volumes,
        interactions=fit.interactions,
        pair=strong_pair(fit.interactions, twins) if fit.joint_effects and fit.skill > 0 else [],
        twins=twins,
        one_offs=_one_offs(steps),
        clusters=clusters,
        regimes=_in_units(steps.regimes.table, table, run, labels),
        regime_errors=_regime_errors(steps.regimes.table, volumes, labels),
        clustering=clustering,
        confusion=steps.regimes.confusion,
        kappa=kappa(steps.regimes.confusion),
        rows=rows,
        values=run.labelled(
            values.assign(**dict.fromkeys(contributions.columns.difference(values.columns), mended.simulated)), paired
        ),
        lags=fit.lags,
        validation=fit.validation,
        checks=supporting_checks(inputs, options.seed),
        amount=amount,
        roles=run.roles,
        settings=_settings(inputs, fit, options) | {"errors": _scale_text(mending.scale)},
        set_aside=run.set_aside,
        left_out=run.left_out,
        notes=run.notes + fit.notes + scores.scores.attrs["undefined"] + _scale_notes(mending.scale, options),
        mending=mending,
        model=fit.model,
    )


def _site_tables(steps: Steps, on_scale: pd.DataFrame, amount: bool) -> SiteTables:
    run, scale = steps.run, steps.mending.scale
    importance = on_scale.drop(columns=[*steps.mending.columns, run.roles.site], errors="ignore").abs()
    importance = (
        importance.groupby(pd.Index(run.sites[run.paired], name="site"), observed=True).mean().rename(index=str)
    )
    errors = site_errors(run, scale.apply(run.simulated, run.site), scale.apply(run.observed, run.site), amount)
    return SiteTables(steps.scores.site_scores, steps.symptoms.site_table, importance, errors)


def _baseline(steps: Steps, mended: Mended) -> float:
    """The constant part of the predicted residual, in its units."""
    run = steps.run
    if not mended.scale.relative:
        return steps.fit.baseline
    offset = run.simulated[run.paired] - mended.simulated - mended.in_units.to_numpy().sum(axis=1)
    left = 0 if steps.fit.contributions.to_numpy().any() else mended.simulated - run.observed[run.paired]
    return float(np.mean(offset + left))


def _volumes(run: Run, mended: Mended) -> pd.DataFrame:
    """The mended simulation and the observations, with sites alike in size. Their sums' ratios give percentages."""
    observed = pd.Series(run.observed[run.paired])
    size = observed.abs().groupby(mended.site).transform("mean")
    return pd.DataFrame({"simulated": mended.simulated, "observed": observed}).div(size.where(size > 0), axis=0)


def _other_scores(steps: Steps, mended: Mended, threshold: Any) -> pd.DataFrame:
    found = {}
    if steps.run is not steps.whole:
        found["with suspect observations"] = score_run(steps.whole, threshold=threshold).scores
    if steps.mending.names:
        simulated = steps.run.simulated.copy()
        simulated[steps.run.paired] = mended.simulated
        found["with symptoms mended"] = score_run(steps.run, simulated=simulated, threshold=threshold).scores
    return pd.DataFrame(found, steps.scores.scores.index)


def _one_offs(steps: Steps) -> pd.DataFrame:
    run, mending = steps.run, steps.mending
    left = (mending.remainder(run, but="drift") if "drift" in mending.names else steps.inputs.run).residual[run.paired]
    # What a symptom leaves may be next to nothing, and a share of that would alarm for no reason.
    spread = (mending.scale.apply(run.simulated, run.site) - mending.scale.apply(run.observed, run.site))[
        run.paired
    ].std()
    return find_one_offs(run, left - (left if is_constant(run, left) else steps.fit.predicted), max(spread, left.std()))


def _rows(run: Run) -> pd.DataFrame:
    columns = {"time": run.times} | ({} if run.roles.site is None else {"site": run.sites})
    columns |= {"observed": run.observed, "simulated": run.simulated, "residual": run.residual}
    return pd.DataFrame({name: values[run.paired] for name, values in columns.items()})


def _values(table: pd.DataFrame, inputs: Inputs, names: list[str]) -> pd.DataFrame:
    """The value of everything that has a contribution, on the paired rows."""
    run = inputs.run

    def value(name: str) -> Any:
        if name in run.drivers:
            return run.drivers[name].array
        if name == run.roles.site:
            return run.sites
        cycle = inputs.coding.cycles.get(name)
        return position(run.times, cycle) if cycle else as_frame(table)[name].array[run.order]

    return pd.DataFrame({name: value(name)[run.paired] for name in names}, index=range(len(run.paired)))


def _in_units(regimes: pd.DataFrame, table: pd.DataFrame, run: Run, labels: Any) -> pd.DataFrame:
    """The regimes with the plain residual's mean and RMSE; for an ensemble, also how often no run reaches them."""
    if regimes.empty:
        return regimes
    labels = labels.to_numpy(dtype=int)
    regimes = regimes.assign(**error_by_regime(labels, run.residual[run.paired])[["mean_residual", "rmse"]])
    if "envelope" not in table.attrs:
        return regimes
    low, high = (table[name].to_numpy()[run.order[run.paired]] for name in table.attrs["envelope"])
    outside = pd.Series((run.observed[run.paired] < low) | (run.observed[run.paired] > high))
    return regimes.assign(share_outside=outside.groupby(labels).mean())


def _regime_errors(regimes: pd.DataFrame, volumes: pd.DataFrame, labels: Any) -> pd.DataFrame:
    return regimes[["mean_residual", "rmse"]].join(volumes.groupby(labels.to_numpy(dtype=int, na_value=0)).mean())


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
