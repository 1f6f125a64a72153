"""A fit as data.csv and an R script that needs only lme4, or ordinal.

The script is plain ASCII. Columns get names that are safe in R, and levels appear only inside escaped strings.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError
from reasonlab.files.atomic import write
from reasonlab.files.export import guard, to_csv
from reasonlab.stats.engines.base import Request
from reasonlab.stats.engines.r.brms import brms_lines
from reasonlab.stats.engines.r.lme4 import NODES
from reasonlab.stats.families.categorical import option_places, options_of
from reasonlab.stats.formula.terms import Term, variables_in
from reasonlab.stats.model.design import Group

_RESERVED = re.compile("if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA")
_FOLDER = """\
# Rscript finds the data beside this script; a console looks in its working directory.
script <- gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE)
folder <- if (length(script)) dirname(script[1]) else "."
"""
_PENALISED = """\
# The estimates minimise the deviance plus beta' P beta, where P is the precision of the normal prior.
precision <- as.matrix(read.csv(file.path(folder, "prior.csv")))
fixed <- length(variances) + seq_len(ncol(X))
rotation <- backsolve(qr.R(qr(X)), diag(ncol(X))) * sqrt(nrow(X))  # Well-scaled columns suit the optimiser.
unrotate <- function(p) replace(p, fixed, rotation %*% p[fixed])
objective <- function(p) {
  p <- unrotate(p)
  (deviance_at(p) + sum(p[fixed] * precision %*% p[fixed])) / 2
}
best <- minqa::bobyqa(c(variances, rep(0, ncol(X))), objective, lower = c(lowest, rep(-Inf, ncol(X))),
                      control = list(maxfun = 2e5, rhobeg = 0.2, rhoend = 1e-7))$par
free <- c(which(best[seq_along(variances)] > lowest + 1e-4), fixed)
hessian <- optimHess(best[free], function(p) objective(replace(best, free, p)))
covariance <- rotation %*% solve(hessian)[free %in% fixed, free %in% fixed] %*% t(rotation)
estimates <- cbind(Estimate = unrotate(best)[fixed], `Std. Error` = sqrt(diag(covariance)))
rownames(estimates) <- colnames(X)
loglik <- -deviance_at(unrotate(best)) / 2
print(estimates)
print(loglik)
"""
_MIXED_DEVIANCE = """\
parts <- glFormula(formula, data, binomial{weights}, control = control)
first <- do.call(mkGlmerDevfun, c(parts, list(control = control)))
invisible(first(parts$reTrms$theta))
deviance_at <- updateGlmerDevfun(first, parts$reTrms{nodes})
X <- parts$X
variances <- parts$reTrms$theta
lowest <- parts$reTrms$lower
"""
_PLAIN_DEVIANCE = """\
X <- model.matrix(formula, data)
X <- X[, sort(qr(X)$pivot[seq_len(qr(X)$rank)]), drop = FALSE]
deviance_at <- function(beta) -2 * sum({weights}dbinom({successes}, {trials}, plogis(X %*% beta), log = TRUE))
variances <- lowest <- numeric(0)
"""
# For each family, the call without random effects and the one with them.
_CALLS = {
    "binomial": (
        "glm(formula, binomial, data{weights})",
        "glmer(formula, data, binomial{weights}{nodes}, control = control)",
    ),
    "gaussian": ("lm(formula, data)", "lmer(formula, data, control = lmerControl({settings}))"),
    "ordinal": ("ordinal::clm(formula, data = data)", "ordinal::clmm(formula, data = data)"),
}


def _escaped(text: str) -> str:
    return "".join(c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c):x}}}" for c in text)


def _strings(texts: Sequence[object]) -> str:
    return "c(" + ", ".join(f'"{_escaped(str(text))}"' for text in texts) + ")"


def _comment(text: str) -> list[str]:
    plain = text.replace("−", "-").replace("×", "x").replace('"', "'")
    return textwrap.wrap(_escaped(" ".join(plain.split())), 118, initial_indent="# ", subsequent_indent="#   ")


class _Data:
    """The columns of data.csv, and the R lines that restore their types."""

    def __init__(self) -> None:
        self.columns: dict[str, np.ndarray] = {}
        self.lines: list[str] = []

    def add(self, label: str, values: np.ndarray) -> str:
        """Add a column, and return its name in R."""
        name = "_".join(re.findall(r"[A-Za-z0-9.]+", label))
        name = name if name[:1].isalpha() and not name.startswith("NA_") else f"x_{name}"
        while name in self.columns or _RESERVED.fullmatch(name):
            name += "_"
        whole = values.dtype.kind == "f" and (values == values.round()).all() and np.abs(values).max() < 2**31
        self.columns[name] = values.astype(np.int64) if whole else values
        if name != label:
            self.lines += _comment(f"The column {name} holds {label}.")
        return name

    def add_text(self, label: str, codes: np.ndarray, levels: Sequence[str]) -> str:
        """Add a column of levels."""
        return self.add(label, np.array(levels, dtype=object)[codes])

    def add_factor(self, label: str, codes: np.ndarray, levels: Sequence[str], contrast: str) -> str:
        """Add a column whose levels have an order and contrasts."""
        name, stored = self.add_text(label, codes, levels), [guard(level) for level in levels]
        labels = f", labels = {_strings(levels)}" if stored != list(levels) else ""
        self.lines.append(f"data${name} <- factor(data${name}, levels = {_strings(stored)}{labels})")
        if contrast == "sum":
            self.lines.append(f"contrasts(data${name}) <- contr.sum({len(levels)})")
        return name


def _side(terms: Sequence[Term], intercept: bool, names: dict[str, str]) -> str:
    """R orders an interaction's variables by first mention. Where that would differ, they are mentioned first."""
    text = " + ".join([str(int(intercept)), *(":".join(names[label] for label in term) for term in terms)])
    mentioned, pairs = variables_in(terms), [pair for term in terms for pair in pairwise(term)]
    if all(mentioned.index(first) < mentioned.index(second) for first, second in pairs):
        return text.removeprefix("1 + ")
    before = {label: [first for first, second in pairs if second == label] for label in mentioned}
    order = ":".join(names[label] for label in TopologicalSorter(before).static_order())
    return f"{order} - {order} + {text}"


