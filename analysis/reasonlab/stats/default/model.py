"""The model that a study gets when it names none, built from its design."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError, unknown
from reasonlab.notes import Note
from reasonlab.stats.arguments import choice, names
from reasonlab.stats.default import variation
from reasonlab.stats.default.family import family_for
from reasonlab.stats.default.simplification import integrated, is_sound, with_slopes
from reasonlab.stats.default.structure import Effect, Structure, random_terms
from reasonlab.stats.families import family_named
from reasonlab.stats.fitting import fit_table
from reasonlab.stats.formula.terms import Formula, parse, quote
from reasonlab.stats.model.columns import with_nulls
from reasonlab.stats.model.matrices import MAX_COLUMNS
from reasonlab.stats.model.replication import REPLICATED
from reasonlab.stats.result import Fit
from reasonlab.trials import (
    ORDER,
    WORDING,
    are_people,
    choice_columns,
    exclude,
    group_column,
    outcomes_of,
    required_factors,
    usable,
    with_groups,
)

_MOST_LEVELS = 30
_MOST_COEFFICIENTS = 48, 100  # Between these, one for every 1,000 rows.
_ROWS_PER_COEFFICIENT = 10
_POOLED = (
    "A model's repeats of a stimulus were too alike for their variance to be estimated. All are used, and together "
    "they count as one trial, whose outcome is their mean."
)


def default_model(
    trials: pd.DataFrame,
    factors: str | Sequence[str] | None = None,
    *,
    outcome: str | None = None,
    models: str = "fixed",
    reference: Mapping[str, object] | None = None,
    include: str | Iterable[str] = (),
    engine: str = "native",
    family: str | None = None,
    test: str = "t",
    sampler: Mapping[str, Any] | None = None,
) -> Fit:
    """Fit main effects and two-way interactions, with random slopes wherever the design has them.

    ``factors`` defaults to the trial table's own. People are a sample; language models are ``"fixed"``,
    each a level of the factor ``group``, or a ``"sample"`` too. The fit is penalised only if it separates.
    ``outcome`` is a column, or a transform such as ``"log(rt_ms)"``, and its values decide the ``family``.
    By default it is ``correct``; without golds, the rating or the first option of a free choice.
    Every choice that was made on the way is in its ``notes``.
    """
    choice("treatment of models", models, ["fixed", "sample"])
    chosen = required_factors(trials) if factors is None else names(factors)
    if factors is None and _varies(trials, "task"):
        chosen.append("task")
    for name in chosen:
        if name not in trials and not (name == "group" and "subject" in trials):
            raise ReasonlabError(unknown("column", name, trials.columns))
    trials, who = _with_subject_factor(trials.reset_index(drop=True), models)
    named = [] if factors is None else list(chosen)
    trials, of_orders = variation.orders_as_repeats(trials, named)
    chosen = [name for name in chosen if name not in (who, "subject", "item", *([ORDER] if of_orders else []))]
    outcome = outcome or outcomes_of(trials)[0]
    subject = ["subject"] if _varies(trials, "subject") else []
    response = quote(outcome) if outcome in trials or "(" not in outcome else parse(f"{outcome} ~ 1").response
    measured = list(Formula(response, (), True, ()).columns)
    columns = Formula(response, tuple((quote(name),) for name in chosen + subject), True, ())
    trials = with_nulls(trials, columns, bool(family and family_named(family).unordered))
    rows, left_out = usable(trials, [*measured, *subject, *(chosen if factors is not None else [])], include)
    if rows.empty:
        raise ReasonlabError(f"no trial is left to fit: {left_out}")
    kind, said = (family_named(family), []) if family else family_for(rows, response)
    y = pd.Series(kind.read(rows, response)[0], rows.index)
    trial, repeats, steady = _repeats(rows, y)
    sampled = [WORDING] if variation.has_sampled_wordings(rows, named) else []
    chosen = [name for name in chosen if name not in sampled]
    said += [f"The outcome {outcome} is that option against the rest."] if outcome in choice_columns(rows) else []
    said += [*of_orders, *(variation.SAMPLED for _ in sampled)]

    options: dict[str, Any] = {"engine": engine, "test": test, "sampler": sampler}

    def build(kept: pd.Series, notes: list[str], pool: bool = False) -> tuple[Fit, list[Effect]]:
        """The model with random intercepts only, on the ``kept`` rows, and every effect that they call for."""
        used, notes = rows[kept], [*said, *notes]
        terms, crowded = _fixed_terms(used, [who, *chosen] if _varies(used, who) else chosen, who, notes)
        structure = _random_part(used, terms, [*crowded, *sampled], models, notes, trial[kept] if pool else None)
        pooled = structure.column("trial", trial[kept].to_numpy()) if pool else None
        data = trials.join(pd.DataFrame(structure.columns, index=used.index))
        if not kept.all():
            data = data if "excluded" in data else data.assign(excluded=pd.Series(dtype="str"))
            data = exclude(data, ~kept.reindex(data.index, fill_value=True), "a repeat")
        levels = {**(_subject_reference(used[who], y[kept]) if (who,) in terms else {}), **(reference or {})}
        formula = Formula(response, tuple(tuple(map(quote, term)) for term in terms), True, ())
        first = [effect for effect in structure.effects if engine == "bayes" or not effect.order]
        formula = formula.with_random(random_terms(first))
        fitted = fit_table(formula, data, kind, levels, "treatment", include, pooled, **options)
        return fitted.with_notes(*(Note("default_model", note) for note in notes)), structure.effects

    notes: list[str] = []
    if (copies := repeats & steady).any():
        which = ", ".join(map(str, rows["subject"][copies].unique()))
        notes.append(f"Repeats of a stimulus always had the same outcome for {which}, so each is counted once.")
    base, effects = build(~copies, notes)
    if engine == "bayes":  # Its priors keep every variance in bounds.
        return base.with_notes(Note("default_model", "Each term that varies within a unit has a random slope there."))
    if (repeats & ~steady).any() and kind.name == "binomial" and not is_sound(base):
        averaged = build(pd.Series(True, rows.index), [_POOLED], pool=True)
        base, effects = averaged if is_sound(averaged[0]) else (base, effects)
    return integrated(with_slopes(base, effects))


def _varies(frame: pd.DataFrame, column: str) -> bool:
    return column in frame and bool(frame[column].nunique() > 1)


def _is_factor(column: pd.Series) -> bool:
    return column.dtype.kind not in "iuf"


def _with_subject_factor(trials: pd.DataFrame, models: str) -> tuple[pd.DataFrame, str]:
    """Add the fixed factor that tells subjects apart. It is ``group``, unless the user has another of that name."""
    if "subject" not in trials or "kind" not in trials:
        return trials, ""
    grouped = with_groups(trials.filter(["subject", "kind", "panel", "group"]))
    name = group_column(grouped)
    group = grouped[name].astype("str")
    return trials.assign(**{name: group if models == "fixed" else group.where(are_people(trials), "models")}), name


def _subject_reference(who: pd.Series, y: pd.Series) -> dict[str, object]:
    """People, or else the subject furthest from ceiling and floor, whose simple effects are best known."""
    if (who == "people").any():
        return {str(who.name): "people"}
    return {str(who.name): y.groupby(who).agg(lambda values: values.value_counts(normalize=True).max()).idxmin()}


def _repeats(rows: pd.DataFrame, y: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """A number for each trial with its repeats; the rows that repeat a model's trial; those of unchanging subjects."""
    own = pd.Series(np.arange(len(rows)), rows.index)
    if not {"subject", "stimulus", "repeat"} <= set(rows):
        return own, own < 0, own < 0
    keys = [rows[name] for name in ("task", "experiment", "subject", "stimulus", "measure") if name in rows]
    alone = are_people(rows) | rows["stimulus"].isna()
    trial = own.where(alone, own.groupby(keys, dropna=False).transform("min"))
    changed = y.groupby(trial).transform("nunique") > 1
    later = rows["repeat"] > rows["repeat"].groupby(trial).transform("min")
    return trial, later, ~changed.groupby(rows["subject"], dropna=False).transform("any")


