"""The Laplace approximation to a binomial mixed model's likelihood, with its derivatives.

The linear predictor is offset + X'γ + ZΛu, with u standard normal. A point is γ followed by the free entries θ of Λ.
θ has no bounds: a variance of zero is then an ordinary minimum, and nothing sticks to a boundary.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reasonlab.stats.engines.native.blocks import Factorisation
from reasonlab.stats.engines.native.random_part import Triangles
from reasonlab.stats.model.logistic import Binomial, Fitted, Penalty

_LARGE = 600  # Beyond this many dense effects, a factorisation for each coefficient is too slow.
_PROBES = 16


@dataclass(frozen=True, eq=False)
class Objective(Triangles):
    """Minus the log-likelihood, plus a penalty. ``x`` is columns × rows."""

    data: Binomial
    x: np.ndarray
    offset: np.ndarray | float
    penalty: Penalty

    def at(self, point: np.ndarray, u: np.ndarray, tolerance: float, stale: Factorisation | None = None) -> State:
        """Find the conditional modes from ``u``. An old factorisation serves for as long as it converges fast."""
        layout, lambdas = self.layout, self.lambdas(point)
        transposes = [matrix.T for matrix in lambdas]
        fixed = self.offset + point[: len(self.x)] @ self.x
        patience = 0.25 if layout.arrow.border > 300 else 0.01

        def fitted_at(u: np.ndarray) -> Fitted:
            return Fitted(self.data, fixed + layout.z @ layout.apply(lambdas, u))

        fitted, before = fitted_at(u), np.inf
        for _ in range(200):
            score = layout.zt @ fitted.residual
            slope = layout.apply(transposes, score) - u
            if stale is not None:
                step = stale.solve(slope)
                decrement = step @ slope
            if stale is None or not tolerance < decrement < patience * before:
                stale = Factorisation(layout, lambdas, fitted.weight)
                step = stale.solve(slope)
                if (decrement := step @ slope) <= tolerance:
                    return State(self, point, lambdas, u, fitted, stale, score, slope, step)
            before, trial = decrement, fitted_at(u + step)
            if decrement > 1e-3:
                bar = fitted.loss + u @ u / 2
                while not trial.loss + (u + step) @ (u + step) / 2 <= bar and step.any():
                    step = step / 2 * (np.abs(step).max() > 1e-12)
                    trial = fitted_at(u + step)
            u, fitted = u + step, trial
        raise np.linalg.LinAlgError("the conditional modes were not found")


@dataclass(frozen=True, eq=False)
class State:
    """The objective at one point. ``u`` is nearly the mode; the last Newton ``step`` corrects what follows from it."""

    objective: Objective
    point: np.ndarray
    lambdas: list[np.ndarray]
    u: np.ndarray
    fitted: Fitted
    factorisation: Factorisation
    score: np.ndarray  # Z' times the residuals.
    slope: np.ndarray
    step: np.ndarray

    @property
    def gamma(self) -> np.ndarray:
        """The fixed effects' part of the point."""
        return self.point[: self.objective.count]

    @cached_property
    def _by_determinant(self) -> tuple[np.ndarray, list[np.ndarray]]:
        return self.factorisation.derivatives()

    @cached_property
    def _adjoint(self) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """How ½ log det H moves with each row's linear predictor, the same solved for the modes, and by Λ."""
        leverage, by_lambda = self._by_determinant
        by_eta = leverage * self.fitted.weight * (0.5 - self.fitted.mean)
        return by_eta, self.factorisation.solve(self._back(self.objective.layout.zt @ by_eta)), by_lambda

    def _forth(self, vectors: np.ndarray) -> np.ndarray:
        return self.objective.layout.z @ self.objective.layout.apply(self.lambdas, vectors)

    def _back(self, vectors: np.ndarray) -> np.ndarray:
        return self.objective.layout.apply([matrix.T for matrix in self.lambdas], vectors)

    @cached_property
    def value(self) -> float:
        """What is minimised."""
        penalty = self.objective.penalty.value(self.gamma)
        correction = (self._adjoint[1] - self.step / 2) @ self.slope
        return float(
            self.fitted.loss + (self.u @ self.u + self.factorisation.log_determinant) / 2 + penalty + correction
        )

    @cached_property
    def gradient(self) -> np.ndarray:
        """The exact gradient, which counts how the modes and the weights move."""
        objective, layout = self.objective, self.objective.layout
        by_eta, adjoint, by_lambda = self._adjoint
        shift = adjoint - self.step
        total = by_eta - self.fitted.residual - self.fitted.weight * self._forth(shift)
        parts = zip(by_lambda, *map(layout.split, (layout.zt @ total, self.u, self.score, shift)), strict=True)
        by_theta = objective.theta([direct + t @ u.T + s @ v.T for direct, t, u, s, v in parts])
        by_gamma = objective.x @ total + objective.penalty.gradient(self.gamma)
        return np.concatenate([by_gamma, by_theta])

    def modes_after(self, change: np.ndarray) -> np.ndarray:
        """The conditional modes at ``point + change``, to first order and less this state's own last step."""
        objective, layout = self.objective, self.objective.layout
        changes = objective.lambdas(change)
        moved = change[: len(objective.x)] @ objective.x + layout.z @ layout.apply(changes, self.u)
        push = layout.apply([matrix.T for matrix in changes], self.score)
        return self.u + self.factorisation.solve(push - self._back(layout.zt @ (self.fitted.weight * moved)))

    def moved(self, change: np.ndarray, tolerance: float) -> State:
        """The state at ``point + change``."""
        return self.objective.at(self.point + change, self.modes_after(change), tolerance, self.factorisation)

    def information(self) -> np.ndarray:
        """A cheap, positive stand-in for the Hessian: the average information of linear mixed models."""
        objective, layout, count = self.objective, self.objective.layout, len(self.objective.x)
        effects = objective.variates(self.lambdas, self.u, self.score)
        columns = np.concatenate([objective.x, [layout.z @ effect for effect in effects]])
        weighted = columns * self.fitted.weight
        crossed = self._back(np.column_stack([layout.zt @ column for column in weighted]))
        matrix = weighted @ columns.T - crossed.T @ self.factorisation.solve(crossed)
        matrix[:count, :count] += objective.penalty.hessian(self.gamma)
        return objective.curved_at_zero(matrix, self.point, self.gradient)

    @cached_property
    def hessian(self) -> np.ndarray:
        """The gradient's differences. The modes move by their exact derivative, so each costs one factorisation."""
        size = 1e-6
        layout = self.objective.layout
        start = len(self.objective.x) if not layout.dense or layout.arrow.border > _LARGE else 0
        matrix = np.empty((len(self.point),) * 2)
        for at, change in enumerate(size * np.eye(len(self.point))[start:], start):
            moved = self.objective.at(self.point + change, self.modes_after(change), np.inf)
            matrix[at] = (moved.gradient - self.gradient) / size
        if start:
            matrix[:start] = np.hstack([self.fixed_curvature(), matrix[start:, :start].T])
        return (matrix + matrix.T) / 2

    def fixed_curvature(self) -> np.ndarray:
        """The Hessian's block for γ without a new factorisation.

        One small term, tr(H⁻¹ ∂H H⁻¹ ∂H), is a sum over probes. With one grouping factor the levels do not meet, so a
        probe for each of its terms makes that exact. Otherwise it is averaged over fixed random probes.
        """
        objective, layout, weight = self.objective, self.objective.layout, self.fitted.weight
        x, solve = objective.x.T, self.factorisation.solve
        moves = x - self._forth(solve(self._back(layout.zt @ (weight[:, None] * x))))  # Of η, as the modes follow γ.
        skew = weight * (1 - 2 * self.fitted.mean)
        kurtosis = weight * (1 - 6 * self.fitted.mean * (1 - self.fitted.mean))
        bend = self._by_determinant[0] * kurtosis / 2 - skew * self._forth(self._adjoint[1])
        matrix = (x.T * weight) @ moves + (moves.T * bend) @ moves + objective.penalty.hessian(self.gamma)
        if layout.dense:
            noise = np.random.default_rng(0).choice([-1.0, 1.0], (layout.size, _PROBES)) / np.sqrt(_PROBES)
        else:
            noise = np.eye(layout.shapes[0][0]).repeat(layout.shapes[0][1], axis=0)
        probes, pulls = self.factorisation.colour(noise), moves * skew[:, None]
        pushed = np.hstack([self._back(layout.zt @ (pulls * self._forth(probe)[:, None])) for probe in probes.T])
        count = len(objective.x)
        return matrix - pushed.reshape(-1, count).T @ solve(pushed).reshape(-1, count) / 2
