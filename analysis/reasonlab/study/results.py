"""A study's Results: what its stages saved, each with its sentence, in the order of the study file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pandas as pd

from reasonlab.display import Table
from reasonlab.notes import of_kind
from reasonlab.report.documents.cautions import Cautions
from reasonlab.report.documents.content import Block, Exhibit, Fold, Paragraph, Picture, Section
from reasonlab.report.documents.options import effects_of
from reasonlab.report.documents.outcomes import Outcome
from reasonlab.report.documents.summaries import COMPARISONS, span_of
from reasonlab.report.documents.text import Link, Text, join, say
from reasonlab.report.labels import is_subject
from reasonlab.report.plots.forest import readable
from reasonlab.report.tables.accuracy import accuracy_table
from reasonlab.stats.accuracy import accuracy
from reasonlab.stats.result import Fit
from reasonlab.study import saved
from reasonlab.study.methods.analysis import IN_METHODS
from reasonlab.study.outputs import parts_of
from reasonlab.study.saved import Saved
from reasonlab.study.saving import SavingStudy
from reasonlab.study.selection import Part
from reasonlab.trials import by_subject

_HEADINGS = {
    "fits": "",
    "figures": "Observed results in figures",
    "tables": "Observed results in tables",
    "breaking": "Breaking points",
    "comparisons": "Subjects, items and answers",
}
_ABOUT_A_FIT = ("selection", "left_out", "default_model")
"""The kinds of a fit's notes that describe it. All others are cautions, unless the Methods state them."""
_VERDICTS = ("equivalence", "robustness")
"""The kinds of a table's notes that are results, and so stand in the text."""
_FOLDED = ("random-effects", "average-effects", "slopes", "diagnostics", "robustness-")
_SIMPLE = (
    "A term that is part of a wider interaction holds at the reference levels of the factors in it, with covariates "
    "at 0. It is not an average over them."
)
_HEADS = {"estimate": "b", "se": "SE", "lower": "95% lower", "upper": "95% upper"}


