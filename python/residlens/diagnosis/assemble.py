"""Put the steps' outputs into a result, in the input's order and under its labels."""

from dataclasses import replace
from typing import Any

import pandas as pd

from residlens import metrics
from residlens.diagnosis.checks import supporting_checks
from residlens.diagnosis.effects import effect_curves
from residlens.diagnosis.error_model import Fit
from residlens.diagnosis.given import is_constant
from residlens.diagnosis.one_offs import find_one_offs
from residlens.diagnosis.options import Options
from residlens.diagnosis.regimes import Regimes
from residlens.diagnosis.result import Diagnosis
from residlens.diagnosis.structure import Pattern
from residlens.diagnosis.uncertainty import importance_interval, kappa, mean_margins, strong_pair
from residlens.explain import importance_of
from residlens.features.calendar import position
from residlens.features.inputs import Inputs
from residlens.table.contract import Run, as_frame


def assemble(
    table: pd.DataFrame, inputs: Inputs, pattern: Pattern, fit: Fit, regimes: Regimes, options: Options
) -> Diagnosis:
    """The result of a diagnosis."""
    run, paired, clustering = inputs.run, inputs.run.paired, regimes.clustering
    labels = pd.array([pd.NA] * len(paired) if clustering is None else clustering.labels, dtype="Int64")
    rows = run.labelled(_rows(run).assign(predicted=fit.predicted, regime=labels), paired)
    clusters = rows["regime"].dropna().astype(int)
    if clustering is not None:
        points = clustering.points.set_axis(run.labels[run.order[paired[clustering.points.index]]])
        clustering = replace(clustering, labels=clusters.rename("cluster"), points=points)
    scores, values = metrics.scores(run.observed, run.simulated), _values(table, inputs, list(fit.contributions))
    margin = float(mean_margins(inputs, run.residual[paired, None])[0])
    twins = inputs.coding.twins if fit.model is not None else []
    return Diagnosis(
        structured=pattern.found,
        p_value=pattern.p_value,
        lead=pattern.lead,
        skill=fit.skill,
        scores=scores,
        site_scores=_site_scores(rows) if "site" in rows else None,
        bias_interval=[scores["bias"] - margin, scores["bias"] + margin],
        baseline=fit.baseline,
        contributions=run.labelled(fit.contributions, paired),
        predicted=rows["predicted"],
        importance=importance_of(fit.contributions),
        importance_interval=importance_interval(inputs, fit),
        effects=effect_curves(inputs, fit, values),
        interactions=fit.interactions,
        pair=strong_pair(fit.interactions, twins) if fit.joint_effects and fit.skill > 0 else [],
        twins=twins,
        one_offs=find_one_offs(run, run.residual[paired] if is_constant(run) else fit.predicted),
        clusters=clusters,
        regimes=_with_envelope(regimes.table, table, run, labels),
        clustering=clustering,
        confusion=regimes.confusion,
        kappa=kappa(regimes.confusion),
        rows=rows,
        values=run.labelled(values, paired),
        lags=fit.lags,
        validation=fit.validation,
        checks=supporting_checks(inputs, options.seed),
        roles=run.roles,
        settings=_settings(inputs, fit, options),
        set_aside=run.set_aside,
        left_out=run.left_out,
        notes=run.notes + scores.attrs["undefined"],
        model=fit.model,
    )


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

    return pd.DataFrame({name: value(name)[run.paired] for name in names})


def _site_scores(rows: pd.DataFrame) -> pd.DataFrame:
    sites = rows.groupby("site", observed=True)
    scores = {site: dict(metrics.scores(part["observed"], part["simulated"])) for site, part in sites}
    return pd.DataFrame.from_dict(scores, orient="index").assign(rows=sites.size().to_numpy()).rename_axis("site")


def _with_envelope(regimes: pd.DataFrame, table: pd.DataFrame, run: Run, labels: Any) -> pd.DataFrame:
    """For an ensemble, the share of each regime's observations that none of its runs reaches."""
    if "envelope" not in table.attrs or regimes.empty:
        return regimes
    low, high = (table[name].to_numpy()[run.order[run.paired]] for name in table.attrs["envelope"])
    outside = pd.Series((run.observed[run.paired] < low) | (run.observed[run.paired] > high))
    return regimes.assign(share_outside=outside.groupby(labels.to_numpy(dtype=int)).mean())


def _settings(inputs: Inputs, fit: Fit, options: Options) -> dict[str, Any]:
    history = f"{fit.lags} lags" + (f" ({inputs.span_text(fit.lags)})" if inputs.run.roles.dated and fit.lags else "")
    layout = {
        "preset": "paper" if options.paper else None,
        "method": options.method,
        "step": inputs.span_text(1),
    }
    return layout | {"history": history} | fit.settings | {"seed": options.seed}
