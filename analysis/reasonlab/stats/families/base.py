"""What a family of outcomes supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from reasonlab.errors import ReasonlabError
from reasonlab.seeds import derive
from reasonlab.stats.formula.expressions import FACTOR
from reasonlab.stats.formula.syntax import Node, tree
from reasonlab.stats.model.design import Model, Parameters, square_root
from reasonlab.stats.model.logistic import Binomial
from reasonlab.stats.model.separation import Separation
from reasonlab.stats.model.variables import Variable

Curve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Scale:
    """The outcome's own units: its ``value`` at a linear predictor, and the ``slope`` there.

    A difference of d in the linear predictor is a ratio of ``base`` ** d, where there is a base.
    """

    name: str
    value: Curve
    slope: Curve
    base: float | None = None
    span: float = np.inf  # The largest possible difference.
    by_cuts: Curve | None = None

    @classmethod
    def of_shares(cls, name: str) -> Scale:
        """From 0 to 1, by the logit link."""
        return cls(name, expit, lambda eta: expit(eta) * expit(-eta), span=1)


class Family(ABC):
    """A kind of outcome. A ``logistic`` one is in log odds: it can separate, and takes a penalty.

    An ``unordered`` one has a set of coefficients for each of the outcome's options.

    ``bambi`` and ``brms`` are its names there, and ``own`` is bambi's for its residual SD or its precision.
    """

    name: str
    regression: str
    bambi: str
    brms: str
    own = ""
    unit = ""
    logistic = False
    unordered = False
    penalty_is_optional = True
    engines: tuple[str, ...] = ("native", "lme4", "bayes")

    def read(self, frame: pd.DataFrame, response: str) -> tuple[np.ndarray, np.ndarray]:
        """Each row's outcome as a number, and its number of trials."""
        return measurements(tree(response), frame), np.ones(len(frame))

    def check(self, model: Model, y: np.ndarray, size: np.ndarray) -> None:
        """Refuse an outcome that this family cannot have."""
        return

    def check_variation(self, y: np.ndarray, size: np.ndarray) -> None:
        """Refuse an outcome that leaves nothing to explain."""
        if np.ptp(y) == 0:
            raise ReasonlabError(f"every outcome is {y[0]:g}, so no model can say what affects it")

    def own_parameters(self, y: np.ndarray) -> int:
        """How many parameters there are beside the fixed and random effects."""
        return 1

    def counts(self, y: np.ndarray, size: np.ndarray) -> Binomial:
        """For a logistic family, each row as trials and the part of them that is at the top of the scale."""
        return Binomial(y, size)

    def separation(self, model: Model, y: np.ndarray, cells: Binomial, basis: np.ndarray) -> Separation | None:
        """The cells that the free directions ``basis`` can predict perfectly."""
        return None

    def thresholds(self, model: Model, parameters: Parameters) -> list[str]:
        """The names of the coefficients that take the intercept's place."""
        return []

    @abstractmethod
    def mean(self, eta: np.ndarray, parameters: Parameters) -> np.ndarray:
        """The expected outcome of one trial."""

    @abstractmethod
    def scale(self, response: str, parameters: Parameters) -> Scale | None:
        """The outcome's own units, unless the coefficients are in them."""

    @abstractmethod
    def draw(
        self, random: np.random.Generator, eta: np.ndarray, size: np.ndarray, parameters: Parameters
    ) -> np.ndarray:
        """An outcome at each linear predictor."""

    def simulate(
        self, model: Model, parameters: Parameters, seed: int, size: np.ndarray, effects: list[np.ndarray] | None = None
    ) -> np.ndarray:
        """An outcome for each row, with new random effects unless ``effects`` are given. Pooled repeats share one."""
        random = np.random.default_rng(derive(seed, "simulate"))
        if effects is None:
            effects = [
                random.standard_normal((len(group.levels), len(group.names))) @ square_root(covariance)
                for group, covariance in zip(model.groups, parameters.covariances, strict=True)
            ]
        trial, firsts = model.trials
        return self.draw(random, model.linear(parameters.beta, effects), size, parameters)[firsts[trial]]


def is_counts(node: Node) -> bool:
    """Whether the left of a formula is ``cbind(successes, failures)``."""
    return node.kind == "call" and node.value == "cbind"


def measurements(node: Node, frame: pd.DataFrame) -> np.ndarray:
    """An outcome that must be a finite number."""
    if is_counts(node):
        raise ReasonlabError('cbind counts need family="binomial"')
    if node.kind == "call" and node.value in FACTOR:
        raise ReasonlabError(f"the outcome {node} must be a number, not a factor")
    return Variable(str(node), (), None).values(frame)


def plain_outcome(response: str) -> Node:
    """R's users write factor(rating)."""
    node = tree(response)
    return node.parts[0] if node.kind == "call" and node.value in FACTOR else node


def outcome_name(response: str) -> str:
    """A plain column without its backticks, and anything else as it is written."""
    node = tree(response)
    return node.value if node.kind == "name" else response
