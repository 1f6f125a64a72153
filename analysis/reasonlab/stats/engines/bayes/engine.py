"""The Bayesian engine: bambi's draws as the model's own parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from scipy.special import logsumexp

from reasonlab.errors import ReasonlabError
from reasonlab.notes import Note
from reasonlab.stats.engines.base import Effects, Request, Solution
from reasonlab.stats.engines.bayes.sampling import Sample, standardisation
from reasonlab.stats.families.categorical import option_term, options_of
from reasonlab.stats.model.design import Parameters


class Posterior:
    """Posterior means as the estimates. ``draws`` has a row for each draw of the fixed effects and any cuts.

    Of unordered options it is one, whose part of a variable's draws ``own`` takes. ``rivals`` are the others' draws.
    """

    loglik = np.nan
    variance_error = None

    def __init__(self, sample: Sample, own: Callable[[np.ndarray], np.ndarray] = np.asarray):
        request, model = sample.request, sample.request.model
        centre, unit = standardisation(request)
        beta = own(sample.gamma()) @ sample.basis.T * unit
        thresholds = sample.of("threshold") if sample.is_ordinal else np.zeros((len(beta), 0))
        level = -thresholds.mean(axis=1) if sample.is_ordinal else np.full(len(beta), centre)
        beta[:, 0] += level
        self.draws = np.hstack([beta, thresholds + level[:, None]])
        self.vcov = np.atleast_2d(np.cov(self.draws.T))
        self.idata, self.problems, self.rivals = sample.idata, list[Note](), list[np.ndarray]()

        covariances, self.effects = [], Effects()
        for at, group in enumerate(model.groups):
            names, back = [f"z{at}_{term}|g{at}" for term in range(len(group.names))], group.scaling * unit
            covariances.append(back * [own(sample.of(f"{name}_sigma")).mean() ** 2 for name in names] @ back.T)
            draws = np.stack([own(sample.of(name)) for name in names], axis=-1) @ back.T
            self.effects.modes.append(draws.mean(axis=0))
            self.effects.sds.append(draws.std(axis=0))
        means, count, extra = self.draws.mean(axis=0), len(model.names), request.family.own
        size = float(sample.of(extra).mean()) if extra else 1.0
        sigma, scores = size * unit if extra == "sigma" else None, np.unique(request.y if sample.is_ordinal else [])
        self.parameters = Parameters(means[:count], covariances, sigma, means[count:], scores, size)

    def linear(self, rows: np.ndarray) -> np.ndarray:
        """Draws of the linear predictor at ``rows``. An option's is its log odds against all the others together."""
        eta = self.draws[:, : rows.shape[1]] @ rows.T
        return eta - logsumexp([draws @ rows.T for draws in self.rivals], axis=0) if self.rivals else eta


class JointPosterior:
    """A `Posterior` for each unordered option. The reference's comes first, and is zero throughout."""

    loglik = np.nan
    variance_error = None

    def __init__(self, sample: Sample):
        names = list(options_of(sample.request.model))
        parts = [Posterior(sample, lambda draws: 0 * draws[:, 0])]
        parts += [Posterior(sample, lambda draws, at=at: draws[:, at]) for at in range(len(names) - 1)]  # type: ignore[misc]
        self.options = dict(zip(names, parts, strict=True))
        self.draws, self.idata = np.hstack([part.draws for part in parts[1:]]), sample.idata
        self.names = [option_term(term, name) for name in names[1:] for term in sample.request.model.names]
        sample.keep(self.draws, self.names)
        self.problems = list(sample.problems())
        for part in parts:
            part.problems, part.rivals = self.problems, [other.draws for other in parts if other is not part]

    def _refuse(self) -> NoReturn:
        raise ReasonlabError("a categorical model has coefficients for each option, and this takes only one set")

    parameters: Any = property(_refuse)
    vcov: Any = property(_refuse)
    effects: Any = property(_refuse)


def solve_by_sampling(request: Request, start: Parameters | None = None) -> Solution:
    """The posterior. A sampler needs no start."""
    sample = Sample(request)
    if request.family.unordered:
        return JointPosterior(sample)
    posterior = Posterior(sample)
    sample.keep(posterior.draws[:, : len(request.model.names)], request.model.names)
    posterior.problems = list(sample.problems())
    return posterior