def _fixed_terms(
    rows: pd.DataFrame, candidates: list[str], who: str, notes: list[str]
) -> tuple[list[tuple[str, ...]], list[str]]:
    """The estimable fixed terms, and the factors with so many levels that they are better taken as random."""
    skipped: dict[str, list[str]] = {}
    crowded, kept = [], []
    for name in candidates:
        if rows[name].isna().any():
            skipped.setdefault("without a value in every row", []).append(name)
        elif not _varies(rows, name):
            skipped.setdefault("constant", []).append(name)
        elif name != who and _is_factor(rows[name]) and rows[name].nunique() > _MOST_LEVELS:
            crowded.append(name)
            skipped.setdefault(f"having more than {_MOST_LEVELS} levels", []).append(name)
        elif _is_factor(rows[name]) and rows[name].nunique() > MAX_COLUMNS:
            raise ReasonlabError(f'{rows[name].nunique():,} models are too many to be fixed; use models="sample"')
        else:
            kept.append(name)
    distinct = rows[kept].drop_duplicates() if kept else rows.iloc[:1]
    coded = {name: _dummies(distinct[name]) for name in kept}
    design, terms = np.ones((len(distinct), 1)), list[tuple[str, ...]]()

    def offer(term: tuple[str, ...], most: float, reason: str) -> None:
        nonlocal design
        if design.shape[1] + np.prod([coded[name].shape[1] for name in term]) > most:
            return skipped.setdefault("needing too many coefficients", []).append(":".join(term))
        block = coded[term[0]]
        if len(term) > 1:
            block = (block[:, :, None] * coded[term[1]][:, None, :]).reshape(len(block), -1)
        wider = np.hstack([design, block])
        if np.linalg.matrix_rank(wider) < wider.shape[1]:
            return skipped.setdefault(reason, []).append(":".join(term))
        design = wider
        terms.append(term)

    for name in kept:
        offer((name,), np.inf, "confounded with earlier terms")
    for pair in combinations([term[0] for term in terms], 2):
        offer(
            pair,
            min(np.clip(len(rows) / 1000, *_MOST_COEFFICIENTS), len(rows) / _ROWS_PER_COEFFICIENT),
            "not fully crossed",
        )
    notes += [f"Left out of the fixed effects as {why}: {', '.join(which)}." for why, which in skipped.items()]
    if costly := skipped.get("needing too many coefficients"):
        notes.append(f'To fit one of those, use fit.update(fit.formula.add("{costly[0]}")).')
    return terms, crowded


