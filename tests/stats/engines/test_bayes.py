"""The Bayesian engine. Each model is compiled and sampled, so there are few, and small."""

import pickle
import sys

import numpy as np
import pytest
from scipy.special import expit, logit

import reasonlab as rl
from reasonlab.report import forest_plot
from tests.stats.data import simulated

DATA = simulated()
QUICK = {"engine": "bayes", "sampler": {"draws": 400, "tune": 300, "chains": 2, "cores": 1}}


@pytest.fixture(scope="module")
def fit():
    return pickle.loads(pickle.dumps(rl.fit("y ~ a + x + (1 | subject)", DATA, **QUICK)))


@pytest.mark.bayes
def test_the_posterior_is_near_the_likelihood(fit):
    native = fit.update(engine="native")
    assert ((fit.coef["estimate"] - native.coef["estimate"]).abs() < 0.25 * native.coef["se"]).all()
    np.testing.assert_allclose(fit.coef["se"], native.coef["se"], rtol=0.2)
    np.testing.assert_allclose(fit.ranef["subject"], native.ranef["subject"], atol=0.2)


@pytest.mark.bayes
def test_tables_summarise_the_draws(fit):
    draws = fit.idata["posterior"]["coefficient"].sel(term="aq").to_numpy().ravel()
    wanted = [(draws > 0).mean(), *np.quantile(draws, [0.025, 0.975])]
    for row in (
        fit.coef.loc["aq"],
        fit.average_effects().frame.iloc[0],
        fit.contrasts("a", method="reference").frame.iloc[0],
    ):
        assert row[["pd", "lower", "upper"]].tolist() == pytest.approx(wanted) and "p" not in row
    assert fit.equivalence("a", 0.8).frame["share"][0] == pytest.approx((abs(draws) < 0.8).mean())
    assert fit.marginal_means("a", at={"x": 0}).frame["estimate"][0] == pytest.approx(expit(fit.draws[:, 0]).mean())
    for output in (fit.table(), fit.odds_ratios(), fit.sentences(), forest_plot(fit).notes):
        assert (
            "credible" in repr(output) and "Priors, in log odds" in repr(output) and "significant" not in repr(output)
        )


@pytest.mark.bayes
def test_what_needs_a_likelihood_is_refused(fit, tmp_path):
    for attempt in (fit.drop_one, fit.select, lambda: fit.intervals("profile"), lambda: rl.compare(fit, fit)):
        with pytest.raises(rl.ReasonlabError, match="maximum-likelihood fits"):
            attempt()
    fit.export(tmp_path)
    assert "family = bernoulli()" in (tmp_path / "brms.R").read_text() and (tmp_path / "fit.R").exists()


@pytest.mark.bayes
def test_a_short_run_has_problems_and_a_measurement_keeps_its_unit():
    fit = rl.fit("rt ~ b", DATA, family="gaussian", engine="bayes", sampler=QUICK["sampler"] | {"draws": 40})
    native = fit.update(engine="native")
    assert any("effective sample size" in problem for problem in fit.problems)
    assert ((fit.coef["estimate"] - native.coef["estimate"]).abs() < 0.5 * native.coef["se"]).all()
    assert fit.sigma == pytest.approx(native.sigma, rel=0.03)


@pytest.mark.bayes
def test_a_model_may_have_only_an_intercept():
    fit = rl.fit("y ~ 1", DATA, **QUICK)
    assert fit.coef["estimate"].item() == pytest.approx(logit(DATA["y"].mean()), abs=0.02)


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "bambi", None)
    with pytest.raises(rl.ReasonlabError, match=r"bambi.*\[bayes\]"):
        rl.fit("y ~ a", DATA, engine="bayes")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("rating ~ a", {"family": "poisson"}, 'needs engine="bayes"'),
        ("x ~ a", {"family": "poisson", "engine": "bayes"}, "is a count"),
        ("y ~ a", {"family": "beta", "engine": "bayes"}, "strictly between"),
        ("y ~ a", {"sampler": {"draws": 100}}, 'Add engine="bayes"'),
        ("y ~ a", {"engine": "bayes", "sampler": {"draw": 100}}, "Did you mean 'draws'"),
    ],
)
def test_mistakes_are_named(formula, options, message):
    with pytest.raises(rl.ReasonlabError, match=message):
        rl.fit(formula, DATA, **options)
