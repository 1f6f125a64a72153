import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab.report.plots.specification import specification_plot
from reasonlab.stats.robustness import robustness
from reasonlab.trials import exclude
from tests.stats.inference.data import few_errors, simulated

FORMULA = "correct ~ approach + (1 | subject) + (1 | item)"
TRIALS = simulated(10, 20, slope=1.2, effect=0.5, seed=4)
TRIALS = exclude(TRIALS, TRIALS["subject"] == "human0", "pilot")
STRICT = TRIALS.assign(correct=TRIALS["correct"] & ((TRIALS["approach"] == "extensional") | (TRIALS.index % 4 == 1)))


@pytest.fixture(scope="module")
def result():
    return robustness(FORMULA, {"lenient": TRIALS, "strict": STRICT}, "approach")


def test_each_row_is_the_fit_that_it_names(result):
    frame = result.table.frame.set_index(["scoring", "exclusions", "random effects"])
    assert len(frame) == 2 * 2 * 4
    slopes = "correct ~ approach + (1 + approach | subject) + (1 + approach | item)"
    for key, fit in {
        ("lenient", "as planned", "as planned"): rl.fit(FORMULA, TRIALS),
        ("strict", "with pilot", "with all of these"): rl.fit(slopes, STRICT, include="pilot"),
    }.items():
        columns = ["estimate", "lower", "p"]
        np.testing.assert_allclose(frame.loc[key, columns].astype(float), fit.coef.iloc[1][columns], atol=1e-4)


def test_it_says_where_the_conclusion_changes(result):
    frame = result.table.frame
    assert frame.loc[frame["scoring"] == "strict", "changes"].all() and not frame["changes"][0]
    assert "always does with scoring 'strict'" in result.table.notes[0]
    assert specification_plot(result).data.equals(frame)


def test_the_default_model_and_unanswered_trials():
    lost = TRIALS.index < 50
    trials = TRIALS.assign(status=TRIALS["status"].mask(lost, "missing"), correct=TRIALS["correct"].mask(lost, pd.NA))
    frame = robustness(None, trials, "approach", factors="approach").table.frame.set_index("exclusions")
    assert set(frame["random effects"]) == {"as planned", "intercepts only"}
    assert frame["n"].groupby(level=0).first().to_dict() == {
        "as planned": 350,
        "with pilot": 350,
        "missing as wrong": 360,
    }


def test_an_unknown_term_is_refused():
    with pytest.raises(rl.ReasonlabError, match="Did you mean 'approach'"):
        robustness(FORMULA, TRIALS, "aproach")


def test_one_specification_is_not_called_robust():
    assert "robustness was not tested" in repr(rl.robustness(None, few_errors(), term="b", factors=["a", "b"]))