def _random_terms(request: Request, group: Group, data: _Data, names: dict[str, str]) -> list[str]:
    # Levels that hold a colon can give two cells one name.
    levels = group.levels if len(set(group.levels)) == len(group.levels) else list(map(str, range(len(group.levels))))
    variables, factor = request.model.variables, data.add_text(group.name, group.codes, levels)
    if len(group.terms) == 1:
        term = group.terms[0]
        numeric = not any(variables[label].levels for part in term.terms for label in part)
        if term.correlated or (numeric and request.family.name != "ordinal"):
            return [f"({_side(term.terms, term.intercept, names)} {'|' if term.correlated else '||'} {factor})"]
    # lme4 leaves the columns of one factor correlated under ||, and ordinal has no ||, so each block is written out.
    columns = [
        "1" if name == "(Intercept)" else names.get(name) or data.add(name, column)
        for name, column in zip(group.names, group.z.T, strict=True)
    ]
    blocks = [columns[block] for block in group.blocks]
    return [f"({' + '.join(block if '1' in block else ['0', *block])} | {factor})" for block in blocks]


def _fitting(request: Request, successes: str, trials: str) -> str:
    model, family = request.model, request.family.name
    settings = f'optimizer = "{request.optimizer or "bobyqa"}", calc.derivs = TRUE'
    weights = ", weights = .weights" if model.pooled else ""
    nodes, lines = f", nAGQ = {NODES}" if request.quadrature else "", ""
    if model.groups and family == "binomial":
        limit = "maxeval" if request.optimizer == "nloptwrap" else "maxfun"
        lines = (
            "# lme4's default tolPwrss leaves errors of up to 0.01 in a coefficient.\n"
            f"control <- glmerControl({settings}, optCtrl = list({limit} = 2e5), tolPwrss = 1e-12,\n"
            '                        check.nobs.vs.nRE = "warning")\n'
        )
    if request.prior_sd and family == "binomial":
        plain = _PLAIN_DEVIANCE.format(successes=successes, trials=trials, weights=".weights * " if weights else "")
        return lines + (_MIXED_DEVIANCE.format(weights=weights, nodes=nodes) if model.groups else plain) + _PENALISED
    if request.prior_sd:
        lines = (
            "# The package ordinal has no prior, so this is the fit without the penalty, and its estimates differ.\n"
        )
    plain, mixed = _CALLS[family]
    call = (mixed if model.groups else plain).format(settings=settings, weights=weights, nodes=nodes)
    likelihood = "refitML(model)" if call.startswith("lmer") else "model"
    return lines + (
        f"model <- {call}\nestimates <- coef(summary(model))\nloglik <- as.numeric(logLik({likelihood}))\n"
        "print(summary(model), correlation = FALSE)\nprint(loglik)\n"
    )


