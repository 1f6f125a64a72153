"""Power by simulation: draw studies of each size, analyse each as a real one would be, count the rejections."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from reasonlab.display import Table, cell
from reasonlab.errors import ReasonlabError, whole
from reasonlab.notes import Note
from reasonlab.parallel import run_jobs
from reasonlab.seeds import derive
from reasonlab.stats.arguments import choice, proportion
from reasonlab.stats.default.simplification import is_sound
from reasonlab.stats.engines import solve
from reasonlab.stats.fit_options import TESTS, make_request
from reasonlab.stats.inference.profile import effect_test
from reasonlab.stats.power.scenario import Scenario, from_pilot
from reasonlab.stats.result import Fit
from reasonlab.stats.table_result import TableResult

Sizes = int | Iterable[int] | None
_CHUNK = 50


@dataclass(frozen=True, eq=False, repr=False)
class Power(TableResult):
    """``table`` has a row for each design. ``smallest`` is the one with the fewest trials that reaches ``target``."""

    table: Table
    smallest: dict[str, Any] | None
    target: float


@dataclass(frozen=True)
class _Job:
    scenario: Scenario
    sizes: tuple[int | None, int | None, int]
    weights: np.ndarray
    seed: int
    numbers: range


def power(
    truth: Fit | Scenario,
    term: str | None = None,
    *,
    items: Sizes = None,
    subjects: Sizes = None,
    repeats: Sizes = 1,
    effect: float | None = None,
    target: float = 0.8,
    alpha: float = 0.05,
    n_sim: int = 500,
    seed: int = 1,
    executor: Executor | int | str | None = None,
    test: str | None = None,
) -> Power:
    """The chance of detecting ``term``'s average effect, for every combination of the sizes given.

    ``truth`` is a pilot fit or `stated_effects`. ``items`` and ``subjects`` are totals over all conditions,
    and default to the pilot's. ``effect`` replaces the term's effect, in the coefficients' units, with the smallest
    that would matter. ``test`` is the pilot's, or ``"t"``. The result depends on
    ``seed`` and not on the number of workers.
    """
    proportion("target", target)
    proportion("alpha", alpha)
    whole("n_sim", n_sim, 10)
    if not isinstance(truth, Scenario | Fit):
        raise ReasonlabError(f"power needs a pilot fit or stated_effects(...), not a {type(truth).__name__}")
    scenario = truth if isinstance(truth, Scenario) else from_pilot(truth)
    scenario = replace(scenario, test=choice("test", test or scenario.test, TESTS))
    grid = scenario.grid
    if term is None and len(grid.terms) != 1:
        raise ReasonlabError(f"name the term to test. The model has: {', '.join(grid.terms) or 'none'}")
    term = grid.term(term or next(iter(grid.terms)))
    weights = grid.effect(term)[1]
    if not np.isfinite(weights).all():
        raise ReasonlabError(f"the pilot has empty cells, so the average effect of {term} cannot be estimated")
    if effect is not None:
        scenario = scenario.with_effect(term, effect)

    designs = list(
        product(_sizes(scenario, "item", items), _sizes(scenario, "subject", subjects), _counts("repeats", repeats, 1))
    )
    frame = pd.DataFrame([_describe(scenario, sizes) for sizes in designs])
    chunks = [range(start, min(start + _CHUNK, n_sim)) for start in range(0, n_sim, _CHUNK)]
    jobs = [_Job(scenario, sizes, weights, seed, chunk) for sizes in designs for chunk in chunks]
    p = np.concatenate(run_jobs(_p_values, jobs, executor)).reshape(len(designs), n_sim)

    hits = (p < alpha).sum(axis=1)
    frame["power"] = hits / n_sim
    frame["se"] = np.sqrt(frame["power"] * (1 - frame["power"]) / n_sim)
    frame[["lower", "upper"]] = [stats.binomtest(int(k), n_sim).proportion_ci(method="wilson") for k in hits]
    frame["failed"] = np.isnan(p).sum(axis=1)
    enough = frame[frame["power"] >= target].sort_values(["trials", "power"], ascending=[True, False])
    smallest = enough.head(1).to_dict("records")[0] if len(enough) else None

    true = (weights @ scenario.parameters.beta).round(10) + 0.0
    sizes = ", ".join(cell(value, ".3g") for value in true)
    unit = f" in {scenario.family.unit}" if scenario.family.unit else ""
    notes = [
        _verdict(frame, smallest, target) if true.any() else "With no effect, power is the rate of false positives.",
        f"Two-sided {scenario.test} tests at α = {alpha:g} of an average effect of {sizes}{unit}, on {n_sim:,} "
        f"simulated studies of each size (seed {seed}); se and the 95% interval are Monte Carlo error.",
        *scenario.notes,
    ]
    if effect is None and not scenario.stated:
        notes.append("A pilot's effect is often an overestimate; `effect` states the smallest one that would matter.")
    if frame["repeats"].max() > 1:
        notes.append("Repeats are drawn afresh; a model that always gives the same reply gains nothing from them.")
    if frame["failed"].any():
        notes.append("A failed fit (a constant outcome, no convergence, absurd variances) counts as no detection.")
    table = Table(frame, f"Power to detect {term}.", [*notes, Note("simulated", "Simulated studies.")])
    return Power(table, smallest, target)


def _counts(name: str, sizes: Any, least: int) -> list[int]:
    listed = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    if not listed:
        raise ReasonlabError(f"{name} needs at least one number")
    return sorted({whole(name, size, least) for size in listed})


def _sizes(scenario: Scenario, unit: str, sizes: Sizes) -> list[Any]:
    present = scenario.units(unit)
    if sizes is None and present and scenario.stated:
        raise ReasonlabError(f"say how many {unit}s to try, as in {unit}s=[20, 40, 80]")
    if sizes is not None and not present:
        remedy = "state an SD for it" if scenario.stated else f"the pilot needs a random effect of a column {unit!r}"
        raise ReasonlabError(f"{unit} is not sampled in this design, so the number of {unit}s cannot vary: {remedy}")
    return [None] if sizes is None else _counts(f"{unit}s", sizes, 2)


def _describe(scenario: Scenario, sizes: tuple[Any, Any, int]) -> dict[str, int]:
    """A design's numbers. Building it here refuses an impossible one before any work is sent out."""
    given = {"items": sizes[0] or len(scenario.units("item")), "subjects": sizes[1] or len(scenario.units("subject"))}
    row = {**{name: number for name, number in given.items() if number}, "repeats": sizes[2]}
    try:
        return {**row, "trials": int(scenario.design(*sizes).size.sum())}
    except ReasonlabError as error:
        raise ReasonlabError(f"the design with {_words(row)} cannot be simulated: {error}") from None


