"""Testing fixed effects at ceiling or floor, where the likelihood ratio rejects a true null three times too often.

It fails for two reasons. A few errors spread over empty cells are far from chi-square. And the Laplace approximation
has a second maximum at huge variances, which inflates the ratio, above all if only one of the models ends there.
A ratio of likelihoods under a wide prior removes the first and much of the second. A score test that uses no estimate
of a variance guards against the rest. Wald's test under the prior would do too, but it misses large effects.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reasonlab.notes import of_kind
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.degrees import joint_degrees, ratio_p, upper_tail
from reasonlab.stats.inference.estimates import predict
from reasonlab.stats.model.design import Group, square_root
from reasonlab.stats.model.matrices import split_space

PENALISED, SCORE = "penalised ratio", "clustered score"
_PRIOR_SD = 5.0
_WHY = (
    "Cells are separated, or many subjects or items are all right or all wrong. The likelihood ratio then rejects too "
    "often and AIC and BIC favour the bigger model, so fixed effects are tested by a ratio of penalised likelihoods "
    f"(normal prior, SD {_PRIOR_SD:g} log-odds)."
)
_FEWEST_CLUSTERS = 15  # Fewer say too little about the variance of their totals.


class Restriction(NamedTuple):
    """The smaller model in the bigger one's coefficients: ``origin`` plus any mix of ``free``, but no ``tested``."""

    origin: np.ndarray
    free: np.ndarray
    tested: np.ndarray

    def rows(self, bigger: FitData) -> np.ndarray:
        """The combinations of the bigger model's coefficients that the smaller one holds."""
        x = bigger.model.x_cells
        return np.linalg.pinv(x @ np.hstack([self.tested, self.free]))[: self.tested.shape[1]] @ x


def at_ceiling(fit: FitData) -> bool:
    """Whether this fit's likelihood cannot be trusted in a ratio."""
    return fit.has("separation") or fit.has("variance")


def is_inflated(fit: FitData) -> bool:
    """Whether the estimates themselves are at variances too large to believe."""
    return fit.has("variance") and bool(of_kind(fit.variance_problems, "variance"))


def ceiling_test(bigger: FitData, restriction: Restriction) -> tuple[float, float, float, str, list[str]]:
    """The chi-square statistic, F's denominator, the p-value, the name of its test, and what must be said of it."""
    fit = bigger.update(engine="native", penalty=_PRIOR_SD)
    rows, origin = restriction.rows(fit), restriction.origin
    null = fit.constrain(rows, rows @ origin)
    if fit.has("convergence") or null.has("convergence"):
        why_not = f"The penalised fit of {fit.formula} did not converge, so it has no test."
        return np.nan, np.nan, np.nan, PENALISED, [_WHY, why_not]
    chisq, (df, units) = max(2 * (fit.objective - null.objective), 0.0), joint_degrees(fit, rows)
    ratio = chisq, df, ratio_p(chisq, len(rows), df, units), PENALISED
    shares = zip(fit.request.uniform_shares, fit.model.groups, strict=True)
    clusters = [(share, group) for share, group in shares if len(group.levels) >= _FEWEST_CLUSTERS]
    if not ((is_inflated(fit) or is_inflated(null)) and clusters and fit.family == "binomial"):
        return *ratio, [_WHY]
    group = max(clusters, key=lambda pair: pair[0])[1]
    held = np.vstack([rows, fit.request.held[0]]) if fit.request.held else rows
    chisq = _score(fit.update(fit.formula.with_random([])).constrain(held, held @ origin), restriction, group)
    score = chisq, np.inf, upper_tail(chisq, len(rows), np.inf), SCORE
    guard = (
        f"Where a variance is implausibly large, a {SCORE} test (by {group.name}), which does not use it, is made as "
        "well, and the larger p is reported."
    )
    return *max(ratio, score, key=lambda test: test[2]), [_WHY, guard]


def _score(null: FitData, restriction: Restriction, group: Group) -> float:
    """Pearson's score test of a logistic regression, corrected by the design effect of the clusters.

    The design effect is the variance of the clusters' totals over that of the single trials. The totals' variance
    alone would be valid too, but it grows with the very errors that show an effect, and so misses many.
    """
    expected, cell, counts = predict(null), null.model.cell, null.request.counts
    root = np.sqrt(np.bincount(cell, counts.trials * expected * (1 - expected)))[:, None]
    free, tested = null.model.x_cells @ restriction.free, null.model.x_cells @ restriction.tested
    tested = tested - free @ np.linalg.lstsq(root * free, root * tested)[0]
    tested = tested @ np.linalg.pinv(square_root((root * tested).T @ (root * tested)), hermitian=True)
    residuals = counts.successes - counts.trials * expected
    squares = np.bincount(cell, counts.successes * (1 - 2 * expected) + counts.trials * expected**2)
    totals = np.column_stack([np.bincount(group.codes, residuals * column[cell]) for column in tested.T])
    score = square_root(tested.T @ (squares[:, None] * tested)) @ totals.sum(axis=0)
    return float(np.square(np.linalg.lstsq(totals.T, score)[0]).sum())


def restrict(bigger: FitData, x: np.ndarray, columns: np.ndarray, shift: np.ndarray) -> Restriction:
    """From rows ``x`` of the bigger model, and the smaller one's free ``columns`` and offset from it on those rows."""
    basis = bigger.request.basis
    inside = np.linalg.lstsq(x @ basis, np.column_stack([shift, columns]))[0]
    free, tested = split_space(inside[:, 1:].T)
    return Restriction(bigger.request.origin + basis @ inside[:, 0], basis @ free, basis @ tested)
