"""Sampling with bambi. It is handed numbers under names made here, so none of a user's text is evaluated.

The columns are transformed so that the prior of each coefficient is a standard normal.
"""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError, require
from reasonlab.notes import Note
from reasonlab.stats.engines.base import Request
from reasonlab.stats.families.categorical import option_places, options_of
from reasonlab.stats.model.prior import MEAN_SD

SAMPLER: dict[str, Any] = {"draws": 1000, "tune": 1000, "chains": 4, "cores": None, "target_accept": 0.9, "seed": 1}
SPREAD = 2.5  # The scale of the half-t prior of every standard deviation.
_MOST_RHAT, _FEWEST_EFFECTIVE = 1.01, 400


class Sample:
    """bambi's draws. ``basis`` leads from those of its coefficients, which `gamma` gives, to the model's."""

    def __init__(self, request: Request):
        if request.held is not None or request.model.pooled:
            raise ReasonlabError('engine="bayes" takes neither held coefficients nor pooled repeats')
        self.request, self.is_ordinal = request, request.family.bambi == "cumulative"
        # An ordinal model's thresholds stand for the intercept, and the whitened columns after it are centred.
        basis = request.basis[:, 1:] if self.is_ordinal else request.basis
        spread = np.linalg.pinv(basis) @ np.linalg.inv(request.precision) @ np.linalg.pinv(basis).T
        self.basis = basis @ np.linalg.cholesky(spread)
        x = request.model.design() @ self.basis
        # bambi refuses a constant column, so that one becomes its intercept.
        self._names = [f"x{at}" if np.ptp(column) else "Intercept" for at, column in enumerate(x.T)]
        self._sizes = np.where(np.ptp(x, axis=0) > 0, 1, x[0])
        self.idata = self._sample(x)

    def of(self, name: str) -> np.ndarray:
        """A variable's draws, chain after chain. With unordered options, the second axis is theirs."""
        values = self.idata["posterior"][name].to_numpy()
        return values.reshape(-1, *values.shape[2:])

    def gamma(self) -> np.ndarray:
        """The coefficients' draws, with the coefficients along the last axis."""
        if not self._names:
            return np.zeros((len(self.of("threshold")), 0))
        return np.stack([self.of(name) for name in self._names], axis=-1) / self._sizes

    def keep(self, draws: np.ndarray, names: list[str]) -> None:
        """Add the fixed effects to ``idata`` under the names that users know."""
        posterior = self.idata["posterior"].to_dataset()
        shaped = draws.reshape(posterior.sizes["chain"], posterior.sizes["draw"], len(names))
        posterior = posterior.assign(coefficient=(("chain", "draw", "term"), shaped))
        self.idata["posterior"] = posterior.assign_coords(term=names)

    def _sample(self, x: np.ndarray) -> Any:
        bambi, request, model = require("bambi", 'engine="bayes"', "bayes"), self.request, self.request.model
        columns = {name: column for name, column in zip(self._names, x.T, strict=True) if name != "Intercept"}
        priors = {
            name: bambi.Prior("Normal", mu=0, sigma=abs(size))
            for name, size in zip(self._names, self._sizes, strict=True)
        }
        terms = ["1" if "Intercept" in priors else "0", *columns]
        spread = bambi.Prior("HalfStudentT", nu=3, sigma=SPREAD)
        for at, group in enumerate(model.groups):
            columns[f"g{at}"] = pd.Categorical(group.codes)
            for term, column in enumerate((group.z @ group.scaling).T):
                columns[f"z{at}_{term}"] = column
                terms.append(f"(0 + z{at}_{term} | g{at})")
                priors[f"z{at}_{term}|g{at}"] = bambi.Prior("Normal", mu=0, sigma=spread)
        centre, unit = standardisation(request)
        family, response, y = request.family.bambi, "y", (request.y - centre) / unit
        if request.family.own:
            priors[request.family.own] = spread if family == "gaussian" else bambi.Prior("Gamma", alpha=1, beta=0.02)
        if self.is_ordinal:
            y = pd.Categorical(np.unique(y, return_inverse=True)[1], ordered=True)
            cuts = len(y.categories) - 1
            ordered = require("pymc", 'engine="bayes"', "bayes").distributions.transforms.ordered
            priors["threshold"] = bambi.Prior("Normal", mu=np.linspace(-1, 1, cuts), sigma=MEAN_SD, transform=ordered)
        elif request.family.unordered:
            y = pd.Categorical(option_places(model, y), range(len(options_of(model))))
        elif family == "binomial":
            family, response = ("bernoulli", "y") if (request.size == 1).all() else (family, "p(y, n)")
            y, columns["n"] = y.astype(int), request.size.astype(int)
        options = SAMPLER | request.sampler
        seed, accept = options.pop("seed"), options.pop("target_accept")
        formula, data = f"{response} ~ {' + '.join(terms)}", pd.DataFrame(columns | {"y": y})
        with _quietly():
            built = bambi.Model(formula, data, family, priors, center_predictors=False)
            options |= {"nuts": {"target_accept": accept}, "random_seed": seed}
            return built.fit(**options, quiet=True, compute_convergence_checks=False)

    def problems(self) -> Iterator[Note]:
        """The signs that the draws are not yet from the posterior."""
        arviz, posterior = require("arviz", 'engine="bayes"', "bayes"), self.idata["posterior"].to_dataset()
        names = [name for name in posterior if "|" not in name or name.endswith("_sigma")]

        def each(measure: Any, **options: str) -> np.ndarray:
            found = measure(posterior[names], **options)
            return np.concatenate([found[name].to_numpy().ravel() for name in names])

        more = 'Sample for longer, as with sampler={"draws": 4000, "tune": 2000}.'
        if not (rhat := each(arviz.rhat).max()) <= _MOST_RHAT:
            text = f"The chains disagree: R-hat is up to {rhat:.3f}, and should be {_MOST_RHAT} at most."
            yield Note("convergence", f"{text} {more}")
        if not (least := min(each(arviz.ess, method=kind).min() for kind in ("bulk", "tail"))) >= _FEWEST_EFFECTIVE:
            text = f"The smallest effective sample size is {least:.0f}, and should be {_FEWEST_EFFECTIVE} or more."
            yield Note("sampling", f"{text} {more}")
        diverging = self.idata["sample_stats"]["diverging"]
        if divergent := int(diverging.sum()):
            text = f"{divergent:,} of {diverging.size:,} draws were divergent, so the posterior may be biased."
            yield Note("sampling", f'{text} Use sampler={{"target_accept": 0.99}}, or simplify the random terms.')


