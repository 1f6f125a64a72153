"""Do tests reject a true null 5% of the time, and do 95% intervals cover the truth?

Prints the tables of docs/calibration.md. The data come from the generator below, which shares no code with
reasonlab's own simulation.

    python benchmarks/calibration.py [--n 2000] [--only tests ceiling bootstrap ...] [--executor N]
"""

import argparse
import os
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import chi2, norm

import reasonlab as rl
from reasonlab.parallel import run_jobs
from reasonlab.seeds import derive
from reasonlab.stats.default.simplification import is_sound
from reasonlab.stats.default.structure import Structure, random_terms
from reasonlab.stats.inference.degrees import critical
from reasonlab.stats.inference.estimates import joint_test
from reasonlab.stats.inference.likelihood_ratio import likelihood_ratio
from reasonlab.stats.inference.profile import effect_estimates
from reasonlab.stats.inference.reference_grid import Grid


@dataclass(frozen=True)
class Design:
    """Two factors, `null` without any effect and `real` with one. Both have slopes by item and by person."""

    name: str
    subjects: int
    items: int
    kind: str = "human"
    mean: float = 1.0
    effect: float = 0.5
    subject_sd: float = 0.8
    item_sd: float = 1.0
    slope_sd: float = 0.0
    layout: str = "counterbalanced"
    lists: int = 1  # Each subject sees one list of the items.
    interaction: float = 0.0
    interaction_sd: float = 0.0
    family: str = "binomial"
    unbalanced: bool = False

    @property
    def at_ceiling(self):
        return self.mean >= 3


DESIGNS = [
    Design("People, factors between items", 24, 40, layout="between"),
    Design("People, slope SD 0.7", 28, 28, slope_sd=0.7),
    Design("2 models, slope SD 0.7", 2, 40, "model", slope_sd=0.7, layout="crossed"),
    Design("1 model at ceiling, slope SD 0.7", 1, 120, "model", 4.0, 1.5, 0, 0.7, 0.7, "crossed"),
    Design("40 people with 8 trials, slope SD 1", 40, 40, subject_sd=1.8, item_sd=0.3, slope_sd=1.0, lists=5),
    Design("Only 8 people, slope SD 0.7", 8, 64, slope_sd=0.7),
    Design("Only 6 people, slope SD 0.7", 6, 48, slope_sd=0.7),
    Design("Only 8 items, slope SD 0.7", 40, 8, slope_sd=0.7),
    Design("Unbalanced cells", 16, 32, slope_sd=0.7, unbalanced=True),
    Design("Gaussian, 8 people", 8, 24, slope_sd=0.7, family="gaussian"),
    Design("Ordinal, 8 people", 8, 24, slope_sd=0.7, family="ordinal"),
]
CEILING = DESIGNS[3]
CEILINGS = [
    CEILING,
    replace(CEILING, name="The same without slopes", slope_sd=0),
    replace(CEILING, name="Items mostly all right or all wrong", mean=5.0, effect=1.0, item_sd=4.0, slope_sd=0),
    replace(CEILING, name="One of 2 models at ceiling", subjects=2, items=40, mean=3.0, subject_sd=2.2, slope_sd=0),
    Design("People at ceiling", 24, 24, mean=4.0, effect=1.5),
]


