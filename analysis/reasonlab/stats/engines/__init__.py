"""What finds a model's estimates. An engine is a function from a request, and estimates to start at, to a solution."""

from __future__ import annotations

from collections.abc import Callable

from reasonlab.stats.engines.base import Request, Solution
from reasonlab.stats.engines.bayes.engine import solve_by_sampling
from reasonlab.stats.engines.native.engine import solve_natively
from reasonlab.stats.engines.r.engine import solve_in_r
from reasonlab.stats.model.design import Parameters

ENGINES: dict[str, Callable[[Request, Parameters | None], Solution]] = {
    "native": solve_natively,
    "lme4": solve_in_r,
    "bayes": solve_by_sampling,
}


def solve(request: Request, start: Parameters | None = None) -> Solution:
    """Put a request to its engine."""
    return ENGINES[request.engine](request, start)
