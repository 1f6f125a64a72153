"""Linear combinations of a fit's coefficients: their values and errors, Wald tests, and predictions.

A combination is a row of weights for the fixed effects, and after them for any cuts. One that the design cannot
estimate is NaN, and so is all that follows from it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reasonlab.stats.arguments import choice
from reasonlab.stats.engines.base import one_thread
from reasonlab.stats.engines.bayes.engine import Posterior
from reasonlab.stats.families.base import Scale
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.degrees import critical, degrees, joint_degrees, two_sided, upper_tail
from reasonlab.stats.model.columns import as_frame


@dataclass(frozen=True)
class Estimates:
    """Some quantities, with their standard errors and degrees of freedom; or with their posterior ``draws``."""

    estimate: np.ndarray
    se: np.ndarray
    df: np.ndarray
    draws: np.ndarray | None = None

    @classmethod
    def of_draws(cls, draws: np.ndarray) -> Estimates:
        """Posterior means and SDs."""
        return cls(draws.mean(axis=0), draws.std(axis=0, ddof=1), np.full(draws.shape[1], np.inf), draws)

    def against(self, value: float) -> np.ndarray:
        """Each estimate's distance above ``value``, in standard errors."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return (self.estimate - value) / self.se

    @cached_property
    def z(self) -> np.ndarray:
        """The statistics against 0."""
        return self.against(0.0)

    @property
    def p(self) -> np.ndarray:
        """Two-sided p-values against 0."""
        return two_sided(self.z, self.df)

    def interval(self, level: float) -> dict[str, np.ndarray]:
        """The lower and upper limits."""
        if self.draws is not None:
            lower, upper = np.quantile(self.draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
            return {"lower": lower, "upper": upper}
        half = critical(1 - level, self.df) * self.se
        return {"lower": self.estimate - half, "upper": self.estimate + half}

    def columns(self, fit: FitData, level: float) -> dict[str, np.ndarray]:
        """The columns of a table of tests."""
        if self.draws is not None:
            direction = np.where(np.isnan(self.estimate), np.nan, (self.draws * self.estimate > 0).mean(axis=0))
            return {"estimate": self.estimate, "se": self.se, "pd": direction, **self.interval(level)}
        statistic = {statistic_name(fit): self.z, "df": self.df} if fit.has_degrees else {"z": self.z}
        return {"estimate": self.estimate, "se": self.se, **statistic, "p": self.p, **self.interval(level)}


class JointTest(NamedTuple):
    """A Wald test of ``k`` combinations. ``p`` is that of F = ``chisq`` / ``k`` on ``df``, which may be infinite."""

    chisq: float
    k: int
    df: float
    p: float


def statistic_name(fit: FitData) -> str:
    """lme4's name for an estimate over its standard error."""
    return "t" if fit.sigma is not None and fit.has_degrees else "z"


def _limits(fit: FitData, rows: np.ndarray) -> np.ndarray:
    unbounded = fit.request.unbounded
    return unbounded.limits(rows @ fit.request.basis) if unbounded else np.zeros(len(rows))


def covariance(fit: FitData, rows: Any) -> np.ndarray:
    """The covariance of linear combinations of the coefficients; NaN for one that separation leaves infinite."""
    rows = np.atleast_2d(np.asarray(rows, dtype=float))
    finite, own = _limits(fit, rows) == 0, slice(rows.shape[1])
    with one_thread():
        return np.where(np.outer(finite, finite), rows @ fit.solution.vcov[own, own] @ rows.T, np.nan)


def estimates_of(fit: FitData, rows: np.ndarray) -> Estimates:
    """Linear combinations of the coefficients."""
    limits, own = _limits(fit, rows), slice(rows.shape[1])
    if isinstance(fit.solution, Posterior):
        return Estimates.of_draws(fit.solution.draws[:, own] @ rows.T)
    with one_thread():
        estimate = rows @ np.append(fit.beta, fit.parameters.cuts)[own]
        variance, df = ((rows @ fit.solution.vcov[own, own]) * rows).sum(axis=1), degrees(fit, rows)
    se = np.where(limits == 0, np.sqrt(variance.clip(0)), np.nan)
    return Estimates(estimate + limits, se, np.where(np.isnan(se), np.nan, df))


def on_scale(fit: FitData, scale: Scale, rows: np.ndarray, weights: np.ndarray) -> Estimates:
    """Weighted sums of the outcome's own values at the linear predictors ``rows``, by the delta method."""
    if isinstance(fit.solution, Posterior):
        cuts = fit.solution.draws[:, None, len(fit.beta) :]
        drawn = fit.request.family.scale(fit.formula.response, replace(fit.parameters, cuts=cuts))
        values = (drawn or scale).value(fit.solution.linear(rows))
        return Estimates.of_draws(
            np.where((weights != 0) @ np.isnan(values[0]), np.nan, np.nan_to_num(values) @ weights.T)
        )
    eta = estimates_of(fit, rows).estimate
    finite = np.isfinite(eta)
    slopes = scale.slope(eta)[:, None] * rows
    if scale.by_cuts:
        slopes = np.hstack([slopes, scale.by_cuts(eta)])
    blank = np.where((weights != 0) @ ~finite, np.nan, 1)
    found = estimates_of(fit, blank[:, None] * (weights @ np.nan_to_num(slopes)))
    unknown = (weights != 0) @ np.isnan(eta)
    return replace(found, estimate=np.where(unknown, np.nan, weights @ np.nan_to_num(scale.value(eta))))


def joint_test(fit: FitData, rows: np.ndarray) -> JointTest:
    """Wald's test that all the combinations are zero. Those that follow from the others add nothing to it."""
    estimate, spread = rows @ fit.beta, covariance(fit, rows)
    varies = spread.diagonal() > 0
    if not (np.isfinite(spread).all() and varies.any()):
        return JointTest(np.nan, len(rows), np.nan, np.nan)
    se = np.sqrt(spread.diagonal()[varies])
    sizes, directions = np.linalg.eigh(spread[np.ix_(varies, varies)] / np.outer(se, se))
    independent = sizes > 1e-9
    chisq = float((((estimate[varies] / se) @ directions[:, independent]) ** 2 / sizes[independent]).sum())
    k, df = int(independent.sum()), joint_degrees(fit, rows[varies])[0]
    return JointTest(chisq, k, df, upper_tail(chisq, k, df))


def combine(fit: FitData, rows: Any) -> pd.DataFrame:
    """The estimate, se and df of linear combinations."""
    found = estimates_of(fit, np.atleast_2d(np.asarray(rows, dtype=float)))
    return pd.DataFrame({"estimate": found.estimate, "se": found.se, "df": found.df})


def coefficient_rows(fit: FitData) -> tuple[list[str], np.ndarray]:
    """The coefficients' names and weights. In an ordinal model, thresholds take the intercept's place."""
    names, thresholds = fit.model.names, fit.request.family.thresholds(fit.model, fit.parameters)
    rows = np.eye(len(names) + len(thresholds))
    if not thresholds:
        return names, rows
    return [*thresholds, *names[1:]], np.vstack([rows[len(names) :] - rows[0], rows[1 : len(names)]])


def vcov(fit: FitData) -> pd.DataFrame:
    """The covariance of the coefficients."""
    names, rows = coefficient_rows(fit)
    return pd.DataFrame(covariance(fit, rows), names, names)


def coefficient_estimates(fit: FitData) -> Estimates:
    """The coefficients. One that is held has no standard error."""
    rows = coefficient_rows(fit)[1]
    found, fixed = estimates_of(fit, rows), np.abs(rows[:, : len(fit.beta)])
    free, every = (fixed @ np.abs(basis).sum(axis=1) for basis in (fit.request.basis, fit.model.whitening))
    return replace(found, se=np.where(free <= 1e-10 * every, np.nan, found.se))


def coefficients(fit: FitData) -> pd.DataFrame:
    """The fixed effects under lme4's names, with tests and 95% intervals. ``z`` is referred to t on ``df``."""
    found, terms = coefficient_estimates(fit), pd.Index(coefficient_rows(fit)[0], name="term")
    if found.draws is not None:
        return pd.DataFrame(found.columns(fit, 0.95), terms)
    columns = {"estimate": found.estimate, "se": found.se, "z": found.z, "p": found.p}
    return pd.DataFrame(columns | found.interval(0.95) | {"df": found.df}, terms)


def predict(fit: FitData, new: pd.DataFrame | None = None, random: bool = True, scale: str = "response") -> np.ndarray:
    """Predictions; NaN for a cell that the data say nothing about. A group's unseen level has an effect of 0.

    The response is the left of the formula: a probability, a mean rating, or for log(rt_ms) a logarithm.
    """
    choice("scale", scale, ("response", "link"))
    new = None if new is None else as_frame(new)
    x = fit.model.x_cells if new is None else fit.design(new)
    eta = x @ fit.beta + _limits(fit, x)
    eta = eta[fit.model.cell] if new is None else np.where(fit.model.estimable(new), eta, np.nan)
    if random and fit.model.groups:
        groups = fit.model.groups if new is None else fit.model.groups_in(new)
        for group, fitted, modes in zip(groups, fit.model.groups, fit.solution.effects.modes, strict=True):
            known = {level: at for at, level in enumerate(fitted.levels)}
            at = np.array([known.get(level, -1) for level in group.levels], dtype=int)[group.codes]
            eta = eta + np.where(at < 0, 0, (group.z * modes[at]).sum(axis=1))
    return fit.request.family.mean(eta, fit.parameters) if scale == "response" else eta
