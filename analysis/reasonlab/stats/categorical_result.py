"""What `fit` returns for unordered options. Each of its tables joins those of the single options."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from scipy.special import softmax

from reasonlab.display import Table
from reasonlab.notes import Note
from reasonlab.seeds import derive
from reasonlab.stats.arguments import choice
from reasonlab.stats.checks.diagnostics import Diagnostics, Tally, diagnose_tallies
from reasonlab.stats.engines.bayes.engine import JointPosterior
from reasonlab.stats.families.categorical import option_term, options_of
from reasonlab.stats.inference import equivalence, sentences
from reasonlab.stats.result import Fit

T = TypeVar("T", bound=Table)


def _rows(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The options' rows under a first column that names them, and that keeps clear of a factor's name."""
    frame = pd.concat(frames.values(), ignore_index=True)
    frame = frame.rename(columns={"option": "option_"})
    frame.insert(0, "option", np.repeat(list(frames), [len(part) for part in frames.values()]))
    return frame


def _joined(tables: Mapping[str, T], *more: str) -> T:
    """One table. A note that holds for only some options names them."""
    first, notes = next(iter(tables.values())), list[str]()
    for option, table in tables.items():
        own = [note for note in table.notes if not all(note in other.notes for other in tables.values())]
        notes += [Note(getattr(note, "kind", "remark"), f"Option {option}: {note}") for note in own]
    shared = [note for note in first.notes if all(note in other.notes for other in tables.values())]
    frame = _rows({option: table.frame for option, table in tables.items()})
    return replace(first, frame=frame, notes=[*notes, *more, *shared])


def _for_each_option(method: Callable[..., Table], default_scale: str = "link") -> Any:
    """Log odds are against the reference option, which has none. Probabilities are given for every option."""

    @wraps(method)
    def joined(fit: CategoricalFit, *args: Any, **options: Any) -> Table:
        if (options.get("scale") or default_scale) == "response":
            return _joined({name: method(part, *args, **options) for name, part in fit.parts.items()})
        tables = {name: method(part, *args, **options) for name, part in fit.against_reference.items()}
        return _joined(tables, Note("reading", f"Each option is compared with the option {fit.options[0]}."))

    return joined


class CategoricalFit(Fit):
    """Whatever needs one set of coefficients, and is not redefined here, is refused by the solution."""

    average_effects = _for_each_option(Fit.average_effects)
    contrasts = _for_each_option(Fit.contrasts)
    group_effects = _for_each_option(Fit.group_effects)
    intervals = _for_each_option(Fit.intervals)
    marginal_means = _for_each_option(Fit.marginal_means, "response")
    odds_ratios = _for_each_option(Fit.odds_ratios)
    random_table = _for_each_option(Fit.random_table)
    table = _for_each_option(Fit.table)

    @property
    def _joint(self) -> JointPosterior:
        return cast(JointPosterior, self.solution)

    @property
    def options(self) -> list[str]:
        """The outcome's options, with the reference first."""
        return list(self._joint.options)

    @property
    def parts(self) -> dict[str, Fit]:
        """Each option's share of the posterior, for tables and sentences."""
        shared = self.given_notes, self.slopes_tried
        return {name: Fit(self.request, part, *shared) for name, part in self._joint.options.items()}

    @property
    def against_reference(self) -> dict[str, Fit]:
        """`parts`, without the reference."""
        return dict(list(self.parts.items())[1:])

    @property
    def sigma(self) -> None:
        return None

    @property
    def df(self) -> int:
        return super().df * (len(self.options) - 1)

    @property
    def effect_names(self) -> list[str]:
        terms = super().effect_names
        return [option_term(term, option) for option in self.options[1:] for term in terms]

    @cached_property
    def coef(self) -> pd.DataFrame:
        """The fixed effects. ``approachintensional[B]`` is an effect on the log odds of B against the reference."""
        frames = [part.coef for part in self.against_reference.values()]
        return pd.concat(frames).set_axis(pd.Index(self._joint.names, name="term"))

    @property
    def vcov(self) -> pd.DataFrame:
        return pd.DataFrame(self._joint.draws, columns=self._joint.names).cov()

    @property
    def variances(self) -> pd.DataFrame:
        return _rows({name: part.variances for name, part in self.against_reference.items()})

    @property
    def correlations(self) -> pd.DataFrame:
        return _rows({name: part.correlations for name, part in self.against_reference.items()})

    def equivalence(
        self, term: str, bound: float | str, *, scale: str = "link", alpha: float = 0.05
    ) -> equivalence.Equivalence:
        """A term is equivalent to none if it is so for every option."""
        on = equivalence.read_bound(self.parts[self.options[0]], bound, scale)[1]
        parts = self.parts if on == "response" else self.against_reference
        tables = {name: part.equivalence(term, bound, scale=scale, alpha=alpha) for name, part in parts.items()}
        against = "" if on == "response" else f" against {self.options[0]}"
        said = [f"For {name}{against}, {_lowered(table.sentence)}" for name, table in tables.items()]
        table = _joined({name: replace(table, notes=table.notes[1:]) for name, table in tables.items()})
        return replace(table, notes=[Note("equivalence", " ".join(said)), *table.notes])

    def sentences(self) -> list[str]:
        """The model, each term's average effect on each option, and what a reader must be told."""
        said = [
            f"For {name} against {self.options[0]}, {_lowered(sentence)}"
            for name, part in self.against_reference.items()
            for sentence in sentences.term_sentences(part)
        ]
        return sentences.framed(self, said)

    def predict(self, new: pd.DataFrame | None = None, random: bool = True, scale: str = "response") -> pd.DataFrame:
        """A column for each option: its probability, or its log odds against the reference."""
        eta = np.column_stack([part.predict(new, random, "link") for part in self.parts.values()])
        values = eta if choice("scale", scale, ("response", "link")) == "link" else softmax(eta, axis=1)
        return pd.DataFrame(values, getattr(self.data if new is None else new, "index", None), self.options)

    def diagnose(self, *, by: str | Sequence[str] | None = None, n_sim: int = 250, seed: int = 1) -> Diagnostics:
        """The checks of a right-or-wrong outcome, for whether each option was chosen."""
        fitted, codes = self.predict(random=False), options_of(self.model)
        tallies = [Tally(fitted[name].to_numpy(), name, code) for name, code in codes.items()]
        return diagnose_tallies(self, tallies, by, n_sim, seed)

    def simulate(self, seed: int, n: int | None = None, conditional: bool = False) -> np.ndarray:
        """Codes of options, as in ``y``."""
        codes = options_of(self.model)
        utilities = [part.simulate(derive(seed, codes[name]), n, conditional) for name, part in self.parts.items()]
        return np.array(list(codes.values()), dtype=float)[np.argmax(utilities, axis=0)]


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
