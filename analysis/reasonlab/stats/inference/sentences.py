"""A fit in sentences for a results section."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reasonlab.display import cell, listed, p_equals, shown
from reasonlab.notes import of_kind
from reasonlab.stats.families.base import outcome_name
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.estimates import Estimates
from reasonlab.stats.inference.marginal import in_unit, own_scale
from reasonlab.stats.inference.profile import effect_estimates, effect_test
from reasonlab.stats.inference.reference_grid import Grid, text
from reasonlab.stats.inference.tables import model_kind

_MOST_PARTS = 3


def sentences(fit: FitData) -> list[str]:
    """The model, then each term's average effect, then everything that a reader must be told about the fit."""
    return framed(fit, term_sentences(fit))


def term_sentences(fit: FitData) -> list[str]:
    """A sentence for each term's average effect."""
    fit, grid = fit.trusted, Grid(fit.model)
    return [_term(fit, grid, term) for term in grid.terms]


def framed(fit: FitData, said: list[str]) -> list[str]:
    """Some sentences between one on the model and its cautions."""
    grid = Grid(fit.model)
    return [_model(fit), *said, *grid.extrapolations(grid.axes), *fit.notes]


def _model(fit: FitData) -> str:
    groups = [f"{group.count:,} levels of {group.name}" for group in fit.model.groups if ":" not in group.name]
    kind, sample = model_kind(fit), f"{int(fit.size.sum()):,} trials" + (f", with {listed(groups)}" if groups else "")
    return f"We fitted {'an' if kind[0] in 'aeiou' else 'a'} {kind}, {fit.formula}, to {sample}."


def number(value: float) -> str:
    """Two decimals, or two significant digits of a value that they would hide."""
    return cell(value, ".2f" if abs(value) >= 0.1 or value == 0 else ".2g")


def labels(fit: FitData) -> str:
    """What must stay with a result when its sentence is copied alone."""
    found = {
        "simulated data": of_kind(fit.notes, "simulated"),
        "penalised fit": fit.penalty is not None,
        "exploratory": of_kind(fit.notes, "exploratory"),
        "the fit did not converge": fit.has("convergence"),
    }
    return "".join(f"; {label}" for label, applies in found.items() if applies)


def topic_of(grid: Grid, term: str) -> str:
    """A term as the subject of a sentence."""
    columns = grid.terms[term]
    parents = [name for name in columns if any(name in grid.nesting.get(child, ()) for child in columns)]
    own = [name for name in columns if name not in parents]
    topic = f"the {' × '.join(own)} interaction" if len(own) > 1 else f"the effect of {own[0]}"
    return f"{topic} within {listed(parents)}" if parents else topic


def _term(fit: FitData, grid: Grid, term: str) -> str:
    columns = grid.terms[term]
    others = [name for wider in grid.terms.values() if set(columns) < set(wider) for name in wider]
    others = [name for name in dict.fromkeys(others) if name not in columns]
    parts, rows = grid.effect(term)
    found, (chisq, k, df, p), topic = effect_estimates(fit, rows), effect_test(fit, rows), topic_of(grid, term)
    if np.isnan(p):
        claim = f"{topic} could not be estimated, because a cell was empty or at ceiling or floor"
    elif fit.draws is not None:
        claim = _posterior(fit, topic, parts, found)
    elif len(rows) > 1:
        name = "χ²" if fit.has_few_errors else "Wald χ²"
        test = f"{name}({k}) = {chisq:.2f}" if np.isinf(df) else f"F({k}, {df:.1f}) = {chisq / k:.2f}"
        claim = f"{topic} was {'significant' if p < 0.05 else 'not significant'} ({test}, p {p_equals(p)}{labels(fit)})"
    else:
        if len(columns) > 1:
            claim = f"{topic}, {parts[0]}, was {'significant' if p < 0.05 else 'not significant'}"
        else:
            claim = _direction(fit, grid, columns[0], found.estimate[0], p < 0.05)
        claim += f" ({_figures(fit, found)}{labels(fit)})"
    if p >= 0.05 and fit.draws is None:
        claim += f"; {_ruled_out(fit, found)}"
    averaged = [name for name in others if len(grid.axes[name]) > 1]
    held = [name for name in others if name not in averaged]
    where = [
        f"{words} {listed(names)}" for words, names in (("averaged over", averaged), ("at the mean", held)) if names
    ]
    sentence = ", ".join([*where, claim])
    return f"{sentence[0].upper()}{sentence[1:]}."


