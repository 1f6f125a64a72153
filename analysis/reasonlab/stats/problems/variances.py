"""What can be wrong with estimates, in sentences that say what to do."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from reasonlab.notes import Note
from reasonlab.stats.model.design import Model, Parameters

IMPLAUSIBLE_SD = 5.0
_SUSPECT_SD = 3.0  # Near ceiling, with few trials a level, the approximation makes such SDs out of small ones.


def first_few(names: list[str], most: int = 8, separator: str = ", ") -> str:
    """Some names in a sentence, with a count of those that do not fit."""
    return separator.join(names[:most]) + (f"{separator}and {len(names) - most:,} more" if len(names) > most else "")


def not_converged(evidence: str) -> Note:
    """The optimiser did not reach a maximum."""
    return Note(
        "convergence",
        f"The fit did not converge ({evidence}), so do not report its estimates yet. "
        "Simplify the random terms, or check it with the other engine.",
    )


_REMEDY = "With one random effect, use quadrature=True. Otherwise simplify, or collect more trials for each level."
QUADRATURE = Note("method", "The likelihood was integrated by quadrature, and not by the Laplace approximation.")
SECOND_MAXIMUM = Note(
    "variance",
    "So many levels are all right or all wrong that the Laplace approximation rises again at implausibly large "
    "variances. These estimates are from its maximum at plausible ones; other software may return either. " + _REMEDY,
)


def design_problems(model: Model) -> Iterator[Note]:
    """Columns that the rows cannot tell apart."""
    if model.aliased:
        yield Note(
            "rank",
            f"Left out because the other terms determine them in these rows: {first_few(model.aliased)}. A cell is "
            "empty or predictors are confounded, which changes what the remaining coefficients mean. Check the design."
            + _far_from_zero(model),
        )


def _far_from_zero(model: Model) -> str:
    """A date or a timestamp can vary so little beside its size that it, or its square, passes for a constant."""
    numbers = {label: model.values[label] for label in model.formula.variables if not model.variables[label].levels}
    far = [label for label, values in numbers.items() if 0 < np.ptp(values) < abs(values.mean()) / 30]
    return f" The cause may be that {far[0]} varies little beside its mean: centre it." if far else ""


def variance_problems(model: Model, parameters: Parameters, uniform_shares: list[float] | None) -> Iterator[Note]:
    """Random effects on the boundary, or too large to believe. Neither depends on a covariate's unit.

    ``uniform_shares`` is None unless the effects are in log odds and the likelihood is approximated.
    """
    for at, (group, covariance) in enumerate(zip(model.groups, parameters.covariances, strict=True)):
        moments = group.z.T @ group.z / len(group.z)
        scaled = covariance / (parameters.sigma or 1) ** 2
        zero = np.diag(scaled) * np.diag(moments) < 1e-8
        causes = [f"the variance of {name} is zero" for name, flat in zip(group.names, zero, strict=True) if flat]
        for block in group.blocks:
            if (
                not zero[block].any()
                and np.linalg.eigvals(scaled[block, block] @ moments[block, block]).real.min() < 1e-8
            ):
                causes.append(f"the effects {first_few(group.names[block])} are perfectly correlated")
        if causes:
            yield Note(
                "singular",
                f"Singular fit: for {group.name}, {' and '.join(causes)}. The data do not support so much random "
                "structure. The fixed effects stand; to simplify, drop the correlations with || or drop the term.",
            )
        sd = np.sqrt(max((scaled * moments).sum(), 0))
        if uniform_shares and sd > (_SUSPECT_SD if uniform_shares[at] >= 0.75 else IMPLAUSIBLE_SD):
            yield Note(
                "variance",
                f"The random effects of {group.name} have a standard deviation of {sd:.1f} log-odds, and "
                f"{uniform_shares[at]:.0%} of its levels are all right or all wrong. The Laplace approximation is "
                f"unreliable there and can inflate the coefficients. {_REMEDY}",
            )
