"""One effect under every scoring rule, exclusion policy and random-effects structure: a specification curve."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.display import Table, listed
from reasonlab.errors import ReasonlabError
from reasonlab.notes import Note, of_kind
from reasonlab.stats.arguments import names
from reasonlab.stats.default.model import default_model
from reasonlab.stats.default.simplification import is_sound
from reasonlab.stats.fitting import fit
from reasonlab.stats.formula.terms import Formula
from reasonlab.stats.inference.marginal import in_unit
from reasonlab.stats.inference.profile import effect_estimates
from reasonlab.stats.inference.reference_grid import Grid
from reasonlab.stats.model.columns import as_frame
from reasonlab.stats.problems.omissions import omissions
from reasonlab.stats.result import Fit
from reasonlab.stats.table_result import TableResult
from reasonlab.trials import exclude, reasons_in

CHOICES = ("scoring", "exclusions", "random effects")
_PLANNED = "as planned"


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(TableResult):
    """``table`` has a row for each specification, the planned one first, and each ``effect`` of a wider term."""

    table: Table
    unit: str


def robustness(
    formula: str | Formula | None,
    trials: pd.DataFrame | Mapping[str, pd.DataFrame],
    term: str,
    *,
    include: str | Iterable[str] = (),
    **options: Any,
) -> Robustness:
    """Fit a model under each combination of choices, and say where the conclusion about ``term`` changes.

    ``trials`` is a table, or the same trials under several scoring rules, by name and with the planned one first.
    ``options`` are those of `fit`, or with no ``formula`` those of `default_model`.
    """
    if options.get("engine") == "bayes":
        raise ReasonlabError('robustness fits many models, which takes engine="native" or "lme4"')
    tables = dict(trials) if isinstance(trials, Mapping) else {_PLANNED: as_frame(trials)}
    if not tables:
        raise ReasonlabError("there are no trials to fit")
    included, parts, fits, failed = names(include if isinstance(include, str) else list(include)), [], list[Fit](), []
    for rule, table in tables.items():
        for policy, rows, restored in _policies(table, included):
            try:
                given: dict[str, Any] = options | {"include": restored}
                planned = default_model(rows, **given) if formula is None else fit(formula, rows, **given)
                for structure, model in _structures(planned, term):
                    parts.append(_effect(model, term, dict(zip(CHOICES, (rule, policy, structure), strict=True))))
                    fits.append(model)
            except ReasonlabError as error:
                if not fits:
                    raise
                failed.append(f"Not fitted ({rule}, {policy}): {error.cause.rstrip('.')}.")
    frame = pd.concat(parts, ignore_index=True)
    first = frame.groupby("effect")["conclusion"].transform("first")
    frame["changes"] = (frame["conclusion"] != first) & (frame["conclusion"] != "unsound fit")
    notes: list[str] = [
        Note("robustness", _verdict(str(effect), part)) for effect, part in frame.groupby("effect", sort=False)
    ]
    notes += [
        f"The model is {fits[0].formula}. A conclusion is the side of 0 that the 95% interval "
        "lies on, with no correction for the number of specifications.",
        *failed,
        *dict.fromkeys(
            note for each in fits for note in of_kind(each.notes, "simulated", "published_counts", "caveat")
        ),
        *of_kind(fits[0].notes, "method"),
    ]
    if (frame["conclusion"] == "unsound fit").any():
        notes.append("An unsound fit did not converge, or has implausibly large variances. It is not counted.")
    if frame["penalised"].any():
        notes.append(Note("penalised", "Some fits are penalised, because a cell is at ceiling or floor."))
    else:
        frame = frame.drop(columns="penalised")
    if frame["effect"].nunique() == 1:
        term = f"{term}, {frame.pop('effect')[0]},"
    caption = f"The average effect of {term}{in_unit(fits[0])} under each specification."
    return Robustness(Table(frame, caption, notes), fits[0].unit)


def _policies(table: pd.DataFrame, included: list[str]) -> Iterator[tuple[str, pd.DataFrame, list[str]]]:
    """Each exclusion policy's name, its trials, and the reasons that it restores."""
    reasons = sorted(reasons_in(table))
    included = [reason for reason in included if reason in reasons]
    yield _PLANNED, table, included
    for reason in reasons:
        if reason in included:
            yield f"without {reason}", table, [other for other in included if other != reason]
        else:
            yield f"with {reason}", table, [*included, reason]
    if len(set(reasons) - set(included)) > 1:
        yield "nothing excluded", table, reasons
    if not {"status", "correct", "excluded"} <= set(table):
        return
    missing = table["status"] == "missing"
    if (missing & table["correct"].isna()).any():
        yield (
            "missing as wrong",
            table.assign(correct=table["correct"].astype("boolean").mask(missing, False)),
            included,
        )
    if ((unanswered := table["status"] != "answered") & table["correct"].notna()).any():
        yield "answered trials only", exclude(table, unanswered, "not answered"), included


