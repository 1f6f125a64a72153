"""Evidence that an effect is too small to matter: two one-sided tests, or the posterior share."""

from __future__ import annotations

import math
import numbers
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from reasonlab.display import Table, p_equals
from reasonlab.errors import ReasonlabError
from reasonlab.notes import Note
from reasonlab.stats.arguments import choice, proportion
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.degrees import two_sided
from reasonlab.stats.inference.estimates import on_scale
from reasonlab.stats.inference.marginal import own_scale
from reasonlab.stats.inference.profile import effect_estimates
from reasonlab.stats.inference.reference_grid import Grid
from reasonlab.stats.inference.sentences import labels, number, topic_of

_BOUND = re.compile(r"\s*±?\s*(\d+\.?\d*|\.\d+)\s*(.*?)\s*")
_SHARES = ("binomial", "categorical")
_POINTS = ("points", "point", "percentage points", "percentage point", "pp", "%")


@dataclass(frozen=True, eq=False, repr=False)
class Equivalence(Table):
    """A row for each part of a term. The term is ``equivalent`` to none if every part is."""

    @property
    def equivalent(self) -> bool:
        """Whether effects as large as the bound are ruled out."""
        return bool(self.frame["equivalent"].all())

    @property
    def sentence(self) -> str:
        """The result, for a paper."""
        return self.notes[0]


def equivalence(
    fit: FitData, term: str, bound: float | str, *, scale: str = "link", alpha: float = 0.05
) -> Equivalence:
    """Test whether a term's average effect lies within ±``bound``, the smallest effect that would matter.

    A number is in the coefficients' units, such as log odds, or with ``scale="response"`` in the outcome's.
    ``"5 points"`` is a difference in accuracy of 5 percentage points, and ``"10%"`` a ratio of 1.1 for log(rt_ms).
    """
    if not proportion("alpha", alpha) < 0.5:
        raise ReasonlabError(f"alpha must be below 0.5, not {alpha:g}")
    fit = fit.trusted
    limit, scale, words = read_bound(fit, bound, scale)
    grid, own = Grid(fit.model), own_scale(fit)
    term = grid.term(term)
    parts, weights, means = grid.parts(term)
    if own and scale == "response":
        found = on_scale(fit, own, fit.model.reduced(means), weights)
    else:
        found = effect_estimates(fit, grid.effect(term)[1])
    frame = pd.DataFrame({"term": term, "effect": parts, "estimate": found.estimate, "se": found.se})
    frame, interval = frame.assign(**found.interval(1 - 2 * alpha), bound=limit), f"{100 - 200 * alpha:g}%"
    if found.draws is None:
        below, above = _above(found.against(-limit), found.df), _above(-found.against(limit), found.df)
        frame = frame.assign(df=found.df, **{"p lower": below, "p upper": above}, p=np.maximum(below, above))
        frame["equivalent"], evidence = frame["p"] < alpha, f"two one-sided tests, p {p_equals(frame['p'].max())}"
        method = f"Two one-sided tests at α = {alpha:g}. They agree with the {interval} interval."
    else:
        frame["share"] = np.where(np.isnan(found.estimate), np.nan, (np.abs(found.draws) < limit).mean(axis=0))
        frame["equivalent"] = frame["share"] >= 1 - alpha
        evidence = f"posterior probability {p_equals(frame['share'].min())}"
        method = f"share is the part of the posterior inside the bound. Equivalence takes {100 - 100 * alpha:g}%."
    notes = [Note("equivalence", _sentence(fit, topic_of(grid, term), frame, words, interval, scale, evidence)), method]
    if own and scale == "response" and fit.model.groups:
        notes.append("The difference is that of a typical subject and item (random effects at zero).")
    if fit.penalty:
        notes.append("The penalty shrinks effects towards zero, so it favours equivalence where a cell is at ceiling.")
    formats = {"df": ".1f", "share": "p", "p lower": "p", "p upper": "p"}
    return Equivalence(frame, f"Equivalence of {term} to within {words}.", [*notes, *fit.notes], formats)


def read_bound(fit: FitData, bound: float | str, scale: str) -> tuple[float, str, str]:
    """The bound as a number, its scale, and the same in words."""
    own, unit, accuracy = own_scale(fit), "", fit.family in _SHARES
    choice("scale", scale, ["link", "response"])
    if isinstance(bound, str) and (match := _BOUND.fullmatch(bound)):
        bound, unit = float(match[1]), match[2].lower()
    if isinstance(bound, bool) or not isinstance(bound, numbers.Real) or not 0 < float(bound) < math.inf:
        raise ReasonlabError(f'the bound must be a number above 0, or text such as "5 points", not {bound!r}')
    size = float(bound)
    if accuracy and (unit in _POINTS or (not unit and scale == "response")):
        if not (size := size / 100 if unit else size) < 1:
            raise ReasonlabError('a difference in accuracy is below 1, or 100 points: write 0.05 or "5 points"')
        return size, "response", f"±{size * 100:g} percentage points"
    if unit == "%" and own and own.base:
        return math.log(1 + size / 100, own.base), "link", f"a ratio of {1 + size / 100:g} either way"
    if unit and unit.replace("-", " ") != fit.unit:
        raise ReasonlabError(
            f"this model has no bounds in {unit!r}. Give a number in the coefficients' units, or with "
            'scale="response" in the outcome\'s.'
        )
    if own and scale == "response" and not unit:
        return size, scale, f"±{size:g} in {own.name}"
    words = f"±{size:g} {fit.unit or f'in {fit.formula.response}'}"
    if fit.family == "binomial":
        words += f" (up to {200 * expit(size / 2) - 100:.0f} percentage points)"
    return size, "link", words


def _above(statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The one-sided p-value for a ``statistic`` above zero."""
    half = two_sided(statistic, df) / 2
    return np.where(statistic > 0, half, 1 - half)


def _sentence(
    fit: FitData, topic: str, frame: pd.DataFrame, bound: str, interval: str, scale: str, evidence: str
) -> str:
    if frame["se"].isna().any():
        return f"Equivalence could not be tested for {topic}, because a cell was empty or at ceiling or floor."
    points = scale == "response" and fit.family in _SHARES
    lower, upper = (number(end * 100 if points else end) for end in (frame["lower"].min(), frame["upper"].max()))
    span = (
        f"{interval} CI [{lower}, {upper}]" if len(frame) == 1 else f"its parts' {interval} CIs span {lower} to {upper}"
    )
    figures = f"({evidence}; {span}{labels(fit)})"
    if frame["equivalent"].all():
        return f"{topic[0].upper()}{topic[1:]} lies within {bound} {figures}."
    return f"The data do not show that {topic} lies within {bound} {figures}."
