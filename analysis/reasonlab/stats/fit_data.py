"""A fitted model as data: its estimates, what is wrong with them, and the same model fitted again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError, unknown
from reasonlab.notes import Note
from reasonlab.seeds import derive
from reasonlab.stats.engines import solve
from reasonlab.stats.engines.base import Request, Solution
from reasonlab.stats.engines.bayes.engine import JointPosterior, Posterior
from reasonlab.stats.engines.bayes.sampling import prior_notes
from reasonlab.stats.fit_options import can_integrate, changed_request, outcome_arrays
from reasonlab.stats.formula.terms import Formula
from reasonlab.stats.model import prior
from reasonlab.stats.model.columns import level_notes
from reasonlab.stats.model.design import Model, Parameters
from reasonlab.stats.problems.generalisation import models_note, tests_note
from reasonlab.stats.problems.identification import identification_problems
from reasonlab.stats.problems.omissions import Omission, omissions, slopes_note
from reasonlab.stats.problems.separation import separation_problem
from reasonlab.stats.problems.variances import QUADRATURE, design_problems, variance_problems

_MOST_ERRORS, _MOST_SHARE = 200, 0.1
_INTEGRATED = Note(
    "integrated",
    "The Laplace approximation fails for this model. Its coefficients and variances are that approximation's, but "
    "average effects, means, contrasts and their tests come from quadrature, and may differ from them.",
)
_PROFILED = Note(
    "method",
    "So near ceiling or floor, average effects are tested by likelihood ratio and have profile-likelihood intervals.",
)


@dataclass(frozen=True, eq=False, repr=False)
class FitData:
    """``given_notes`` come from the rows and the caller. ``slopes_tried`` names slopes dropped for a reason."""

    request: Request
    solution: Solution
    given_notes: tuple[Note, ...] = ()
    slopes_tried: frozenset[str] = frozenset()

    @property
    def model(self) -> Model:
        """The formula's matrices, variables and grouping factors."""
        return self.request.model

    @property
    def formula(self) -> Formula:
        """The parsed formula."""
        return self.model.formula

    @property
    def data(self) -> pd.DataFrame:
        """The rows that were used."""
        return self.model.frame

    @property
    def y(self) -> np.ndarray:
        """Each row's successes, or its measurement."""
        return self.request.y

    @property
    def size(self) -> np.ndarray:
        """Each row's number of trials."""
        return self.request.size

    @property
    def engine(self) -> str:
        """The engine that found the estimates."""
        return self.request.engine

    @property
    def family(self) -> str:
        """The name of the outcome's family."""
        return self.request.family.name

    @property
    def test(self) -> str:
        """``"t"`` if p-values and intervals allow for the variances being estimated, else ``"z"``."""
        return self.request.test

    @property
    def quadrature(self) -> bool:
        """Whether the likelihood was integrated exactly, and not by the Laplace approximation."""
        return self.request.quadrature

    @property
    def has_degrees(self) -> bool:
        """Whether tests have degrees of freedom, which come from an estimated variance."""
        return self.draws is None and self.test == "t" and bool(self.model.groups or self.sigma is not None)

    @property
    def interval_name(self) -> str:
        """What the default intervals are called."""
        return "credible" if self.draws is not None else "t" if self.has_degrees else "Wald"

    @property
    def unit(self) -> str:
        """The unit of the coefficients; empty if it is the outcome's."""
        return self.request.family.unit

    @property
    def effect_names(self) -> list[str]:
        """The coefficients other than the intercept or the thresholds."""
        return self.model.names[self.formula.intercept :]

    @property
    def penalty(self) -> float | None:
        """The SD of the prior on the fixed effects, if there is one."""
        return self.request.prior_sd if self.draws is None else None

    @property
    def draws(self) -> np.ndarray | None:
        """A Bayesian fit's draws of the fixed effects and any cuts, one to a row."""
        return self.solution.draws if isinstance(self.solution, Posterior | JointPosterior) else None

    @property
    def idata(self) -> Any:
        """A Bayesian fit's InferenceData, for ArviZ. Its variable ``coefficient`` has the fixed effects by name."""
        if not isinstance(self.solution, Posterior | JointPosterior):
            raise ReasonlabError('only a fit with engine="bayes" has InferenceData')
        return self.solution.idata

    def require_likelihood(self, purpose: str) -> None:
        """Refuse a Bayesian fit."""
        if self.draws is not None:
            other = ', or use .update(engine="native")' if "native" in self.request.family.engines else ""
            raise ReasonlabError(f"{purpose} is for maximum-likelihood fits. Read the credible intervals{other}.")

    @property
    def parameters(self) -> Parameters:
        """The estimates as arrays."""
        return self.solution.parameters

    @property
    def beta(self) -> np.ndarray:
        """The fixed effects, always finite: under separation they predict the cells but are not estimates."""
        return self.parameters.beta

    @property
    def sigma(self) -> float | None:
        """A gaussian model's residual SD."""
        return self.parameters.sigma

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def df(self) -> int:
        """The number of estimated parameters."""
        variances = sum(int(np.tril(group.free).sum()) for group in self.model.groups)
        return self.request.basis.shape[1] + variances + self.request.family.own_parameters(self.y)

    @property
    def loglik(self) -> float:
        """The log-likelihood at the estimates, without any penalty."""
        return self.solution.loglik

    @property
    def objective(self) -> float:
        """What was maximised: the log-likelihood less the penalty."""
        return self.loglik - float(self.beta @ self.request.precision @ self.beta) / 2

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.df - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, counting rows as lme4 does."""
        return self.df * float(np.log(len(self.model.trials[1]))) - 2 * self.loglik

    @cached_property
    def problems(self) -> list[Note]:
        """Everything that is wrong with the fit."""
        return [
            *self._quick_problems,
            *identification_problems(self.model, self.request.counts.trials, self.sigma is not None),
        ]

    @cached_property
    def _quick_problems(self) -> list[Note]:
        """Those that cost little, which are all that a bootstrap asks about each refit."""
        request, separation = self.request, self.request.separation
        found = (
            [separation_problem(self.model, request.cells, separation, bool(request.prior_sd))] if separation else []
        )
        found += [*design_problems(self.model), *self.solution.problems]
        return found + self.variance_problems

    @property
    def variance_problems(self) -> list[Note]:
        """What is wrong with the estimated variances themselves."""
        if self.draws is not None or not self.request.live.any():
            return []
        shares = self.request.uniform_shares if self.request.family.logistic and not self.quadrature else None
        return list(variance_problems(self.model, self.parameters, shares))

    def has(self, kind: str) -> bool:
        """Whether there is a problem of this kind."""
        problems = self.problems if kind == "unidentified" else self._quick_problems
        return any(problem.kind == kind for problem in problems)

    @cached_property
    def integrated(self) -> Self | None:
        """The native engine's fit by quadrature, if the Laplace approximation failed and that mends it."""
        if not (self.has("variance") and can_integrate(self.model, self.request.family, self.engine)):
            return None
        exact = self.update(engine="native", quadrature=True)
        return None if exact.has("convergence") else exact

    @property
    def trusted(self) -> Self:
        """The fit that effects, means and their tests are taken from. With ``test="z"`` they stay lme4's."""
        return self.integrated.with_notes(_INTEGRATED) if self.test == "t" and self.integrated else self

    @cached_property
    def has_few_errors(self) -> bool:
        """Whether average effects are profiled. That takes finite estimates, and a likelihood that can be trusted."""
        if (self.family, self.test) != ("binomial", "t") or self.draws is not None or self.request.held:
            return False
        right, trials = self.request.cells.successes.sum(), self.request.cells.trials.sum()
        few = min(right, trials - right) <= min(_MOST_ERRORS, _MOST_SHARE * trials)
        return bool(few) and not (self.request.unbounded or self.has("variance") or self.has("convergence"))

    @cached_property
    def omissions(self) -> list[Omission]:
        """The random effects that the design calls for, and that were never tried."""
        return [
            omission
            for omission in omissions(self.model, self.request.counts.trials)
            if omission.name not in self.slopes_tried
        ]

    @property
    def notes(self) -> list[Note]:
        """What every output that is made from this fit must say."""
        penalised = [prior.note(self.penalty)] if self.penalty else []
        return [*self.given_notes, *penalised, *self.problems, *self._design_notes]

    @cached_property
    def _design_notes(self) -> list[Note]:
        tests = tests_note(self.model, self.test, self.sigma is not None)
        tests = tests if self.draws is None else prior_notes(self.request)
        return [
            *level_notes(self.model),
            *models_note(self.model),
            *([QUADRATURE] if self.quadrature else []),
            *tests,
            *([_INTEGRATED] if self.trusted is not self else []),
            *([_PROFILED] if self.trusted.has_few_errors else []),
            *slopes_note(self.omissions, self.draws is not None),
        ]

    def with_notes(self, *notes: str) -> Self:
        """The same fit with more to say, which its refits inherit."""
        more = [note if isinstance(note, Note) else Note("remark", note) for note in notes]
        return replace(self, given_notes=tuple(dict.fromkeys([*self.given_notes, *more])))

    def _solved(self, request: Request, start: Parameters | None = None) -> Self:
        return replace(self, request=request, solution=solve(request, start))

    @property
    def covariances(self) -> dict[str, pd.DataFrame]:
        """The covariance of each grouping factor's effects."""
        pairs = zip(self.model.groups, self.parameters.covariances, strict=True)
        return {group.name: pd.DataFrame(matrix, group.names, group.names) for group, matrix in pairs}

    def _by_level(self, arrays: list[np.ndarray]) -> dict[str, pd.DataFrame]:
        pairs = zip(self.model.groups, arrays, strict=True)
        return {g.name: pd.DataFrame(array, pd.Index(g.levels, name=g.name), g.names) for g, array in pairs}

    @property
    def ranef(self) -> dict[str, pd.DataFrame]:
        """Each grouping factor's conditional modes, as levels × terms."""
        return self._by_level(self.solution.effects.modes)

    @property
    def ranef_sd(self) -> dict[str, pd.DataFrame]:
        """The conditional standard deviations that go with `ranef`."""
        return self._by_level(self.solution.effects.sds)

    def design(self, new: pd.DataFrame | None = None, aliased: bool = False) -> np.ndarray:
        """The fixed-effects matrix of the fitted rows or of new ones; ``aliased`` keeps the dropped columns."""
        return self.model.design(new, aliased)

    def simulate(self, seed: int, n: int | None = None, conditional: bool = False) -> np.ndarray:
        """An outcome for each row, or ``n`` × rows of them, with new random effects unless ``conditional``."""
        effects = self.solution.effects.modes if conditional else None
        draws = [
            self.request.family.simulate(self.model, self.parameters, derive(seed, at), self.size, effects)
            for at in range(n or 1)
        ]
        return draws[0] if n is None else np.array(draws[:n])

    def refit(self, y: Any) -> Self:
        """The same model on another outcome, starting from these estimates."""
        y, size = outcome_arrays(self.model, y, self.size)
        self.request.family.check(self.model, y, size)
        return self._solved(replace(self.request, y=y, size=size), self.parameters)

    def constrain(self, rows: Any, values: Any) -> Self:
        """The best fit, under the same penalty, in which these linear combinations have these values."""
        held = np.atleast_2d(np.asarray(rows, dtype=float)), np.atleast_1d(np.asarray(values, dtype=float))
        if (
            held[0].shape != (len(held[1]), len(self.beta))
            or not held[0].any(axis=1).all()
            or not np.isfinite(held[1]).all()
        ):
            raise ReasonlabError(f"give one finite value for each non-zero row of {len(self.beta)} weights")
        if before := self.request.held:
            held = np.concatenate([before[0], held[0]]), np.concatenate([before[1], held[1]])
        return self._solved(replace(self.request, held=held, penalty=self.penalty), self.parameters)

    def hold(self, values: Mapping[str, float]) -> Self:
        """`constrain` for coefficients by name."""
        names = self.model.names
        for name in set(values) - set(names):
            raise ReasonlabError(unknown("coefficient", name, names))
        return self.constrain(np.eye(len(names))[[names.index(name) for name in values]], list(values.values()))

    def update(self, formula: Formula | str | None = None, **options: Any) -> Self:
        """Fit the same rows again, with another formula or other options of `fit`, but for its family."""
        if formula is None and set(options) == {"test"}:
            return replace(self, request=changed_request(self.request, None, options))
        return self._solved(changed_request(self.request, formula, options))

    @cached_property
    def unpenalised(self) -> Self:
        """The maximum-likelihood fit. An ordinal model that is separated has none, and keeps the default penalty."""
        return self._solved(replace(self.request, penalty=self.least_penalty)) if self.penalty else self

    @property
    def least_penalty(self) -> str | None:
        """The ``penalty`` under which likelihoods are compared."""
        return None if self.request.family.penalty_is_optional else "auto"
