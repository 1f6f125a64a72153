"""What an engine is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from reasonlab.notes import Note
from reasonlab.stats.families.base import Family
from reasonlab.stats.model import prior
from reasonlab.stats.model.design import Model, Parameters
from reasonlab.stats.model.logistic import Binomial
from reasonlab.stats.model.matrices import split_space
from reasonlab.stats.model.separation import Separation

FAR = 30.0  # The log-odds that stand in for infinity in a separated cell.


@cache
def _threads() -> Any:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS adds in another order with more threads. On one, a result has the same bytes wherever it is run."""
    with _threads().limit(limits=1, user_api="blas"):
        yield


@dataclass(frozen=True, eq=False)
class Request:
    """A model with an outcome. ``penalty`` is a prior's SD, "auto" or None; ``held`` is (L, v), for Lβ = v.

    Engines work on γ, where β = ``origin`` + ``basis`` γ. That takes the held combinations out, and makes the columns
    orthonormal so that the result does not depend on a covariate's unit.
    """

    model: Model
    family: Family
    y: np.ndarray
    size: np.ndarray
    penalty: float | str | None = None
    held: tuple[np.ndarray, np.ndarray] | None = None
    engine: str = "native"
    optimizer: str | None = None
    test: str = "t"
    quadrature: bool = False
    sampler: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def counts(self) -> Binomial:
        """Each row's trials and their part at the top of the scale, as much as they count."""
        counts = self.family.counts(self.y, self.size)
        return Binomial(counts.successes * self.model.weights, counts.trials * self.model.weights)

    @cached_property
    def cells(self) -> Binomial:
        """The outcome, added up within the model's cells."""
        return self.counts.summed(self.model.cell)

    @cached_property
    def basis(self) -> np.ndarray:
        """The directions in which β is free."""
        whitening = self.model.whitening
        if self.held is None:
            return whitening
        rows = self.held[0] @ whitening
        return whitening @ split_space(rows / np.linalg.norm(rows, axis=1, keepdims=True))[1]

    @cached_property
    def origin(self) -> np.ndarray:
        """One β that has the held values."""
        whitening = self.model.whitening
        if self.held is None:
            return np.zeros(len(whitening))
        return whitening @ np.linalg.lstsq(self.held[0] @ whitening, self.held[1])[0]

    @cached_property
    def separation(self) -> Separation | None:
        """The separated cells, if any, in terms of γ."""
        return self.family.separation(self.model, self.y, self.cells, self.basis)

    @cached_property
    def prior_sd(self) -> float | None:
        """The penalty that is in force. A Bayesian fit always has one."""
        if self.engine == "bayes":
            return self.penalty if isinstance(self.penalty, float) else prior.DEFAULT_SD
        if isinstance(self.penalty, str):
            return prior.DEFAULT_SD if self.separation else None
        return self.penalty

    @cached_property
    def precision(self) -> np.ndarray:
        """The prior's precision for β; zero without a penalty."""
        if self.prior_sd is None:
            return np.zeros((len(self.origin),) * 2)
        return prior.precision(self.model, self.prior_sd, self.cells.trials)

    @property
    def unbounded(self) -> Separation | None:
        """The separation, unless a penalty keeps the estimates finite."""
        return self.separation if self.prior_sd is None else None

    @property
    def live(self) -> np.ndarray:
        """The cells that bear on the estimates. In the likelihood's limit, separated cells drop out."""
        return self.unbounded.side == 0 if self.unbounded else np.ones(len(self.model.x_cells), dtype=bool)

    @property
    def live_counts(self) -> Binomial:
        """`counts`, with none outside the live cells."""
        live = self.live[self.model.cell]
        return Binomial(self.counts.successes * live, self.counts.trials * live)

    @property
    def finite_basis(self) -> np.ndarray:
        """The directions of ``basis`` that the live cells determine."""
        return self.basis @ self.unbounded.seen if self.unbounded else self.basis

    @cached_property
    def uniform_shares(self) -> list[float]:
        """For each grouping factor, the share of its levels whose live trials are all right or all wrong."""
        totals = [self.live_counts.summed(group.codes) for group in self.model.groups]
        return [float(np.mean((total.successes == 0) | (total.successes == total.trials))) for total in totals]

    def pushed_out(self, beta: np.ndarray) -> np.ndarray:
        """From estimates for the live cells, finite coefficients that also predict the separated ones."""
        if not self.unbounded:
            return beta
        direction = self.basis @ self.unbounded.direction
        rows = (self.unbounded.side[:, None] * self.model.x_cells)[~self.live]
        return beta + direction * ((FAR - rows @ beta) / (rows @ direction)).max()


@dataclass(frozen=True, eq=False)
class Effects:
    """Conditional modes and their standard deviations: for each grouping factor, levels × terms."""

    modes: list[np.ndarray] = field(default_factory=list)
    sds: list[np.ndarray] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class VarianceError:
    """How the fixed effects' covariance ``vcov`` depends on variances that are only estimated.

    Each of ``changes`` is its change when they move by one standard error in an independent direction. ``shifts`` say
    how far along each direction REML would move them; maximum likelihood leaves them that much too small.
    """

    vcov: np.ndarray
    changes: np.ndarray
    shifts: np.ndarray


class Solution(Protocol):
    """An engine's estimates. What costs time may be computed on first use."""

    parameters: Parameters
    problems: list[Note]

    @property
    def loglik(self) -> float:
        """The log-likelihood, without any penalty."""

    @property
    def vcov(self) -> np.ndarray:
        """The covariance of the fixed effects, followed by any cuts."""

    @property
    def effects(self) -> Effects:
        """The random effects."""

    @property
    def variance_error(self) -> VarianceError | None:
        """None if no variance was estimated."""
