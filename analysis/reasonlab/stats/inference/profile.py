"""Tests and intervals from the profile likelihood, which stand in for Wald's where there are few errors.

The likelihood of a log odds that rests on a handful of errors is far from a parabola. Wald's test then rejects
about 1% of true nulls, and misses real effects.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.degrees import as_wald, critical, joint_degrees, ratio_p
from reasonlab.stats.inference.estimates import Estimates, JointTest, estimates_of, joint_test

_MOST_DOUBLINGS = 7


def _ratio(fit: FitData, rows: np.ndarray, value: float) -> float:
    """The likelihood ratio against these combinations all having ``value``."""
    return max(2 * (fit.objective - fit.constrain(rows, np.full(len(rows), value)).objective), 0.0)


class Profile:
    """The likelihood along one combination of the coefficients, with everything else fitted again."""

    def __init__(self, fit: FitData, row: np.ndarray) -> None:
        self.fit, self.row = fit, row[None]
        self.centre, (self.df, self.units) = float(row @ fit.beta), joint_degrees(fit, self.row)

    def root(self, value: float) -> float:
        """The signed root of the likelihood ratio against ``value``."""
        chisq = 0.0 if value == self.centre else _ratio(self.fit, self.row, value)
        return float(np.sign(self.centre - value) * np.sqrt(chisq))

    def statistic(self, value: float) -> float:
        """`root`, on the scale of t."""
        root = self.root(value)
        return float(np.sign(root) * np.sqrt(as_wald(root**2, self.units)))

    def limits(self, level: float) -> tuple[float, float]:
        """Where the deviance has risen by as much as the likelihood-ratio test allows."""
        from scipy.optimize import brentq

        found, z = estimates_of(self.fit, self.row), float(critical(1 - level, self.df))
        estimate, se = found.estimate[0], found.se[0]
        if np.isfinite(self.units):
            z = float(np.sqrt(self.units * np.log1p(z**2 / self.units)))
        step = z * (se if np.isfinite(se) else 1 / np.abs(self.fit.model.x_cells @ self.row[0]).max())

        @cache
        def excess(value: float) -> float:
            return abs(self.root(value)) - z

        def bound(side: int) -> float:
            inside = self.centre
            for doubling in range(0 if estimate == side * np.inf else _MOST_DOUBLINGS):
                trial = self.centre + side * step * 1.1 * 2**doubling
                if excess(trial) > 0:
                    return float(brentq(excess, inside, trial, xtol=2e-4 * step))
                inside = trial
            return side * np.inf

        return bound(-1), bound(1)


@dataclass(frozen=True)
class Profiled(Estimates):
    """Estimates with their usual standard errors, whose statistics and limits come from ``profiles``."""

    profiles: tuple[Profile, ...] = ()

    def against(self, value: float) -> np.ndarray:
        return np.array([profile.statistic(value) for profile in self.profiles])

    def interval(self, level: float) -> dict[str, np.ndarray]:
        lower, upper = np.array([profile.limits(level) for profile in self.profiles]).T
        return {"lower": lower, "upper": upper}


def _native(fit: FitData) -> FitData:
    """R would take minutes over the refits."""
    return fit if fit.engine == "native" else fit.update(engine="native")


def effect_estimates(fit: FitData, rows: np.ndarray) -> Estimates:
    """The parts of a term's average effect."""
    found = estimates_of(fit, rows)
    if not fit.has_few_errors or not (found.se > 0).all():
        return found
    quick = _native(fit)
    return Profiled(found.estimate, found.se, found.df, profiles=tuple(Profile(quick, row) for row in rows))


def effect_test(fit: FitData, rows: np.ndarray) -> JointTest:
    """The test of all the parts of a term's average effect at once."""
    wald = joint_test(fit, rows)
    if not fit.has_few_errors or np.isnan(wald.p) or wald.k < len(rows):
        return wald
    fit = _native(fit)
    chisq = _ratio(fit, rows, 0.0)
    df, units = joint_degrees(fit, rows)
    return JointTest(as_wald(chisq, units), len(rows), df, ratio_p(chisq, len(rows), df, units))
