"""Comparing fits: likelihood-ratio tests of nested models, and one engine against the other."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from reasonlab.display import Table
from reasonlab.errors import ReasonlabError
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.ceiling import Restriction, at_ceiling, ceiling_test, is_inflated, restrict
from reasonlab.stats.inference.degrees import joint_degrees, ratio_p, upper_tail
from reasonlab.stats.inference.estimates import coefficients, covariance
from reasonlab.stats.model.design import Group
from reasonlab.stats.model.matrices import distinct_rows, spans

RATIO, F_TEST = "likelihood ratio", "F"
_FORMATS = {"loglik": ".2f", "AIC": ".1f", "BIC": ".1f", "chisq": ".2f", "df": ".0f", "den df": ".1f"}
_REFERRED_TO_F = "Each statistic is referred to F on df and den df, and not to χ², since the variances are estimated."
_AGREEMENT = 0.01  # In standard errors, and in log-likelihood.


@dataclass(frozen=True)
class LikelihoodRatio:
    """A chi-square test, with what must be said of it. ``test`` names any other that stood in for the ratio.

    ``den_df`` is finite where the statistic is referred to F, which allows for the variances being estimated.
    """

    chisq: float
    df: int
    p: float
    notes: tuple[str, ...] = ()
    test: str = RATIO
    den_df: float = np.inf

    def row(self) -> dict[str, Any]:
        """The test's part of a row in `tests_table`."""
        return {"chisq": self.chisq, "df": self.df, "den df": self.den_df, "p": self.p, "test": self.test}


def likelihood_ratio(smaller: FitData, bigger: FitData) -> LikelihoodRatio:
    """Test two nested models of the same rows, given in either order, without any penalty unless at ceiling."""
    _check_fits(smaller, bigger)
    for fit in (smaller, bigger):
        fit.require_likelihood("a likelihood-ratio test")
    given = _in_order(smaller, bigger)
    if smaller.test != bigger.test:
        raise ReasonlabError('one fit has test="t" and the other test="z"; give both the same')
    smaller, bigger = (fit.unpenalised for fit in given)
    rows = _matched_rows(smaller, bigger)
    if not _nested(smaller, bigger, rows):
        raise ReasonlabError(
            f"{smaller.formula} is not a special case of {bigger.formula}, so no likelihood-ratio test applies. "
            "Compare their AIC or BIC."
        )
    if smaller.df == bigger.df:
        raise ReasonlabError(f"{smaller.formula} and {bigger.formula} are the same model, so there is nothing to test")
    df, variances = bigger.df - smaller.df, _variances(bigger) > _variances(smaller)
    if not variances and (at_ceiling(smaller) or at_ceiling(bigger)):
        chisq, den_df, p, test, notes = ceiling_test(given[1], restrict(bigger, *_fixed_parts(smaller, bigger, rows)))
        return LikelihoodRatio(chisq, df, p, tuple(notes), test, den_df)
    notes, gain = [], bigger.loglik - smaller.loglik
    chisq = max(2 * gain, 0.0)
    if any(fit.penalty for fit in given):
        notes.append("Likelihoods and their ratios are those of the fits without a penalty.")
    if is_inflated(smaller) or is_inflated(bigger):
        notes.append("Random effects get no p-value where a variance is implausibly large: it would be far too small.")
        return LikelihoodRatio(chisq, df, np.nan, tuple(notes))
    if smaller.has("separation") or bigger.has("separation"):
        notes.append("With cells at ceiling or floor the chi-square reference is only approximate.")
    if variances:
        notes.append("A variance cannot be below zero, so a test of random effects is conservative.")
    if smaller.has("convergence") or bigger.has("convergence"):
        notes.append("A fit did not converge, so its test is unreliable.")
    if gain < -_AGREEMENT:
        notes.append(f"{bigger.formula} fits worse than a model inside it: it is not at its maximum and has no test.")
        return LikelihoodRatio(chisq, df, np.nan, tuple(notes))
    if variances or not bigger.has_degrees:
        return LikelihoodRatio(chisq, df, float(chdtrc(df, chisq)), tuple(notes))
    return _calibrated(bigger, restrict(bigger, *_fixed_parts(smaller, bigger, rows)), chisq, tuple(notes))


