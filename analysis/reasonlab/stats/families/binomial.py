"""Right or wrong, however it is spelt, and counts of successes."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import expit

from reasonlab.errors import ReasonlabError
from reasonlab.files.values import booleans
from reasonlab.stats.families.base import Family, Scale, is_counts, measurements
from reasonlab.stats.formula.expressions import evaluate
from reasonlab.stats.formula.syntax import Node, tree
from reasonlab.stats.model.design import Model, Parameters
from reasonlab.stats.model.logistic import Binomial
from reasonlab.stats.model.separation import Separation, find_separation
from reasonlab.stats.model.variables import factorise


class BinomialFamily(Family):
    """Successes out of trials, with the logit link."""

    name, regression, unit, logistic = "binomial", "logistic regression", "log odds", True
    bambi, brms = "binomial", "binomial"

    def read(self, frame: pd.DataFrame, response: str) -> tuple[np.ndarray, np.ndarray]:
        node = tree(response)
        if is_counts(node):
            successes, failures = (_counts(part, frame) for part in node.parts)
            return successes, successes + failures
        codes, levels = factorise(evaluate(node, frame, {}))
        read = np.empty(len(levels))
        for at, level in enumerate(levels):
            try:
                read[at] = _truth(level)
            except ReasonlabError:
                raise ReasonlabError(
                    f"the outcome {response} is {level!r}, but a binomial outcome is 0/1, true/false, yes/no or "
                    'right/wrong. For counts write cbind(successes, failures); for a rating use family="ordinal", for '
                    'a measurement family="gaussian", and for unordered options family="categorical".',
                    place=f"row {frame.index[np.argmax(codes == at)]}",
                ) from None
        return read[codes], np.ones(len(frame))

    def check(self, model: Model, y: np.ndarray, size: np.ndarray) -> None:
        if not ((y >= 0) & (y <= size) & (y == y.round()) & (size > 0)).all():
            raise ReasonlabError("each outcome must be a count from 0 to the row's number of trials")

    def check_variation(self, y: np.ndarray, size: np.ndarray) -> None:
        if not y.any() or (y == size).all():
            value, where, items = (1, "ceiling", "harder") if y.any() else (0, "floor", "easier")
            raise ReasonlabError(
                f"every outcome is {value} ({size.sum():,.0f} trials): performance is at {where}, so no model can say "
                f"what affects it. Report the accuracy with its interval, or use {items} items."
            )

    def own_parameters(self, y: np.ndarray) -> int:
        return 0

    def separation(self, model: Model, y: np.ndarray, cells: Binomial, basis: np.ndarray) -> Separation | None:
        return find_separation(cells, model.x_cells @ basis)

    def mean(self, eta: np.ndarray, parameters: Parameters) -> np.ndarray:
        return expit(eta)

    def scale(self, response: str, parameters: Parameters) -> Scale:
        return Scale.of_shares("accuracy")

    def draw(
        self, random: np.random.Generator, eta: np.ndarray, size: np.ndarray, parameters: Parameters
    ) -> np.ndarray:
        if np.all(size == 1):
            return (random.random(len(eta)) < expit(eta)).astype(float)
        return random.binomial(size.astype(np.int64), expit(eta)).astype(float)


@lru_cache(maxsize=256)
def _truth(spelling: str) -> float:
    """As the loader reads it. That takes a tenth of a small fit's time, so each spelling is read once."""
    return float(booleans(pd.Series([spelling], dtype="str")).to_numpy(float)[0])


def _counts(node: Node, frame: pd.DataFrame) -> np.ndarray:
    values = measurements(node, frame)
    if (bad := (values < 0) | (np.abs(values - values.round()) > 1e-8)).any():
        cause = f"{node} is {values[bad][0]:g}, but cbind takes counts: cbind(successes, failures)"
        raise ReasonlabError(cause, place=f"row {frame.index[np.argmax(bad)]}")
    return values.round()
