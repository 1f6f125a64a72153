"""Checks of a fit against data simulated from it, after Hartig's R package DHARMa.

An outcome's quantile among its simulations is uniform if the model is right. A single 0/1 outcome
cannot be overdispersed, so the checks are repeated on the totals of each item and each subject.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reasonlab.display import Table
from reasonlab.errors import ReasonlabError, unknown, whole
from reasonlab.seeds import derive
from reasonlab.stats.arguments import names
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.estimates import predict
from reasonlab.stats.table_result import TableResult

ROWS = "rows"
_FEWEST_GROUPS = 5
_VALUES_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(TableResult):
    """``table`` has the tests; ``residuals`` has a quantile residual for each row, and for each group."""

    table: Table
    residuals: pd.DataFrame


class Tally(NamedTuple):
    """What is counted in each row, with its expected value: the outcome, or whether it is one ``option``."""

    fitted: np.ndarray
    option: str | None = None
    code: int = 0

    def of(self, outcome: np.ndarray) -> np.ndarray:
        """Its value in each row."""
        return outcome if self.option is None else (outcome == self.code).astype(float)


def diagnose(fit: FitData, *, by: str | Sequence[str] | None = None, n_sim: int = 250, seed: int = 1) -> Diagnostics:
    """Test uniformity, dispersion and zero inflation, on the rows and on the totals of each column in ``by``.

    ``by`` defaults to ``item``, ``subject`` and the model's own grouping factors.
    """
    return diagnose_tallies(fit, [Tally(predict(fit, random=False) * fit.size)], by, n_sim, seed)


def diagnose_tallies(
    fit: FitData, tallies: Sequence[Tally], by: str | Sequence[str] | None, n_sim: int, seed: int
) -> Diagnostics:
    """`diagnose`, for each of several things that can be counted in the outcome."""
    from scipy.stats import kstest

    whole("n_sim", n_sim, 20)
    views = [
        _View(name, codes, labels, fit, tally)
        for name, (codes, labels) in _groupings(fit, by).items()
        for tally in tallies
    ]
    step = max(1, _VALUES_AT_ONCE // fit.n)
    for start in range(0, n_sim, step):
        for simulated in fit.simulate(derive(seed, "diagnostics", start), min(step, n_sim - start)):
            for view in views:
                view.add(simulated)

    tests, residuals = [], []
    for view in views:
        quantiles = view.quantiles(np.random.default_rng(derive(seed, "ties", *view.name.values())))
        uniformity = kstest(quantiles, "uniform")
        tests.append(view.name | {"check": "uniformity", "statistic": uniformity.statistic, "p": uniformity.pvalue})
        tests += [view.name | test for test in view.tests(fit.family == "binomial")]
        values = {"level": view.labels, "fitted": view.fitted / view.size, "residual": quantiles}
        residuals.append(pd.DataFrame(view.name | values))
    frame = pd.DataFrame(tests)
    notes = [
        f"From {n_sim:,} simulations with new random effects. Uniformity is Kolmogorov and Smirnov's D, which takes "
        "the residuals as independent and so overstates misfit where they share a few subjects; the other statistics "
        "are observed over simulated values, and 1 is a perfect match.",
        *_advice(frame, {group.name for group in fit.model.groups}),
        *fit.notes,
    ]
    table = Table(frame, "Checks of simulated quantile residuals.", notes)
    return Diagnostics(table, pd.concat(residuals, ignore_index=True))


def _groupings(fit: FitData, by: str | Sequence[str] | None) -> dict[str, tuple[np.ndarray, Any]]:
    own = [term.group[0] for term in fit.formula.random if len(term.group) == 1]
    found = {ROWS: (np.arange(fit.n), fit.data.index.astype(str))}
    for name in names([name for name in ("item", "subject", *own) if name in fit.data] if by is None else by):
        if name not in fit.data:
            raise ReasonlabError(unknown("column", name, fit.data.columns))
        codes, labels = pd.factorize(fit.data[name], sort=True, use_na_sentinel=False)
        if by is not None and len(labels) < 2:
            raise ReasonlabError(f"{name} has one level, so there is nothing to compare")
        if by is not None or _FEWEST_GROUPS <= len(labels) < fit.n:
            found[name] = codes, labels.astype(str)
    return found


class _View:
    """The outcome summed within groups, and running comparisons with simulations that are summed alike."""

    def __init__(self, unit: str, codes: np.ndarray, labels: Any, fit: FitData, tally: Tally) -> None:
        self.codes, self.labels, self.tally = codes, labels, tally
        self.name: dict[str, Any] = {"unit": unit} | ({} if tally.option is None else {"option": tally.option})
        summed = tally.of(fit.y), fit.size, tally.fitted
        self.observed, self.size, self.fitted = (np.bincount(codes, values) for values in summed)
        self.below, self.equal = np.zeros((2, len(self.observed)))
        self.simulated: list[tuple[float, float, float]] = []

    def _summary(self, totals: np.ndarray) -> tuple[float, float, float]:
        return np.var(totals - self.fitted), np.sum(totals == 0), np.sum(totals == self.size)

    def add(self, outcome: np.ndarray) -> None:
        totals = np.bincount(self.codes, self.tally.of(outcome))
        self.below += totals < self.observed
        self.equal += totals == self.observed
        self.simulated.append(self._summary(totals))

    def quantiles(self, generator: np.random.Generator) -> np.ndarray:
        """The observed value's rank among the simulations, with ties broken at random: exactly uniform."""
        return (self.below + generator.random(len(self.below)) * (self.equal + 1)) / (len(self.simulated) + 1)

    def tests(self, binomial: bool) -> list[dict[str, Any]]:
        # Among single trials the count of perfect ones only mirrors the count of zeros.
        checks = ["dispersion", "zero inflation", "ceiling inflation"][: 2 + (self.size.max() > 1) if binomial else 1]
        rows = []
        for check, seen, simulated in zip(checks, self._summary(self.observed), np.array(self.simulated).T):  # noqa: B905
            tail = min(np.sum(simulated <= seen), np.sum(simulated >= seen))
            ratio = seen / simulated.mean() if simulated.any() else np.inf if seen else np.nan
            rows.append({"check": check, "statistic": ratio, "p": min(1.0, 2 * (tail + 1) / (len(simulated) + 1))})
        return rows


def _advice(tests: pd.DataFrame, modelled: set[str]) -> list[str]:
    fired = tests[tests["p"] < 0.05]
    notes = []
    for unit in fired.loc[(fired["check"] == "dispersion") & (fired["statistic"] > 1), "unit"].unique():
        where = "The rows vary" if unit == ROWS else f"Totals by {unit} vary"
        if unit in modelled:
            rest = f". The effects of {unit} may not be normal, as where many are at ceiling, or a slope may be missing"
        else:
            remedy = "a predictor or a random slope may be missing" if unit == ROWS else f"add (1 | {unit})"
            rest = f", so its p-values are likely too small: {remedy}"
        notes.append(f"{where} more than the model allows{rest}.")
    if len(fired):
        return [*notes, f"{len(fired)} of {len(tests)} checks have p < .05; one in twenty does so by chance."]
    return ["No check has p < .05."]
