"""The part of an exported script that fits a Bayesian model in brms."""

from __future__ import annotations

import numpy as np

from reasonlab.stats.engines.base import Request
from reasonlab.stats.engines.bayes.sampling import SAMPLER, SPREAD, standardisation
from reasonlab.stats.model.prior import MEAN_SD

_PRECISIONS = {"alpha": "shape", "kappa": "phi"}


def brms_lines(request: Request, response: str, right_side: str) -> str:
    """``response`` and ``right_side`` are those of the formula for lme4."""
    model, family, options = request.model, request.family.brms, SAMPLER | request.sampler
    (centre, unit), own = standardisation(request), request.family.own
    if response.startswith("cbind("):
        right, wrong = response.removeprefix("cbind(").removesuffix(")").split(", ")
        response = f"{right} | trials({right} + {wrong})"
    elif family == "binomial":
        family = "bernoulli"
    sds = unit * np.sqrt(np.linalg.inv(request.precision).diagonal()[model.formula.intercept :])
    spread = f"student_t(3, 0, {SPREAD * unit:.6g})"
    classes = {
        "b": "normal(0, prior_sd)" if len(sds) else None,
        "Intercept": f"normal({centre:.6g}, {MEAN_SD * unit:.6g})" if model.formula.intercept else None,
        "sd": spread if model.groups else None,
        _PRECISIONS.get(own, own): None if not own else spread if own == "sigma" else "gamma(1, 0.02)",
    }
    # brms would name an option's parameters after its text, which need not be a name in Stan.
    options_first, dpar = "", ""
    if request.family.unordered:
        options_first = (
            "# The options are numbered, and the first is the reference.\n"
            f"print(setNames(levels(data${response}), paste0('mu', seq_along(levels(data${response})))))\n"
            f"data${response} <- factor(as.integer(data${response}))\n"
        )
        dpar = f', dpar = paste0("mu", levels(data${response})[-1])'
    priors = ", ".join(f'set_prior("{prior}", class = "{name}"{dpar})' for name, prior in classes.items() if prior)
    return f"""\
library(brms)
# Each coefficient has the prior SD that it had in reasonlab. Here the priors are independent, those of slopes' SDs are
# in the predictors' own units, and correlations in the formula are estimated, so expect small differences.
{options_first}formula <- bf({response} ~ {right_side})
prior_sd <- stanvar(as.array(c({", ".join(f"{sd:.6g}" for sd in sds) or 1})), name = "prior_sd")
priors <- c({priors})
model <- brm(formula, data, family = {family}(), prior = priors, stanvars = prior_sd, seed = {options["seed"]},
             chains = {options["chains"]}, warmup = {options["tune"]}, iter = {options["tune"] + options["draws"]},
             control = list(adapt_delta = {options["target_accept"]}))
print(summary(model))
"""