def draw(design, seed):
    generator = np.random.default_rng(seed)
    conditions = range(4 if design.layout == "crossed" else 1)
    subject, item, cell = np.array(list(product(range(design.subjects), range(design.items), conditions))).T
    seen = item % design.lists == subject % design.lists
    subject, item, cell = subject[seen], item[seen], cell[seen]
    cell = {"crossed": cell, "between": item % 4, "counterbalanced": (item + subject) % 4}[design.layout]
    if design.unbalanced:  # The cells keep 100, 70, 50 and 30% of their trials, and every third person half of those.
        share = np.array([1, 0.7, 0.5, 0.3])[cell] * np.where(subject % 3, 1, 0.5)
        kept = np.random.default_rng(0).random(len(cell)) < share
        subject, item, cell = subject[kept], item[kept], cell[kept]
    null, real = cell % 2 - 0.5, cell // 2 - 0.5
    by_item = generator.normal(size=(3, design.items)) * [[design.item_sd], [design.slope_sd], [design.slope_sd]]
    by_subject = generator.normal(size=(3, design.subjects)) * [[design.subject_sd], *[[design.slope_sd]] * 2]
    if design.kind == "model":
        by_subject = np.outer([design.subject_sd, 0, 0], np.linspace(-1, 1, design.subjects))
    own = by_item[:, item] + by_subject[:, subject]
    eta = design.mean + own[0] + null * own[1] + real * (design.effect + own[2]) + null * real * design.interaction
    if design.interaction_sd:  # At twice the slopes' SD, the four conditions vary independently and alike.
        for unit in (item, subject):
            eta += null * real * generator.normal(0, design.interaction_sd, unit.max() + 1)[unit]
    columns = {"subject": subject.astype(str), "item": item.astype(str), "kind": design.kind}
    columns |= {"null": np.where(null > 0, "b", "a"), "real": np.where(real > 0, "b", "a")}
    if design.family == "gaussian":
        return pd.DataFrame(columns | {"correct": generator.normal(eta)})
    if design.family == "ordinal":
        return pd.DataFrame(columns | {"correct": np.searchsorted([-1, 0.5, 1.5, 3], generator.logistic(eta))})
    return pd.DataFrame(columns | {"correct": generator.random(len(eta)) < expit(eta)})


def is_perfect(design, seed):
    """A data set without an error cannot be fitted."""
    return design.at_ceiling and draw(design, seed)["correct"].all()


@cache
def template(design):
    """A fit with every slope that the default model offers, and the weights of the average effects."""
    trials, terms = draw(design, 0), [("null",), ("real",), ("null", "real")]
    if design.kind == "model" and design.subjects > 1:
        terms += [("subject",), ("subject", "null"), ("subject", "real")]
    structure = Structure(trials, ["null", "real", "subject"])
    for unit in ["subject", "item"] if design.kind == "human" else ["item"]:
        structure.add_unit(unit, terms)
    formula = " + ".join([*map(":".join, terms), *map(str, random_terms(structure.effects))])
    fit = rl.fit(f"correct ~ {formula}", trials.assign(**structure.columns), family=design.family)
    return fit, {term: Grid(fit.model).effect(term)[1] for term in ("null", "real", "null:real")}


def effects_of(design, seed, quick=True):
    """The default model's fit, and its average effects.

    A refit of the template gives the same numbers in a fifth of the time, unless a slope has to be dropped as unsound.
    """
    trials, (fit, rows) = draw(design, seed), template(design)
    fit = fit.refit(trials["correct"]) if quick else None
    if fit is None or not is_sound(fit):
        fit = rl.default_model(trials, ["null", "real"], family=design.family)
        rows = {term: Grid(fit.model).effect(term)[1] for term in rows}
    return fit, rows, effect_estimates(fit, np.vstack(list(rows.values())))


def tests(design, seed):
    """An interval holds the truth just if the test of that value does not reject it. An equivalence test
    errs if it puts the effect below a bound that the effect equals.
    """
    if is_perfect(design, seed):
        return {}
    fit, rows, found = effects_of(design, seed, quick=not design.at_ceiling)
    above, z = found.against(design.effect)[1], found.estimate / found.se
    null, real = (
        likelihood_ratio(fit.constrain(rows[term], value), fit)
        for term, value in (("null", 0), ("real", design.effect))
    )
    return {
        "null effect": found.p[0] < 0.05,
        "covers": abs(above) < critical(0.05, found.df[1]),
        "null interaction": found.p[2] < 0.05,
        "detects": found.p[1] < 0.05,
        "falsely equivalent": -above > critical(0.1, found.df[1]),
        "z: null effect": abs(z[0]) > 1.96,
        "z: covers": abs(found.estimate[1] - design.effect) < 1.96 * found.se[1],
        "z: null interaction": abs(z[2]) > 1.96,
        "ratio: null effect": null.p < 0.05,
        "ratio as χ²": null.chisq > chi2.ppf(0.95, 1),
        "ratio: covers": real.p >= 0.05,
        "z of null": abs(z[0]),
        "z of real": abs(z[1]),
    }


def interactions(design, seed):
    """The default model's two tests of the interaction."""
    if is_perfect(design, seed):
        return {}
    fit, rows, found = effects_of(design, seed, quick=not design.at_ceiling)
    ratio = likelihood_ratio(fit.constrain(rows["null:real"], 0), fit)
    z = found.estimate[2] / found.se[2]
    return {"average effect": found.p[2] < 0.05, "as z": abs(z) > 1.96, "term test": ratio.p < 0.05}


