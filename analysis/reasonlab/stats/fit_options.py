"""Checking what a caller asks of `fit`, and turning it into a request to an engine."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reasonlab.errors import ReasonlabError, unknown, whole
from reasonlab.stats.arguments import choice, proportion
from reasonlab.stats.engines import ENGINES
from reasonlab.stats.engines.base import Request
from reasonlab.stats.engines.bayes.sampling import SAMPLER
from reasonlab.stats.families.base import Family
from reasonlab.stats.formula.terms import Formula, parse
from reasonlab.stats.model.design import Model
from reasonlab.stats.model.prior import DEFAULT_SD

TESTS = ("t", "z")
OPTIMIZERS = ("bobyqa", "Nelder_Mead", "nloptwrap")


def as_formula(formula: Formula | str) -> Formula:
    """A formula, parsed if need be."""
    if not isinstance(formula, Formula | str):
        raise ReasonlabError(f"the formula comes first and is text, not a {type(formula).__name__}: fit(formula, data)")
    return parse(str(formula))


def outcome_arrays(model: Model, y: Any, size: Any) -> tuple[np.ndarray, np.ndarray]:
    """An outcome that was handed over as numbers, checked against the model's rows."""
    y, rows = np.asarray(y, dtype=float), len(model.cell)
    if y.shape != (rows,) or not np.isfinite(y).all():
        raise ReasonlabError(f"the outcome must be {rows:,} finite numbers, one for each of the model's rows")
    return y, np.broadcast_to(np.asarray(size, dtype=float), rows)


def make_request(
    model: Model,
    family: Family,
    y: np.ndarray,
    size: np.ndarray,
    *,
    engine: str = "native",
    penalty: object = "auto",
    optimizer: str | None = None,
    test: str = "t",
    quadrature: bool = False,
    sampler: Mapping[str, Any] | None = None,
) -> Request:
    """A request with its options checked."""
    choice("test", test, TESTS)
    if choice("engine", engine, ENGINES) not in family.engines:
        raise ReasonlabError(f'family="{family.name}" needs engine="{family.engines[0]}"')
    if optimizer is not None:
        choice("optimizer", optimizer, OPTIMIZERS)
        if engine != "lme4":
            raise ReasonlabError('optimizer picks one of lme4\'s optimisers. Add engine="lme4", or leave it out.')
    if sampler and engine != "bayes":
        raise ReasonlabError('sampler sets up the Bayesian engine. Add engine="bayes", or leave it out.')
    if quadrature and not can_integrate(model, family, engine):
        raise ReasonlabError(
            'quadrature is for a binomial model with one random effect, such as (1 | item), and not for engine="bayes"'
        )
    if not model.names:
        raise ReasonlabError("the formula has no fixed effect, not even an intercept")
    family.check(model, y, size)
    return Request(
        model,
        family,
        y,
        size,
        _penalty(penalty, family.logistic or engine == "bayes"),
        None,
        engine,
        optimizer,
        test,
        bool(quadrature),
        _sampler(sampler),
    )


def can_integrate(model: Model, family: Family, engine: str) -> bool:
    """Whether the likelihood can be found by quadrature."""
    return family.name == "binomial" and engine != "bayes" and sum(len(group.names) for group in model.groups) == 1


def _sampler(options: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(options or {}, Mapping):
        raise ReasonlabError(f'sampler is a mapping, such as {{"draws": 4000}}, not {options!r}')
    for name, value in (options or {}).items():
        if choice("option of the sampler", name, SAMPLER) == "target_accept":
            proportion(name, value)
        else:
            whole(name, value, {"seed": 0, "chains": 2, "cores": 1}.get(name, 10))
    return dict(options or {})


def _penalty(penalty: object, allowed: bool) -> float | str | None:
    penalty = penalty.tolist() if isinstance(penalty, np.ndarray | np.generic) else penalty
    if penalty is None or penalty is False or (penalty == "auto" and not allowed):
        return None
    if not allowed:
        raise ReasonlabError("a penalty is for binomial and ordinal models")
    if penalty is True or penalty == "auto":
        return DEFAULT_SD if penalty is True else "auto"
    if isinstance(penalty, numbers.Real) and 0 < float(penalty) < math.inf:
        return float(penalty)
    raise ReasonlabError(f'penalty is {penalty!r}. Give "auto" (only under separation), True, or a prior SD above 0.')


def _without(option: Any, keys: set[str]) -> Any:
    return {key: value for key, value in option.items() if key not in keys} if isinstance(option, Mapping) else option


def changed_request(old: Request, formula: Formula | str | None, options: Mapping[str, Any]) -> Request:
    """The request for the same rows and outcome with some things changed."""
    known = ("reference", "contrasts", "engine", "penalty", "optimizer", "test", "quadrature", "sampler")
    for name in set(options) - set(known):
        raise ReasonlabError(unknown("option", name, known))
    model = old.model
    if formula is not None or "reference" in options or "contrasts" in options:
        formula = as_formula(formula or model.formula)
        if formula.response != model.formula.response:
            raise ReasonlabError("update keeps the outcome. For another outcome, call fit.")
        # Options for a transformed variable are named by it, and lapse when it leaves the formula.
        gone = set(model.variables) - set(formula.predictors) - set(model.frame.columns)
        reference = _without(options.get("reference", model.reference), gone)
        contrasts = _without(options.get("contrasts", model.contrasts), gone)
        model = Model(formula, model.frame, reference, contrasts, pooled=model.pooled)
    engine = options.get("engine", old.engine)
    optimizer = options.get("optimizer", old.optimizer if engine == old.engine else None)
    sampler = options.get("sampler", old.sampler if engine == old.engine else None)
    penalty, test = options.get("penalty", old.penalty), options.get("test", old.test)
    request = make_request(
        model,
        old.family,
        old.y,
        old.size,
        engine=engine,
        penalty=penalty,
        optimizer=optimizer,
        test=test,
        quadrature=options.get("quadrature", old.quadrature and can_integrate(model, old.family, engine)),
        sampler=sampler,
    )
    return replace(request, held=old.held) if model is old.model else request
