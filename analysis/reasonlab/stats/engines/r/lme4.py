"""Binomial and gaussian models in lme4, through pymer4.

R is handed numbers under names made here (x1, z1, g1), so none of a user's text reaches it. The columns are the
well-scaled ones that the native engine uses, which spares lme4 its trouble with a covariate's unit.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError
from reasonlab.notes import Note
from reasonlab.stats.engines.base import Effects, Request, VarianceError
from reasonlab.stats.engines.native.engine import solve_natively
from reasonlab.stats.engines.r.session import Session, session
from reasonlab.stats.model.design import Parameters
from reasonlab.stats.model.logistic import Binomial, Fitted
from reasonlab.stats.problems.variances import not_converged

# lme4 has no priors. A row of this many trials, half of them right, with a tiny predictor and no random effect, has
# the likelihood of a normal prior: to 1 part in 100,000 at two prior SDs from the mean.
_PRIOR_TRIALS = 100_000
NODES = 100  # For quadrature. lme4 has no more.
_FAILED = re.compile("converge|degenerate|scaled gradient|Hessian|maxfun|nearly unidentifiable")

_CONTROL = """function(family, optimizer, tolerance) {
  tight <- if (optimizer == "nloptwrap") list(maxeval = 2e5, xtol_abs = 1e-10, ftol_abs = 1e-12, xtol_rel = 1e-10)
           else list(maxfun = 2e5)
  common <- list(optimizer = optimizer, optCtrl = tight, calc.derivs = TRUE, check.scaleX = "ignore")
  if (family == "gaussian") do.call(lme4::lmerControl, common)
  else do.call(lme4::glmerControl, c(common, tolPwrss = tolerance, check.nobs.vs.nRE = "warning"))
}"""
_FIXED = """function(model) list(
  gamma = coef(model), vcov = vcov(model), loglik = logLik(model), sigma = sigma(model))"""
_MIXED = """function(model) {
  linear <- lme4::isLMM(model)
  number <- function(names) as.integer(sub("z", "", names))
  spread <- as.data.frame(lme4::VarCorr(model))
  spread <- spread[!is.na(spread$var1), ]
  modes <- spreads <- NULL
  for (effects in lme4::ranef(model, condVar = TRUE)) {
    level <- as.integer(rownames(effects))
    term <- number(names(effects))
    modes <- rbind(modes, cbind(level, rep(term, each = length(level)), unlist(effects)))
    blocks <- attr(effects, "postVar")
    for (block in if (is.list(blocks)) blocks else list(blocks)) {
      at <- arrayInd(seq_along(block), dim(block))
      spreads <- rbind(spreads, cbind(level[at[, 3]], term[at[, 1]], term[at[, 2]], c(block)))
      term <- term[-seq_len(nrow(block))]
    }
  }
  c(list(
    gamma = lme4::fixef(model), vcov = as.matrix(vcov(model, correlation = FALSE)), sigma = sigma(model),
    loglik = logLik(if (linear) lme4::refitML(model) else model), modes = modes, spreads = spreads,
    covariances = cbind(number(spread$var1), number(ifelse(is.na(spread$var2), spread$var1, spread$var2)), spread$vcov)
  ), if (linear) list(jacobian = unlist(model@Jac_list), variances = model@vcov_varpar))
}"""


class Lme4Solution:
    """lme4's estimates as plain arrays. A gaussian model has REML estimates and the ML likelihood."""

    def __init__(self, request: Request):
        model = request.model
        self.request, self.problems = request, list[Note]()
        self._basis, self._used = request.finite_basis, request.live[model.cell]
        self._unit = float(request.y.std()) if request.family.name == "gaussian" else 1.0
        self._z_starts = np.cumsum([0, *(len(group.names) for group in model.groups)])
        self._found = found = self._fit() if self._used.any() else {"gamma": np.zeros(0), "vcov": np.zeros(0)}
        gamma = found["gamma"] * self._unit
        beta = request.origin + self._basis @ gamma
        self.vcov = self._basis @ found["vcov"].reshape(len(gamma), len(gamma)) @ self._basis.T * self._unit**2
        self.loglik = float(found.get("loglik", np.zeros(1))[0] - len(request.y) * np.log(self._unit))
        if request.quadrature and self._used.any():  # lme4 then measures it from the saturated model.
            table = self._table()[1]
            self.loglik += float(table["weight"] @ _saturated(table["y"], table["y"] + table["misses"]))
        if request.prior_sd:
            self.loglik -= _prior_loglik(self._prior_rows() @ beta)
        covariances, self.effects = self._random()
        sigma = float(found["sigma"][0]) * self._unit if request.family.name == "gaussian" else None
        self.parameters = Parameters(request.pushed_out(beta), covariances, sigma)

    def _prior_rows(self) -> np.ndarray:
        return np.linalg.cholesky(self.request.precision).T * np.sqrt(4 / _PRIOR_TRIALS)

    def _table(self) -> tuple[str, pd.DataFrame]:
        """The formula and the data for R."""
        request, model, used = self.request, self.request.model, self._used
        x, y, size = model.x_cells[model.cell[used]], request.y[used] / self._unit, request.size[used]
        extra = len(model.names) if request.prior_sd else 0
        weights = np.ones(len(y) + extra)
        if model.pooled:  # R rounds the weights of single trials, but not those of counts.
            y, size, weights = 2 * y, 2 * size, np.append(model.weights[used] / 2, np.ones(extra))
        if extra:
            x = np.concatenate([x, self._prior_rows()])
            y, size = np.append(y, [_PRIOR_TRIALS / 2] * extra), np.append(size, [_PRIOR_TRIALS] * extra)
        columns = {f"x{at}": column for at, column in enumerate((x @ self._basis).T)}
        terms = ["0", *columns, *["offset(known)"] * (request.held is not None)]
        columns |= {"y": y, "misses": size - y, "weight": weights, "known": x @ request.origin / self._unit}
        for at, (group, start) in enumerate(zip(model.groups, self._z_starts, strict=False)):
            names = [f"z{start + term}" for term in range(len(group.names))]
            columns |= dict(zip(names, np.pad(group.z[used] @ group.scaling, [(0, extra), (0, 0)]).T, strict=True))
            columns[f"g{at}"] = np.pad(group.codes[used], (0, extra), mode="edge")
            terms += [f"(0 + {' + '.join(names[block])} | g{at})" for block in group.blocks]
        response = "y" if request.family.name == "gaussian" else "cbind(y, misses)"
        return f"{response} ~ {' + '.join(terms)}", pd.DataFrame(columns)

    def _fit(self) -> dict[str, np.ndarray]:
        formula, table = self._table()
        with session() as r:
            data = r.r.DataFrame({name: r.pymer4.numpy2R(table[name].to_numpy(float, copy=True)) for name in table})
            try:
                fitted = self._call(r, formula, data)
                parts = r.r.r(_MIXED if self.request.model.groups else _FIXED)(fitted)
            except r.error as error:
                raise ReasonlabError(
                    f"lme4 could not fit {self.request.model.formula}: {self._plain(error)}"
                ) from error
            self.problems += [_problem(self._plain(message)) for message in r.heard()]
            return {name: np.array(part, dtype=float) for name, part in zip(parts.names, parts, strict=True)}

    def _call(self, r: Session, formula: str, data: Any) -> Any:
        family, optimizer = self.request.family.name, self.request.optimizer or "bobyqa"
        given = {"data": data, "weights": data.rx2("weight")} if self.request.model.pooled else {"data": data}
        if not self.request.model.groups:
            if family == "gaussian":
                return r.pymer4.lm(formula, data=data)
            return r.pymer4.glm(formula, **given, family=family, epsilon=1e-13, maxit=100)
        control = r.r.r(_CONTROL)
        if family == "gaussian":
            return r.pymer4.lmer(formula, data=data, control=control(family, optimizer, 0))
        given |= {"nAGQ": NODES} if self.request.quadrature else {}
        for tolerance in (1e-12, 1e-10):  # Rounding can keep the tightest out of reach.
            try:
                return r.pymer4.glmer(formula, **given, family=family, control=control(family, optimizer, tolerance))
            except r.error as error:
                if "pwrssUpdate" not in str(error) and "PIRLS" not in str(error):
                    raise
            r.heard()
        self.problems.append(Note("lme4", "lme4 needed its looser default tolerance, so expect errors up to 0.01."))
        return r.pymer4.glmer(formula, **given, family=family, control=control(family, optimizer, 1e-7))

    def _plain(self, message: object) -> str:
        """R's words on one line, with the user's names for the grouping factors."""
        text = re.sub(r"^Error( in .*? : |: )", "", " ".join(str(message).split()))
        return re.sub(r"\bg(\d+)\b", lambda match: self.request.model.groups[int(match[1])].name, text)

    def _random(self) -> tuple[list[np.ndarray], Effects]:
        """The covariances and effects, back in the units of the model's own columns."""
        found, groups, count = self._found, self.request.model.groups, self._z_starts[-1]
        most = max([len(group.levels) for group in groups], default=0)
        lower = _filled((count, count), found.pop("covariances", None))
        scaled = lower + lower.T - np.diag(lower.diagonal())
        modes = _filled((most, count), found.pop("modes", None))
        spreads = _filled((most, count, count), found.pop("spreads", None))
        covariances, effects = [], Effects()
        for group, start in zip(groups, self._z_starts, strict=False):
            span, back = slice(start, start + len(group.names)), group.scaling * self._unit
            covariances.append(back @ scaled[span, span] @ back.T)
            effects.modes.append(modes[: len(group.levels), span] @ back.T)
            unseen = ~np.isin(np.arange(len(group.levels)), group.codes[self._used])  # Only in separated cells.
            spread = np.where(unseen[:, None, None], scaled[span, span], spreads[: len(group.levels), span, span])
            effects.sds.append(np.sqrt(np.einsum("ab,lbc,ac->la", back, spread, back).clip(0)))
        return covariances, effects

    @cached_property
    def variance_error(self) -> VarianceError | None:
        """From the derivatives that lmerTest keeps. lme4 has none for a logistic model, so ours are used."""
        found, basis = self._found, self._basis * self._unit
        if "jacobian" not in found:
            return native_error(self.request, self.parameters)
        sizes, directions = np.linalg.eigh(found["variances"])
        jacobian = found["jacobian"].reshape(len(sizes), basis.shape[1], basis.shape[1])
        changes = basis @ np.tensordot((directions * np.sqrt(sizes.clip(0))).T, jacobian, 1) @ basis.T
        return VarianceError(self.vcov, changes, np.zeros(len(sizes)))