class Results:
    """``about_rows`` are the notes that ride on any of the study's trials. They are cautions wherever they appear.

    The notes ``in_methods`` are left out.
    """

    def __init__(self, study: SavingStudy, cautions: Cautions, about_rows: list[str], in_methods: list[str]) -> None:
        self.study, self.cautions, self.about_rows = study, cautions, about_rows
        self.saved = [replace(each, notes=[n for n in each.notes if n not in in_methods]) for each in study.saved()]
        self.effects = {name: effects_of(name, fit) for name, fit in study.fits().items()}
        self.placed: set[str] = set()
        """The figures that stand among the findings."""

    @cached_property
    def _parts(self) -> dict[tuple[str, str], Part]:
        found = {(kind, part.name): part for kind in ("figure", "table") for part in parts_of(self.study, f"{kind}s")}
        return {key: part for key, part in found.items() if not part.skipped}

    def _source(self, entry: Saved) -> str:
        """The key of the study file that asked for it."""
        if entry.kind == "fit" or (entry.kind, entry.name) in self._parts:
            return f"{entry.kind}s"
        return "breaking" if entry.name.startswith("breaking-") else "comparisons"

    def _is_comparison(self, entry: Saved) -> bool:
        return entry.planned and entry.role == "result" and self._source(entry) == "comparisons"

    def fragile(self) -> list[str]:
        """The verdicts of the robustness checks in which some specification changes the conclusion."""
        checks = [each for each in self.saved if each.kind == "table" and of_kind(each.notes, "robustness")]
        changed = [
            each for each in checks if saved.read_table(self.study, each).frame.filter(["changes"]).any(axis=None)
        ]
        return [note for each in changed for note in of_kind(each.notes, "robustness")]

    def is_planned(self, entry: Saved) -> bool:
        """A model that was chosen by a search is exploratory, whoever asked for the search."""
        return entry.planned and not of_kind(entry.notes, "exploratory")

    def rule_of(self, entry: Saved) -> str:
        """The reported rule that it was made under. One that is not reported counts with the main one."""
        main, *others = self.study.scorings
        return next((rule for rule in others if entry.planned and entry.name.endswith(f"-{rule}")), main)

    def entries(self, rule: str | None) -> list[Saved]:
        """What is planned under this rule; or without one, what is exploratory."""
        own = [each for each in self.saved if each.kind != "notice" and each.role == "result" and not each.model]
        if rule is None:
            return [each for each in own if not self.is_planned(each)]
        order = [key for key in dict.fromkeys([*self.study.file.values, *_HEADINGS]) if key in _HEADINGS]
        chosen = [each for each in own if self.is_planned(each) and self.rule_of(each) == rule]
        return sorted(chosen, key=lambda each: order.index(self._source(each)))

    def blocks(self, entries: list[Saved]) -> list[Block]:
        """A subsection for each model, and for each run of other entries."""
        sections: list[Section] = []
        for entry in entries:
            if entry.kind == "fit":
                sections.append(Section(self.title_of(entry), list(self._model(entry))))
                continue
            title = _HEADINGS[self._source(entry)] if entry.planned else "Further figures and tables"
            earlier = sections.pop().blocks if sections and sections[-1].title == title else []
            sections.append(Section(title, [*earlier, *self._described(entry)]))
        return list(sections)

    def main_figure(self, entries: list[Saved]) -> Saved | None:
        """The study file's first figure. Of the design's own, the first that shows a factor for a few subjects."""
        figures = [each for each in entries if each.kind == "figure" and self._source(each) == "figures"]
        if self.study.spec.figures is None and by_subject(self.study.trials())["group"].nunique() <= 8:
            figures.sort(key=lambda each: is_subject(self._parts["figure", each.name].options["x"]))
        return next(iter(figures), None)

    def title_of(self, fit: Saved) -> str:
        return fit.caption.removesuffix(".")

    def sentence(self, entry: Saved) -> Text:
        """What a comparison found."""
        says = COMPARISONS.get(entry.name) if entry.kind == "table" and self._is_comparison(entry) else None
        return says(saved.read_table(self.study, entry)) if says else ()

    def _described(self, entry: Saved) -> Iterator[Block]:
        part, link = (
            self._parts.get((entry.kind, entry.name)) if entry.planned else None,
            Link(f"{entry.kind[:3]}:{entry.name}"),
        )
        options = part.options if part else {}
        keys = [options[key] for key in ("x", "y", "hue", "col") if key in options]
        keys = list(dict.fromkeys([*keys, *options.get("rows", ()), *options.get("columns", ())]))
        chosen = {name: options[name] for name in ("outcome", "include") if name in options}
        if part:
            means = accuracy(part.trials, keys, **chosen)
            outcome = Outcome(options.get("outcome", "correct"), means.attrs["proportion"])
            span = span_of(f"{entry.kind} {entry.name}", means, keys, outcome)
            yield Paragraph(say("{span}, as {kind} {n} shows.", span=span, kind=entry.kind.title(), n=link))
        elif sentence := self.sentence(entry):
            yield Paragraph(say("{sentence} See Table {n}.", sentence=sentence, n=link))
        if not (entry.kind == "figure" and entry.name in self.placed):
            yield from self.shown(entry)
        if part and entry.kind == "figure":
            table = accuracy_table(part.trials, keys, caption=entry.caption, **chosen)
            yield Fold(
                "The figure's numbers", [Exhibit.of_table(f"{entry.name} numbers", table, (), f"{entry.name}.csv")]
            )

    def shown(self, entry: Saved, fit: Fit | None = None) -> list[Block]:
        """A figure or table, and any caution that it is the first to need."""
        new = self.cautions.state(note for note in entry.notes if note in self.about_rows)
        return [self.exhibit(entry, fit), *new]

    def exhibit(self, entry: Saved, fit: Fit | None = None) -> Exhibit:
        """What a ``fit`` says of itself stands above its figures and tables, and not below each."""
        notes = [note for note in entry.notes if not (fit and note in fit.notes or of_kind([note], *_VERDICTS))]
        title, table = entry.caption, saved.read_table(self.study, entry) if entry.kind == "table" else None
        if fit and table is not None and entry.role == "coefficients":
            table = _for_a_paper(replace(table, notes=notes), fit)
            title, notes = table.caption, list(table.notes)
        elif table is not None and ("lacking" in table.frame or self._is_comparison(entry)):
            table = _without_gaps(replace(table, notes=notes))
            notes = list(table.notes)
        title, note = self.cautions.labelled(title), self.cautions.note(notes)
        if of_kind(entry.notes, "simulated"):
            title = f"{title.removesuffix('.')} (simulated)."
        if table is None:
            png = self.study.stored(f"outputs/{entry.name}.png").read_bytes()
            return Exhibit(entry.name, Picture(png, entry.facts["inches"], entry.name), title, note)
        csv = None if entry.role == "exclusions" else f"tables/{entry.name}.csv"
        return Exhibit.of_table(entry.name, replace(table, caption=title), note, csv)

    def cautions_of(self, fit: Saved) -> list[str]:
        """What could change the conclusions from one model."""
        notes = [
            note for note in fit.notes if not of_kind([note], *_ABOUT_A_FIT, *IN_METHODS) or self.cautions.has(note)
        ]
        checks = [
            note for each in self.saved if each.model == fit.name and each.role == "slopes" for note in each.notes
        ]
        grid = self.effects[fit.name].grid
        return [
            *notes,
            *(of_kind(checks, "slopes")[:1] if not of_kind(notes, "slopes") else []),
            *grid.extrapolations(grid.axes),
        ]

    def _model(self, entry: Saved) -> Iterator[Block]:
        if entry.name not in self.effects:
            yield Paragraph(join(of_kind(entry.notes, "not_fitted")))
            return
        effects, own = self.effects[entry.name], [each for each in self.saved if each.model == entry.name]
        open_ = sorted(
            (each for each in own if not each.role.startswith(_FOLDED)),
            key=lambda each: (each.role != "coefficients", each.kind),
        )
        yield from map(Paragraph, effects.in_full())
        verdicts = dict.fromkeys(note for each in own for note in of_kind(each.notes, *_VERDICTS))
        if said := [self.cautions.labelled(note) for note in verdicts if not self.cautions.has(note)]:
            yield Paragraph(join(said))
        cautions = self.cautions_of(entry)
        about = [self.cautions.labelled(note) for note in of_kind(entry.notes, *_ABOUT_A_FIT) if note not in cautions]
        earlier = self.cautions.pointer([*cautions, *verdicts])
        yield Paragraph(join([*about, earlier]), f"Model {entry.name}.", minor=True)
        yield from self.cautions.state(cautions)
        yield from (block for each in open_ for block in self.shown(each, effects.fit))
        if folded := [self.exhibit(each, effects.fit) for each in own if each.role.startswith(_FOLDED)]:
            yield Fold("More tables, and diagnostics", folded)


