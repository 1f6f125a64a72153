"""Which of several unordered options was chosen: the multinomial logit model."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError, unknown
from reasonlab.stats.families.base import Family, Scale, is_counts, outcome_name, plain_outcome
from reasonlab.stats.formula.expressions import evaluate
from reasonlab.stats.model.design import Model, Parameters
from reasonlab.stats.model.variables import factorise, level_name

MOST_OPTIONS = 12


class Categorical(Family):
    """Each option has its own log odds against the reference option. An outcome is held as its option's code."""

    name, regression, unit, engines = "categorical", "multinomial logistic regression", "log odds", ("bayes",)
    bambi, brms, logistic, unordered = "categorical", "categorical", True, True

    def read(self, frame: pd.DataFrame, response: str) -> tuple[np.ndarray, np.ndarray]:
        codes, levels = _coded(frame, response)
        if len(levels) == 1:
            raise ReasonlabError(f"every outcome is {levels[0]!r}, so no model can say what affects it")
        if len(levels) > MOST_OPTIONS:
            rarest = np.bincount(codes).argmin()
            raise ReasonlabError(
                f"{response} takes {len(levels):,} values, such as {levels[rarest]!r}, and a categorical outcome "
                f"takes {MOST_OPTIONS} at most. Merge the rare ones into one, in a column of your own.",
                place=f"row {frame.index[np.argmax(codes == rarest)]}",
            )
        return codes.astype(float), np.ones(len(frame))

    def check(self, model: Model, y: np.ndarray, size: np.ndarray) -> None:
        if not np.isin(y, codes := list(options_of(model).values())).all():
            raise ReasonlabError(f"each outcome must be an option's code, from 0 to {len(codes) - 1}")

    def own_parameters(self, y: np.ndarray) -> int:
        return 0

    def scale(self, response: str, parameters: Parameters) -> Scale:
        return Scale.of_shares("probability")

    def mean(self, eta: np.ndarray, parameters: Parameters) -> np.ndarray:
        raise ReasonlabError("unordered options have no mean")

    def draw(
        self, random: np.random.Generator, eta: np.ndarray, size: np.ndarray, parameters: Parameters
    ) -> np.ndarray:
        """An option's utility. The one with the highest is chosen."""
        return random.gumbel(eta)


def _coded(frame: pd.DataFrame, response: str) -> tuple[np.ndarray, tuple[str, ...]]:
    if is_counts(node := plain_outcome(response)):
        raise ReasonlabError('cbind counts need family="binomial"')
    return factorise(evaluate(node, frame, {}))


def options_of(model: Model) -> dict[str, int]:
    """Each option's code, with the reference option first."""
    response = model.formula.response
    codes = {level: code for code, level in enumerate(_coded(model.frame, response)[1])}
    name = outcome_name(str(plain_outcome(response)))
    first = level_name((model.reference or {}).get(name, next(iter(codes))))
    if first not in codes:
        raise ReasonlabError("reference: " + unknown(f"option of {name}", first, codes))
    return {first: codes[first]} | codes


def option_places(model: Model, y: np.ndarray) -> np.ndarray:
    """Each outcome's place among `options_of`, so that the reference's is 0."""
    return np.argsort(list(options_of(model).values()))[y.astype(int)]


def option_term(term: str, option: str) -> str:
    """The name of one option's coefficient."""
    return f"{term}[{option}]"
