"""Tables as people hold them: which cells are gaps, and which columns may not be what they seem."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from reasonlab.errors import ReasonlabError
from reasonlab.files.values import GAPS
from reasonlab.notes import Note
from reasonlab.stats.formula.expressions import columns_in
from reasonlab.stats.formula.syntax import tree
from reasonlab.stats.formula.terms import Formula
from reasonlab.stats.model.design import Model

_GAPS = GAPS - {"none"}
_NUMBER = re.compile(r"\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\s*")


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas table; a polars or Arrow one is converted."""
    frame = data.to_pandas() if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas") else data
    if not isinstance(frame, pd.DataFrame):
        raise ReasonlabError(f"data must be a pandas or polars DataFrame, not a {type(data).__name__}")
    return frame


def with_nulls(frame: pd.DataFrame, formula: Formula, options: bool = False) -> pd.DataFrame:
    """Turn the gaps in a formula's columns into nulls, so that they are counted.

    A blank is a gap. So is a word such as NA in the outcome or among numbers; elsewhere it may be a level, as
    "none" may be in any predictor. A column that the formula compares with text is taken as it stands.
    Where the outcome is one of several ``options``, "none" may be one of them.
    """
    compared = {
        name
        for node in tree(str(formula)).walk()
        if any(part.kind == "text" for part in node.parts)
        for name in columns_in(node)
    }
    outcome = columns_in(tree(formula.response))
    for name in (name for name in formula.columns if name in frame):
        column = frame[name]
        if column.dtype.kind == "f" and isinstance(column.dtype, pd.ArrowDtype):
            frame = frame.assign(**{name: column.astype("float64")})  # Arrow's NaN is not its null.
        elif column.dtype.kind in "OU" and name not in compared and (gaps := _gaps(column, name in outcome, options)):
            frame = frame.assign(**{name: column.mask(column.isin(gaps))})
    return frame


def _gaps(column: pd.Series, outcome: bool, options: bool) -> list[Any]:
    try:
        values = list(pd.factorize(column)[1])
    except (TypeError, NotImplementedError):
        raise ReasonlabError(f"{column.name} holds lists or mappings; a model needs one value in each row") from None
    words = [str(value).strip().lower() for value in values]
    others = [word for word in words if word not in _GAPS]
    numeric = len(others) > 1 and all(map(_NUMBER.fullmatch, others))
    gaps = _GAPS if numeric else {""}
    if outcome and not _ordered(column):
        gaps = _GAPS if options else GAPS
    return [value for value, word in zip(values, words, strict=True) if word in gaps]


def _ordered(column: pd.Series) -> bool:
    """The categories of an ordered scale are meant as they stand, "none" among them."""
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def mark_gaps(frame: pd.DataFrame, response: str) -> pd.DataFrame:
    """`with_nulls` for an outcome that has no formula yet."""
    return with_nulls(frame, Formula(response, (), True, ()))


def level_notes(model: Model) -> Iterator[Note]:
    """Factors that were probably not meant as they were read."""
    levels = {group.name: group.levels for group in model.groups}
    for label, variable in model.variables.items():
        if variable.levels is None:
            continue
        levels[label] = variable.levels
        name = variable.columns[0]
        dtype = model.frame[name].dtype
        is_text = tree(label).kind == "name" and dtype.kind in "OU" and not isinstance(dtype, pd.CategoricalDtype)
        meant = name in (model.reference or {})
        if is_text and not meant and len(variable.levels) > 2 and all(map(_NUMBER.fullmatch, variable.levels)):
            yield Note(
                "levels",
                f"{label} holds numbers as text, so it was fitted as a factor with {len(variable.levels):,} levels. "
                f"For a slope convert it to numbers; for a factor write factor({label}).",
            )
    for label, names in levels.items():
        seen: dict[str, str] = {}
        for name in names:
            if (first := seen.setdefault(name.strip(), name)) != name:
                text = f"{label} has both {first!r} and {name!r}, which differ only by spaces and count as two levels."
                yield Note("levels", text)
                break
