"""Figures of diagnostics, power and breaking points."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from reasonlab.display import p_equals, shown
from reasonlab.notes import Note
from reasonlab.report.labels import label, ordered
from reasonlab.report.plots.marks import CHANCE, draw_estimates
from reasonlab.report.plots.panels import MANY_PANELS, panel_grid, panel_title, title_rows, top_legend
from reasonlab.report.plots.plot import Plot
from reasonlab.report.plots.style import COLOURS, GREY, Width, canvas, preset, series

if TYPE_CHECKING:
    from reasonlab.stats.checks.diagnostics import Diagnostics
    from reasonlab.stats.inference.breaking import BreakingPoints
    from reasonlab.stats.power.simulation import Power

_GUIDE: dict[str, Any] = {"color": GREY, "linestyle": (0, (4, 2)), "linewidth": 0.7}
_DOTS: dict[str, Any] = {"estimator": None, "color": COLOURS[0], "marker": "o", "ls": "none", "mew": 0}
_MOST_DOTS = 1500
_QUARTILES = (0.25, 0.5, 0.75)


def diagnostic_plot(result: Diagnostics) -> Plot:
    """For the rows and for each grouping: residuals against the uniform, and against the fitted values."""
    import seaborn as sns

    tests = result.table.frame.groupby(["unit", "check"])["p"].min()
    least = "least " if "option" in result.table.frame else ""
    units = dict(list(result.residuals.groupby("unit", sort=False)))
    drawn = []
    with canvas("page" if len(units) > 1 else "column", 8.0, 2, len(units), sharey=True, squeeze=False) as (fig, grid):
        for (above, below), (unit, residuals) in zip(grid.T, units.items(), strict=True):
            part = residuals.assign(fitted_rank=residuals["fitted"].round(10).rank() / (len(residuals) + 1))
            part = part.sort_values("residual", kind="stable").assign(uniform=(np.arange(len(part)) + 0.5) / len(part))
            points = part.iloc[np.unique(np.linspace(0, len(part) - 1, _MOST_DOTS).astype(int))]
            drawn.append(residuals.loc[points.index.sort_values()])
            dots = _DOTS | {"ms": 1.2 if len(part) > 300 else 2.5}
            for axes, x, alpha in ((above, "uniform", 1), (below, "fitted_rank", 0.45)):
                sns.lineplot(x=points[x].to_numpy(), y=points["residual"].to_numpy(), alpha=alpha, ax=axes, **dots)
            above.plot([0, 1], [0, 1], **_GUIDE)
            above.set(title="Single rows" if unit == "rows" else f"Totals by {shown(unit)}", xlabel="Uniform quantile")
            lines = [f"{check}: {least}p {p_equals(tests[unit, check])}" for check in ("uniformity", "dispersion")]
            above.text(0.03, 0.97, "\n".join(lines), va="top", size="small", transform=above.transAxes)
            _draw_quartiles(below, part)
        for axes in grid[:, 0]:
            axes.set(ylabel="Quantile residual", ylim=(-0.03, 1.03))
    caption = (
        "Simulated quantile residuals. If the model is right they follow the diagonal (above), and their quartiles, "
        "in bins of the fitted value, follow the dashed lines (below)."
    )
    data, notes = pd.concat(drawn, ignore_index=True), list(result.table.notes)
    if least:
        notes.append(Note("reading", "The residuals of all the options are drawn together. The table has their tests."))
    if len(data) < len(result.residuals):
        notes.append(Note("reading", f"At most {_MOST_DOTS:,} points of a panel are drawn and exported."))
    return Plot(fig, data, caption, notes)


def _draw_quartiles(axes: Axes, part: pd.DataFrame) -> None:
    rank = part["fitted_rank"]
    bins = (rank * np.clip(len(part) // 40, 1, 8)).astype(int)
    for quartile in _QUARTILES:
        axes.axhline(quartile, **_GUIDE)
        heights = part["residual"].groupby(bins).quantile(quartile)
        axes.plot(rank.groupby(bins).mean(), heights, color=COLOURS[4], marker="_", ms=6)
    axes.set(xlabel="Fitted value (rank)", xlim=(0, 1))


def power_plot(result: Power) -> Plot:
    """Power against the size that takes most values, with a line for each combination of the others."""
    frame = result.table.frame
    sizes = [name for name in ("items", "subjects", "repeats") if name in frame]
    x = max(sizes, key=lambda name: frame[name].nunique())
    others = [name for name in sizes if name != x and frame[name].nunique() > 1]
    with canvas("column", 5.5) as (figure, axes):
        handles = []
        for index, (values, part) in enumerate(frame.groupby(others) if others else [((), frame)]):
            words = [
                f"{n} {name.removesuffix('s') if n == 1 else name}" for name, n in zip(others, values, strict=True)
            ]
            draw_estimates(axes, part[x], part.rename(columns={"power": "estimate"}), times=100, **series(index))
            handles.append(Line2D([], [], label=", ".join(words), **series(index)))
        handles = handles if others else []
        handles.append(axes.axhline(result.target * 100, label="target", **_GUIDE))
        if result.smallest:
            ring: dict[str, Any] = {"marker": "o", "ms": 9, "mfc": "none", "mec": "black", "mew": 0.7, "ls": "none"}
            handles += axes.plot(result.smallest[x], result.smallest["power"] * 100, label="smallest design", **ring)
        axes.set(xlabel=label(x), ylabel="Power (%)", ylim=(0, 104))
        tried = np.unique(frame[x])
        if np.diff(tried).min(initial=np.ptp(tried)) >= np.ptp(tried) / 9:
            axes.set_xticks(tried)
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
        top_legend(figure, handles)
    notes = [Note("method", "Bars are 95% intervals for the Monte Carlo error."), *result.table.notes]
    return Plot(figure, frame, result.table.caption, notes)


def breaking_plot(result: BreakingPoints) -> Plot:
    """Each subject's fitted curve and band over its observed accuracies, with its breaking point."""
    points, by = result.table.frame, result.by
    if by:
        points = points.sort_values(by, key=lambda column: column.astype(object).map(ordered(column).index))
    small = len(points) > MANY_PANELS
    rows, cols = panel_grid(len(points), 6 if small else 4)
    width: Width = "column" if cols == 1 else "page"
    height = 1.4 + rows * (1.8 if small else 3.7)
    with canvas(width, height, rows, cols, sharex=True, sharey=True, squeeze=False) as (figure, grid):
        for index, (axes, point) in enumerate(zip(grid.flat, points.to_dict("records"), strict=False)):
            observed = _draw_curve(axes, result, point)
            if not small:
                _print_remarks(axes, point, starts_high=observed["estimate"].iloc[0] > 0.45)
            title = ", ".join(panel_title(name, point[name]) for name in by)
            axes.set_title(title, size=preset().size - (2 if small else 0))
            if index + cols >= len(points):
                axes.set_xlabel(label(result.x))
                axes.tick_params(labelbottom=True)
        for axes in grid.flat[len(points) :]:
            axes.remove()
        title_rows(grid, "Accuracy (%)")
        grid[0, 0].set(ylim=(-2, 103), yticks=range(0, 101, 50 if small else 25))
        styles = {"observed": _OBSERVED, "fitted": {"color": COLOURS[0]}, "breaking point": _POINT}
        styles |= {"chance": CHANCE} if _has_chance(result.observed) else {}
        top_legend(figure, [Line2D([], [], label=name, **style) for name, style in styles.items()])
    parts = {"observed": result.observed, "fitted": result.curves, "breaking point": points}
    data = pd.concat([part.assign(mark=name) for name, part in parts.items()], ignore_index=True)
    notes = [*result.table.notes, Note("method", "Observed points have Wilson intervals, clustered in the same way.")]
    if small:
        notes.append(Note("reading", "Where no breaking point is marked, the table says why."))
    return Plot(figure, data, result.table.caption, notes)