def _words(design: dict[str, Any]) -> str:
    present = [name for name in ("items", "subjects", "repeats") if design.get(name, 1) > 1]
    return ", ".join(f"{design[name]:,} {name}" for name in present) or "no repeats"


def _verdict(frame: pd.DataFrame, smallest: dict[str, Any] | None, target: float) -> str:
    goal = f"{target * 100:g}% power"
    if smallest is None:
        return f"No design tried reaches {goal}; the best has {frame['power'].max():.0%}."
    doubt = " Its Monte Carlo interval reaches below the target; raise n_sim to be sure."
    found = f"The smallest design tried that reaches {goal} has {_words(smallest)} ({smallest['trials']:,} trials)."
    return found + doubt if smallest["lower"] < target else found


def _p_values(job: _Job) -> np.ndarray:
    """One p-value for each simulated study, NaN where its fit failed."""
    design, truth, family = job.scenario.design(*job.sizes), job.scenario.parameters, job.scenario.family
    start = truth if design.analysis is design.truth else None
    found = np.full(len(job.numbers), np.nan)
    for at, number in enumerate(job.numbers):
        y = family.simulate(design.truth, truth, derive(job.seed, "power", *job.sizes, number), design.size)
        with suppress(ReasonlabError):
            family.check_variation(y, design.size)
            request = make_request(design.analysis, family, y, design.size, test=job.scenario.test)
            fit = Fit(request, solve(request, start)).trusted
            found[at] = effect_test(fit, job.weights).p if is_sound(fit) else np.nan
    return found
