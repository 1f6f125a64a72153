"""Marginal means, contrasts between them, and effects averaged over a model's other predictors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.display import Table
from reasonlab.errors import ReasonlabError
from reasonlab.notes import Note
from reasonlab.stats.arguments import choice, names, proportion
from reasonlab.stats.families.base import Scale
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.corrections import ADJUSTMENTS, adjusted
from reasonlab.stats.inference.estimates import Estimates, estimates_of, on_scale
from reasonlab.stats.inference.profile import effect_estimates
from reasonlab.stats.inference.reference_grid import Grid, text

_MOST_CONTRASTS = 5000
_FORMATS = {"pd": "p", "z": ".2f", "t": ".2f", "df": ".1f"}


def marginal_means(
    fit: FitData,
    factors: str | Sequence[str] = (),
    *,
    at: Mapping[str, Any] | None = None,
    scale: str = "response",
    level: float = 0.95,
) -> Table:
    """The model's estimate in each cell of ``factors``, averaged over its other predictors.

    ``at`` gives one or several values for any predictor. ``scale`` is ``"response"`` for the outcome's own units
    (accuracy, a mean rating, or milliseconds for log(rt_ms)), or ``"link"`` for those of the coefficients.
    Averaging is done in the latter, as in emmeans.
    """
    fit = fit.trusted
    own = own_scale(fit) if choice("scale", scale, ["response", "link"]) == "response" else None
    grid, shown = Grid(fit.model), names(factors)
    axes = grid.values(shown, at)
    cells, rows = grid.means(shown, axes)
    rows = _estimable_means(fit, rows, shown, axes)
    means, level = estimates_of(fit, rows), proportion("level", level)
    values = {"estimate": means.estimate, "se": means.se, **means.interval(level)}
    if own:
        found = on_scale(fit, own, rows, np.eye(len(rows)))
        if (
            own.by_cuts and found.draws is None
        ):  # The limits are still found on the link, where they cannot leave the scale.
            means = replace(means, se=found.se / own.slope(means.estimate), df=found.df)
        values = {"estimate": found.estimate, "se": found.se}
        values |= {end: own.value(limit) for end, limit in means.interval(level).items()}
        values |= {} if found.draws is None else found.interval(level)
    what = f"Estimated {own.name}" if own else f"Marginal means{in_unit(fit)}"
    notes = [interval_note(fit, level), *grid.describe(shown, axes), *_cautions(fit, means.estimate, own)]
    caption = f"{what} by {', '.join(shown)}." if shown else f"{what}."
    return Table(_beside(cells, values), caption, [*notes, *fit.notes])


def contrasts(
    fit: FitData,
    factors: str | Sequence[str],
    *,
    by: str | Sequence[str] = (),
    at: Mapping[str, Any] | None = None,
    method: str = "pairwise",
    scale: str | None = None,
    adjust: str | None = None,
    level: float = 0.95,
) -> Table:
    """Differences between the marginal means of ``factors``, within each cell of ``by``.

    ``method`` compares all pairs, each level with the ``"reference"``, or ``"consecutive"`` levels.
    ``scale`` gives differences in the coefficients' units (``"link"``, the default) or in the outcome's
    (``"response"``), or ``"odds"`` ratios. For an outcome such as log(rt_ms) the default is the ``"ratio"``.
    ``adjust`` corrects within each cell of ``by``: Tukey's method for all pairs and Holm's otherwise,
    unless it is one of ``tukey``, ``holm``, ``bonferroni``, ``sidak``, ``fdr`` and ``none``.
    """
    fit = fit.trusted
    own = own_scale(fit)
    ratios = {"odds": np.e} if fit.request.family.logistic else {"ratio": own.base} if own and own.base else {}
    choice("method", method, ["pairwise", "reference", "consecutive"])
    scale = choice("scale", scale or ("ratio" if "ratio" in ratios else "link"), ["link", *ratios, "response"])
    if adjust not in (None, "none"):
        fit.require_likelihood("a correction for multiple comparisons")
    adjust = choice("adjustment", adjust or ("tukey" if method == "pairwise" else "holm"), ADJUSTMENTS)
    if adjust == "tukey" and method != "pairwise":
        raise ReasonlabError("Tukey's adjustment is for all pairs; use adjust='holm' with this method")
    compared, within = names(factors), names(by)
    if both := set(compared) & set(within):
        raise ReasonlabError(f"{both.pop()} cannot be compared and in `by` at once")
    grid, shown = Grid(fit.model), within + compared
    axes = grid.values(shown, at)
    cells, rows = grid.means(shown, axes)
    families = [part.index for _, part in cells.groupby(within, sort=False)] if within else [cells.index]
    pairs = _pairs(method, families)
    first, second = np.concatenate(pairs).T
    differences = np.eye(len(cells))[first] - np.eye(len(cells))[second]
    found = link = estimates_of(fit, fit.model.reduced(rows[first] - rows[second]))
    if own and scale != "link":
        in_own_units = on_scale(fit, own, _estimable_means(fit, rows, shown, axes), differences)
        found = in_own_units if scale == "response" else link
    values = found.columns(fit, proportion("level", level))
    if fit.draws is None:
        values |= _corrections(found, pairs, families, adjust, level)
    if scale in ratios:
        with np.errstate(over="ignore"):
            values |= {name: ratios[scale] ** values[name] for name in ("estimate", "lower", "upper")}
        values["se"] = found.se * np.log(ratios[scale]) * values["estimate"]
    elif own and scale == "response":
        values |= {name: np.clip(values[name], -own.span, own.span) for name in ("lower", "upper")}
    if "ratio" in ratios and scale != "link":
        values |= (
            {"difference": in_own_units.estimate} if scale == "ratio" else {"ratio": ratios["ratio"] ** link.estimate}
        )

    labels = [" ".join(map(text, cell)) for cell in cells[compared].astype(object).itertuples(index=False)]
    named = [f"{labels[a]} {'/' if scale in ratios else '−'} {labels[b]}" for a, b in zip(first, second, strict=True)]
    units = {"link": in_unit(fit), "odds": " as odds ratios"}
    units |= {"response": f" in {own.name}", "ratio": f" as ratios of {own.name}"} if own else {"response": ""}
    notes = [interval_note(fit, level), *grid.describe(shown, axes)]
    notes += _correction_notes(pairs, within, adjust) if fit.draws is None else []
    notes += _cautions(fit, found.estimate, own if scale in ("response", "ratio") else None)
    frame = _beside(cells[within].iloc[first].reset_index(drop=True), {"contrast": named, **values})
    return Table(frame, f"Contrasts of {', '.join(compared)}{units[scale]}.", [*notes, *fit.notes], _FORMATS)


def average_effects(fit: FitData, *, level: float = 0.95) -> Table:
    """Each term's effect averaged over the other predictors: what "main effect" means under an interaction.

    A coefficient of a model with interactions is the effect at the other factors' reference levels.
    These rows do not depend on any other factor's reference level.
    """
    fit = fit.trusted
    grid, parts, own = Grid(fit.model), [], own_scale(fit)
    for term in grid.terms:
        labels, rows = grid.effect(term)
        found = effect_estimates(fit, rows)
        values = found.columns(fit, proportion("level", level))
        if fit.draws is None:
            values["p"] = adjusted(found.z, found.df, 0, "holm", level)[0]
        parts.append(pd.DataFrame({"term": term, "effect": labels, **values}))
    if not parts:
        raise ReasonlabError("the model has no predictors, so it has no effects to average")
    frame = pd.concat(parts, ignore_index=True)
    if own and own.base:
        frame["ratio"] = own.base ** frame["estimate"]
    notes = [
        "Each effect is averaged with equal weights over the other factors' levels, with covariates at their means.",
        interval_note(fit, level, fit.has_few_errors),
    ]
    if frame["term"].duplicated().any() and fit.draws is None:
        notes.append("Where a term has several rows, its p-values have Holm's correction and its intervals have none.")
    notes += [*grid.extrapolations(grid.axes), *_cautions(fit, frame["estimate"].to_numpy(), None), *fit.notes]
    return Table(frame, f"Average effects{in_unit(fit)}.", notes, _FORMATS)


def own_scale(fit: FitData) -> Scale | None:
    """The outcome's own units, unless the coefficients are in them."""
    return fit.request.family.scale(fit.formula.response, fit.parameters)