def export(request: Request, notes: Sequence[str], folder: Path) -> Path:
    """Write the rows that were fitted, the script, for a penalised fit the prior, and for a Bayesian one brms.R."""
    if request.held is not None:
        raise ReasonlabError("a fit with held coefficients has no script. Export the fit that it came from.")
    model, data = request.model, _Data()
    names = {
        label: data.add(label, model.values[label])
        if variable.levels is None
        else data.add_factor(label, model.values[label], variable.levels, variable.contrast)
        for label, variable in model.variables.items()
    }
    random = [term for group in model.groups for term in _random_terms(request, group, data, names)]
    if model.pooled:
        right, weight = data.add(model.formula.response, request.y), data.add("weight", model.weights)
        data.lines.append(
            "# Pooled repeats share one trial. R rounds the weights of single trials, so each is doubled."
        )
        data.lines.append(f".weights <- data${weight} / 2")
        response, successes, trials = f"cbind(2 * {right}, 2 - 2 * {right})", f"2 * data${right}", "2"
    elif request.family.unordered:
        options, places = list(options_of(model)), option_places(model, request.y)
        response, successes, trials = data.add_factor(model.formula.response, places, options, "treatment"), "", ""
    elif (request.size == 1).all():
        response = data.add(model.formula.response, request.y)
        if request.family.name == "ordinal":
            data.lines.append(f"data${response} <- ordered(data${response})")
        successes, trials = f"data${response}", "1"
    else:
        right, wrong = data.add("successes", request.y), data.add("failures", request.size - request.y)
        response, successes, trials = f"cbind({right}, {wrong})", f"data${right}", f"data${right} + data${wrong}"
    classes = ["character" if column.dtype.kind == "O" else "numeric" for column in data.columns.values()]
    right_side = " + ".join([_side(model.formula.terms, model.formula.intercept, names), *random])
    write(folder / "data.csv", to_csv(pd.DataFrame(data.columns)))
    head = [
        *(
            line
            for text in (f"The model {model.formula}. Run this file with Rscript.", *notes)
            for line in _comment(text)
        ),
        "",
        _FOLDER,
        'data <- read.csv(file.path(folder, "data.csv"), encoding = "UTF-8", na.strings = character(),',
        f"                 colClasses = {_strings(classes)})",
        *data.lines,
        f"stopifnot(nrow(data) == {len(request.y)}, !anyNA(data))",
        "",
    ]
    if request.engine == "bayes":
        path = write(folder / "brms.R", "\n".join([*head, brms_lines(request, response, right_side)]))
        if request.family.name not in _CALLS:
            return path
        request = replace(request, engine="native", penalty="auto" if request.family.logistic else None)
        head.append("# This is the maximum-likelihood fit. brms.R has the Bayesian one.")
    if request.prior_sd and request.family.name == "binomial":
        write(folder / "prior.csv", to_csv(pd.DataFrame(request.precision, columns=model.names)))
    package = "ordinal" if request.family.name == "ordinal" else "lme4"
    lines = [f"library({package})", f"formula <- {response} ~ {right_side}", _fitting(request, successes, trials)]
    return write(folder / "fit.R", "\n".join([*head, *lines]))
