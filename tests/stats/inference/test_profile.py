"""Average effects where there are few errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2

import reasonlab as rl
from reasonlab.stats.inference.findings import findings
from reasonlab.stats.inference.reference_grid import Grid
from tests.stats.inference.data import few_errors


def table(**errors):
    """200 trials of each level."""
    rows = [(level, at >= count) for level, count in errors.items() for at in range(200)]
    return pd.DataFrame(rows, columns=["a", "correct"])


def deviance(trials, effect):
    offset = effect * (trials["a"] == "q").to_numpy()
    return sm.GLM(trials["correct"].astype(float), np.ones(len(trials)), sm.families.Binomial(), offset).fit().deviance


def test_the_test_and_the_interval_are_those_of_the_deviance():
    trials = table(p=7, q=1)
    fit = rl.fit("correct ~ a", trials)
    row, least = fit.average_effects().frame.iloc[0], -2 * fit.loglik
    assert row["p"] == pytest.approx(chi2.sf(deviance(trials, 0) - least, 1))
    assert [deviance(trials, row[end]) - least for end in ("lower", "upper")] == pytest.approx([3.84] * 2, abs=0.01)
    assert row["p"] < 0.05 < fit.coef["p"]["aq"] and row["se"] == pytest.approx(fit.coef["se"]["aq"])
    assert "profile-likelihood" in repr(fit.average_effects()) and "was higher for a q" in fit.sentences()[1]


def test_equivalence_agrees_with_the_profile_interval():
    fit = rl.fit("correct ~ a", table(p=7, q=4))
    upper = fit.average_effects(level=0.9).frame["upper"][0]
    assert fit.equivalence("a", upper).frame["p upper"][0] == pytest.approx(0.05, abs=1e-4)


def test_several_levels_get_the_ratio_too():
    fit = rl.fit("correct ~ a", table(p=9, q=1, r=4))
    assert findings(fit, Grid(fit.model))["p"][0] == pytest.approx(fit.drop_one().frame["p"][0])


@pytest.mark.parametrize(("errors", "test"), [({"p": 7, "q": 1}, "z"), ({"p": 40, "q": 20}, "t")])
def test_otherwise_they_are_walds(errors, test):
    fit = rl.fit("correct ~ a", table(**errors), test=test)
    assert fit.average_effects().frame["p"][0] == pytest.approx(fit.coef["p"]["aq"])
    assert "profile" not in repr(fit.average_effects())


def test_floor_mirrors_ceiling():
    trials = few_errors()
    high, low = (
        rl.default_model(rows, ["a", "b"]).average_effects().frame
        for rows in (trials, trials.assign(correct=~trials["correct"]))
    )
    np.testing.assert_allclose(high[["p", "lower"]], low[["p", "upper"]] * [1, -1], atol=1e-3)
    assert ((high["p"] < 0.05) == (high["lower"] * high["upper"] > 0)).all()
