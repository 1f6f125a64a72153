"""Unordered options, against statsmodels' multinomial regression."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import reasonlab as rl
from reasonlab.report import diagnostic_plot, forest_plot
from reasonlab.report.documents.options import effects_of

OPTIONS = ["none", "Dana", "Lee"]
BAYES = {"family": "categorical", "engine": "bayes"}


def choices():
    """Condition q draws answers to Lee. Items differ only in how much they draw them to Dana."""
    random = np.random.default_rng(1)
    item, q = np.arange(900) // 30, np.arange(900) % 2
    eta = np.column_stack([0 * q, 0.3 + random.normal(0, 0.6, 30)[item], 1.2 * q - 0.5])
    answer = np.array(OPTIONS)[random.gumbel(eta).argmax(axis=1)]
    return pd.DataFrame({"item": item, "a": np.where(q, "q", "p"), "answer": answer})


DATA = choices()


@pytest.fixture(scope="module")
def fit():
    sampler = {"draws": 400, "tune": 300, "chains": 2, "cores": 1}
    found = rl.fit("answer ~ a + (1 | item)", DATA, **BAYES, reference={"answer": "none"}, sampler=sampler)
    return pickle.loads(pickle.dumps(found))


@pytest.mark.bayes
def test_each_option_has_its_own_coefficients_and_variance(fit):
    wanted = sm.MNLogit(DATA["answer"].map(OPTIONS.index).to_numpy(), fit.design()).fit(disp=False)
    assert fit.n == 900 and fit.options == OPTIONS
    assert list(fit.coef.index) == ["(Intercept)[Dana]", "aq[Dana]", "(Intercept)[Lee]", "aq[Lee]"]
    assert (np.abs(fit.coef["estimate"] - wanted.params.T.ravel()) < 0.5 * wanted.bse.T.ravel()).all()
    assert fit.variances["option"].tolist() == OPTIONS[1:] and fit.variances["sd"].diff()[1] < -0.15
    draws = fit.idata["posterior"]["coefficient"].sel(term="aq[Lee]")
    assert fit.average_effects().frame["estimate"][1] == pytest.approx(float(draws.mean()))


@pytest.mark.bayes
def test_probabilities_add_up_and_match_the_data(fit):
    means = fit.marginal_means("a").frame.pivot(index="a", columns="option", values="estimate")
    observed = pd.crosstab(DATA["a"], DATA["answer"], normalize="index")
    np.testing.assert_allclose(means.sum(axis=1), 1)
    np.testing.assert_allclose(means, observed, atol=0.025)
    np.testing.assert_allclose(fit.predict().groupby(DATA["a"]).mean()[observed.columns], observed, atol=0.01)
    changes = fit.contrasts("a", method="reference", scale="response").frame.set_index("option")["estimate"]
    np.testing.assert_allclose(changes[means.columns], means.diff().loc["q"])
    simulated = fit.simulate(1, 20, conditional=True)
    np.testing.assert_allclose(np.bincount(simulated.astype(int).ravel()) / 20, np.bincount(fit.y.astype(int)), atol=15)


@pytest.mark.bayes
def test_outputs_name_the_options(fit, tmp_path):
    assert fit.sentences()[2].startswith("For Lee against none, the effect of a was 1.")
    assert not fit.equivalence("a", "5 points").equivalent and fit.equivalence("a", 3).equivalent
    assert [label.get_text() for label in forest_plot(fit).figure.axes[0].get_yticklabels()] == ["Dana: q", "Lee: q"]
    said = "".join(span for span in effects_of("main", fit).in_full()[1] if isinstance(span, str))
    assert said.startswith("The preference for Lee over none was higher when a was q")
    checks = fit.diagnose()
    assert set(checks.table.frame["option"]) == set(OPTIONS) and checks.table.frame["p"].min() > 0.001
    assert len(diagnostic_plot(checks).figure.axes) == 4
    assert "categorical()" in fit.export(tmp_path).read_text()
    assert pd.read_csv(tmp_path / "data.csv")["answer"].tolist() == DATA["answer"].tolist()


@pytest.mark.bayes
def test_nothing_answers_for_the_first_option_alone(fit):
    for attempt in (fit.variance_explained, lambda: fit.combine([0, 1]), lambda: fit.beta, lambda: fit.ranef):
        with pytest.raises(rl.ReasonlabError, match="for each option"):
            attempt()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("answer ~ a", {"family": "categorical"}, 'needs engine="bayes"'),
        ("answer ~ a", {}, 'unordered options family="categorical"'),
        ("item ~ a", BAYES, "takes 30 values"),
        ("answer ~ a", BAYES | {"reference": {"answer": "Dan"}}, "Did you mean 'Dana'"),
    ],
)
def test_mistakes_are_named(formula, options, message):
    with pytest.raises(rl.ReasonlabError, match=message):
        rl.fit(formula, DATA, **options)
