"""Logistic mixed models by the Laplace approximation, or by quadrature."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from reasonlab.notes import Note
from reasonlab.stats.engines.base import FAR, Effects, Request, VarianceError, one_thread
from reasonlab.stats.engines.native.laplace import Objective, State
from reasonlab.stats.engines.native.optimise import descend, lower_far_out, snap, verify
from reasonlab.stats.engines.native.quadrature import LARGEST_SD, Integral
from reasonlab.stats.engines.native.random_part import Projection, RandomPart, error_directions, random_part
from reasonlab.stats.model.design import Parameters
from reasonlab.stats.model.logistic import Binomial, Iterate, Penalty, newton
from reasonlab.stats.problems.variances import IMPLAUSIBLE_SD, SECOND_MAXIMUM, not_converged


class BinomialSolution:
    """The maximum of the likelihood. Under separation that is its limit, in which the separated cells drop out.

    From a ``start`` the search is short and the Hessian waits until it is asked for. Without one, the Hessian must
    confirm the maximum.
    """

    def __init__(self, request: Request, start: Parameters | None = None):
        self.request, self.problems = request, list[Note]()
        self._mixed = bool(request.model.groups) and request.live.any()
        if self._mixed:
            converged, value, covariances = self._fit_mixed(start)
        else:
            plain = self._fit_plain(1e-16)
            converged, value = plain.decrement < 1e-9, plain.value
            self._point, self._hessian = plain.gamma, plain.hessian
            covariances = [np.zeros((len(group.names),) * 2) for group in request.model.groups]
        gamma = self._point[: self._basis.shape[1]]
        penalty = self._penalty()
        self.loglik = float(self._constant() - value + gamma @ (penalty.precision @ gamma / 2 + penalty.pull))
        self.parameters = self._parameters(self._basis @ gamma, covariances)
        if not converged:
            self.problems.append(not_converged("the likelihood was still rising"))

    @cached_property
    def _basis(self) -> np.ndarray:
        """From γ to the coefficients."""
        return self.request.finite_basis

    def _constant(self) -> float:
        return self.request.counts.constant()

    def _parameters(self, moved: np.ndarray, covariances: list[np.ndarray]) -> Parameters:
        return Parameters(self.request.pushed_out(self.request.origin + moved), covariances)

    def _penalty(self) -> Penalty:
        basis = self._basis[: len(self.request.origin)]
        weighted = basis.T @ self.request.precision
        return Penalty(weighted @ basis, weighted @ self.request.origin)

    def _iterates(self) -> Iterator[Iterate]:
        request, x = self.request, self.request.model.x_cells
        cells = Binomial(request.cells.successes * request.live, request.cells.trials * request.live)
        return newton(cells, (x @ self._basis).T, x @ request.origin, self._penalty())

    def _fit_plain(self, tolerance: float) -> Iterate:
        for iterate in self._iterates():
            if iterate.decrement < tolerance:
                break
        return iterate

    def _random(self) -> RandomPart:
        return random_part(self.request.model)

    def _objective(self, random: RandomPart) -> Objective:
        request, model = self.request, self.request.model
        cell, data = model.cell[model.collapsed[1]], request.live_counts.summed(model.collapsed[0])
        offset = 0.0 if request.held is None else (model.x_cells @ request.origin)[cell]
        x = (self._basis.T @ model.x_cells.T).take(cell, axis=1)
        return Objective(random.layout, random.masks, len(x), data, x, offset, self._penalty())

    def _first_gamma(self, start: Parameters | None) -> np.ndarray:
        request = self.request
        eta = None if start is None or request.separation else request.model.x_cells @ (start.beta - request.origin)
        if eta is None or np.abs(eta).max() >= FAR / 2:
            return self._fit_plain(1e-2).gamma
        return (request.model.x_cells @ self._basis).T @ eta / len(eta)

    def _fit_mixed(self, start: Parameters | None) -> tuple[bool, float, list[np.ndarray]]:
        random = self._random()
        objective = self._objective(random)
        point = np.concatenate([self._first_gamma(start), objective.theta(random.lambdas(start))])
        if self.request.quadrature:
            return self._integrate(random, Integral(objective, point))
        state, converged = descend(objective.at(point, np.zeros(random.layout.size), 1e-3))
        state = snap(state)
        if start is None or not converged:
            state, converged = verify(state)
            if start is None and max(self.request.uniform_shares) >= 1 / 3 and lower_far_out(state, IMPLAUSIBLE_SD):
                self.problems.append(SECOND_MAXIMUM)
            self._hessian = state.hessian
        self._point, self._modes = state.point, state.u + state.step
        return converged, state.value, random.covariances(state.lambdas)

    def _integrate(self, random: RandomPart, state: Integral) -> tuple[bool, float, list[np.ndarray]]:
        def is_out(trial: Integral) -> bool:
            return bool(abs(trial.point[-1]) > LARGEST_SD)

        state, converged = descend(state, until=is_out)
        state, converged = (state, False) if is_out(state) else verify(snap(state))
        self._point, self._hessian, self._modes = state.point, state.hessian, np.zeros(random.layout.size)
        return converged, state.value, random.covariances(state.objective.lambdas(state.point))

    def _optimum(self, random: RandomPart) -> State:
        """The state is rebuilt when needed, since its factorisation is too large to keep with every fit."""
        return self._objective(random).at(self._point, self._modes, 1e-12)

    @cached_property
    def _hessian(self) -> np.ndarray:
        return self._optimum(self._random()).hessian

    @cached_property
    def vcov(self) -> np.ndarray:
        """From the full Hessian, so that uncertainty about the variances counts; NaN if that is no maximum."""
        count = self._basis.shape[1]
        with one_thread():
            hessian = self._hessian
            cross = hessian[:count, count:] @ error_directions(hessian[count:, count:], self._point[count:])
            information = hessian[:count, :count] - cross @ cross.T
            if np.linalg.eigvalsh(information).min(initial=1) <= 0:
                return np.full((len(self._basis),) * 2, np.nan)
            return self._basis @ np.linalg.solve(information, self._basis.T)

    @cached_property
    def variance_error(self) -> VarianceError | None:
        """From the linear mixed model that has this fit's weights."""
        if not self._mixed:
            return None
        count, basis = self._basis.shape[1], self._basis
        with one_thread():
            state, hessian = self._optimum(self._random()), self._hessian
            projection = Projection(state.factorisation, state.objective.x, state.fitted.weight)
            vcov = np.linalg.pinv(projection.gram + state.objective.penalty.hessian(state.gamma), hermitian=True)
            cross = hessian[:count, count:]
            curvature = hessian[count:, count:] - cross.T @ np.linalg.lstsq(hessian[:count, :count], cross)[0]
            directions = error_directions(curvature, self._point[count:])
            relative = -vcov @ np.tensordot(directions.T, projection.changes(state.objective.masks), 1)
            shifts = np.trace(relative, axis1=1, axis2=2) / 2
            return VarianceError(basis @ vcov @ basis.T, basis @ relative @ vcov @ basis.T, shifts)

    @cached_property
    def effects(self) -> Effects:
        """The conditional modes, and their SDs given the other estimates."""
        if not self._mixed:
            zeros = [np.zeros((len(group.levels), len(group.names))) for group in self.request.model.groups]
            return Effects(zeros, zeros)
        with one_thread():
            random = self._random()
            state = self._optimum(random)
            return random.effects(state.factorisation, state.u)
