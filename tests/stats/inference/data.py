"""Simulated trials with known effects, and the paper's trials."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from reasonlab.trials import conform


def simulated(subjects=12, items=16, *, kind="human", mean=0.8, effect=0.8, sd=0.7, slope=0.0, repeats=1, seed=0):
    """Every subject sees every item under both approaches; `form` and `complexity` vary between items."""
    generator = np.random.default_rng(seed)
    s, i, a, r = np.array(list(product(range(subjects), range(items), range(2), range(repeats)))).T
    by_subject, by_item = generator.normal(size=(2, subjects)), generator.normal(size=(2, items))
    complexity = 3 + i // 2 % 4
    eta = mean + sd * (by_subject[0, s] + by_item[0, i]) - 0.3 * (complexity - 4.5)
    eta += (a - 0.5) * (effect + slope * (by_subject[1, s] + by_item[1, i]))
    frame = pd.DataFrame(
        {
            "task": "toy",
            "stimulus": [f"i{item}-{side}" for item, side in zip(i, a, strict=True)],
            "item": [f"i{item}" for item in i],
            "subject": [f"{kind}{subject}" for subject in s],
            "kind": kind,
            "repeat": r,
            "approach": np.array(["extensional", "intensional"])[a],
            "form": np.array(["abstract", "english"])[i % 2],
            "complexity": complexity,
            "status": "answered",
            "correct": generator.random(len(s)) < expit(eta),
        }
    )
    return conform(frame, ["approach", "form", "complexity"])


def at_ceiling(**options):
    """As `simulated`, with every intensional trial right."""
    trials = simulated(**options)
    return trials.assign(correct=trials["correct"] | (trials["approach"] == "intensional"))


def nearly_steady():
    """Five repeats of one model, of which only two differ from the first; and the first alone."""
    once = simulated(1, 60, kind="model")
    five = pd.concat([once.assign(repeat=number) for number in range(5)], ignore_index=True)
    five.loc[[130, 470], "correct"] = ~five.loc[[130, 470], "correct"]
    return five, once


def paper(shared):
    """The main study's trials, with the paper's own scores in `correct_paper` and the default ones in `correct`."""
    rows = pd.read_csv(shared / "prt/expected/trials.csv.gz").query("study != 'exp1' and is_control == 0")
    missing = rows["status"].isin(["no_response", "runner_error"])
    return rows.assign(
        subject=rows["participant"],
        item=rows["path_id"],
        kind=np.where(rows["subject"] == "human", "human", "model"),
        population=np.where(rows["subject"] == "human", "human", "llm"),
        correct=rows["correct_forgiving"].mask(missing),
    )


def combined(shared):
    """The paper's comparison of people and models at complexity 3, with DeepSeek's published counts as trials."""
    cells = pd.read_csv(shared / "prt/expected/cells.csv").query("subject == 'deepseek-distill' and complexity == 3")
    expanded = cells.loc[cells.index.repeat(40)].reset_index(drop=True)
    expanded = expanded.assign(correct_paper=expanded.index % 40 < expanded["paper_correct"], population="llm")
    columns = ["subject", "population", "approach", "representation", "branching", "correct_paper"]
    rows = pd.concat([paper(shared).query("complexity == 3")[columns], expanded[columns]], ignore_index=True)
    return rows.astype({"correct_paper": int})


def few_errors(seed=1):
    """200 items (SD 1) in four conditions. ``a`` has no average effect, ``b`` has one of 2, and they interact."""
    random = np.random.default_rng(seed)
    item, cell = np.divmod(np.arange(800), 4)
    a, b = cell % 2 - 0.5, cell // 2 - 0.5
    correct = random.random(800) < expit(4.5 + 2 * b + 3 * a * b + random.normal(size=200)[item])
    levels = {"a": np.where(a > 0, "q", "p"), "b": np.where(b > 0, "right", "left")}
    return pd.DataFrame({"item": item, **levels, "correct": correct})
