"""The likelihood of a logistic model with one random effect, integrated on a grid and not approximated.

Where most levels are all right or all wrong, their effects' posteriors are cut off on one side and far from normal.
The Laplace approximation then favours huge variances. The trapezoid rule converges exponentially on such smooth
integrands, so an even grid that resolves the narrowest posterior is exact to rounding.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from reasonlab.stats.engines.native.laplace import Objective
from reasonlab.stats.model.matrices import distinct_rows

LARGEST_SD = 25.0  # The search stops here. No data can tell it from an infinite one.
_REACH, _WIDEST_STEP = 8.0, 0.4  # In the effect's own SDs.
_VALUES_AT_ONCE = 2_000_000


class Patterns:
    """The rows of one level of each kind. Levels with the same trials and outcomes have the same integral."""

    def __init__(self, objective: Objective):
        data, z, level = objective.data, objective.layout.z.data, objective.layout.z.indices
        offset = np.broadcast_to(objective.offset, len(z))
        kinds = distinct_rows([*objective.x, z, offset, data.successes, data.trials], len(z))[0]
        order, found = np.lexsort([kinds, level]), dict[bytes, list[np.ndarray]]()
        for own in np.split(order, np.flatnonzero(np.diff(level[order])) + 1):
            found.setdefault(kinds[own].tobytes(), []).append(own)
        rows = np.concatenate([alike[0] for alike in found.values()])
        self.counts = np.array([len(alike) for alike in found.values()])
        self.level = np.repeat(np.arange(len(found)), [len(alike[0]) for alike in found.values()])
        self.sum = sparse.csr_array((np.ones(len(rows)), (self.level, np.arange(len(rows)))))
        self.x, self.z, self.offset = objective.x[:, rows], z[rows], offset[rows]
        self.successes, self.trials = data.successes[rows, None], data.trials[rows, None]
        self.sum_by_column = sparse.vstack([self.sum * column for column in (*self.x, self.z)], format="csr")
        self.most_information = (self.sum @ (data.trials * z**2)[rows]).max() / 4


class Integral:
    """Minus the log-likelihood, plus a penalty, at one point: γ, and then the effect's SD."""

    def __init__(self, objective: Objective, point: np.ndarray, patterns: Patterns | None = None):
        self.objective, self.point = objective, point
        self._rows = rows = patterns or Patterns(objective)
        narrowest = 1 / np.sqrt(1 + point[-1] ** 2 * rows.most_information)
        self._nodes = np.linspace(-_REACH, _REACH, 2 * int(_REACH / min(_WIDEST_STEP, 0.9 * narrowest)) + 3)
        logs = [rows.sum @ (rows.successes * eta - rows.trials * np.logaddexp(0, eta)) for _, eta in self._parts()]
        density = -(self._nodes**2) / 2
        joint = np.hstack(logs) + density - np.log(np.exp(density).sum())
        top = joint.max(axis=1, keepdims=True)
        totals = (heights := np.exp(joint - top)).sum(axis=1, keepdims=True)
        self._posterior = heights / totals
        self.value = objective.penalty.value(point[:-1]) - float(rows.counts @ (top + np.log(totals))[:, 0])

    def _parts(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Some of the nodes at a time, with each row's linear predictor at each."""
        rows = self._rows
        fixed = rows.offset + self.point[:-1] @ rows.x
        step = max(1, _VALUES_AT_ONCE // max(rows.sum_by_column.shape))
        for part in (slice(start, start + step) for start in range(0, len(self._nodes), step)):
            yield part, fixed[:, None] + np.outer(self.point[-1] * rows.z, self._nodes[part])

    @cached_property
    def _derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Each level's expected score, and Louis's formula: the expected curvature less the score's variance."""
        rows, size, penalty = self._rows, len(self.point), self.objective.penalty
        scores, hessian = np.zeros((size, len(rows.counts))), np.zeros((size, size))
        for part, eta in self._parts():
            mean, nodes, mass = expit(eta), self._nodes[part], self._posterior[:, part] * rows.counts[:, None]
            residuals = rows.successes - rows.trials * mean
            each = (rows.sum_by_column @ residuals).reshape(size, *mass.shape)
            each[-1] *= nodes
            weighted = each * mass
            scores += weighted.sum(axis=2)
            hessian -= weighted.reshape(size, -1) @ each.reshape(size, -1).T
            weights = rows.trials * mean * (1 - mean) * mass[rows.level]
            cross = rows.x @ (rows.z * (weights @ nodes))
            hessian[:-1] += np.column_stack([(rows.x * weights.sum(axis=1)) @ rows.x.T, cross])
            hessian[-1] += np.append(cross, rows.z**2 @ weights @ nodes**2)
        hessian += (scores / rows.counts) @ scores.T
        hessian[:-1, :-1] += penalty.hessian(self.point[:-1])
        return np.append(penalty.gradient(self.point[:-1]), 0) - scores.sum(axis=1), hessian

    @property
    def gradient(self) -> np.ndarray:
        """The exact gradient."""
        return self._derivatives[0]

    @property
    def hessian(self) -> np.ndarray:
        """The exact Hessian."""
        return self._derivatives[1]

    def information(self) -> np.ndarray:
        """The Hessian, which costs no more than the gradient."""
        return self.hessian

    def moved(self, change: np.ndarray, tolerance: float = 0.0) -> Integral:
        """The integral at ``point + change``, which is exact at any tolerance."""
        return Integral(self.objective, self.point + change, self._rows)
