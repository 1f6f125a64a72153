"""Each of a fit's tests beside the observed means that it is about: every number that a results section quotes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.stats.differences import difference
from reasonlab.stats.fit_data import FitData
from reasonlab.stats.inference.corrections import adjusted
from reasonlab.stats.inference.marginal import own_scale
from reasonlab.stats.inference.profile import effect_estimates, effect_test
from reasonlab.stats.inference.reference_grid import Grid

ALPHA = 0.05
OBSERVED = ["mean", "other_mean", "difference", "difference_lower", "difference_upper"]
COLUMNS = [
    *("term", "row", "effect", "factor", "level", "other", "within", *OBSERVED, "shared_only"),
    *("estimate", "se", "statistic", "k", "df", "p", "pd", "lower", "upper", "ratio", "ratio_lower", "ratio_upper"),
]
_MOST_VALUES, _MOST_WITHIN = 12, 6
_WHO = ("population", "group", "subject_group", "subject")


def findings(fit: FitData, grid: Grid) -> pd.DataFrame:
    """``row`` is ``"term"`` for the joint test of a term that has several parts, and ``"part"`` for each part.

    It is ``"within"`` for the observed difference in one factor at one level of a factor that it interacts with.
    ``mean`` is that of ``level``, in the conditions that it shares with ``other``. In a term's row they are the
    highest level and the lowest. P-values of a term's parts have Holm's correction.
    """
    fit, observer = fit.trusted, _Observer(fit, grid)
    rows = [{"term": term, **row} for term in grid.terms for row in _rows(fit, grid, term, observer)]
    frame = pd.DataFrame(rows, columns=COLUMNS, dtype=object)
    frame = frame.astype(dict.fromkeys([*OBSERVED, *COLUMNS[COLUMNS.index("estimate") :]], float))
    own = own_scale(fit)
    if base := np.e if fit.request.family.logistic else own and own.base:
        with np.errstate(over="ignore"):
            frame[["ratio", "ratio_lower", "ratio_upper"]] = base ** frame[["estimate", "lower", "upper"]]
    return frame


def _rows(fit: FitData, grid: Grid, term: str, observer: _Observer) -> Iterator[dict[str, Any]]:
    columns, (names, weights) = grid.terms[term], grid.effect(term)
    found = effect_estimates(fit, weights)
    parts = pd.DataFrame(found.columns(fit, 0.95)).assign(row="part", effect=names).to_dict("records")
    if fit.draws is None:
        corrected = adjusted(found.z, found.df, 0, "holm", 0.95)[0]
        for part, z, df, p in zip(parts, found.z, found.df, corrected, strict=True):
            part |= {"statistic": z, "df": df, "p": p}
    factor = columns[0] if len(columns) == 1 else None
    test = effect_test(fit, weights) if fit.draws is None and (len(parts) > 1 or len(columns) == 2) else None
    if len(parts) > 1:
        joint: dict[str, Any] = {"row": "term", **(observer.extremes(factor) if factor else {})}
        if test is not None:
            chisq, k, df, p = test
            joint |= {"statistic": chisq if np.isinf(df) else chisq / k, "k": k, "df": df, "p": p}
        yield joint
    for at, part in enumerate(parts):
        yield part | (observer.part(factor, at) if factor else {})
    interacts = len(columns) == 2 and (test is None or test.p < ALPHA)
    if interacts and not set(columns) & set(grid.nesting):
        yield from observer.within(*sorted(columns, key=lambda name: name in _WHO))


class _Observer:
    """There are no observed means where the outcome is unordered, transformed or counted in cells."""

    def __init__(self, fit: FitData, grid: Grid) -> None:
        self.grid, self.values = grid, fit.y / np.where(fit.size > 0, fit.size, np.nan)
        self.data = fit.data.filter(dict.fromkeys([*grid.axes, "item", "subject", "kind", "panel"]))
        is_amount = not fit.request.family.unordered and (fit.sigma is None or "(" not in fit.formula.response)
        self.is_plain = is_amount and ((fit.size > 0) & (fit.size <= 1)).all()
        self.few = [name for name in grid.axes if name in grid.factors or self.data[name].nunique() <= _MOST_VALUES]

    def _levels(self, name: str) -> list[Any]:
        """A factor's levels, or the ends of a covariate that has few values."""
        if name in self.grid.factors:
            return self.grid.axes[name]
        return [self.data[name].min(), self.data[name].max()] if name in self.few else []

    def part(self, name: str, at: int) -> dict[str, Any]:
        if not (levels := self._levels(name)):
            return {"factor": name}
        named = {"factor": name, "level": levels[at + 1], "other": levels[0]}
        return named | (
            self._compared(name, levels[at + 1], levels[0])
            if len(levels) <= _MOST_VALUES or levels[0] == "people"
            else {}
        )

    def extremes(self, name: str) -> dict[str, Any]:
        means = pd.Series(self.values).groupby(self.data[name].to_numpy()).mean()
        ends = {"level": means.idxmax(), "other": means.idxmin(), "mean": means.max(), "other_mean": means.min()}
        return {"factor": name} | (ends if self.is_plain else {})

    def within(self, one: str, another: str) -> Iterator[dict[str, Any]]:
        for name, by in ((one, another), (another, one)):
            if (
                len(levels := self._levels(name)) == 2
                and by in self.grid.factors
                and len(self.grid.axes[by]) <= _MOST_WITHIN
            ):
                for place in self.grid.axes[by]:
                    if found := self._compared(name, levels[1], levels[0], (self.data[by] == place).to_numpy(bool)):
                        yield {
                            "row": "within",
                            "factor": name,
                            "level": levels[1],
                            "other": levels[0],
                            "within": place,
                            **found,
                        }
                return

    def _compared(self, name: str, level: Any, other: Any, among: np.ndarray | bool = True) -> dict[str, Any]:
        """People who met only the easy conditions are compared with models in those."""
        first, second = ((self.data[name] == value).to_numpy(bool) & among for value in (level, other))
        kept = both = first | second
        for column in (self.data[each] for each in self.few if each != name):
            shared = set(column[first].unique()) & set(column[second].unique())
            kept = kept & column.isin(shared).to_numpy() if shared else kept
        if not (self.is_plain and (first & kept).any() and (second & kept).any()):
            return {}
        return difference(self.data[kept], self.values[kept], first[kept]) | {"shared_only": (kept != both).any()}
