"""Which of a table's other columns are the factors of its design."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from reasonlab.errors import ReasonlabError, unknown
from reasonlab.files import values
from reasonlab.files.tabular import plain
from reasonlab.readers.base import Context
from reasonlab.readers.tables.columns import ROLES, listed
from reasonlab.tasks.sheet_columns import FILLED, MAX_LEVELS
from reasonlab.trials import factors_line

_TRIAL = ["task", "item", "subject", "experiment", "repeat"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What the last word of a header says. The words for people and their devices count anywhere in a header.
_CONDITION = _words("condition cond group treatment manipulation arm factor")
_REPETITION = _words("run seed sample rep repetition trial attempt try iteration block draw")
_BOOKKEEPING = _REPETITION | _words(
    "list counterbalance counterbalancing order position pos index idx number num no nr n id session day date "
    "timestamp page screen batch slot file"
)
_ANSWER = _words(
    "answer ans response resp key keys choice button label target solution prediction pred correct corr incorrect "
    "accuracy acc comment comments note notes"
)
_MEASURED = _ANSWER | _words(
    "score points confidence conf certainty rating rt latency time duration elapsed ms seconds tokens chars words "
    "length len cost error errors reason status parsed extracted truncated refused refusal timeout out feedback prob "
    "probability logprob clicks attempts retries iti isi jitter onset"
)
_ALSO_SET = _words("length len time duration ms seconds feedback cost points n")
_ABOUT_A_PERSON = _words(
    "age gender sex education degree language languages native l1 bilingual handedness hand handed country nationality "
    "ethnicity race religion income occupation employment student city region state zip postcode location diagnosis "
    "medication disorder disability vision hearing birth birthday dob name email mail phone ip prolific mturk worker "
    "consent finished complete completed progress payment bonus browser os device platform mobile agent resolution "
    "width height timezone locale site lab experimenter source"
)

Verdict = Literal["factor", "other", "undecided"]


@dataclass
class Design:
    """The factors; the columns of which the data cannot tell; and those that only count a question's repeats."""

    factors: list[str]
    undecided: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def choose_factors(rows: pd.DataFrame, others: Sequence[str], context: Context) -> Design:
    """The factors that the user or the task names, or else those that the rows show to be designed."""
    if "factors" in context.columns:
        return Design(_named(listed(context.columns["factors"]), others, context))
    if context.task is not None and (set(context.task.factors) & set(others) or context.items is not None):
        return Design([name for name in context.task.factors if name in others])
    named = listed(context.columns.get("names", []))
    candidates = [name for name in others if not name.startswith(("file_", "score_", "column_"))]
    few = [name for name in candidates if name in named or has_few_levels(rows[name])]
    if not few:
        return Design([])
    if "stimulus" in rows:
        rows = rows.assign(item=rows["stimulus"].fillna(rows["item"]))
    # Grouping by small integers is many times quicker than by text.
    codes = pd.DataFrame({name: pd.factorize(rows[name])[0] for name in (*_TRIAL, *few)})
    codes["item"] += codes["task"] * len(codes)
    # A column that only some files or tasks have would cost an analysis all the other rows.
    replied = rows["status"] != "missing" if "status" in rows else pd.Series(True, rows.index)
    filled = [name for name in few if (codes[name][replied] >= 0).mean() >= FILLED]
    verdicts = {name: "factor" if name in named else _verdict(rows, codes, name) for name in filled}
    chosen = [name for name in filled if verdicts[name] == "factor"]
    chosen = _without_numbering(codes, chosen, named)
    apart = _telling_apart(codes, [*_TRIAL, *chosen], [name for name in few if name not in chosen])
    repeats = [name for name in apart if _split(name)[-1] in _REPETITION and _is_numeric(rows[name])]
    factors = [name for name in few if name in (*chosen, *apart) and name not in repeats]
    lists = [name for name in filled if verdicts[name] != "other" and _is_a_list(codes, name, factors)]
    factors = [name for name in factors if name not in lists]
    undecided = [name for name in filled if verdicts[name] == "undecided" and name not in (*apart, *lists)]
    left = [name for name in few if name not in (*factors, *undecided, *repeats)]
    return Design(factors, undecided, repeats, _said(factors, undecided, repeats, left))


