"""Fitting a mixed model to any table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError, unknown
from reasonlab.notes import Note
from reasonlab.stats.categorical_result import CategoricalFit
from reasonlab.stats.engines import solve
from reasonlab.stats.engines.base import one_thread
from reasonlab.stats.families import family_named
from reasonlab.stats.families.base import Family
from reasonlab.stats.fit_options import as_formula, make_request
from reasonlab.stats.formula.terms import Formula
from reasonlab.stats.model.columns import as_frame, with_nulls
from reasonlab.stats.model.design import Model
from reasonlab.stats.result import Fit
from reasonlab.trials import LeftOut, caveats, usable, with_groups

_BULKY = ("prompt", "messages", "gold", "response", "answer", "source")


def fit(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    reference: Mapping[str, object] | None = None,
    contrasts: str | Mapping[str, str] = "treatment",
    engine: str = "native",
    family: str = "binomial",
    penalty: float | str | bool | None = "auto",
    optimizer: str | None = None,
    include: str | Iterable[str] = (),
    test: str = "t",
    quadrature: bool = False,
    sampler: Mapping[str, Any] | None = None,
) -> Fit:
    """Fit a mixed-effects model, written as in lme4: ``"correct ~ approach * complexity + (1 | item)"``.

    Parameters
    ----------
    formula
        Random terms are optional.
    data
        A pandas or polars table. Excluded rows and rows with gaps are left out and counted in the fit's notes.
    reference
        The level that each factor is compared with; otherwise its first.
    contrasts
        ``"treatment"`` or ``"sum"``, for all factors or by column.
    engine
        ``"native"``; ``"lme4"``, which needs R; or ``"bayes"``, which needs bambi.
    family
        ``"binomial"`` for right or wrong and ``cbind(successes, failures)``, ``"gaussian"`` for times and token counts,
        or ``"ordinal"`` for ratings and partial credit. With ``"bayes"``, also ``"categorical"`` for unordered
        options, ``"poisson"``, ``"negativebinomial"`` and ``"beta"``.
    penalty
        A normal prior on the fixed effects: ``"auto"`` only if cells are separated, ``True`` always, its SD,
        or None.
    optimizer
        For lme4: ``"bobyqa"`` (the default), ``"Nelder_Mead"`` or ``"nloptwrap"``.
    include
        Reasons for exclusion whose rows are to be used after all.
    test
        ``"t"`` allows for variances that are estimated from few people or items. ``"z"`` gives lme4's p-values.
    quadrature
        Integrate over a single random effect exactly, as glmer's ``nAGQ`` does, in place of the Laplace approximation.
    sampler
        For ``"bayes"``: any of ``draws``, ``tune``, ``chains``, ``cores``, ``target_accept`` and ``seed``.
    """
    options: dict[str, Any] = {
        "engine": engine,
        "penalty": penalty,
        "optimizer": optimizer,
        "test": test,
        "quadrature": quadrature,
        "sampler": sampler,
    }
    return fit_table(
        as_formula(formula), as_frame(data), family_named(family), reference, contrasts, include, **options
    )


def fit_table(
    formula: Formula,
    data: pd.DataFrame,
    family: Family,
    reference: Mapping[str, object] | None,
    contrasts: str | Mapping[str, str],
    include: str | Iterable[str],
    pooled: str | None = None,
    **options: Any,
) -> Fit:
    """`fit`, in which rows that agree in the column ``pooled`` count as one trial."""
    rows, y, size, left_out = _rows(formula, data, family, include or ())
    with one_thread():
        model = Model(formula, rows, reference, contrasts, pooled=pooled)
    request = make_request(model, family, y, size, **options)
    return (CategoricalFit if family.unordered else Fit)(
        request, solve(request), (*caveats(rows), Note("left_out", str(left_out)))
    )


def _rows(
    formula: Formula, data: pd.DataFrame, family: Family, include: str | Iterable[str]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, LeftOut]:
    columns = formula.columns
    if "kind" in data and {"group", "population"} & (set(columns) - set(data)):
        data = with_groups(data)
    for name in columns:
        if name not in data:
            raise ReasonlabError(unknown("column", name, data.columns), place=f"formula {str(formula)!r}")
        if (data.columns == name).sum() > 1:
            raise ReasonlabError(f"the data have two columns named {name!r}")
    lean = data.drop(columns=[name for name in _BULKY if name in data and name not in columns])
    rows, left_out = usable(with_nulls(lean, formula, family.unordered), columns, include)
    y, size = family.read(rows, formula.response) if len(rows) else (np.zeros(0), np.zeros(0))
    if (empty := size == 0).any():
        rows, y, size = rows[~empty], y[~empty], size[~empty]
        left_out = LeftOut(len(rows), left_out.reasons | {"with no trials": int(empty.sum())})
    if not len(rows):
        raise ReasonlabError(f"there is nothing to fit: {left_out}")
    family.check_variation(y, size)
    return rows, y, size, left_out
