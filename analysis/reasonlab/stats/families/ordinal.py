"""Ratings and partial credit: the cumulative logit model.

A trial in a category passes the threshold below it and misses the one above. Its likelihood is that of those two
logistic trials, times a term in the gap between the thresholds alone. So the binomial machinery fits it exactly.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from reasonlab.errors import ReasonlabError
from reasonlab.stats.families.base import Family, Scale, is_counts, measurements, outcome_name, plain_outcome
from reasonlab.stats.formula.expressions import evaluate
from reasonlab.stats.model.design import Model, Parameters
from reasonlab.stats.model.logistic import Binomial
from reasonlab.stats.model.separation import Separation, find_separation
from reasonlab.stats.model.variables import level_name

MOST_CATEGORIES = 50


class Ordinal(Family):
    """Ordered categories with proportional odds."""

    name, regression, unit, logistic = "ordinal", "ordinal (cumulative logit) regression", "log odds", True
    bambi, brms = "cumulative", "cumulative"
    penalty_is_optional = False

    def read(self, frame: pd.DataFrame, response: str) -> tuple[np.ndarray, np.ndarray]:
        node = plain_outcome(response)
        if not is_counts(node) and (words := _words(values := evaluate(node, frame, {}))):
            return pd.Index(words).get_indexer(values) + 1.0, np.ones(len(frame))
        try:
            return measurements(node, frame).round(12), np.ones(len(frame))
        except ReasonlabError as error:
            remedy = (
                "For words, give their order: pd.Categorical(column, categories, ordered=True). "
                'If they have none, use family="categorical" with engine="bayes".'
            )
            raise ReasonlabError(f"{error.cause}. {remedy}", place=error.place) from None

    def check(self, model: Model, y: np.ndarray, size: np.ndarray) -> None:
        self.check_variation(y, size)
        if not model.formula.intercept:
            raise ReasonlabError("an ordinal model's thresholds are its intercept, so take the 0 or − 1 out")
        if (count := len(np.unique(y))) > MOST_CATEGORIES:
            raise ReasonlabError(
                f"the outcome has {count:,} values, and an ordinal one has up to {MOST_CATEGORIES}. "
                'Use family="gaussian", or round it.'
            )

    def own_parameters(self, y: np.ndarray) -> int:
        return len(np.unique(y)) - 2

    def counts(self, y: np.ndarray, size: np.ndarray) -> Binomial:
        return Binomial((y - y.min()) / np.ptp(y) * size, size)

    def separation(self, model: Model, y: np.ndarray, cells: Binomial, basis: np.ndarray) -> Separation | None:
        cell, cut, data = threshold_trials(model.cell, y, np.ones(len(y)))
        found = find_separation(data, np.hstack([(model.x_cells @ basis)[cell], -cut_basis(cut.max() + 1)[cut]]))
        if found is None:
            return None
        side = (cells.successes == cells.trials).astype(float) - (cells.successes == 0)
        return replace(found, side=side * (np.bincount(cell, found.side) != 0))

    def thresholds(self, model: Model, parameters: Parameters) -> list[str]:
        node = plain_outcome(model.formula.response)
        words = _words(model.frame[node.value]) if node.kind == "name" and node.value in model.frame else []
        names = [str(words[int(score) - 1]) if words else level_name(round(score, 6)) for score in parameters.scores]
        return [f"{low}|{high}" for low, high in zip(names, names[1:], strict=False)]

    def mean(self, eta: np.ndarray, parameters: Parameters) -> np.ndarray:
        return parameters.scores[0] + expit(eta[..., None] - parameters.cuts) @ np.diff(parameters.scores)

    def scale(self, response: str, parameters: Parameters) -> Scale:
        def by_cuts(eta: np.ndarray) -> np.ndarray:
            above = expit(eta[:, None] - parameters.cuts)
            return -above * (1 - above) * np.diff(parameters.scores)

        return Scale(
            outcome_name(str(plain_outcome(response))),
            lambda eta: self.mean(eta, parameters),
            lambda eta: -by_cuts(eta).sum(axis=1),
            span=float(np.ptp(parameters.scores)),
            by_cuts=by_cuts,
        )

    def draw(
        self, random: np.random.Generator, eta: np.ndarray, size: np.ndarray, parameters: Parameters
    ) -> np.ndarray:
        return parameters.scores[np.searchsorted(parameters.cuts, random.logistic(eta))]


def _words(values: pd.Series) -> list[object]:
    """An ordered categorical's categories, which are scored 1, 2, …; none if they are rising numbers."""
    if not isinstance(values.dtype, pd.CategoricalDtype) or not values.dtype.ordered:
        return []
    categories = values.dtype.categories
    return [] if categories.dtype.kind in "iuf" and categories.is_monotonic_increasing else list(categories)


def threshold_trials(codes: np.ndarray, y: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, Binomial]:
    """The logistic trials, added up for each of the rows' ``codes`` at each threshold: code, threshold, counts."""
    scores, rank = np.unique(y, return_inverse=True)
    cuts = len(scores) - 1
    passed, missed = rank > 0, rank < cuts
    keys = np.concatenate([(codes * cuts + rank - 1)[passed], (codes * cuts + rank)[missed]])
    distinct, row = np.unique(keys, return_inverse=True)
    data = Binomial(np.concatenate([size[passed], 0 * size[missed]]), np.concatenate([size[passed], size[missed]]))
    return distinct // cuts, distinct % cuts, data.summed(row)


def cut_basis(cuts: int) -> np.ndarray:
    """Orthogonal columns, each with a mean square of 1, for cuts that add up to zero."""
    return np.linalg.qr(np.ones((cuts, 1)), mode="complete")[0][:, 1:] * np.sqrt(cuts)
