"""A model's coefficients with their intervals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from reasonlab.display import shown
from reasonlab.notes import Note
from reasonlab.report.plots.marks import draw_estimates
from reasonlab.report.plots.panels import row_height, top_legend
from reasonlab.report.plots.plot import Plot
from reasonlab.report.plots.scale import MOST_NAMED, list_down
from reasonlab.report.plots.style import COLOURS, GREY, Width, canvas
from reasonlab.stats.categorical_result import CategoricalFit
from reasonlab.stats.families.categorical import option_term
from reasonlab.stats.result import Fit

_PUBLISHED: dict[str, Any] = {"marker": "D", "linestyle": "none", "mfc": "none", "mec": "black", "mew": 0.7, "ms": 5}
_MOST_TERMS = 80
_SIMPLE = "A term that is part of an interaction is a simple effect, at the other factors' reference levels."


def forest_plot(fit: Fit, *, caption: str | None = None, published: pd.Series | None = None) -> Plot:
    """Draw a fit's fixed effects, without the intercept. ``published`` maps terms to printed estimates."""
    coef = fit.coef.loc[fit.effect_names] if fit.effect_names else fit.coef
    notes = list(_notes(fit))
    crossed = coef.index.isin([term for term in coef.index if " × " in readable(fit, term)])
    if len(coef) > _MOST_TERMS and crossed.any() and not crossed.all():
        coef = coef[~crossed]
        notes.append(Note("reading", f"The {crossed.sum():,} interaction terms are not drawn; the table has them."))
    data = coef[["estimate", "lower", "upper"]].rename_axis("term").reset_index()
    names = data["term"].map(lambda term: readable(fit, term))
    names = names.mask(~np.isfinite(data["estimate"]), names + " (not estimable)")
    places = np.arange(len(data))
    width: Width = "page" if names.str.len().max() > 32 else "column"
    with canvas(width, 1.5 + row_height(len(data), 0.42) * min(len(data), MOST_NAMED)) as (figure, axes):
        axes.axvline(0, color=GREY, linewidth=0.6)
        draw_estimates(axes, places, data, along="y", color=COLOURS[0], marker="o", linestyle="none")
        if published is not None:
            data["published"] = data["term"].map(published)
            axes.plot(data["published"], places, **_PUBLISHED)
            ours = Line2D([], [], marker="o", color=COLOURS[0], label="this fit")
            top_legend(figure, [ours, Line2D([], [], label="published", **_PUBLISHED)])
        list_down(axes, list(names))
        axes.set_xlabel(f"Estimate ({fit.unit})" if fit.unit else "Estimate")
    return Plot(figure, data, caption or "Fixed effects.", [*notes, *fit.notes])


def _notes(fit: Fit) -> Iterator[Note]:
    yield Note("method", f"Bars are 95% {fit.interval_name} intervals.")
    factors = [one for one in fit.model.variables.values() if one.label in fit.formula.variables]
    references = [
        f"{shown(one.label)} {shown(one.levels[0])}" for one in factors if one.levels and one.contrast == "treatment"
    ]
    if references:
        yield Note("coding", f"Levels are compared with {', '.join(references)}.")
    if isinstance(fit, CategoricalFit):
        yield Note("coding", f"Each option is compared with the option {shown(fit.options[0])}.")
    if any(len(term) > 1 for term in fit.formula.terms):
        yield Note("coding", _SIMPLE)


def readable(fit: Fit, term: str) -> str:
    """``approachintensional:complexity`` as ``intensional × complexity``; a level that says little keeps its factor."""
    for option, part in fit.parts.items() if isinstance(fit, CategoricalFit) else ():
        if (own := term.removesuffix(option_term("", option))) != term and own in fit.model.names:
            return f"{'' if option[:1].isalpha() else 'option '}{shown(option)}: {readable(part, own)}"
    variables = [one for one in fit.model.variables.values() if one.contrast == "treatment"]
    levels = [(one.label, level) for one in variables for level in one.levels or ()]
    every = [level for _, level in levels]
    words = {
        factor + level: shown(level)
        if every.count(level) == 1 and level[:1].isalpha() and level.lower() not in ("true", "false", "yes", "no")
        else f"{shown(factor)} {shown(level, level.lower())}"
        for factor, level in levels
    }
    return words.get(term) or " × ".join(
        words.get(part) or shown(part, part.replace("_", " ")) for part in term.split(":")
    )
