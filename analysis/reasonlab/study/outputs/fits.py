"""``fits``: a formula with keywords for `reasonlab.fit`, or keywords alone for `reasonlab.default_model`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from reasonlab.notes import Note
from reasonlab.stats.formula.terms import parse
from reasonlab.study.file.spec import FitSpec
from reasonlab.study.folder import StudyFolder
from reasonlab.study.selection import Part, Selector
from reasonlab.trials import rests_on_counts, usable


def parts(study: StudyFolder) -> Iterator[Part]:
    """The study file's models, or else the default model of the design for each outcome."""
    selector = Selector(study)
    for part in selector.parts("fits", _by_outcome(selector) if study.spec.fits is None else study.spec.fits):
        yield prepared(study, part)


def prepared(study: StudyFolder, part: Part) -> Part:
    """A selection of trials with its model's formula and keywords."""
    spec = part.spec
    with study.file.blame(*part.keys):
        if not part.skipped:
            part = _with_formula(part) if spec.formula else _from_design(part)
    options = spec.model_dump(include={"reference", "family"}, exclude_defaults=True)
    return part.with_options(**options, engine=spec.engine or study.spec.engine, test=spec.test or study.spec.test)


def _by_outcome(selector: Selector) -> dict[str, FitSpec]:
    _, *others = selector.outcomes.items()
    return {"main": FitSpec()} | {stem: FitSpec(outcome=outcome) for stem, outcome in others if outcome != "score"}


def _from_design(part: Part) -> Part:
    counted = rests_on_counts(part.trials)
    if not counted.all():
        part = _without(part, counted)
    options = part.spec.model_dump(include={"factors", "outcome", "models"}, exclude_defaults=True)
    return _if_it_varies(part.with_options(**options), part.spec.outcome, [])


def _with_formula(part: Part) -> Part:
    """Published counts name no item and no participant, so they can have no random effect of either."""
    formula, rows = parse(part.spec.formula), part.trials
    counted = rests_on_counts(rows)
    grouping = {column for term in formula.random for column in term.group}
    part = replace(part, formula=part.spec.formula)
    if grouping and counted.all():
        text = "The random effects are left out, so the standard errors are likely to be too small."
        part = replace(part, formula=str(formula.with_random([])), notes=[*part.notes, Note("left_out", text)])
    elif grouping:
        part = _without(part, counted & ((rows["kind"] == "human") | bool(grouping - {"subject", "group"})))
    part = part.with_options(**part.spec.model_dump(include={"contrasts", "quadrature"}, exclude_defaults=True))
    return _if_it_varies(part, formula.response, [name for name in formula.variables if name in rows])


def _without(part: Part, counted: pd.Series) -> Part:
    if not counted.any():
        return part
    who = ", ".join(part.trials.loc[counted, "subject"].unique())
    note = Note("left_out", f"Left out, having only published counts: {who}.")
    return replace(part, trials=part.trials[~counted], notes=[*part.notes, note])


def _if_it_varies(part: Part, outcome: str, predictors: list[str]) -> Part:
    if outcome not in part.trials:
        return part
    used, left_out = usable(part.trials, outcome, part.options["include"])
    if used.empty:
        return replace(part, skipped=f"no trial has an outcome ({str(left_out).rstrip('.')})")
    for name in (outcome, *predictors):
        if used[name].nunique() == 1:
            return replace(part, skipped=f"every trial has the same {name!r} ({used[name].dropna().iloc[0]})")
    return part