def _calibrated(bigger: FitData, restriction: Restriction, chisq: float, notes: tuple[str, ...]) -> LikelihoodRatio:
    """A test of fixed effects that allows for the variances being estimated."""
    rows = restriction.rows(bigger)
    df, units = joint_degrees(bigger, rows)
    if bigger.sigma is not None:
        estimate = rows @ (bigger.beta - restriction.origin)
        wald = float(estimate @ np.linalg.solve(covariance(bigger, rows), estimate))
        explained = "A gaussian model's fixed effects get Wald's F test from the REML fit; chisq is df times F."
        return LikelihoodRatio(wald, len(rows), upper_tail(wald, len(rows), df), (*notes, explained), F_TEST, df)
    return LikelihoodRatio(chisq, len(rows), ratio_p(chisq, len(rows), df, units), notes, RATIO, df)


def tests_table(frame: pd.DataFrame, subject: str, notes: list[str]) -> Table:
    """A table of tests. It keeps the column ``test`` only if some are not likelihood ratios."""
    if not np.isfinite(frame["den df"].astype(float)).any():
        frame = frame.drop(columns="den df")
    else:
        notes = [_REFERRED_TO_F, *notes]
    if frame["test"].dropna().eq(RATIO).all():
        return Table(frame.drop(columns="test"), f"Likelihood-ratio tests{subject}.", notes, _FORMATS)
    return Table(frame, f"Tests{subject}.", notes, _FORMATS)


def compare(*fits: FitData) -> Table:
    """Nested models from the smallest up, each tested against the one before, as R's ``anova`` away from ceiling."""
    if len(fits) < 2:
        raise ReasonlabError("give two fits or more: compare(smaller, bigger)")
    _check_fits(*fits)
    ordered = _in_order(*fits)
    tests = [likelihood_ratio(*pair) for pair in pairwise(ordered)]
    rows = [
        {"model": str(fit.formula), "parameters": fit.df, "loglik": fit.loglik, "AIC": fit.aic, "BIC": fit.bic}
        for fit in (fit.unpenalised for fit in ordered)
    ]
    for row, test in zip(rows[1:], tests, strict=True):
        row |= test.row()
    notes = [note for test in tests for note in test.notes]
    notes += [note for fit in ordered for note in fit.unpenalised.notes]
    return tests_table(pd.DataFrame(rows), ", each of a model against the one above it", list(dict.fromkeys(notes)))


def cross_check(fit: FitData) -> Table:
    """The same model from both engines, side by side. Needs R."""
    _check_fits(fit)
    fit = fit.update(test="z")  # Only estimates are compared.
    native, lme4 = (fit if fit.engine == engine else fit.update(engine=engine) for engine in ("native", "lme4"))
    ours, theirs = coefficients(native), coefficients(lme4)
    frame = pd.DataFrame(
        {
            "native": ours["estimate"],
            "lme4": theirs["estimate"],
            "difference": ours["estimate"] - theirs["estimate"],
            "native se": ours["se"],
            "lme4 se": theirs["se"],
        }
    )
    singular = fit.sigma is None and (native.has("singular") or lme4.has("singular"))
    gaps = pd.concat(
        [frame["difference"], (ours["se"] - theirs["se"]).where(np.full(len(ours), not singular), 0)], axis=1
    ).abs()
    apart = gaps.gt(_AGREEMENT * ours["se"], axis=0).any(axis=1) | (ours["se"].isna() != theirs["se"].isna())
    differing = frame.index[apart].tolist()
    if abs(native.objective - lme4.objective) > _AGREEMENT:
        differing.append("the log-likelihood")
    verdict = (
        f"The engines differ on: {', '.join(differing)}. Simplify the model before reporting it."
        if differing
        else f"The engines agree to within {_AGREEMENT} standard errors."
    )
    if singular:
        verdict += " Standard errors are not compared: in a singular fit lme4 takes the variances as known."
    likelihoods = f"Log-likelihood {native.loglik:.4f} (native) and {lme4.loglik:.4f} (lme4).".replace(" -", " −")
    notes = [verdict, likelihoods, *dict.fromkeys(n for n in [*native.notes, *lme4.notes] if n.kind != "method")]
    return Table(frame.reset_index(), f"Both engines on {fit.formula}", notes, dict.fromkeys(frame.columns, ".4f"))


