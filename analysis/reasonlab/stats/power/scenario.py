"""What a power analysis takes to be true, from a pilot fit or from stated effects, and its design at any size."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError
from reasonlab.notes import Note, of_kind
from reasonlab.stats.arguments import finite
from reasonlab.stats.default.structure import Structure, random_terms
from reasonlab.stats.families.base import Family
from reasonlab.stats.inference.reference_grid import Grid
from reasonlab.stats.model.design import Model, Parameters
from reasonlab.stats.model.replication import REPLICATED, trials_per_cell
from reasonlab.stats.problems.omissions import omissions
from reasonlab.stats.result import Fit
from reasonlab.trials import caveats

UNITS = ("item", "subject")
_MOST_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Design:
    """One planned study: the model that generates its data, and the model that analyses them."""

    truth: Model
    analysis: Model
    size: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """A small design, ``model.frame``, with true parameters. Larger designs are made of copies of its units."""

    model: Model
    family: Family
    parameters: Parameters
    size: np.ndarray
    notes: list[str]
    stated: bool
    test: str = "t"

    def __repr__(self) -> str:
        return "\n".join(self.notes)

    @property
    def grid(self) -> Grid:
        """The reference grid, which defines each term's average effect."""
        return Grid(self.model)

    def units(self, unit: str) -> list[Any]:
        """The items or sampled subjects, ordered so that any first few are about balanced between conditions."""
        frame = self.model.frame
        groups = [group for group in self.model.groups if group.name == unit]
        if unit not in frame or (unit == "subject" and not groups):
            return []
        rows = frame[groups[0].z.any(axis=1)] if unit == "subject" else frame
        between = [name for name in self.grid.axes if rows.groupby(unit)[name].nunique().max() == 1]
        first = rows.dropna(subset=unit).drop_duplicates(unit).sample(frac=1, random_state=0)
        strata = first.groupby(between or np.zeros(len(first)), observed=True)[unit]
        place = (strata.cumcount() + 0.5) / strata.transform("size")
        return list(first[unit].iloc[np.argsort(place.to_numpy(), kind="stable")])

    def design(self, items: int | None, subjects: int | None, repeats: int) -> Design:
        """The design with these numbers of units; None keeps them as they are."""
        frame, size = self.model.frame, self.size * repeats
        for unit, wanted in zip(UNITS, (items, subjects), strict=True):
            if wanted is not None:
                frame, size = self._resized(frame, size, unit, wanted)
        truth = Model(self.model.formula, frame, like=self.model)
        if truth.names != self.model.names:
            raise ReasonlabError("some conditions would be empty")
        if not self.stated:
            # A variance among repeats still shapes a design without repeats, but cannot be estimated from it.
            thin = {group.name for group in truth.groups if trials_per_cell(group.codes, size, [], 0) < REPLICATED}
            formula = truth.formula.with_random(term for term in truth.formula.random if term.name not in thin)
            return Design(truth, Model(formula, frame, like=truth) if thin else truth, size)
        structure = Structure(frame, list(self.grid.axes), size)
        for unit in UNITS:
            structure.add_unit(unit, truth.formula.terms)
        formula = truth.formula.with_random(random_terms(structure.effects))
        return Design(truth, Model(formula, frame.assign(**structure.columns), like=truth), size)

    def _resized(
        self, frame: pd.DataFrame, size: np.ndarray, unit: str, wanted: int
    ) -> tuple[pd.DataFrame, np.ndarray]:
        units = self.units(unit)
        place = pd.Index(units).get_indexer(frame[unit])
        # Rows outside the sampled units, such as a fixed model's, stay as they are.
        copies = np.where(place < 0, 1, wanted // len(units) + (place < wanted % len(units)))
        if copies.sum() > _MOST_ROWS:
            raise ReasonlabError(f"it has more than {_MOST_ROWS:,} rows")
        source = np.repeat(np.arange(len(frame)), copies)
        copy = np.arange(len(source)) - np.repeat(np.cumsum(copies) - copies, copies)
        grouping = {name.strip("`") for term in self.model.formula.random for name in term.group} & set(frame)
        nested = [
            name
            for name in sorted((grouping - set(self.grid.axes)) | {unit})
            if frame.groupby(name, observed=True)[unit].nunique().max() == 1
        ]
        larger = frame.iloc[source].reset_index(drop=True)
        suffix = pd.Series([f"\x1f{number}" if number else "" for number in copy.tolist()], dtype="str")
        return larger.assign(**{name: larger[name].astype("str") + suffix for name in nested}), size[source]

    def with_effect(self, term: str, effect: float) -> Scenario:
        """The same scenario, with one term's average effect set and all the others as they were."""
        grid = self.grid
        rows = {name: grid.effect(name)[1] for name in grid.terms}
        if len(rows[term]) > 1:
            raise ReasonlabError(f"{term} has {len(rows[term])} parts, so one number cannot state its effect")
        mean = grid.means([], grid.axes)[1][:, self.model.kept]
        matrix = np.vstack([rows.pop(term), mean, *rows.values()])
        matrix = matrix[np.isfinite(matrix).all(axis=1)]
        change = np.zeros(len(matrix))
        change[0] = finite("effect", effect) - matrix[0] @ self.parameters.beta
        beta = self.parameters.beta + np.linalg.lstsq(matrix, change)[0]
        notes = list(self.notes)
        if not np.isclose(change[0], 0):
            notes.append(f"The average effect of {term} is replaced by {effect:g}.")
        return replace(self, parameters=replace(self.parameters, beta=beta), notes=notes)


def from_pilot(fit: Fit) -> Scenario:
    """Take a fit's estimates as the truth, and its rows, without their repeats, as the design."""
    fit.require_likelihood("a power analysis")
    fit = fit.trusted
    if fit.has("separation") and fit.penalty is None:
        raise ReasonlabError("the pilot has infinite coefficients; refit it with penalty='auto'")
    data = fit.data
    once = np.ones(len(data), dtype=bool)
    if {"subject", "stimulus", "repeat"} <= set(data):
        once = ~(data.duplicated(["subject", "stimulus"]) & (data["repeat"] > 0)).to_numpy()
    columns = [name for name in dict.fromkeys([*fit.formula.columns, *UNITS]) if name in data]
    model = Model(fit.formula, data.loc[once, columns].reset_index(drop=True), like=fit.model)
    notes = [
        f"The truth is taken from a pilot fit, {fit.formula}, whose own uncertainty is ignored.",
        Note("design", "Design: that of the pilot, whose subjects and items are copied with their conditions."),
        *of_kind(fit.notes, "models", "exploratory", "penalised"),
    ]
    if missing := [omission.name for omission in omissions(fit.model, fit.request.counts.trials)]:
        notes.append(f"The pilot has no variance for {', '.join(missing)}; if there is any, power is lower than shown.")
    if fit.has("convergence"):
        notes.append("The pilot did not converge, so its estimates are unreliable.")
    return Scenario(
        model, fit.request.family, fit.parameters, fit.size[once], [*notes, *caveats(data)], stated=False, test=fit.test
    )
