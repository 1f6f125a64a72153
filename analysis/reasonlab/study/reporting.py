"""A study's report, from what its stages saved: the findings first, then results, methods and the audit."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from reasonlab.display import Table, listed
from reasonlab.notes import of_kind
from reasonlab.report.documents import references, summaries
from reasonlab.report.documents.cautions import Cautions
from reasonlab.report.documents.content import Block, Caution, Exhibit, Fold, Paragraph, Report, Section
from reasonlab.report.documents.html import to_html
from reasonlab.report.documents.outcomes import Outcome
from reasonlab.report.documents.tex import to_latex
from reasonlab.report.documents.text import Text, count, join, plain, say
from reasonlab.report.documents.word import to_word
from reasonlab.report.tables import macros
from reasonlab.report.tables.accuracy import in_reading_order
from reasonlab.stats.accuracy import accuracy
from reasonlab.study.file.spec import Selection
from reasonlab.study.inputs.fingerprint import versions
from reasonlab.study.methods.record import Record
from reasonlab.study.methods.section import methods
from reasonlab.study.numbers import numbers_of
from reasonlab.study.overview import overview
from reasonlab.study.results import Results
from reasonlab.study.saved import Saved
from reasonlab.study.saving import SavingStudy
from reasonlab.study.selection import Selector, unequal_designs
from reasonlab.trials import by_subject, caveats, usable

_DOUBTS = {
    "convergence": "did not converge",
    "separation": "has a cell at ceiling or floor",
    "variance": "has an implausibly large variance",
    "penalised": "is penalised",
    "slopes": "leaves out random effects that may matter",
    "exploratory": "was chosen by a search",
}
_MOST_MODELS = 3
_TERMS = {1: [5], 2: [3, 2], 3: [3, 1, 1]}
"""For this many models among the findings, how many terms of each get a sentence."""


def report_of(study: SavingStudy) -> Report:
    """Everything that the documents say."""
    return _Writing(study).report()


def files_of(study: SavingStudy, report: Report) -> dict[str, str | bytes]:
    """The three documents, and the macros, references and tables that go with them, by name."""
    numbers, said = numbers_of(study)
    numbers += report.numbers
    return {
        **macros.macro_files(numbers, said),
        **{f"tables/{name}.csv": table.to_csv() for name, table in report.tables.items()},
        "report.html": to_html(report),
        "results.docx": to_word(report),
        "results.tex": to_latex(report, macros.macro_names(numbers)),
        "references.bib": "\n".join(reference.bibtex for reference in report.references),
    }


class _Writing:
    def __init__(self, study: SavingStudy) -> None:
        self.study, self.record = study, Record(study)
        self.trials = {rule: study.trials(rule) for rule in study.scorings}
        self.main, *self.others = study.scorings
        self.cautions = Cautions({name for table in self.trials.values() for name in table["subject"].unique()})
        self.about_rows: list[str] = [note for table in self.trials.values() for note in caveats(table)]
        whole = next(Selector(study).parts("scoring", {"": Selection(scoring=[self.main])}))
        self.unequal = list(unequal_designs(whole.trials))
        # Where there is one scoring rule, the Methods name it, and the captions need not.
        in_methods = [] if self.others else [note for note in whole.notes if note not in self.unequal]
        self.results = Results(study, self.cautions, self.about_rows, in_methods)
        self.audit: list[str] = [note for each in self.results.saved if each.kind == "notice" for note in each.notes]
        self.tables = {
            f"findings-model-{name}": each.table for name, each in self.results.effects.items() if each.grid.terms
        }

    def report(self) -> Report:
        results, planned = self.results, self.results.entries(self.main)
        first = self.cautions.state(self._first_cautions())
        uneven = many if len(many := of_kind(self.audit, "uneven")) > 1 else []
        first += self.cautions.state_together([note for note in self.audit if note not in uneven])
        checks = self.cautions.state(uneven)
        if uneven:
            said = (
                "Missing or unreadable replies fall unevenly on the conditions, which can bias comparisons ({links})."
            )
            first.append(Caution("caution-uneven", say(said, links=self.cautions.links(uneven))))
        figure = results.main_figure(planned)
        results.placed |= {figure.name} if figure else set()
        main_figure = results.shown(figure) if figure else []
        sections = [
            Section(
                "Results", [*results.blocks(planned), *([Section("Checks of the replies", checks)] if checks else [])]
            )
        ]
        for rule in self.others:
            opening = [self._means(rule), self.record.people_kept(rule)]
            blocks: list[Block] = [Paragraph(join(opening)), *self.cautions.state(caveats(self.trials[rule]))]
            sections.append(
                Section(f"Results under the rule “{rule}”", [*blocks, *results.blocks(results.entries(rule))])
            )
        sections.append(Section("Exploratory results", results.blocks(results.entries(None))))
        findings = Section("Findings", [*self._findings(planned), *main_figure, *first])
        compared = [each.name for each in planned if results.sentence(each)]
        differences = any(each.frame["difference"].notna().any() for each in results.effects.values())
        sections.append(
            Section(
                "Methods",
                methods(self.record, compared, differences, self.cautions.pointer(caveats(self.trials[self.main]))),
            )
        )
        return Report(
            title=self.study.title,
            sections=[findings, *(section for section in sections if section.blocks)],
            references=references.in_order(self.record.cited),
            appendix=[fold for fold in self._appendix() if fold.blocks],
            running_head=self._running_head(),
            tables=self.tables | self.record.tables,
            summary=[plain(text, {}) for rule in self.trials if (text := self.record.people_kept(rule))],
            warnings=[*self.audit, *self._troubled_models()],
        )

    def _running_head(self) -> str:
        if self.study.is_simulated:
            return "Simulated results"
        return "Partly simulated results" if of_kind(self.about_rows, "simulated") else ""

    def _first_cautions(self) -> Iterator[str]:
        notebooks = {stage.name: stage.notebook.stem for stage in self.study.earlier}
        for name, why in self.study.out_of_date().items():
            if name != "report":
                yield f"The stage {name} ({notebooks[name]}) is out of date, with all that rests on it: {why}."
        yield from caveats(self.trials[self.main])
        yield from self.unequal
        yield from self.results.fragile()

    def _means(self, rule: str) -> Text:
        """Each subject's mean of the main outcomes."""
        trials, said = by_subject(self.trials[rule]), []
        suffix = [rule] if self.study.record("trials")["suffixed"] else []
        numeric = [name for name in self.record.outcomes if pd.api.types.is_numeric_dtype(trials[name])]
        for at, name in enumerate(numeric[:2]):
            if len(usable(trials, name)[0]):
                means = in_reading_order(found := accuracy(trials, "group", outcome=name), ["group"])
                said.append(summaries.by_subject(means, Outcome(name, found.attrs["proportion"]), suffix))
                self.tables["-".join(["findings", "accuracy" if name == "correct" else f"means-{at + 1}", *suffix])] = (
                    Table(means, notes=found.attrs["notes"])
                )
        return join(said)

    def _findings(self, planned: list[Saved]) -> Iterator[Block]:
        rule = f"Scores follow the rule “{self.main}”." if self.others else ""
        yield Paragraph(join([self.record.tested(), rule, self._means(self.main)]))
        yield from self._models(planned, "")
        if compared := join(map(self.results.sentence, planned)):
            yield Paragraph(compared)
        yield from self._models(self.results.entries(None), "Exploratory")

    def _models(self, entries: list[Saved], lead: str) -> Iterator[Paragraph]:
        """Those that test people against models come first, and those with excluded trials last."""
        effects = self.results.effects
        fits = [
            each for each in entries if each.kind == "fit" and each.name in effects and effects[each.name].grid.terms
        ]
        against = next((fit for fit in fits if effects[fit.name].sets_people_against_models), None)
        chosen = sorted(fits, key=lambda fit: (fit is not against, effects[fit.name].restores_exclusions))[
            :_MOST_MODELS
        ]
        for fit, most in zip(chosen, _TERMS.get(len(chosen), []), strict=True):
            text = join([effects[fit.name].in_brief(most), self._doubts(fit)])
            has_title = len(effects) > 1 or fit.caption != f"Model {fit.name}."
            yield Paragraph(
                text,
                ": ".join(filter(None, [lead, self.results.title_of(fit) if has_title else ""])) + "."
                if lead or has_title
                else "",
            )
        if rest := len(fits) - len(chosen):
            yield Paragraph(
                say(
                    "The {where} have {n}.",
                    where=f"{lead} results" if lead else "Results",
                    n=count(rest, "more model", "more models", lead),
                ),
                minor=True,
            )
        for entry in entries:
            yield from (Paragraph((note,)) for note in of_kind(entry.notes, "not_fitted"))

    def _doubts(self, fit: Saved) -> Text:
        """What is wrong with a model, in a few words. The Results explain it."""
        cautions = self.results.cautions_of(fit)
        grave = of_kind(cautions, *_DOUBTS, *(kind for kind in fit.facts["problems"] if kind != "singular"))
        grave += [note for note in of_kind(cautions, "published_counts") if note not in caveats(self.trials[self.main])]
        words = list(dict.fromkeys(_DOUBTS.get(note.kind, "needs care") for note in grave))
        return (
            say("This model {what} ({links}).", what=listed(words), links=self.cautions.links(grave)) if grave else ()
        )

    def _appendix(self) -> Iterator[Fold]:
        def of_role(role: str) -> list[Exhibit]:
            return [self.results.exhibit(each) for each in self.results.saved if each.role == role]

        yield Fold("Missing and unreadable replies, and other ways to score", of_role("audit"))
        yield Fold("What was read, and who was excluded", of_role("exclusions"))
        used = Table(pd.DataFrame(list(versions().items()), columns=["software", "version"]), "Versions.", labels={})
        about = [Exhibit.of_table("study file", overview(self.study)), Exhibit.of_table("software versions", used)]
        yield Fold("The study file and the software", about)

    def _troubled_models(self) -> Iterator[str]:
        fits = [each for each in self.results.saved if each.kind == "fit"]
        kinds = {
            fit.name: [note.kind for note in of_kind(self.results.cautions_of(fit), *fit.facts["problems"], "slopes")]
            for fit in fits
            if fit.name in self.results.effects
        }
        if noted := [f"{name} ({', '.join(dict.fromkeys(found))})" for name, found in kinds.items() if found]:
            yield f"The report explains the problems of these models: {'; '.join(noted)}."
        yield from (note for fit in fits for note in of_kind(fit.notes, "not_fitted"))