@cache
def four_level_template(design):
    formula = "correct ~ four + (1 | subject) + (1 | item) + (1 | subject:four) + (1 | item:four)"
    return rl.fit(formula, with_four(draw(design, 0)), family=design.family)


def with_four(trials):
    return trials.assign(four=trials["null"] + trials["real"])


def four_levels(design, seed):
    """The four conditions as one factor without any effect, with the default model's random effects for it."""
    fit, rows = four_level_template(design).refit(draw(design, seed)["correct"]), np.eye(4)[1:]
    wald, ratio = joint_test(fit, rows), likelihood_ratio(fit.constrain(rows, np.zeros(3)), fit)
    return {"F": wald.p < 0.05, "as χ²": wald.chisq > chi2.ppf(0.95, 3), "term test": ratio.p < 0.05}


def shortcut(design, seed):
    """Whether the refit that `tests` uses decides as the default model itself does."""
    quick, slow = (effects_of(design, seed, quick)[2].p for quick in (True, False))
    return {"same decisions": ((quick < 0.05) == (slow < 0.05)).all(), "p within .005": abs(quick - slow).max() < 0.005}


def ceiling(design, seed):
    """The tests that users call, each beside the plain likelihood ratio of the same two models."""
    trials = draw(design, seed)
    if trials["correct"].all():
        return {}
    subject = " + (1 | subject)" if design.kind == "human" else " + subject" if design.subjects > 1 else ""
    fuller = rl.fit(f"correct ~ null * real + (1 | item){subject}", trials, penalty=None)
    fit = fuller.update(fuller.formula.drop("null:real"))
    found = {}
    for name, smaller, bigger in [
        ("interaction", fit, fuller),
        ("main effect", fit.update(fit.formula.drop("null")), fit),
    ]:
        found[name] = likelihood_ratio(smaller, bigger).p < 0.05
        found[f"{name}, ratio"] = 2 * (bigger.loglik - smaller.loglik) > chi2.ppf(0.95, 1)
    return found


def ceiling_nothing(design, seed):
    """Neither the four conditions nor the items differ."""
    trials = with_four(draw(design, seed))
    if trials["correct"].all():
        return {}
    fit, found = rl.fit("correct ~ four + (1 | item)", trials, penalty=None), {}
    for name, formula in {"four levels": "correct ~ 1 + (1 | item)", "item variance": "correct ~ four"}.items():
        smaller = fit.update(formula)
        found[name] = rl.compare(smaller, fit).frame["p"][1] < 0.05
        found[f"{name}, ratio"] = 2 * (fit.loglik - smaller.loglik) > chi2.ppf(0.95, fit.df - smaller.df)
    return found


def bootstrap(design, seed):
    fit = rl.fit("correct ~ real + (1 | item)", draw(design, seed))
    row = fit.intervals("bootstrap", n_boot=79, seed=seed, executor=1).frame.set_index("term").loc["realb"]
    return {"bootstrap covers": row["lower"] < design.effect < row["upper"], "separated": fit.has("separation")}


def diagnostics(design, seed):
    trials, found = draw(design, seed), {}
    for name, formula in {"right model": "real + (1 | item)", "no item variance": "real"}.items():
        checks = rl.fit(f"correct ~ {formula} + (1 | subject)", trials).diagnose(by="item", seed=seed).table.frame
        p = checks.set_index(["unit", "check"])["p"]
        found |= {f"{name}: {c} of {u}": p[u, c] < 0.05 for u, c in [("rows", "uniformity"), ("item", "dispersion")]}
    return found


def breaking(item_sd, seed):
    """Six levels of 20 items, each asked 4 times. The truth is where the mean over all such items is 62.5%."""
    generator = np.random.default_rng(seed)
    level, item = np.repeat(np.arange(1, 7), 80), np.arange(480) // 4
    accuracy = 0.25 + 0.75 * expit(3.6 - 0.9 * level + item_sd * generator.normal(size=120)[item])
    trials = pd.DataFrame({"item": item, "level": level, "chance": 0.25, "correct": generator.random(480) < accuracy})
    point = rl.breaking_points(trials, "level").table.frame.iloc[0]
    return {"covers": point["lower"] < 4 < point["upper"]}


