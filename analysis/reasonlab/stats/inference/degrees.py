"""Degrees of freedom that allow for variances being estimated from few people or items.

Satterthwaite's come from the standard error of an effect's estimated variance. Maximum likelihood also leaves that
variance too small, by the share of the units that the fixed effects use up: a sixth, with six people. The standard
errors stay lme4's, so the degrees of freedom are lowered until a 5% test is the one that REML would give.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from reasonlab.stats.fit_data import FitData

_MOST = 1e5  # More degrees of freedom count as infinite.
_MOST_BIAS = 0.8


def critical(tails: float, df: Any) -> np.ndarray:
    """The value of t, or of z where ``df`` is infinite, that leaves this probability in the two tails."""
    return np.where(np.isinf(df), -special.ndtri(tails / 2), -special.stdtrit(np.minimum(df, 1e9), tails / 2))


def two_sided(statistic: np.ndarray, df: Any) -> np.ndarray:
    """The p-value of a t, or of a z where ``df`` is infinite."""
    below = -np.abs(statistic)
    return 2 * np.where(np.isinf(df), special.ndtr(below), special.stdtr(np.minimum(df, 1e9), below))


def upper_tail(chisq: float, k: int, df: float) -> float:
    """The p-value of F = ``chisq`` / ``k``, or of χ² where ``df`` is infinite."""
    return float(special.chdtrc(k, chisq) if np.isinf(df) else special.fdtrc(k, df, chisq / k))


def as_wald(chisq: float, units: float) -> float:
    """In a balanced linear model of n units the likelihood ratio is n log(1 + W / n), where W is Wald's statistic."""
    return chisq if np.isinf(units) else float(units * np.expm1(min(chisq / units, 500)))


def ratio_p(chisq: float, k: int, df: float, units: float) -> float:
    """The p-value of a likelihood ratio, from `joint_degrees`."""
    return max(upper_tail(as_wald(chisq, units), k, df), upper_tail(chisq, k, np.inf))


def degrees(fit: FitData, rows: np.ndarray) -> np.ndarray:
    """The degrees of freedom of each linear combination of the coefficients."""
    return _lowered(1, *_satterthwaite(fit, rows))


def joint_degrees(fit: FitData, rows: np.ndarray) -> tuple[float, float]:
    """For a test of several combinations at once: F's denominator, and the number of units for `as_wald`.

    The degrees of freedom of uncorrelated combinations are pooled as in lmerTest (Fai and Cornelius, 1996). The units
    are those before they were lowered. For several combinations they are raised, by a factor that was found by
    simulation: without it, a logistic model's ratio on 3 degrees of freedom rejects up to 8% of true nulls.
    """
    error = fit.solution.variance_error if fit.has_degrees else None
    if error is None:
        return np.inf, np.inf
    spread = rows @ error.vcov[: rows.shape[1], : rows.shape[1]] @ rows.T
    sizes, directions = np.linalg.eigh(spread)
    independent = directions[:, sizes > 1e-12 * sizes[-1]].T @ rows
    df, bias = _satterthwaite(fit, independent)
    with np.errstate(divide="ignore"):
        pooled = 2 + 1 / np.mean(1 / (df - 2)) if df.min() > 2 else df.min()
    return float(_lowered(len(df), np.array([pooled]), bias.mean(keepdims=True))[0]), float(pooled * (len(df) + 1) / 2)


def _satterthwaite(fit: FitData, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Satterthwaite's degrees of freedom, and the share by which each variance is too small."""
    error = fit.solution.variance_error if fit.has_degrees else None
    if error is None:
        return np.full(len(rows), np.inf), np.zeros(len(rows))
    own = slice(rows.shape[1])
    variance = ((rows @ error.vcov[own, own]) * rows).sum(axis=1)
    changes = np.array([((rows @ change[own, own]) * rows).sum(axis=1) for change in error.changes])
    with np.errstate(invalid="ignore", divide="ignore"):
        relative = changes.reshape(-1, len(rows)) / np.where(variance > 0, variance, np.inf)
        df = 2 / np.square(relative).sum(axis=0)
    return np.where(df > _MOST, np.inf, df), np.clip(error.shifts @ relative, 0, _MOST_BIAS)


def _lowered(k: int, df: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """The denominator at which F's 5% point is that of the corrected variance, on what is left of ``df``."""
    wanted = special.fdtri(k, np.minimum(df, 1e7) * (1 - bias), 0.95) / (1 - bias)
    lowered = np.maximum(special.fdtridfd(k, 0.95, wanted), 1)
    return np.where(bias > 1e-9, np.where(lowered > _MOST, np.inf, lowered), df)
