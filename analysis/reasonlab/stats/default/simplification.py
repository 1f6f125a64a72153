"""The rule that decides which of a design's random slopes a model keeps.

No slope is dropped for being insignificant, which would make tests of the fixed effects too liberal. But with few
0/1 trials for each random effect, the Laplace likelihood has spurious maxima at absurd variances. So slopes are
added to a sound model, and not pruned from a broken one, whose estimates cannot say which slope is to blame.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from reasonlab.errors import ReasonlabError
from reasonlab.notes import Note
from reasonlab.stats.default.structure import Effect, random_terms
from reasonlab.stats.engines import solve
from reasonlab.stats.fit_options import changed_request
from reasonlab.stats.formula.terms import Formula, quote
from reasonlab.stats.model.matrices import INTERCEPT
from reasonlab.stats.result import Fit

_RULE = (
    "Each term that varies within subjects or items was offered an uncorrelated random slope, main effects first. "
    "A slope was kept unless its variance was zero or it made the fit unsound (no convergence, or implausibly large "
    "variances)."
)
_INTEGRATED = "So many levels were all right or all wrong that the Laplace approximation failed, and it was not used."
_ZERO_SD = 0.01
# Random effects outside the largest grouping factor. More take minutes, and mostly end in an unsound fit.
_MOST_EFFECTS, _MOST_FOR_INTERACTIONS = 2500, 1000


def is_sound(fit: Fit) -> bool:
    """Whether the fit converged, to variances that can be believed."""
    return not (fit.has("convergence") or fit.has("variance"))


def integrated(fit: Fit) -> Fit:
    """Quadrature, where the Laplace approximation fails and there is only one random effect."""
    if fit.integrated is None:
        return fit
    exact = fit.integrated if fit.engine == "native" else fit.update(quadrature=True)
    return exact.with_notes(Note("default_model", _INTEGRATED))


def with_slopes(base: Fit, effects: Sequence[Effect]) -> Fit:
    """Add the slopes among ``effects`` to ``base``, which has the rest of them, and say in its notes how it went."""
    kept = [effect for effect in effects if not effect.order]
    current, at_zero, unsound, costly = base, list[Effect](), list[Effect](), list[Effect]()
    levels = {effect.group: base.data.groupby(list(effect.group), observed=True).ngroups for effect in effects}

    def cost(chosen: list[Effect]) -> int:
        sizes = [count * sum(effect.group == group for effect in chosen) for group, count in levels.items()]
        return sum(sizes) - max(sizes)

    def formula(chosen: list[Effect]) -> Formula:
        return base.formula.with_random(random_terms([effect for effect in effects if effect in chosen]))

    def if_sound(chosen: list[Effect]) -> Fit | None:
        try:
            fit = base.update(formula(chosen))
        except ReasonlabError:  # With a subject that never varies, slopes can leave no error at all.
            return None
        return fit if is_sound(fit) else None

    for order in sorted({effect.order for effect in effects} - {0}):
        offered = list[Effect]()
        most = max(cost(kept), _MOST_EFFECTS if order == 1 else _MOST_FOR_INTERACTIONS)
        for effect in sorted((e for e in effects if e.order == order), key=lambda e: levels[e.group]):
            (offered if cost([*kept, *offered, effect]) <= most else costly).append(effect)
        if not offered:
            continue
        if fuller := if_sound(kept + offered):
            current, kept = fuller, kept + offered
            continue
        alone = {effect: fit.objective for effect in offered if (fit := if_sound([*kept, effect]))}
        for effect in sorted(offered, key=lambda effect: -alone.get(effect, -math.inf)):
            if effect in alone and (fuller := if_sound([*kept, effect])):
                current, kept = fuller, [*kept, effect]
            else:
                unsound.append(effect)
    zero = [effect for effect in kept if effect.order and _sd(current, effect) < _ZERO_SD * (current.sigma or 1)]
    if zero and is_sound(simpler := _without_zeros(current, formula([e for e in kept if e not in zero]))):
        current, at_zero = simpler, zero

    slopes = [effect for effect in effects if effect.order and effect in kept and effect not in at_zero]
    reasons = {
        "with a variance of zero": at_zero,
        "as unsound, so these terms' p-values may be too small": unsound,
        "as too many effects to fit, so these terms' p-values may be too small": costly,
    }
    notes = [f"{_RULE} Kept: {_listed(slopes)}"] if any(effect.order for effect in effects) else []
    notes += [f"Random slopes dropped {reason}: {_listed(dropped)}" for reason, dropped in reasons.items() if dropped]
    if any((effect.column or "").endswith("_c") for effect in slopes):
        notes.append("A column ending in _c is a centred code.")
    tried = frozenset(effect.name for dropped in reasons.values() for effect in dropped)
    return replace(current, slopes_tried=tried).with_notes(*(Note("default_model", note) for note in notes))


def _without_zeros(fit: Fit, formula: Formula) -> Fit:
    """The smaller model has the same maximum, so its search starts there."""
    request, old = changed_request(fit.request, formula, {}), fit.covariances
    covariances = [old[group.name].loc[group.names, group.names].to_numpy() for group in request.model.groups]
    return replace(fit, request=request, solution=solve(request, replace(fit.parameters, covariances=covariances)))


def _sd(fit: Fit, effect: Effect) -> float:
    name = quote(effect.column) if effect.column else INTERCEPT
    return float(fit.covariances[":".join(map(quote, effect.group))].loc[name, name] ** 0.5)


def _listed(effects: Sequence[Effect]) -> str:
    return (", ".join(effect.name for effect in effects) or "none") + "."