def _structures(planned: Fit, term: str) -> Iterator[tuple[str, Fit]]:
    """The planned random effects; their intercepts alone; and each one that bears on the term and is missing."""
    yield _PLANNED, planned
    random, grid = planned.formula.random, Grid(planned.model)
    # A default model's intercept for people alone is the first column of a term that has no other.
    plain = [
        replace(part, terms=() if part.intercept else part.terms[:1], correlated=True)
        for part in random
        if not any(set(other.group) < set(part.group) for other in random)
    ]
    if (intercepts := planned.formula.with_random(plain)) != planned.formula:
        yield "intercepts only", planned.update(intercepts)
    columns = set(grid.terms[grid.term(term)])

    def missing(model: Fit) -> list[Any]:
        found = omissions(model.model, model.request.counts.trials)
        return [one for one in found if set(one.columns) <= columns and one.name not in model.slopes_tried]

    for omission in (absent := missing(planned)):
        yield f"with {omission.name}", (fullest := planned.update(omission.formula))
    if len(absent) > 1:
        for name in (omission.name for omission in absent):
            fullest = next((fullest.update(one.formula) for one in missing(fullest) if one.name == name), fullest)
        yield "with all of these", fullest


def _effect(model: Fit, term: str, choices: dict[str, str]) -> pd.DataFrame:
    model, grid = model.trusted, Grid(model.model)
    labels, rows = grid.effect(grid.term(term))
    found = effect_estimates(model, rows)
    limits = found.interval(0.95)
    side = np.select([limits["lower"] > 0, limits["upper"] < 0], ["above 0", "below 0"], "not settled")
    values = {"effect": labels, "n": model.n, "estimate": found.estimate, **limits, "p": found.p}
    verdict = {"penalised": bool(model.penalty), "conclusion": side if is_sound(model) else "unsound fit"}
    return pd.DataFrame(choices | values | verdict)


def _verdict(effect: str, rows: pd.DataFrame) -> str:
    planned, rows = rows["conclusion"].iloc[0], rows[rows["conclusion"] != "unsound fit"]
    if planned == "unsound fit":
        return f"The planned fit of {effect} is unsound, so there is no conclusion to compare the others with."
    changed, start = rows[rows["changes"]], f"As planned, {effect} is {planned}."
    if len(rows) == 1:
        return f"{start} No other specification applies or gave a sound fit, so its robustness was not tested."
    if changed.empty:
        return f"{start} So it is in all {len(rows)} specifications."
    always = [
        f"{choice} {value!r}"
        for choice in CHOICES
        for value, part in rows.groupby(choice, sort=False)
        if part["changes"].all()
    ]
    only = [
        f"{choice} {' or '.join(map(repr, changed[choice].unique()))}"
        for choice in CHOICES
        if changed[choice].nunique() <= rows[choice].nunique() / 2
    ]
    where = "No one choice accounts for it"
    if always or only:
        where = f"It always does with {listed(always)}" if always else f"All of those have {listed(only)}"
    return f"{start} That changes in {len(changed)} of {len(rows)} specifications. {where}."
