"""The random effects that a design calls for and a formula leaves out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from reasonlab.notes import Note
from reasonlab.stats.formula.terms import Formula, RandomTerm, Term
from reasonlab.stats.model.design import Group, Model
from reasonlab.stats.model.matrices import distinct_rows, spans
from reasonlab.stats.model.replication import REPLICATED, cells, has_replicates, trials_per_cell, varies_within
from reasonlab.trials import are_people

_MOST_CELLS = 200


@dataclass(frozen=True)
class Omission:
    """A random effect that the design calls for. ``formula`` has it, as ``term``; ``columns`` are its predictors'."""

    name: str
    columns: tuple[str, ...]
    term: RandomTerm
    formula: Formula


def slopes_note(missing: list[Omission], bayesian: bool = False) -> list[Note]:
    """A sentence that names the omissions, if there are any."""
    names = ", ".join(omission.name for omission in missing)
    harm = "intervals may be far too narrow" if bayesian else "p-values may be far too small"
    text = f"The formula leaves out random effects that the design calls for: {names}. Its {harm}."
    return [Note("slopes", text)] if missing else []


def omissions(model: Model, size: np.ndarray) -> list[Omission]:
    """The intercepts of items and participants, and the slopes, that ``model`` lacks.

    An interaction's slope is called for only once those of the terms inside it are there.
    """
    found = [_intercept(model, unit) for unit in ("subject", "item") if _lacks_intercept(model, size, unit)]
    plain = {term.name for term in model.formula.random if len(term.group) == 1}
    for group in (group for group in model.groups if group.name in plain):
        lacking: list[Term] = []
        for term in dict.fromkeys([*((label,) for label in model.formula.variables), *model.formula.terms]):
            if not any(set(inner) < set(term) for inner in lacking) and _lacks_slope(model, size, group, term):
                lacking.append(term)
        found += [_slope(model, group, term) for term in lacking]
    return found


def _lacks_intercept(model: Model, size: np.ndarray, unit: str) -> bool:
    if unit not in model.frame or model.frame[unit].isna().any():
        return False
    sampled = are_people(model.frame).to_numpy(bool) | (unit != "subject")
    codes = pd.factorize(model.frame[unit][sampled])[0]
    if codes.max(initial=0) < 1 or trials_per_cell(codes, size[sampled], [], 0) < REPLICATED:
        return False
    factors = [model.values[label] for label, v in model.variables.items() if v.levels is not None]
    others = [group.codes for group in model.groups] + factors
    return not any(cells(codes) == cells(codes, other[sampled]) == cells(other[sampled]) for other in others)


def _lacks_slope(model: Model, size: np.ndarray, group: Group, term: Term) -> bool:
    active = group.z.any(axis=1)
    unit, values = group.codes[active], [model.values[label][active] for label in term]
    is_factor = [model.variables[label].levels is not None for label in term]
    factors = [column for column, yes in zip(values, is_factor, strict=True) if yes]
    if not all(varies_within(unit, column) for column in values):
        return False
    if not has_replicates(unit, size[active], factors, len(term) - len(factors)):
        return False
    wanted = cells(unit, *values)
    for other in model.groups:
        if cells(other.codes[active]) == wanted == cells(other.codes[active], unit, *values):
            return False
    if factors and cells(*factors) > _MOST_CELLS:
        return True
    # The slope is there if the group's columns supply all that the term adds to the terms inside it.
    rows = distinct_rows([*values, *group.z[active].T], len(unit))[1]
    coded = [
        np.eye(column.max() + 1)[column[rows]] if yes else ((column[rows] - column.mean()) / column.std())[:, None]
        for column, yes in zip(values, is_factor, strict=True)
    ]
    inner = [_products(part, len(rows)) for order in range(len(term)) for part in combinations(coded, order)]
    return not spans(np.hstack([*inner, group.z[active][rows]]), _products(tuple(coded), len(rows)))


def _products(blocks: tuple[np.ndarray, ...], rows: int) -> np.ndarray:
    product = np.ones((rows, 1))
    for block in blocks:
        product = (product[:, :, None] * block[:, None, :]).reshape(rows, -1)
    return product


def _intercept(model: Model, unit: str) -> Omission:
    term = RandomTerm((unit,))
    return Omission(f"intercept by {unit}", (), term, model.formula.add(term))


def _slope(model: Model, group: Group, labels: Term) -> Omission:
    variables = [model.variables[label] for label in labels]
    columns = tuple(dict.fromkeys(column for variable in variables for column in variable.columns))
    name = f"{':'.join(label.strip('`') for label in labels)} by {group.name.strip('`')}"
    levels = [len(variable.levels or ()) for variable in variables]
    if min(levels) and sum(levels) > 2:
        # One variance for all the cells, where a slope for each would need many variances and correlations.
        term = RandomTerm((group.name, *labels))
        return Omission(name, columns, term, model.formula.add(term))
    old = next(term for term in model.formula.random if term.name == group.name)
    term = replace(old, terms=(*old.terms, labels))
    formula = model.formula.with_random(term if other is old else other for other in model.formula.random)
    return Omission(name, columns, term, formula)
