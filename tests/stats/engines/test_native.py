"""The native engine against the Laplace approximation written out in dense matrices."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.linalg import block_diag
from scipy.special import expit

import reasonlab as rl
from reasonlab.stats.engines.native import binomial as native
from reasonlab.stats.engines.native import laplace, layout, schur
from reasonlab.stats.model.design import square_root
from tests.stats.data import MIXED, assert_same, simulated

DATA = simulated()
STRUCTURES = [
    "(1 | subject)",
    "(1 | subject) + (1 | item)",
    "(1 + x + b | subject) + (1 + x | item)",
    "(1 + x + b || subject) + (0 + x | item)",
    "(1 | subject/b)",
    "(1 + x | subject) + (1 | subject:b) + (1 | subject:a) + (1 | item)",
]


def dense_laplace(fit, beta, covariances):
    """The log-likelihood, and the effects with their covariance."""
    groups = fit.model.groups
    z = np.hstack([(np.eye(len(g.levels))[g.codes][:, :, None] * g.z[:, None]).reshape(fit.n, -1) for g in groups])
    root = block_diag(
        *(np.kron(np.eye(len(g.levels)), square_root(c)) for g, c in zip(groups, covariances, strict=True))
    )
    z, u = z @ root, np.zeros(len(root))
    for _ in range(12):
        p = expit(fit.design() @ beta + z @ u)
        hessian = np.eye(len(u)) + (z.T * p * (1 - p)) @ z
        u = u + np.linalg.solve(hessian, z.T @ (fit.y - p) - u)
    loglik = np.log(np.where(fit.y, p, 1 - p)).sum() - u @ u / 2 - np.linalg.slogdet(hessian)[1] / 2
    return loglik, root @ u, root @ np.linalg.solve(hessian, root)


@pytest.mark.parametrize("random", STRUCTURES)
def test_the_fit_is_the_maximum_of_the_laplace_approximation(random):
    fit = rl.fit(f"y ~ a + x + {random}", DATA)
    covariances = fit.parameters.covariances
    loglik, modes, spread = dense_laplace(fit, fit.beta, covariances)
    assert fit.loglik == pytest.approx(loglik, abs=1e-7)
    for found, wanted in ((fit.ranef, modes), (fit.ranef_sd, np.sqrt(spread.diagonal()))):
        np.testing.assert_allclose(np.concatenate([f.to_numpy().ravel() for f in found.values()]), wanted, atol=1e-5)
    for step in (0.003, -0.003):
        assert dense_laplace(fit, fit.beta + step, covariances)[0] < loglik
        assert dense_laplace(fit, fit.beta, [matrix * (1 + step) for matrix in covariances])[0] < loglik


def test_without_random_terms_it_is_logistic_regression():
    fit = rl.fit("y ~ a * x", DATA)
    wanted = sm.Logit(fit.y, fit.design()).fit(disp=False)
    columns = [wanted.params, wanted.bse, wanted.tvalues, wanted.pvalues, *wanted.conf_int().T]
    np.testing.assert_allclose(fit.coef.drop(columns="df"), np.column_stack(columns), atol=1e-7)
    assert (fit.loglik, fit.aic, fit.bic) == pytest.approx((wanted.llf, wanted.aic, wanted.bic))


@pytest.mark.parametrize("random", STRUCTURES[-2:])
def test_nested_effects_in_blocks_give_the_dense_result(random, monkeypatch):
    data = DATA.sample(frac=0.8, random_state=1).query("not (subject == 's3' and b == 'left')")
    dense = rl.fit(f"y ~ a + x + {random}", data)
    monkeypatch.setattr(schur, "_SMALL", 0)
    blocked = rl.fit(f"y ~ a + x + {random}", data)
    assert blocked.solution._random().layout.arrow.inner and not dense.solution._random().layout.arrow.inner
    assert_same(blocked, dense, 1e-6)
    pd.testing.assert_frame_equal(blocked.ranef_sd["subject"], dense.ranef_sd["subject"], atol=1e-6)


@pytest.fixture(scope="module")
def sparse_fit():
    fit = rl.fit(MIXED, simulated(300, 240).sample(2400, random_state=1))
    assert fit.solution._random().layout.pairs
    assert fit.loglik == pytest.approx(dense_laplace(fit, fit.beta, fit.parameters.covariances)[0], abs=1e-7)
    return fit


def test_both_sparse_products_agree(sparse_fit, monkeypatch):
    monkeypatch.setattr(layout, "_MOST_PAIRS", 0)
    assert_same(rl.fit(MIXED, sparse_fit.data), sparse_fit, 1e-6)


def test_probed_standard_errors_match_the_exact_ones(sparse_fit, monkeypatch):
    monkeypatch.setattr(laplace, "_LARGE", 0)
    error = (rl.fit(MIXED, sparse_fit.data).coef["se"] / sparse_fit.coef["se"] - 1).abs().max()
    assert 1e-8 < error < 1e-3


@pytest.mark.parametrize(("outcome", "family"), [("y", "binomial"), ("rating", "ordinal")])
def test_with_one_grouping_factor_the_curvature_is_exact(outcome, family):
    solution = rl.fit(f"{outcome} ~ a + x + (1 + x + b | subject)", DATA, family=family).solution
    state = solution._optimum(solution._random())
    steps = 1e-4 * np.eye(len(state.point))
    wanted = [(state.moved(step, 1e-16).gradient - state.moved(-step, 1e-16).gradient) / 2e-4 for step in steps]
    np.testing.assert_allclose(state.hessian, wanted, atol=1e-3)


def test_too_many_crossed_levels_are_refused(monkeypatch):
    monkeypatch.setattr(layout, "MAX_DENSE", 10)
    with pytest.raises(rl.ReasonlabError, match="18 crossed random effects"):
        rl.fit(MIXED, DATA)


def test_a_variance_of_zero_is_reported():
    data = pd.DataFrame({"g": np.repeat(range(10), 4), "y": [0, 1, 1, 1] * 10})
    fit = rl.fit("y ~ 1 + (1 | g)", data)
    assert [problem.kind for problem in fit.problems] == ["singular"]
    assert fit.variances["sd"].tolist() == [0]
    assert_same(fit, rl.fit("y ~ 1", data), 1e-5)


def test_a_perfect_correlation_is_reported():
    assert "perfectly correlated" in str(rl.fit("y ~ x + (1 + x | item)", DATA).problems[0])


def test_a_search_that_stops_early_is_reported(monkeypatch):
    monkeypatch.setattr(native, "descend", lambda state: (state, False))
    monkeypatch.setattr("reasonlab.stats.engines.native.optimise._search", lambda state, step: None)
    fit = rl.fit(MIXED, DATA)
    assert fit.has("convergence") and "did not converge" in repr(fit)


def test_levels_that_are_all_right_or_all_wrong_are_reported():
    data = pd.DataFrame({"g": np.repeat(range(40), 4), "y": [1] * 139 + [0] * 21})
    assert "98% of its levels are all right or all wrong" in str(rl.fit("y ~ 1 + (1 | g)", data).problems[0])


def test_a_higher_likelihood_at_absurd_variances_is_reported(monkeypatch):
    monkeypatch.syspath_prepend(str(Path(__file__).parents[3] / "benchmarks"))
    _, formula, data = import_module("fitting_hard").hard_data(20)
    fit = rl.fit(formula, data, penalty=None)
    assert any("rises again" in str(problem) for problem in fit.problems)
    assert fit.variances["sd"].max() < 5