def _dummies(column: pd.Series) -> np.ndarray:
    if _is_factor(column):
        codes, levels = pd.factorize(column)
        return np.eye(len(levels))[codes, 1:]
    values = column.to_numpy(float)
    if not np.isfinite(values).all():
        raise ReasonlabError(
            f"{column.name} is not a finite number", place=f"row {column.index[np.argmax(abs(values))]}"
        )
    return ((values - values.mean()) / values.std())[:, None]


def _random_part(
    rows: pd.DataFrame,
    terms: list[tuple[str, ...]],
    crowded: list[str],
    models: str,
    notes: list[str],
    trial: pd.Series | None,
) -> Structure:
    """``trial`` numbers the rows that are pooled into one trial."""
    size = None if trial is None else 1 / trial.groupby(trial).transform("size").to_numpy()
    structure = Structure(rows, {term[0] for term in terms if _is_factor(rows[term[0]])}, size)
    if "subject" in rows:
        sampled = are_people(rows).to_numpy(bool) | (models == "sample")
        if not structure.add_unit("subject", terms, sampled) and sampled.any():
            notes.append("Subjects have no random effect: there is only one to sample, or each has about one trial.")
    for unit in ["item", *crowded] if "item" in rows else crowded:
        if rows[unit].isna().any():
            notes.append(f"There is no random effect of {unit}, because some rows have none.")
        elif not structure.add_unit(unit, terms):
            notes.append(f"There is no random effect of {unit}: there is only one, or each has about one trial.")
    if trial is None and {"stimulus", "subject"} <= set(rows) and rows[["stimulus", "subject"]].notna().all(axis=None):
        stimuli = rows.groupby("subject", observed=True)["stimulus"].agg(["size", "nunique"])
        if ((stimuli["size"] >= REPLICATED * stimuli["nunique"]) & (stimuli["nunique"] > 1)).any():
            structure.add_cells("repeats of a stimulus by subject", ("stimulus", "subject"))
    if structure.unreplicated:
        notes.append(f"Too few trials in each cell for a random slope: {', '.join(structure.unreplicated)}.")
    return structure