def _without_gaps(table: Table) -> Table:
    """A comparison without its empty columns. Why a row has no number is said once, in the note."""
    frame, lacking = table.frame, list(table.frame.get("lacking", pd.Series()).dropna().unique())
    frame = frame[frame["lacking"].isna()] if lacking and frame["lacking"].isna().any() else frame
    words = {name: str(name).replace("_", " ") for name in frame}
    frame = frame.dropna(axis=1, how="all") if len(frame) else frame
    formats = {words.get(name, name): spec for name, spec in table.formats.items()}
    return replace(table, frame=frame.rename(columns=words), notes=[*table.notes, *lacking], formats=formats)


def _for_a_paper(table: Table, fit: Fit) -> Table:
    """The coefficients in words. The Methods have the formula, and one note says where all the simple effects hold."""
    frame, notes = table.frame, list(table.notes)
    effect = frame["effect"].str.partition(" at ")[0]
    if (effect == "simple effect").any():
        notes.remove(of_kind(notes, "coding")[-1])
    notes = [table.labelled(note.removesuffix(".")) if of_kind([note], "coding") else note for note in notes]
    notes += [_SIMPLE] if (effect != frame["effect"]).any() else []
    heads = _HEADS | ({"z": "t"} if "df" in frame else {})
    frame = frame.assign(term=[readable(fit, term) for term in frame["term"]], effect=effect).rename(columns=heads)
    formats = {heads.get(name, name): spec for name, spec in table.formats.items()}
    return Table(frame, f"{table.caption.removesuffix(fit.table().caption)}Coefficients.", notes, formats)