def in_unit(fit: FitData) -> str:
    """The end of a caption that names the coefficients' unit."""
    unit = fit.unit or (fit.formula.response if own_scale(fit) else "")
    return f" in {unit}" if unit else ""


def interval_note(fit: FitData, level: float, profiled: bool = False) -> Note:
    """What a table's intervals are."""
    name = "profile-likelihood" if profiled else fit.interval_name
    return Note("intervals", f"Intervals are {level * 100:g}% {name} intervals.")


def _estimable_means(fit: FitData, rows: np.ndarray, shown: list[str], axes: Mapping[str, list[Any]]) -> np.ndarray:
    """One cell at ceiling makes a mean of log odds infinite. That is no accuracy of 100%, so it is left blank."""
    rows = fit.model.reduced(rows)
    if fit.request.unbounded and any(len(values) > 1 for name, values in axes.items() if name not in shown):
        rows[np.isinf(estimates_of(fit, rows).estimate)] = np.nan
    return rows


def _pairs(method: str, families: Sequence[pd.Index]) -> list[np.ndarray]:
    """For each family of cells, the pairs of them that are compared."""
    sizes = np.array([len(family) for family in families])
    if sizes.max() < 2:
        raise ReasonlabError("a contrast needs two or more cells to compare")
    if (sizes * (sizes - 1) // 2 if method == "pairwise" else sizes - 1).sum() > _MOST_CONTRASTS:
        raise ReasonlabError(f"that is more than {_MOST_CONTRASTS:,} contrasts; pick levels with `at`")

    def within(cells: pd.Index) -> list[tuple[int, int]]:
        if method == "pairwise":
            return list(combinations(cells, 2))
        return (
            [(cell, cells[0]) for cell in cells[1:]] if method == "reference" else [(b, a) for a, b in pairwise(cells)]
        )

    return [np.array(within(family), dtype=int).reshape(-1, 2) for family in families]


def _corrections(
    found: Estimates, pairs: list[np.ndarray], families: Sequence[pd.Index], adjust: str, level: float
) -> dict[str, np.ndarray]:
    """P-values and limits, corrected within each family."""
    ends = np.cumsum([len(part) for part in pairs])
    parts = zip(np.split(found.z, ends), np.split(found.df, ends), families, strict=False)
    p, width = np.hstack([adjusted(z, df, len(family), adjust, level) for z, df, family in parts if len(z)])
    return {"p": p, "lower": found.estimate - width * found.se, "upper": found.estimate + width * found.se}


def _correction_notes(pairs: list[np.ndarray], within: list[str], adjust: str) -> list[str]:
    (tests, bounds), cells, notes = ADJUSTMENTS[adjust], " × ".join(within), []
    counts = sorted({len(part) for part in pairs} - {0})
    if counts[-1] > 1:
        family = f"{' or '.join(map(str, counts))} comparisons" + (f" within each {cells}" if within else "")
        notes.append(f"P-values have {tests} correction for {family}, and intervals have {bounds} correction.")
    if len(pairs) > 1:
        notes.append(f"Nothing is corrected for the {len(pairs)} cells of {cells}.")
    return notes


def _beside(cells: pd.DataFrame, values: Mapping[str, Any]) -> pd.DataFrame:
    """The cells with their results. A factor that is named like a result's column gets a trailing underscore."""
    return cells.rename(columns={name: f"{name}_" for name in values}).assign(**values)


def _cautions(fit: FitData, estimates: np.ndarray, own: Scale | None) -> list[str]:
    notes = []
    if own and fit.model.groups and fit.request.family.logistic:
        notes.append(
            "These are the values of a typical subject and item (random effects at zero), so they lie further "
            "from the middle of the scale than the observed means."
        )
    if own and fit.sigma is not None:
        notes.append("Means of logarithms are turned back into geometric means, which lie below the arithmetic ones.")
    if fit.penalty is not None:
        notes.append("An estimate that involves a cell at ceiling or floor owes its size partly to the prior.")
    if not np.isfinite(estimates).all():
        notes.append("A blank or infinite estimate involves a cell that is empty, or is at ceiling or floor.")
    return notes