def _direction(fit: FitData, grid: Grid, name: str, estimate: float, significant: bool) -> str:
    own, response = own_scale(fit), fit.formula.response
    named = own.name if own and fit.family != "binomial" else outcome_name(response)
    outcome = "accuracy" if response == "correct" else f"the outcome {named}"
    if name in grid.factors:
        first, second = (shown(level, text(level)) for level in grid.axes[name])
        if not significant:
            return f"the data did not settle whether {outcome} was higher or lower for {name} {second} than for {first}"
        return f"{outcome} was {'higher' if estimate > 0 else 'lower'} for {name} {second} than for {first}"
    change = f"{outcome} {'rose' if estimate > 0 else 'fell'}"
    if not significant:
        change = f"the data did not settle whether {outcome} rose or fell"
    curved = any(name in v.columns and label.strip("`") != name for label, v in fit.model.variables.items())
    return f"{change} with each unit of {name}" + (", near its mean" if curved else "")


def _ratio(fit: FitData) -> tuple[str, float] | None:
    """The name and the base of the ratio that an effect is the logarithm of."""
    own = own_scale(fit)
    return ("odds ratio", np.e) if fit.request.family.logistic else ("ratio", own.base) if own and own.base else None


def _figures(fit: FitData, found: Estimates) -> str:
    estimate, df = found.estimate[0], found.df[0]
    values = np.concatenate([found.estimate, *found.interval(0.95).values()])
    statistic = f"{'z' if np.isinf(df) else f't({df:.1f})'} = {cell(found.z[0], '.2f')}"
    start = f"b = {number(estimate)}, SE = {number(found.se[0])}, {statistic}, p {p_equals(found.p[0])}"
    if ratio := _ratio(fit):
        with np.errstate(over="ignore"):
            values = ratio[1] ** values
        start += f"; {ratio[0]} {number(values[0])}"
    return f"{start}, 95% CI [{number(values[1])}, {number(values[2])}]"


def _posterior(fit: FitData, topic: str, parts: list[str], found: Estimates) -> str:
    values = pd.DataFrame(found.columns(fit, 0.95))
    if len(parts) > _MOST_PARTS:
        clear = int(((values["lower"] > 0) | (values["upper"] < 0)).sum())
        return f"{topic} had {len(parts)} parts (95% credible intervals exclude 0 for {clear}{labels(fit)})"
    each = [
        f"{number(row.estimate)}{in_unit(fit)} for {part} (95% credible interval [{number(row.lower)}, "
        f"{number(row.upper)}], probability of direction {cell(row.pd, 'p')}{labels(fit)})"
        for part, row in zip(parts, values.itertuples(), strict=True)
    ]
    return f"{topic} was {listed(each)}"


def _ruled_out(fit: FitData, found: Estimates) -> str:
    """A p above .05 does not show that there is no effect. The interval says which effects there are not."""
    limits = found.interval(0.95)
    ends = np.array([limits["lower"].min(), limits["upper"].max()])
    subject = "the interval rules" if len(found.se) == 1 else "the 95% intervals of its parts rule"
    if ratio := _ratio(fit):
        with np.errstate(over="ignore"):
            lower, upper = map(number, ratio[1] ** ends)
        return f"{subject} out only {ratio[0]}s below {lower} or above {upper}"
    return f"{subject} out only effects below {number(ends[0])} or above {number(ends[1])}{in_unit(fit)}"