def native_error(request: Request, parameters: Parameters) -> VarianceError | None:
    """The native engine's account of the error in the variances, from R's estimates."""
    try:
        return solve_natively(request, parameters).variance_error
    except ReasonlabError as error:
        cause = f'the degrees of freedom come from the native engine, which says: {error.cause} Or use test="z".'
        raise ReasonlabError(cause) from None


def _filled(shape: tuple[int, ...], entries: np.ndarray | None) -> np.ndarray:
    """An array from rows of indices that end in a value."""
    array = np.zeros(shape)
    if entries is not None:
        array[tuple(entries[:, :-1].astype(int).T)] = entries[:, -1]
    return array


def _saturated(successes: pd.Series, trials: pd.Series) -> np.ndarray:
    from scipy.stats import binom

    return binom.logpmf(successes, trials, successes / trials)


def _prior_loglik(eta: np.ndarray) -> float:
    rows = Binomial(np.full(len(eta), _PRIOR_TRIALS / 2), np.full(len(eta), float(_PRIOR_TRIALS)))
    return rows.constant() - Fitted(rows, eta).loss


def _problem(message: str) -> Note:
    if "isSingular" in message:
        return Note("singular", f"lme4 says: {message}.")
    if _FAILED.search(message):
        return not_converged(f"lme4 says: {message}")
    return Note("lme4", f"lme4 says: {message.rstrip('.')}.")
