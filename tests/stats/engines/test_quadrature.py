"""The exact likelihood of a model with one random effect."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import binom, norm

import reasonlab as rl
from reasonlab.stats.engines.native import quadrature
from tests.stats.data import MIXED, assert_same, simulated
from tests.stats.inference.data import few_errors

FORMULA = "correct ~ a * b + (1 | item)"
DATA = simulated(10, 12).assign(k=lambda rows: rows["y"] + rows["ceiling"], n=3)


def by_scipy(fit, beta, sd):
    group, eta = fit.model.groups[0], fit.design() @ beta

    def level(own):
        def density(u):
            return binom.pmf(fit.y[own], fit.size[own], expit(eta[own] + sd * u * group.z[own, 0])).prod() * norm.pdf(u)

        return np.log(quad(density, -9, 9, epsabs=0)[0])

    return sum(level(group.codes == code) for code in range(len(group.levels)))


@pytest.mark.parametrize("formula", ["cbind(k, n - k) ~ b + (1 | subject)", "y ~ b + (0 + x | subject)"])
def test_the_fit_is_the_maximum_of_the_integral(formula):
    fit = rl.fit(formula, DATA, quadrature=True)
    sd = fit.variances["sd"][0]
    assert sd > 0.2 and fit.loglik == pytest.approx(by_scipy(fit, fit.beta, sd), abs=1e-7)
    for step in (0.005, -0.005):
        assert max(by_scipy(fit, fit.beta + step, sd), by_scipy(fit, fit.beta, sd + step)) < fit.loglik


def test_the_grid_may_be_taken_in_parts(monkeypatch):
    whole = rl.fit(FORMULA, few_errors(), quadrature=True)
    monkeypatch.setattr(quadrature, "_VALUES_AT_ONCE", 500)
    assert_same(rl.fit(FORMULA, few_errors(), quadrature=True), whole, 1e-8)


@pytest.mark.r
@pytest.mark.parametrize("penalty", [None, True])
def test_lme4_agrees(penalty):
    fit = rl.fit(FORMULA, few_errors(), quadrature=True, penalty=penalty)
    assert_same(fit.update(engine="lme4"), fit)
    counts = rl.fit("cbind(k, n - k) ~ b + (1 | subject)", DATA, quadrature=True, penalty=penalty)
    assert_same(counts.update(engine="lme4"), counts)


def test_the_default_model_integrates_where_laplace_invents_a_variance():
    trials = few_errors()
    laplace, fit = rl.fit(FORMULA, trials), rl.default_model(trials, ["a", "b"])
    assert laplace.variances["sd"][0] > 5 and "quadrature=True" in laplace.problems[-1]
    assert fit.quadrature and fit.variances["sd"][0] < 2 and not fit.has("variance")
    assert abs(fit.average_effects().frame["estimate"][1] - 2) < 0.6 and "by quadrature" in repr(fit)


def test_a_formula_keeps_lme4s_coefficients_but_not_their_effects():
    fit = rl.fit(FORMULA, few_errors())
    exact, lme4 = fit.update(quadrature=True), fit.update(test="z")
    for ask in (
        lambda each: each.average_effects(),
        lambda each: each.contrasts("a", by="b"),
        lambda each: each.marginal_means("b", scale="link"),
        lambda each: each.equivalence("a", 1),
    ):
        pd.testing.assert_frame_equal(ask(fit).frame, ask(exact).frame)
        assert "come from quadrature" in repr(ask(fit)) and "come from quadrature" not in repr(ask(lme4))
        assert not np.allclose(ask(lme4).frame["estimate"], ask(exact).frame["estimate"], atol=0.1)
    assert fit.sentences()[1:4] == exact.sentences()[1:4] and "come from quadrature" in repr(fit)


def test_a_ratio_never_mixes_the_two_likelihoods():
    exact = rl.fit("y ~ b + (1 | subject)", DATA, quadrature=True)
    crossed = exact.update("y ~ b + (1 | subject) + (1 | item)")
    assert not crossed.quadrature and exact.update("y ~ 1 + (1 | subject)").quadrature
    table = rl.compare(exact, crossed).frame
    assert table["chisq"][1] == pytest.approx(2 * (crossed.loglik - exact.update(quadrature=False).loglik), abs=1e-6)
    assert table["chisq"][1] == pytest.approx(2 * table["loglik"].diff()[1], abs=1e-6)


def test_levels_that_never_vary_have_no_finite_variance():
    trials = pd.DataFrame({"item": np.arange(160) // 4, "a": ["p", "q"] * 80, "correct": np.arange(160) >= 40})
    assert rl.fit("correct ~ a + (1 | item)", trials, quadrature=True).has("convergence")
    assert rl.default_model(trials, "a").has("variance")


@pytest.mark.parametrize(("formula", "family"), [(MIXED, "binomial"), ("rt ~ a + (1 | subject)", "gaussian")])
def test_other_models_are_refused(formula, family):
    with pytest.raises(rl.ReasonlabError, match="binomial model with one random effect"):
        rl.fit(formula, DATA, family=family, quadrature=True)
