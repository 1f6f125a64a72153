"""The subjects, items and factors of other people's tables. All scores are simulated."""

import numpy as np
import pandas as pd
import pytest

import reasonlab as rl
from reasonlab import ReasonlabError
from reasonlab.readers.load import read_sources
from reasonlab.readers.settings import SourceSettings
from reasonlab.trials import factors_of, required_factors


def square(people=12, items=8):
    rng = np.random.default_rng(1)
    person, item = np.divmod(np.arange(people * items), items)
    story = (person + item) % 2
    return pd.DataFrame(
        {
            "subject_id": person,
            "item": item,
            "wording": np.where(story, "story", "plain"),
            "correct": (rng.random(len(item)) < np.where(story, 0.39, 0.9)).astype(int),
        }
    )


@pytest.fixture
def load(put):
    return lambda table, **settings: rl.load(put("t.csv", table.to_csv(index=False)), **settings)


@pytest.mark.parametrize(("people", "items", "lost"), [(12, 8, 0), (4, 5, 0), (30, 20, 0.1)])
def test_a_counterbalanced_condition_is_the_only_factor(load, people, items, lost):
    table, rng = square(people, items), np.random.default_rng(2)
    person = table["subject_id"]
    table = table.assign(
        gender=np.where(person < people / 2, "f", "m"),
        userBrowser=np.where(person % 4 < 2, "Chrome", "Safari"),
        group=person % 2,
        trial_number=(table["item"] + person) % items,
        confidence=rng.integers(1, 4, len(table)),
        picture=table["item"].astype(str) + ".png",
    )
    trials = load(table.sample(frac=1 - lost, random_state=1))
    assert required_factors(trials.sort_index(axis=1)) == ["wording"] and set(trials["kind"]) == {"human"}


@pytest.mark.parametrize(
    "values", [lambda t: t["subject_id"] // 6, lambda t: np.random.default_rng(3).choice(["a", "b"], len(t))]
)
def test_a_column_that_may_be_a_condition_stops_the_model_and_the_study(load, tmp_path, values):
    table = square().assign(training=values)
    trials = load(table)
    with pytest.raises(ReasonlabError, match=r"\n  factors: \[wording, training\]\n"):
        required_factors(trials)
    with pytest.raises(ReasonlabError, match=r"\n  factors: \[wording\]\n"):
        read_sources(SourceSettings(source=tmp_path / "t.csv"))
    assert required_factors(load(table, factors=["Training"])) == ["training"]
    assert required_factors(load(table, factors=[])) == []


@pytest.mark.parametrize(("header", "share"), [("training", 0.15), ("language_condition", 0.5)])
def test_unequal_groups_and_a_demographics_name_do_not_hide_a_condition(load, header, share):
    table = square(people=30)
    trials = load(table.assign(**{header: np.where(table["subject_id"] < 30 * share, "one", "other")}))
    with pytest.raises(ReasonlabError, match=rf"factors: \[wording, {header}\]"):
        required_factors(trials)


def test_a_column_that_counts_runs_is_the_repeat(load):
    trials = load(pd.concat([square().assign(seed=seed) for seed in (7, 42)]))
    assert factors_of(trials) == ["wording"] and set(trials["repeat"]) == {0, 1}


@pytest.mark.parametrize(
    ("header", "names", "settings", "kinds"),
    [
        ("subject", ["ann", "Gemma", "Claude"], {}, "hhh"),
        ("subject", ["ann", "bo"], {"kind": "model"}, "mm"),
        ("subject", ["gpt-4o", "Athene-70B", "p12b", "5f3a9b70c1d2"], {}, "mmhh"),
        ("model", ["mine", "Human baseline"], {}, "mh"),
        ("participant", ["gpt-4o"], {}, "h"),
    ],
)
def test_a_subject_is_a_model_only_where_something_says_so(load, header, names, settings, kinds):
    trials = load(pd.DataFrame({header: names, "item": 1, "correct": 1}), **settings)
    assert "".join(trials["kind"].str[0]) == kinds


def test_an_unknown_name_among_models_is_asked_about_and_a_kind_column_answers(load):
    table = pd.DataFrame({"subject": ["gpt-4o", "ours"], "item": 1, "correct": 1})
    with pytest.raises(ReasonlabError, match="(?s)what 'ours' is.*kind: model"):
        load(table)
    assert load(table.assign(kind=["LLM", "Person"]), kind="model")["kind"].tolist() == ["model", "human"]


def test_ids_that_restart_in_each_condition_are_refused_until_they_are_joined(load):
    words = np.random.default_rng(1).integers(0, 300, (24, 12)).astype(str)
    stories = [" ".join(row) for row in words]
    table = pd.DataFrame({"model": "m", "topic": np.repeat(["a", "b"], 12), "item": [*range(12)] * 2, "correct": 1})
    with pytest.raises(ReasonlabError, match=r"item: \[topic, ID\]"):
        load(table.assign(prompt=stories))
    joined = load(table.assign(prompt=stories), columns={"item": ["topic", "item"]})
    assert joined["item"].nunique() == 24 and factors_of(joined) == ["topic"] and joined["prompt"].tolist() == stories
    assert (
        load(table.assign(prompt=stories[:12] + ["Think. " + story for story in stories[:12]]))["item"].nunique() == 12
    )


def test_a_composite_id_may_use_columns_that_have_roles(load):
    table = pd.DataFrame({"model": "m", "task": list("aabb"), "number": [1, 2, 1, 2], "correct": 1})
    assert load(table, columns={"item": ["task", "number"]})["item"].tolist() == ["a/1", "a/2", "b/1", "b/2"]


def test_an_answer_beside_a_gold_and_a_score_is_the_extracted_one(load):
    trials = load(pd.DataFrame({"item": [1, 2], "gold": "7", "answer": ["7", None], "correct": [1, 0]}))
    assert trials["answer"][0] == "7" and trials["response"].isna().all()
    assert trials["status"].tolist() == ["answered", "no_answer"]


@pytest.mark.parametrize(
    ("name", "kinds", "items", "factors"),
    [
        ("pragmatics/trials", {"human": 374, "model": 8}, 170, ["phenomenon"]),
        ("leaderboards/gsm", {"model": 43}, 1319, []),
        ("leaderboards/crux", {"model": 51}, 800, []),
    ],
)
def test_published_tables_need_no_settings(shared, name, kinds, items, factors):
    trials = rl.load(shared / f"{name}.csv.gz")
    assert trials.groupby("kind")["subject"].nunique().to_dict() == kinds
    assert (trials["item"].nunique(), required_factors(trials)) == (items, factors)


def test_the_number_of_an_item_within_its_condition_is_no_factor(load):
    cells = pd.MultiIndex.from_product([["x", "y"], list("abc"), range(6)], names=["model", "topic", "q"])
    assert factors_of(load(cells.to_frame().assign(correct=1), columns={"item": ["topic", "q"]})) == ["topic"]


def test_a_setting_tells_trials_apart_and_a_measurement_does_not(load):
    assert factors_of(load(pd.concat([square().assign(max_length=n) for n in (100, 900)]))) == ["wording", "max_length"]
    twice = pd.concat([square(), square()])
    with pytest.raises(ReasonlabError, match="duplicate trial"):
        load(twice.assign(confidence=np.random.default_rng(1).integers(1, 10, len(twice))))


def test_a_counterbalanced_time_is_a_setting(load):
    table = square()
    assert factors_of(load(table.assign(time=table.pop("wording").map({"plain": 2, "story": 8})))) == ["time"]
