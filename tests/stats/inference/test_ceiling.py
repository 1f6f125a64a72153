"""The tests that stand in for the likelihood ratio at ceiling."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import reasonlab as rl
from reasonlab.stats.inference.likelihood_ratio import likelihood_ratio
from tests.stats.inference.data import at_ceiling

FORMULA = "correct ~ approach + complexity + (1 | item)"


def paired(both_wrong, only_a, only_b, both_right):
    """Items asked in two conditions, from the counts of their four patterns."""
    outcomes = np.repeat([[0, 0], [1, 0], [0, 1], [1, 1]], [both_wrong, only_a, only_b, both_right], axis=0)
    count = len(outcomes)
    return pd.DataFrame({"item": np.arange(count).repeat(2), "side": ["a", "b"] * count, "correct": outcomes.ravel()})


@pytest.mark.parametrize("penalty", [None, "auto", 100])
def test_a_separated_term_gets_the_same_penalised_ratio_whatever_the_fits_penalty(penalty):
    fit = rl.fit(FORMULA, at_ceiling(), penalty=penalty)
    table, wide = fit.drop_one(), fit.update(penalty=5)
    wanted = [2 * (wide.objective - wide.hold({name: 0}).objective) for name in fit.effect_names]
    assert table.frame["chisq"].tolist() == pytest.approx(wanted)
    assert table.frame["p"][0] < 1e-4 and set(table.frame["test"]) == {"penalised ratio"}
    assert "Likelihood-ratio" not in table.caption and "rejects too often" in repr(table)


def test_the_order_of_rows_and_the_coding_do_not_matter():
    trials = at_ceiling()
    smaller = rl.fit("correct ~ complexity + (1 | item)", trials)
    bigger = rl.fit("correct ~ approach * form + complexity + (1 | item)", trials)
    other = rl.fit(bigger.formula, trials.sample(frac=1, random_state=1), contrasts="sum")
    first, second = (rl.compare(smaller, fit).frame.iloc[1] for fit in (bigger, other))
    assert first["df"] == 3 and first["chisq"] == pytest.approx(second["chisq"], rel=1e-3)


def test_a_value_other_than_zero_can_be_tested():
    fit = rl.fit(FORMULA, at_ceiling(), penalty=True)
    estimate, se = fit.coef.loc["complexity", ["estimate", "se"]]
    assert likelihood_ratio(fit.hold({"complexity": estimate + 2 * se}), fit).chisq == pytest.approx(4, rel=0.1)


def test_with_an_inflated_variance_pairs_get_mcnemars_test():
    fit = rl.fit("correct ~ side + (1 | item)", paired(6, 2, 6, 106))
    assert 2 * (fit.loglik - fit.update("correct ~ 1 + (1 | item)").loglik) > 3.84
    row = fit.drop_one().frame.iloc[0]
    assert row["test"] == "clustered score" and row["chisq"] == pytest.approx((6 - 2) ** 2 / (6 + 2), rel=0.01)


def test_the_guard_keeps_pearsons_power_where_errors_do_not_cluster():
    errors = np.array([[2, 12], [5, 1]])
    correct = np.ones((200, 4), dtype=bool)
    correct[np.arange(20), np.repeat(range(4), errors.ravel())] = False
    correct[0, 1], correct[2, 1] = False, True  # One item has two errors, which inflates the variance.
    cells = {"a": ["p", "p", "q", "q"] * 200, "b": ["left", "right"] * 400}
    trials = pd.DataFrame({"item": np.arange(800) // 4, **cells, "correct": correct.ravel()})
    fit = rl.fit("correct ~ a * b + (1 | item)", trials)
    row = fit.drop_one().frame.iloc[0]
    assert fit.has("variance") and row["test"] == "clustered score"
    assert row["chisq"] == pytest.approx(chi2_contingency(errors, correction=False).statistic, rel=0.1)


def test_conditions_that_tie_have_a_p_of_one():
    assert rl.fit("correct ~ side + (1 | item)", paired(6, 3, 3, 108)).drop_one().frame["p"][0] == pytest.approx(1)


def test_an_inflated_variance_has_no_p_value():
    plain = rl.fit("correct ~ side", paired(1, 2, 2, 115))
    table = rl.compare(plain, plain.update("correct ~ side + (1 | item)"))
    assert table.frame["chisq"][1] > 3.84 and np.isnan(table.frame["p"][1]) and "no p-value" in repr(table)
    with pytest.warns(rl.ReasonlabWarning):
        assert "so it has no p-value" in repr(plain.check_slopes())


def test_bootstrap_intervals_are_no_narrower_than_walds():
    fit = rl.fit("correct ~ side + (1 | item)", paired(6, 2, 6, 106))
    wald = fit.intervals(level=0.8).frame
    table = fit.intervals("bootstrap", level=0.8, n_boot=20, executor=1)
    assert (table.frame["lower"][:2] <= wald["lower"]).all() and (table.frame["upper"][:2] >= wald["upper"]).all()
    assert table.frame[["lower", "upper"]].notna().all(axis=None) and "widened" in repr(table)