def _named(names: Sequence[str], others: Sequence[str], context: Context) -> list[str]:
    known = {plain(name): name for name in others}
    elsewhere = set(map(plain, [*ROLES, *(() if context.items is None else context.items.columns)]))
    for name in names:
        if plain(name) not in known and plain(name) not in elsewhere:
            raise ReasonlabError("factors: " + unknown("column", name, others))
    return [known[plain(name)] for name in names if plain(name) in known]


def _said(factors: list[str], undecided: list[str], repeats: list[str], left: list[str]) -> list[str]:
    parts = {"Taken as factors": factors, "Taken as repeats": repeats, "Not taken as factors": left}
    said = [f"{what}: {', '.join(names)}." for what, names in parts.items() if names]
    if undecided:
        return [" ".join([*said, factors_line(factors, undecided)])]
    return [" ".join([*said, "To choose, give factors=[...], or 'factors:' in a study file."])]


def has_few_levels(column: pd.Series) -> bool:
    """Whether a column has a few short values that recur."""
    if column.iloc[:1000].nunique() > MAX_LEVELS or not 2 <= column.nunique() <= min(MAX_LEVELS, len(column) / 2):
        return False
    return bool(values.texts(column.drop_duplicates()).str.len().max() <= 40)


def _split(name: str) -> list[str]:
    """A header's words: ``corrAns`` and ``corr_ans_2`` are both corr, ans."""
    return re.findall(r"l1\b|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) or [name]


def _is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def _follows(codes: pd.DataFrame, name: str, units: Collection[str]) -> bool:
    """Whether each unit has one level of the column."""
    return not codes.loc[codes[name] >= 0, [*units, name]].drop_duplicates().duplicated(list(units)).any()


def _verdict(rows: pd.DataFrame, codes: pd.DataFrame, name: str) -> Verdict:
    words, numeric = _split(name), _is_numeric(rows[name])
    given = codes[codes[name] >= 0]
    levels, recorded = given[name].nunique(), words[-1] in _BOOKKEEPING | _MEASURED
    if {words[0], words[-1]} & _CONDITION and not recorded and not set(words) & _ABOUT_A_PERSON:
        return "other" if _is_the_kind(rows, given, name) else "factor"
    if _follows(given, name, ["subject"]):
        return _between_subjects(rows, given, name)
    if levels > max(6, given["item"].nunique() / 2):  # the items' own material, such as their pictures or options
        return "other"
    if _follows(given, name, ["item"]):
        # Where no item comes twice, a measurement follows the items as well as a condition does.
        shown = given["item"].duplicated().any() and words[-1] in ("length", "len", "words", "tokens", "n")
        of_the_run = words[-1] in _ANSWER or (recorded and (numeric or not given["item"].duplicated().any()))
        return "factor" if levels < given["item"].nunique() and (shown or not of_the_run) else "other"
    could_be_set = not (recorded and numeric) or (words[-1] in _ALSO_SET and levels <= 4)
    if could_be_set and any(_is_balanced(given, name, unit) for unit in ("subject", "item")):
        return "factor"
    if recorded or (numeric and levels > 4) or _shows_the_outcome(rows, name):
        return "other"
    return "undecided"


def _is_the_kind(rows: pd.DataFrame, given: pd.DataFrame, name: str) -> bool:
    """Whether the column only tells people from models, which every analysis does already."""
    return _follows(given.assign(kind=rows["kind"]), name, ["kind"])


def _between_subjects(rows: pd.DataFrame, given: pd.DataFrame, name: str) -> Verdict:
    """A column that groups models describes them. One that groups people may be a condition or a demographic."""
    words, subjects = _split(name), given.drop_duplicates("subject")
    sizes = subjects[name].value_counts()
    recorded = words[-1] in _BOOKKEEPING | _ANSWER | {"status"} or (words[-1] in _MEASURED and len(sizes) > 3)
    if len(sizes) == len(subjects) or recorded or _is_the_kind(rows, given, name):
        return "other"
    if not (rows["kind"][subjects.index] == "human").any():
        return "factor"
    could_be_assigned = len(sizes) <= 6 and (sizes.min() >= max(2, sizes.max() / 3) or sizes.iloc[1] >= 4)
    describes_them = set(words) & _ABOUT_A_PERSON and not set(words) & (_CONDITION - {"group"})
    return "undecided" if could_be_assigned and not describes_them else "other"


def _is_balanced(given: pd.DataFrame, name: str, unit: str) -> bool:
    """Whether the levels are spread over the units far more evenly than chance would spread them."""
    from scipy.special import chdtr

    counts = given.groupby([unit, name]).size().unstack(fill_value=0).to_numpy()
    if min(counts.shape) < 2:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    # With an odd number of trials, a perfect rotation still leaves the levels one apart.
    rotated = bool(np.ptp(counts, axis=1).max() <= 1 and counts.sum(axis=1).min() >= max(3, counts.shape[1]))
    return rotated or bool(chdtr(freedom, ((counts - expected) ** 2 / expected).sum()) < 1e-4)


def _shows_the_outcome(rows: pd.DataFrame, name: str) -> bool:
    """Whether a level of the column always has the same outcome, as a flag for unparsed replies does."""
    if "correct" not in rows:
        return False
    outcomes = rows["correct"].astype("float64").groupby(rows[name]).agg(["mean", "count"])
    return bool(((outcomes["mean"] == 0) & (outcomes["count"] >= 5)).any())


def _without_numbering(codes: pd.DataFrame, chosen: list[str], named: Sequence[str]) -> list[str]:
    """Where the factors leave one item in each cell, the one with many levels only numbers a condition's items."""
    of_items = [name for name in chosen if name not in named and _follows(codes, name, ["item"])]
    if len(of_items) < 2 or not _follows(codes, "item", of_items):
        return chosen
    most = max(of_items, key=lambda name: codes[name].max())
    return [name for name in chosen if name != most or codes[most].nunique() <= 4]


def _is_a_list(codes: pd.DataFrame, name: str, factors: Sequence[str]) -> bool:
    """Whether the column is the list of a Latin square: with the item, it fixes a condition that neither fixes."""
    if _split(name)[-1] in _CONDITION - {"group"} or not _follows(codes, name, ["subject"]):
        return False
    return any(
        _follows(codes, other, [name, "item"])
        and not _follows(codes, other, [name])
        and not _follows(codes, other, ["item"])
        for other in factors
    )


def _telling_apart(codes: pd.DataFrame, known: list[str], candidates: list[str]) -> list[str]:
    """The fewest columns that tell a subject's trials on one item apart."""
    if not candidates or not codes.duplicated(known).any():
        return []
    needed, least = candidates, codes.duplicated([*known, *candidates]).sum()
    measured = {name for name in candidates if _split(name)[-1] in _MEASURED}
    for name in sorted(candidates, key=lambda name: (name in measured, codes[name].max(), candidates.index(name)))[
        ::-1
    ]:
        rest = [other for other in needed if other != name]
        if codes.duplicated([*known, *rest]).sum() == least:
            needed = rest
    if least > (0 if measured.intersection(needed) else len(codes) / 10):  # they differ by chance, not by design
        return []
    # Most items must come at several levels: a few stray duplicates are to be refused, not made a condition.
    return [name for name in needed if (codes.groupby(_TRIAL)[name].nunique() > 1).mean() > 0.5]
