"""Wald, profile and parametric-bootstrap intervals for a fit's coefficients, and odds ratios."""

from __future__ import annotations

from concurrent.futures import Executor
from functools import partial

import numpy as np
import pandas as pd

from reasonlab.display import Table
from reasonlab.errors import ReasonlabError, whole
from reasonlab.parallel import run_jobs
from reasonlab.seeds import derive
from reasonlab.stats.arguments import choice, proportion
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.ceiling import at_ceiling
from reasonlab.stats.inference.degrees import critical
from reasonlab.stats.inference.estimates import coefficient_estimates, coefficients
from reasonlab.stats.inference.profile import Profile
from reasonlab.stats.inference.tables import coding_notes, coefficient_table
from reasonlab.stats.model.matrices import INTERCEPT

_CHUNK = 100
_MOST_DOUBLINGS = 7


def intervals(
    fit: FitData,
    method: str = "wald",
    *,
    level: float = 0.95,
    n_boot: int = 1000,
    seed: int = 1,
    executor: Executor | int | str | None = None,
) -> Table:
    """An interval for each coefficient: ``"wald"``, ``"profile"`` (the likelihood's) or ``"bootstrap"``.

    The bootstrap refits ``n_boot`` simulated data sets on ``executor``, and covers the random effects'
    standard deviations too. Its result depends on ``seed`` and not on the number of workers.
    """
    choice("kind of interval", method, ["wald", "profile", "bootstrap"])
    if method != "wald":
        fit.require_likelihood(f"a {method} interval")
    percent = f"{proportion('level', level) * 100:g}%"
    frame = coefficient_table(fit).frame.filter(["term", "effect", "estimate"])
    notes: list[str] = []
    if method != "wald" and fit.parameters.cuts.size:  # Thresholds have Wald's intervals only.
        frame = frame[frame["term"].isin(fit.effect_names)].reset_index(drop=True)
    if method == "wald":
        frame = frame.assign(**coefficient_estimates(fit).interval(level))
    elif method == "profile":
        frame[["lower", "upper"]] = [_profile(fit, name, level) for name in frame["term"]]
    else:
        frame = _bootstrap(fit, frame, level, whole("n_boot", n_boot, 2), seed, executor, notes)
    kind = {"wald": fit.interval_name, "profile": "profile-likelihood", "bootstrap": "parametric-bootstrap"}[method]
    return Table(frame, f"Estimates with {percent} {kind} intervals.", [*notes, *coding_notes(fit.model), *fit.notes])


def odds_ratios(fit: FitData, *, level: float = 0.95) -> Table:
    """The coefficients as odds ratios, with Wald intervals. The intercept's row is the baseline odds."""
    if not fit.request.family.logistic:
        raise ReasonlabError("odds ratios belong to a binomial or ordinal model")
    wald = intervals(fit, level=level)
    with np.errstate(over="ignore"):
        frame = wald.frame.assign(**{name: np.exp(wald.frame[name]) for name in ("estimate", "lower", "upper")})
    frame = frame.rename(columns={"estimate": "odds ratio"}).join(coefficients(fit).filter(["p", "pd"]), on="term")
    frame = frame[frame["term"].isin(fit.model.names)].reset_index(drop=True)
    notes = ["The intercept's row is the baseline odds, not a ratio."] if INTERCEPT in set(frame["term"]) else []
    formats = dict.fromkeys(["odds ratio", "lower", "upper"], ".3g")
    return Table(
        frame, f"Odds ratios with {level * 100:g}% {fit.interval_name} intervals.", [*notes, *wald.notes], formats
    )


def _profile(fit: FitData, name: str, level: float) -> tuple[float, float]:
    if fit.sigma is not None:
        raise ReasonlabError(
            "profile intervals are for binomial and ordinal models; use the default ones or the bootstrap"
        )
    return Profile(fit, np.eye(len(fit.beta))[fit.model.names.index(name)]).limits(level)


def _replicates(fit: FitData, seed: int, numbers: range) -> np.ndarray:
    """A row for each refit: coefficients, standard deviations, and whether it converged."""
    rows = []
    for number in numbers:
        try:
            again = fit.refit(fit.simulate(derive(seed, "bootstrap", number)))
        except ReasonlabError:
            rows.append([0.0] * (len(fit.beta) + len(_spreads(fit)) + 1))
            continue
        infinite = again.penalty is None and again.has("separation")
        beta = coefficients(again)["estimate"].to_numpy() if infinite else again.beta
        rows.append([*beta, *_spreads(again).values(), not again.has("convergence")])
    return np.array(rows, dtype=float)