_OBSERVED: dict[str, Any] = {"color": "black", "marker": "o", "linestyle": "none", "ms": 2.6}
_POINT: dict[str, Any] = {"color": COLOURS[4], "marker": "D", "linewidth": 1.8}


def _has_chance(observed: pd.DataFrame) -> bool:
    return "chance" in observed and bool((observed["chance"] > 0).any())


def _draw_curve(axes: Axes, result: BreakingPoints, point: dict[str, Any]) -> pd.DataFrame:
    """Draw one subject's panel. Returns its observed accuracies."""

    def own(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame[result.by].eq([point[name] for name in result.by]).all(axis=1)]

    x, target = result.x, result.accuracy * 100
    curve, observed = own(result.curves), own(result.observed)
    draw_estimates(axes, curve[x], curve, times=100, band=True, color=COLOURS[0], linestyle="-", zorder=2)
    draw_estimates(axes, observed[x], observed, times=100, **_OBSERVED)
    if _has_chance(observed):
        axes.plot(observed[x], observed["chance"] * 100, **CHANCE)
    axes.axhline(target, **_GUIDE)
    low, high = result.curves[x].min(), result.curves[x].max()
    low, high = low - (high - low) * 0.05, high + (high - low) * 0.05
    axes.set_xlim(low, high)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=not (result.observed[x] % 1).any()))
    if np.isfinite(point["estimate"]) and not point["extrapolated"]:
        axes.plot(np.clip([point["lower"], point["upper"]], low, high), [target] * 2, markevery=[], **_POINT)
        axes.plot(point["estimate"], target, **_POINT)
    return observed


def _print_remarks(axes: Axes, point: dict[str, Any], *, starts_high: bool) -> None:
    remarks = point["remark"].split("; ")
    if point["extrapolated"]:
        remarks.insert(0, f"extrapolated: {point['estimate']:.3g}")
    # A curve that starts high leaves the lower left corner free; one that starts low, the upper left.
    free = (0.05, "bottom") if starts_high else (0.95, "top")
    style: dict[str, Any] = {"va": free[1], "size": "small", "bbox": {"color": "white", "pad": 1}}
    axes.text(0.04, free[0], "\n".join(filter(None, remarks)), transform=axes.transAxes, in_layout=False, **style)
