"""Minimising an objective: quasi-Newton steps, then a check against the true curvature."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from reasonlab.stats.engines.native.laplace import State
from reasonlab.stats.engines.native.quadrature import Integral
from reasonlab.stats.engines.native.reml import ProfileState

S = TypeVar("S", State, ProfileState, Integral)

# Of the Newton decrement, which is the squared distance from the optimum in standard errors.
TOLERANCE = 1e-9
ACCEPTABLE = 1e-5
_HOPELESS = 100  # In log-likelihood. A second maximum shows itself in the first steps, or within tens of the first.


def _positive_inverse(curvature: np.ndarray, floor: float) -> np.ndarray:
    sizes, directions = np.linalg.eigh(curvature)
    return (directions / np.maximum(np.abs(sizes), floor)) @ directions.T


def _search(state: S, step: np.ndarray) -> S | None:
    """The first of step, step/2, … that goes down by enough; None if none does."""
    count = state.objective.count
    reach = np.where(np.arange(len(step)) < count, 2 + np.abs(state.point), 0.5 + np.abs(state.point) / 2)
    step = step / max(1.0, float(np.abs(step / reach).max()))
    rounding = 1e-14 * (100 + abs(state.value))
    for _ in range(25):
        expected = -float(state.gradient @ step)
        try:
            trial = state.moved(step, min(max(1e-4 * expected, 1e-13), 1e-3))
            if trial.value <= state.value - 1e-4 * expected + rounding:
                return trial
        except np.linalg.LinAlgError:
            pass  # Too far out for the arithmetic; a shorter step will do.
        step = step / 2
    return None


def descend(state: S, curvature: np.ndarray | None = None, until: Callable[[S], bool] | None = None) -> tuple[S, bool]:
    """BFGS from the average information, which is renewed while steps are long. Returns whether it converged."""
    inverse = _positive_inverse(state.information() if curvature is None else curvature, 1e-2)
    renewals, fresh = 3, True
    for _ in range(200 + 20 * len(state.point)):
        step = -inverse @ state.gradient
        decrement = -float(state.gradient @ step)
        if decrement < TOLERANCE or (until and until(state)):
            return state, True
        if (trial := _search(state, step)) is None:
            if fresh:
                return state, decrement < ACCEPTABLE
            # The value may have been too rough to compare with.
            state = state.moved(0 * step, 1e-13)
            inverse, fresh = _positive_inverse(state.information(), 1e-2), True
            continue
        moved, change, state = trial.point - state.point, trial.gradient - state.gradient, trial
        fresh = renewals > 0 and decrement > 2 and curvature is None
        if fresh:
            inverse, renewals = _positive_inverse(state.information(), 1e-2), renewals - 1
        elif (bend := float(moved @ change)) > 1e-10 * np.linalg.norm(moved) * np.linalg.norm(change):
            turn = np.eye(len(moved)) - np.outer(moved, change) / bend
            inverse = turn @ inverse @ turn.T + np.outer(moved, moved) / bend
        else:  # No upward bend along this step, so the next may be longer.
            inverse = inverse + 2 * np.outer(step, step) / decrement
    return state, False


def snap(state: S) -> S:
    """Set standard deviations that have come near zero to zero, unless that costs likelihood."""
    objective = state.objective
    for bar in (3e-2, 1e-3):
        small = (np.abs(state.point) < bar) & (np.arange(len(state.point)) >= objective.count)
        if state.point[objective.diagonal][small[objective.diagonal]].any():
            trial = state.moved(-state.point * small, 1e-13)
            if trial.value <= state.value + 1e-7:
                return trial
    return state


def verify(state: S) -> tuple[S, bool]:
    """Go on until the true Hessian confirms a minimum, leaving any saddle on the way. Returns whether it does."""
    for _ in range(6):
        sizes, directions = np.linalg.eigh(state.hessian)
        decrement = float(state.gradient @ _positive_inverse(state.hessian, 1e-4) @ state.gradient)
        start = state
        if sizes[0] < -1e-4:
            for length in (0.3, -0.3, 0.03, -0.03):
                trial = _along(state, length * directions[:, 0])
                start = trial if trial.value < start.value else start
        if start.value > state.value - 1e-7 and decrement < 100 * TOLERANCE:
            return state, True
        state = snap(descend(start, state.hessian if start is state else None)[0])
    decrement = float(state.gradient @ _positive_inverse(state.hessian, 1e-4) @ state.gradient)
    return state, decrement < ACCEPTABLE and np.linalg.eigvalsh(state.hessian)[0] > -1e-2


def lower_far_out(state: State, bound: float) -> bool:
    """Whether a minimum with SDs within ``bound`` is beaten on the way down from very large ones."""
    objective, count = state.objective, state.objective.count

    def within(trial: State) -> bool:
        return all(np.linalg.norm(matrix) <= bound for matrix in trial.lambdas)

    def lower(trial: State) -> bool:
        return trial.value < state.value - 5e-4

    if not within(state):
        return False
    far = np.concatenate([8 * state.point[:count], objective.theta([30 * np.eye(len(m)) for m in objective.masks])])
    try:
        start = objective.at(far, np.zeros(len(state.u)), 1e-3)
        steps = itertools.count()

        def settled(trial: State) -> bool:
            gap = trial.value - state.value
            hopeless = next(steps) >= 2 and gap > max(_HOPELESS, (start.value - state.value) / 2)
            return hopeless or within(trial) or lower(trial)

        found = descend(start, until=settled)[0]
        return found.value < state.value + 1 and lower(found.moved(0 * far, 1e-13))
    except np.linalg.LinAlgError:
        return False


def _along(state: S, step: np.ndarray) -> S:
    try:
        return state.moved(step, 1e-12)
    except np.linalg.LinAlgError:
        return state