def _check_fits(*fits: object) -> None:
    for fit in fits:
        if not isinstance(fit, FitData):
            raise ReasonlabError(f"expected a result of fit(), not a {type(fit).__name__}")


def _in_order(*fits: FitData) -> list[FitData]:
    """From the smallest up. If one likelihood is approximated, all must be."""
    if len({fit.quadrature for fit in fits if fit.model.groups}) > 1:
        fits = tuple(fit.update(quadrature=False) if fit.quadrature else fit for fit in fits)
    return sorted(fits, key=lambda fit: fit.df)


def _matched_rows(one: FitData, other: FitData) -> np.ndarray:
    """For each row of ``one``, its position in ``other``."""
    if one.family != other.family:
        raise ReasonlabError(
            f"models of different families ({one.family} and {other.family}) have no likelihood-ratio test"
        )
    if one.data is other.data and np.array_equal(one.y, other.y) and np.array_equal(one.size, other.size):
        return np.arange(one.n)
    if one.n == other.n:
        named = dict.fromkeys([*one.formula.columns, *other.formula.columns])
        columns = [np.concatenate([one.y, other.y]), np.concatenate([one.size, other.size])]
        columns += [
            pd.factorize(pd.concat([one.data[name], other.data[name]]))[0]
            for name in named
            if name in one.data and name in other.data
        ]
        keys = distinct_rows(columns, 2 * one.n)[0].reshape(2, -1)
        first, second = np.argsort(keys, axis=1, kind="stable")
        if np.array_equal(keys[0, first], keys[1, second]):
            return second[np.argsort(first)]
    raise ReasonlabError(
        f"the models were fitted to different rows or outcomes ({one.n:,} and {other.n:,} rows), so their likelihoods "
        "cannot be compared. Fit the bigger model, and get the smaller one on the same rows with .update(formula)."
    )


def _variances(fit: FitData) -> int:
    return fit.df - fit.request.basis.shape[1]


def _fixed_parts(smaller: FitData, bigger: FitData, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """On the same distinct rows: the bigger model's matrix, the smaller one's free columns, and its offset."""
    inner, outer = smaller.request, bigger.request
    cells = smaller.model.cell, bigger.model.cell[rows]
    firsts = distinct_rows(cells, smaller.n)[1]
    x_inner, x_outer = smaller.model.x_cells[cells[0][firsts]], bigger.model.x_cells[cells[1][firsts]]
    shift = x_inner @ inner.origin - x_outer @ outer.origin
    return x_outer, x_inner @ inner.basis, shift * (np.abs(shift).max() > 1e-10)


def _nested(smaller: FitData, bigger: FitData, rows: np.ndarray) -> bool:
    x, columns, shift = _fixed_parts(smaller, bigger, rows)
    return spans(x @ bigger.request.basis, np.column_stack([columns, shift])) and all(
        any(_within(group, other, rows) for other in bigger.model.groups) for group in smaller.model.groups
    )


def _within(group: Group, other: Group, rows: np.ndarray) -> bool:
    """Whether ``other`` has the same levels, and can take every covariance that ``group`` can."""
    pairs = len(distinct_rows([group.codes, other.codes[rows]], len(rows))[1])
    z = other.z[rows]
    if not pairs == len(group.levels) == len(other.levels) or not spans(z, group.z):
        return False
    unit = np.linalg.lstsq(z / np.linalg.norm(z, axis=0), group.z / np.linalg.norm(group.z, axis=0))[0]
    uses = (np.abs(unit) > 1e-7).astype(int)
    return not (uses @ group.free @ uses.T)[~other.free].any()