@contextmanager
def _quietly() -> Iterator[None]:
    """bambi remarks on the names that were made here, which mean nothing to the user."""
    logger = logging.getLogger("bambi")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The intercept is omitted")
            warnings.filterwarnings("ignore", category=FutureWarning, module="bambi")
            yield
    finally:
        logger.setLevel(level)


def standardisation(request: Request) -> tuple[float, float]:
    """The centre and the unit of the outcome, which the priors are relative to."""
    if request.family.own != "sigma":
        return 0.0, 1.0
    if request.model.formula.intercept:
        return float(request.y.mean()), float(request.y.std())
    return 0.0, float(np.sqrt(np.mean(request.y**2)))


def prior_notes(request: Request) -> list[Note]:
    """The priors and the sampler, which every output states."""
    options, family, model = SAMPLER | request.sampler, request.family, request.model
    level = "each threshold" if family.bambi == "cumulative" else "the mean"
    text = (
        f"Priors, in {family.unit or 'SDs of the outcome'}: each effect (between two levels, or of two SDs of a "
        f"covariate) is normal with mean 0 and SD {request.prior_sd:g}; {level} has an SD of {MEAN_SD:g}; standard "
        f"deviations are half-t with 3 degrees of freedom and a scale of {SPREAD:g}."
    )
    if family.own not in ("", "sigma"):
        text += " The outcome's precision is exponential with a mean of 50."
    if family.unordered:
        text += " Each option has its own effects against the reference option, with independent priors."
    if any(block.stop - block.start > 1 for group in model.groups for block in group.blocks):
        text += " bambi estimates no correlations between random effects: those of centred slopes are held at 0."
    sampled = (
        f"Estimates and se are posterior means and SDs, from {options['chains']} chains of {options['draws']:,} draws "
        f"(bambi, seed {options['seed']}). pd is the probability of direction: that the effect has the sign shown."
    )
    return [Note("prior", text), Note("method", sampled)]
