"""A fit's effects in sentences, by rule. A test that fails settles nothing, and is never worded as no effect."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from reasonlab.display import Table, cell, listed, p_equals, shown
from reasonlab.notes import Note
from reasonlab.report.documents.outcomes import Outcome, interval, is_who, level_of, named, rounded
from reasonlab.report.documents.text import Italic, Text, capital, count, join, say, series
from reasonlab.report.labels import is_subject
from reasonlab.report.tables.macros import Number
from reasonlab.stats.families.base import outcome_name
from reasonlab.stats.inference.findings import ALPHA, OBSERVED, findings
from reasonlab.stats.inference.marginal import own_scale
from reasonlab.stats.inference.reference_grid import Grid
from reasonlab.stats.result import Fit
from reasonlab.trials import level_text

_MOST_PARTS = 8
Row = Any
"""A row of `findings`."""


class Effects:
    """The sentences about one saved fit."""

    def __init__(self, name: str, fit: Fit, what: str = "") -> None:
        self.name, self.fit, self.grid = name, fit, Grid(fit.model)
        self.frame = findings(fit, self.grid)
        own = own_scale(fit) if fit.family != "binomial" else None
        response = outcome_name(fit.formula.response)
        self.outcome = Outcome(own.name if own else response, fit.family == "binomial")
        self.what = what or ("the rate of success" if response.startswith("cbind(") else self.outcome.name)
        self.interval_name = "95% CI" if fit.draws is None else "95% credible interval"

    @property
    def table(self) -> Table:
        """The numbers behind the sentences."""
        said = Note("reading", "Means and differences are observed, and the other numbers are the model's.")
        return Table(self.frame, f"Findings of model {self.name}.", [said, *self.fit.notes])

    def _rows(self, term: str, kind: str) -> list[Row]:
        return list(self.frame[(self.frame["term"] == term) & (self.frame["row"] == kind)].itertuples())

    @cached_property
    def _tests(self) -> dict[str, Row]:
        return {row.term: row for row in self.frame.drop_duplicates("term").itertuples()}

    def _is_settled(self, row: Row) -> bool:
        if self.fit.draws is None:
            return bool(row.p < ALPHA)
        return any(
            part.lower > 0 or part.upper < 0 for part in (self._rows(row.term, "part") if row.row == "term" else [row])
        )

    def _is_tested(self, row: Row) -> bool:
        return not np.isnan(row.p) if self.fit.draws is None else row.row == "term" or not np.isnan(row.estimate)

    @cached_property
    def sets_people_against_models(self) -> bool:
        """Whether a term tests that."""
        return any(map(self._is_about_people, self.grid.terms))

    @property
    def restores_exclusions(self) -> bool:
        """Whether the fit has trials that the study excludes."""
        return "excluded" in self.fit.data and bool(self.fit.data["excluded"].notna().any())

    def _is_about_people(self, term: str) -> bool:
        return any(is_who(name) and "people" in self.grid.axes[name] for name in self.grid.terms[term])

    def in_full(self) -> list[Text]:
        """A paragraph for each term, with every statistic. Many interactions that are not settled share one."""
        tests = self._tests
        open_ = [t for t, names in self.grid.terms.items() if len(names) > 1 and not self._is_settled(tests[t])]
        open_ = [term for term in open_ if self._is_tested(tests[term])] if len(open_) > 2 else []
        paragraphs = [join(self._term(term, brief=False)) for term in self.grid.terms if term not in open_]
        each = [say("{topic} ({s})", topic=self._topic(t), s=self._statistics(tests[t], False)) for t in open_]
        return (
            [*paragraphs, say("The data did not settle {each}.", each=join(each, "; ", "; or "))]
            if each
            else paragraphs
        )

    def in_brief(self, most: int) -> Text:
        """The ``most`` telling terms, and by name the main effects that are left. People against models come first."""
        terms, tests = self.grid.terms, self._tests
        settled = [term for term in terms if self._is_settled(tests[term])]
        chosen = [term for term in terms if len(terms[term]) == 1 and self._is_about_people(term)]
        chosen += [term for term in settled if len(terms[term]) == 2 and self._is_about_people(term)][:1]
        by_subject_last = sorted(settled, key=lambda term: is_who(terms[term][0]))
        chosen += [term for size in (1, 2) for term in by_subject_last if len(terms[term]) == size]
        chosen += [term for term in terms if len(terms[term]) == 1 and not self._is_tested(tests[term])]
        chosen = list(dict.fromkeys(chosen))[:most]
        rest = [term for term in terms if term not in chosen]
        mains = {term: named(terms[term][0]) for term in rest if len(terms[term]) == 1}
        said = [sentence for term in chosen for sentence in self._term(term, brief=True)]
        if also := [self._direction(tests[term]) for term in mains if term in settled]:
            said.append(say("In addition, {what} {each}.", what=self.what, each=series(also)))
        qualified = {name for term in settled for name in terms[term]}
        unsettled = [term for term in mains if terms[term][0] not in qualified and self._is_tested(tests[term])]
        if unsettled and len(chosen) + len(unsettled) <= min(most, 3):
            said += [sentence for term in unsettled for sentence in self._term(term, brief=True)]
        elif unsettled:
            names = series(mains[term] for term in unsettled)
            said.append(say("The data did not settle the effect of {names}.", names=names))
        if more := sum(term in settled for term in rest if term not in mains):
            interactions = count(more, "more interaction", "interactions", self.name, str(most))
            said.append(say("The Results report {n}.", n=interactions))
        return join(said)

    def _direction(self, test: Row) -> str:
        """What a settled main effect does to the outcome, in a few words."""
        name, rose = test.factor, test.estimate > 0
        if test.row == "term":
            return "differed between subjects" if is_subject(name) else f"varied with {named(name)}"
        if name in self.grid.factors:
            return f"was {'higher' if rose else 'lower'} for {level_of(name, test.level)}"
        return f"{'rose' if rose else 'fell'} with {named(name)}"

    def _term(self, term: str, brief: bool) -> Iterator[Text]:
        columns, test = self.grid.terms[term], self._tests[term]
        if not self._is_tested(test):
            topic = capital((self._topic(term),))
            yield say("{topic} could not be estimated, because a cell was empty or at ceiling or floor.", topic=topic)
        elif len(columns) > 1:
            yield self._interaction(term, test, brief)
        elif test.row == "term":
            yield from self._many_levels(term, test, brief)
        else:
            wider = [other for other, names in self.grid.terms.items() if set(columns) < set(names)]
            sentence = self._comparison(test, brief)
            yield (
                say("On average, {s}", s=sentence)
                if self._is_settled(test) and any(self._is_settled(self._tests[t]) for t in wider)
                else capital(sentence)
            )

    def _topic(self, term: str) -> str:
        columns = self.grid.terms[term]
        parents = [name for name in columns if any(name in self.grid.nesting.get(child, ()) for child in columns)]
        own = [named(name) for name in columns if name not in parents]
        topic = f"the {' × '.join(own)} interaction" if len(own) > 1 else f"the effect of {own[0]}"
        return f"{topic} within {listed(list(map(named, parents)))}" if parents else topic

    def _comparison(self, row: Row, brief: bool) -> Text:
        """One level against another, or a slope."""
        name, settled, rose = row.factor, self._is_settled(row), row.estimate > 0
        if name in self.grid.factors:
            direction = ("higher" if rose else "lower") if settled else "higher or lower"
            level, other = shown(row.level), shown(row.other)
            where = (
                f"for {level} than for {other}"
                if is_who(name)
                else f"when {named(name)} was {level} than when it was {other}"
            )
            claim = f"{self.what} was {direction} {where}"
        else:
            direction = ("rose" if rose else "fell") if settled else "rose or fell"
            variables = self.fit.model.variables.items()
            curved = any(name in each.columns and label.strip("`") != name for label, each in variables)
            claim = f"{self.what} {direction} with {named(name)}" + (", near its mean" if curved else "")
        if not settled:
            claim = f"the data did not settle whether {claim}"
        observed, statistics = self._observed(row), self._statistics(row, brief and not np.isnan(row.difference))
        if settled and observed and not row.difference * row.estimate > 0:
            template = "{claim}, with the other predictors held equal ({statistics}). "
            template += "The raw means do not show it: {observed}."
        elif observed:
            template = "{claim}: {observed} ({statistics}){rest}."
        else:
            template = "{claim} ({statistics}){rest}."
        rest = () if settled or brief else self._ruled_out(row)
        if (
            observed
            and settled == (row.difference_lower <= 0 <= row.difference_upper)
            and not np.isnan(row.difference_lower)
        ):
            rest = (f", though the raw difference's interval {'includes' if settled else 'excludes'} zero", *rest)
        return say(template, claim=claim, observed=observed, statistics=statistics, rest=rest)

    def _words(self, row: Row, column: str) -> tuple[str, ...]:
        where = [row.effect] if row.row == "part" and self._tests[row.term].row == "term" else []
        where += [level_text(row.within)] if row.row == "within" else []
        return (column.replace("_", " "), "of", self.name, row.term, *where)

    def _gap(self, row: Row) -> Text:
        gap, lower, upper = (self.outcome.number(getattr(row, c), *self._words(row, c)) for c in OBSERVED[2:])
        limits = () if np.isnan(row.difference_lower) else interval(lower, upper)
        return join([(gap, " points" if self.outcome.proportion else ""), limits], ", ")

    def _observed(self, row: Row) -> Text:
        if np.isnan(row.difference):
            return ()
        mean, other = (self.outcome.mean(getattr(row, c), *self._words(row, c)) for c in OBSERVED[:2])
        if row.factor not in self.grid.factors:
            mean, other = (*mean, f" at {shown(row.level)}"), (*other, f" at {shown(row.other)}")
        shared = " in the conditions that they share" if row.shared_only else ""
        return say("{a} against {b}{shared}, a difference of {gap}", a=mean, b=other, shared=shared, gap=self._gap(row))

    def _number(self, row: Row, column: str, spec: str | None = None) -> Number:
        value = getattr(row, column)
        text = p_equals(value) if spec == "p" else cell(value, spec) if spec else rounded(value)
        return Number(self._words(row, column), text)

    def _statistics(self, row: Row, brief: bool) -> Text:
        def number(column: str, spec: str | None = None) -> Number:
            return self._number(row, column, spec)

        if self.fit.draws is not None:
            if row.row == "term":
                return (f"by the {self.interval_name}s of its parts",)
            limits = interval(number("lower"), number("upper"), self.interval_name)
            return say("*b* = {b}, {limits}, *pd* {pd}", b=number("estimate"), limits=limits, pd=number("pd", "p"))
        p, value = say("*p* {p}", p=number("p", "p")), number("statistic", ".2f")
        if brief:
            return p
        if row.row == "term":
            template = "χ²({k}) = {x}, {p}" if np.isinf(row.df) else "*F*({k}, {df}) = {x}, {p}"
            return say(template, k=number("k", ".0f"), df=number("df", ".1f"), x=value, p=p)
        symbol = (Italic("z"),) if np.isinf(row.df) else say("*t*({df})", df=number("df", ".1f"))
        test = say("{symbol} = {x}, {p}", symbol=symbol, x=value, p=p)
        start = say("*b* = {b}, *SE* = {se}", b=number("estimate"), se=number("se"))
        if np.isnan(row.ratio):
            return join([start, interval(number("lower"), number("upper")), test], ", ")
        ratio = say("*OR* = {x}" if self.fit.request.family.logistic else "ratio = {x}", x=number("ratio"))
        return join([start, test, ratio, interval(number("ratio_lower"), number("ratio_upper"))], ", ")

    def _ruled_out(self, test: Row) -> Text:
        """What an interval that holds zero does exclude."""
        parts, prefix = self._rows(test.term, "part"), "" if np.isnan(self.frame["ratio"]).all() else "ratio_"
        lower = self._number(min(parts, key=lambda part: part.lower), f"{prefix}lower")
        upper = self._number(max(parts, key=lambda part: part.upper), f"{prefix}upper")
        what = "effects" if not prefix else "odds ratios" if self.fit.request.family.logistic else "ratios"
        whose = "the interval rules" if len(parts) == 1 else "the intervals of its parts rule"
        return say("; {whose} out only {what} below {a} or above {b}", whose=whose, what=what, a=lower, b=upper)

    def _many_levels(self, term: str, test: Row, brief: bool) -> Iterator[Text]:
        name, parts, settled = test.factor, self._rows(term, "part"), self._is_settled(test)
        claim = f"{self.what} {self._direction(test)}"
        ends = [
            say("{x} for {level}", x=self.outcome.mean(getattr(test, c), *self._words(test, c)), level=shown(level))
            for c, level in (("other_mean", test.other), ("mean", test.level))
            if not np.isnan(test.mean)
        ]
        against_people = is_who(name) and parts[0].other == "people"
        if not (brief and against_people):
            yield say(
                "{claim}{span} ({statistics}){rest}.",
                claim=capital((claim if settled else f"the data did not settle whether {claim}",)),
                span=say(": the observed means ran from {a} to {b}", a=ends[0], b=ends[1])
                if ends and not (brief and is_who(name))
                else (),
                statistics=self._statistics(test, brief),
                rest=() if settled or brief else self._ruled_out(test),
            )
        if not brief and settled and len(parts) <= _MOST_PARTS:
            yield from (capital(self._comparison(part, brief)) for part in parts if self._is_tested(part))
        elif against_people:
            yield self._against_people(parts)

    def _against_people(self, parts: list[Row]) -> Text:
        found: dict[str, list[Text]] = {}
        for part in parts:
            verdict = "unsettled" if not self._is_settled(part) else "higher" if part.estimate > 0 else "lower"
            gap = (
                say(" ({gap})", gap=self._gap(part)) if len(parts) <= 4 and part.difference * part.estimate > 0 else ()
            )
            found.setdefault(verdict, []).append((shown(part.level), *gap))
        who = {
            verdict: series(each)
            if len(each) <= 4
            else join(["all" if len(found) == 1 else "", count(len(each), "model", verdict, self.name)])
            for verdict, each in found.items()
        }
        clear = [say("{v} for {who}", v=verdict, who=who[verdict]) for verdict in ("higher", "lower") if verdict in who]
        shared = " in the conditions that they share" if any(part.shared_only is True for part in parts) else ""
        said = [say("{what} was {clear}", what=self.what, clear=join(clear, ", and "))] if clear else []
        said += (
            [say("the data did not settle the difference for {who}", who=who["unsettled"])]
            if "unsettled" in who
            else []
        )
        if len(parts) > 4 and (observed := [part for part in parts if not np.isnan(part.difference)]):
            near = min(observed, key=lambda part: abs(part.difference))
            said.append(say("the nearest was {who}, at {gap}", who=shown(near.level), gap=self._gap(near)))
        return say("Compared with people{shared}, {said}.", shared=shared, said=join(said, "; "))

    def _interaction(self, term: str, test: Row, brief: bool) -> Text:
        statistics, within = self._statistics(test, brief), self._rows(term, "within")
        if not self._is_settled(test):
            rest = self._ruled_out(test)
            return say("The data did not settle {topic} ({s}){rest}.", topic=self._topic(term), s=statistics, rest=rest)
        columns = self.grid.terms[term]
        if len(within) < 2 and len(columns) == 2 and not set(columns) & set(self.grid.nesting):
            factor, other = map(named, sorted(columns, key=is_who))
            return say("The effect of {factor} depended on {other} ({s}).", factor=factor, other=other, s=statistics)
        if len(within) < 2:
            verdict = "significant" if self.fit.draws is None else "credibly different from zero"
            return say("{topic} was {v} ({s}).", topic=capital((self._topic(term),)), v=verdict, s=statistics)
        first = within[0]
        (by,) = set(columns) - {first.factor}
        gaps = [say("{gap}, for {place}", gap=self._gap(row), place=level_of(by, row.within)) for row in within]
        if brief and len(within) > 2:
            ends = (pick(range(len(within)), key=lambda at: within[at].difference) for pick in (min, max))
            gaps = [join([("ran from",), join((gaps[at] for at in ends), " to ")])]
        else:
            gaps = [join(["was", join(gaps, "; ", "; and " if len(gaps) > 2 else ", and ")])]
        return say(
            "The effect of {factor} depended on {by} ({s}): {level} minus {other} {gaps}.",
            factor=named(first.factor),
            by=named(by),
            s=statistics,
            level=shown(first.level),
            other=shown(first.other),
            gaps=gaps[0],
        )