def _spreads(fit: FitData) -> dict[str, float]:
    found = {
        f"SD of {name} by {group.name}": float(np.sqrt(variance))
        for group, covariance in zip(fit.model.groups, fit.parameters.covariances, strict=True)
        for name, variance in zip(group.names, np.diag(covariance), strict=True)
    }
    return found if fit.sigma is None else {**found, "residual SD": fit.sigma}


def _bootstrap(
    fit: FitData,
    frame: pd.DataFrame,
    level: float,
    n_boot: int,
    seed: int,
    executor: Executor | int | str | None,
    notes: list[str],
) -> pd.DataFrame:
    if fit.has("separation") and fit.penalty is None:
        raise ReasonlabError(
            "a fit with infinite coefficients cannot be bootstrapped: every simulation repeats its ceiling. "
            "Refit with penalty='auto', or ask for profile intervals."
        )
    chunks = [range(start, min(start + _CHUNK, n_boot)) for start in range(0, n_boot, _CHUNK)]
    results = np.vstack(run_jobs(partial(_replicates, fit, seed), chunks, executor))
    draws = results[results[:, -1] == 1, len(fit.beta) - len(frame) : -1]
    if len(draws) < n_boot / 2:
        raise ReasonlabError(f"only {len(draws)} of {n_boot} bootstrap refits converged; simplify the model")
    spreads, terms = _spreads(fit), frame["term"].tolist()
    if spreads:
        frame = pd.concat([frame, pd.DataFrame({"term": list(spreads), "estimate": list(spreads.values())})])
    # A coefficient that a refit leaves undetermined counts against both ends.
    rank = max(int((len(draws) + 1) * (1 - level) / 2 + 1e-9) - 1, 0)
    frame = frame.reset_index(drop=True).assign(
        lower=np.sort(np.where(np.isnan(draws), -np.inf, draws), axis=0)[rank],
        upper=np.sort(np.where(np.isnan(draws), np.inf, draws), axis=0)[-1 - rank],
    )
    notes.append(f"Percentiles of {len(draws):,} refits to simulated data (seed {seed}).")
    if fit.has_degrees:
        stretch = frame["term"].map(_stretches(fit, terms, level)).fillna(1)
        for end in ("lower", "upper"):
            frame[end] = frame["estimate"] + stretch * (frame[end] - frame["estimate"])
        notes.append(
            "The coefficients' limits are moved out by the ratio of t to z, since the variances are estimated."
        )
    if (reach := (len(draws) - 1) / (len(draws) + 1)) < level:
        notes.append(f"Too few refits: their whole range covers only about {reach:.0%}, not {level:.0%}. Use 1,000.")
    if len(draws) < n_boot:
        notes.append(f"Another {n_boot - len(draws):,} refits did not converge and are left out.")
    if at_ceiling(fit):
        wald = intervals(fit, level=level).frame.set_index("term")
        for end, further in (("lower", np.fmin), ("upper", np.fmax)):
            frame[end] = further(frame[end], frame["term"].map(wald[end]))
        notes.append("Near ceiling or floor percentiles cover too rarely, so they are widened to Wald's limits.")
    if capped := _capped(fit, terms):
        frame.loc[frame["term"].isin(capped), ["lower", "upper"]] = [_profile(fit, name, level) for name in capped]
        notes.append(
            "Simulations cannot pass a ceiling, so the bootstrap is falsely narrow there. These terms have "
            f"profile intervals instead: {', '.join(capped)}."
        )
    return frame


def _stretches(fit: FitData, terms: list[str], level: float) -> pd.Series:
    df = coefficients(fit).loc[terms, "df"]
    return pd.Series(critical(1 - level, df) / critical(1 - level, np.inf), terms)


def _capped(fit: FitData, terms: list[str]) -> list[str]:
    """The terms that only a penalty keeps finite. In an ordinal model it may be any of them."""
    if not fit.has("separation"):
        return []
    if fit.unpenalised.penalty:
        return terms
    return [name for name, value in coefficients(fit.unpenalised)["estimate"].items() if not np.isfinite(value)]
