"""Proportions that are measured and not counted, such as a probability or a slider."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from reasonlab.errors import ReasonlabError
from reasonlab.stats.families.base import Family, Scale, outcome_name
from reasonlab.stats.model.design import Model, Parameters


class Beta(Family):
    """An outcome strictly between 0 and 1, with the logit link."""

    name, regression, unit, engines = "beta", "beta regression", "logits", ("bayes",)
    bambi, brms, own = "beta", "Beta", "kappa"

    def check(self, model: Model, y: np.ndarray, size: np.ndarray) -> None:
        if (bad := (y <= 0) | (y >= 1)).any():
            cause = f'the outcome is {y[bad][0]:g}, but a beta outcome lies strictly between 0 and 1. Try "ordinal".'
            raise ReasonlabError(cause, place=f"row {model.frame.index[np.argmax(bad)]}")

    def mean(self, eta: np.ndarray, parameters: Parameters) -> np.ndarray:
        return expit(eta)

    def scale(self, response: str, parameters: Parameters) -> Scale:
        return Scale.of_shares(outcome_name(response))

    def draw(
        self, random: np.random.Generator, eta: np.ndarray, size: np.ndarray, parameters: Parameters
    ) -> np.ndarray:
        return random.beta(expit(eta) * parameters.shape, expit(-eta) * parameters.shape)