def rates(work, cases, n, executor):
    """A row of percentages for each case."""
    print(f"\n{work.__name__}: % of {n} data sets (Monte Carlo SE at 5%: {100 * (0.05 * 0.95 / n) ** 0.5:.1f})\n")
    for at, (name, case) in enumerate(cases.items()):
        seeds = [derive(1, work.__name__, name, number) for number in range(n)]
        frame = pd.DataFrame(run_jobs(partial(work, case), seeds, executor)).astype(float)
        if "z of null" in frame:  # The power of a z test whose bar is raised until it errs as often as the default.
            bar = frame.pop("z of null").quantile(1 - frame["null effect"].mean())
            frame["z detects at that rate"] = frame.pop("z of real") > bar
        row = frame.mean() * 100
        if not at:
            print("| | " + " | ".join(row.index) + " |\n|---|" + "--:|" * len(row))
        print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in row) + " |", flush=True)


def power(n, executor):
    """To set beside the column `detects` of the second design, and beside a textbook formula."""
    design = DESIGNS[1]
    sd = {"item": design.item_sd, "subject": design.subject_sd}
    slopes = {f"{unit}:{factor}": design.slope_sd for unit in sd for factor in ("null", "real")}
    options = {"items": design.items, "subjects": design.subjects, "n_sim": n, "executor": executor}
    print(f"\npower: % of {n} simulated studies\n")
    for name, spread in {"with slope variance": sd | slopes, "without": sd}.items():
        effects = {"null": 0, "real": design.effect}
        truth = rl.stated_effects(effects, accuracy=expit(design.mean), sd=spread, counterbalanced=True)
        print(f"{design.name}, {name}: {rl.power(truth, 'real', **options).table.frame['power'].iloc[0] * 100:.1f}")
    truth = rl.stated_effects({"real": 0.5}, sd={"item": 0}, between={"real": "item"})
    simulated = rl.power(truth, items=600, n_sim=n, executor=executor).table.frame["power"].iloc[0]
    p = expit(logit(0.75) + np.array([-0.25, 0.25]))
    exact = norm.cdf(0.5 / np.sqrt((1 / (300 * p * (1 - p))).sum()) - norm.ppf(0.975))
    print(f"Two groups of 300 independent trials: {simulated * 100:.1f}; by the normal formula {exact * 100:.1f}")


def main():
    def named(*designs):
        return {design.name: design for design in designs}

    ordinary = [design for design in DESIGNS if design != CEILING]
    nothing = replace(CEILING, name="No effect or variance", mean=4.3, effect=0, item_sd=0, slope_sd=0)
    one_model = Design("One model, 40 items with 8 trials", 2, 40, "model", subject_sd=0, layout="crossed")
    varying = [replace(DESIGNS[at], interaction_sd=1.4) for at in (1, 6, 7, 9)]
    large = replace(CEILING, name="Interaction of 3", interaction=3)
    parts = {  # The work, its cases, and the share of --n that each gets.
        "tests": (tests, named(*ordinary), 1),
        "interactions": (interactions, named(*varying), 1),
        "four-levels": (four_levels, named(*(replace(design, effect=0) for design in varying)), 1),
        "ceiling": (ceiling, named(*CEILINGS), 1),
        "ceiling-power": (ceiling, named(large), 1),
        "default-ceiling": (tests, named(CEILING), 1),
        "default-ceiling-power": (interactions, named(large), 0.25),
        "nothing": (ceiling_nothing, named(nothing), 1),
        "shortcut": (shortcut, named(*ordinary), 0.0075),
        "bootstrap": (bootstrap, named(one_model), 0.25),
        "breaking": (breaking, {f"Item SD {sd}": sd for sd in (0, 1.5)}, 0.25),
        "diagnostics": (diagnostics, named(DESIGNS[0]), 0.125),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--n", type=int, default=2000, help="data sets for each row; slow rows get fewer")
    parser.add_argument("--only", nargs="+", choices=[*parts, "power"], default=[*parts, "power"])
    parser.add_argument("--executor", help="a number of processes (default: all cores), or slurm")
    args = parser.parse_args()
    for name in args.only:
        if name == "power":
            power(args.n, args.executor)
        else:
            work, cases, share = parts[name]
            rates(work, cases, round(args.n * share), args.executor)
    print(f"\nCPU time: {sum(os.times()[:4]):.0f} s")


if __name__ == "__main__":
    main()
