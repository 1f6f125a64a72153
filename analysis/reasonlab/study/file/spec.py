"""What a study file may say."""

from __future__ import annotations

import re
from functools import partial
from importlib import import_module
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from reasonlab.errors import ReasonlabError, too_new, unknown
from reasonlab.grading.settings import GradingSettings
from reasonlab.parallel import check_executor
from reasonlab.readers.settings import SourceSettings, StudyPaths
from reasonlab.settings import Settings, StudyPath
from reasonlab.study.file.sharing import ShareSettings
from reasonlab.subjects.people.settings import PeopleSettings
from reasonlab.subjects.settings import CollectSettings, ModelSettings

VERSION = 1
_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*"


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _registered(what: str, module: str, registry: str, name: str) -> str:
    known = getattr(import_module(f"reasonlab.stats.{module}"), registry)  # slow, so only if the file names one
    if name not in known:
        raise ValueError(unknown(what, name, known))
    return name


def checked_name(name: str) -> str:
    """A name that is safe in a file's name and in LaTeX."""
    if not isinstance(name, str) or not re.fullmatch(_NAME, name):
        raise ReasonlabError(f"a name takes letters, digits, '-' and '_', not {name!r}")
    return name


Name = Annotated[str, Field(pattern=f"^{_NAME}$")]
Words = Annotated[list[str], BeforeValidator(_as_list)]
Family = Annotated[str, AfterValidator(partial(_registered, "family", "families", "FAMILIES"))]
Engine = Annotated[str, AfterValidator(partial(_registered, "engine", "engines", "ENGINES"))]
Test = Literal["t", "z"]
Where = dict[str, Any]


class Selection(Settings):
    """Which trials an output rests on."""

    caption: str | None = None
    where: Where = {}
    include: Words = []
    scoring: Words = []


class FitSpec(Selection):
    """A model. Without a formula it is built from the design."""

    formula: str | None = None
    factors: Words = []
    outcome: str | None = None
    reference: dict[str, Any] = {}
    contrasts: dict[str, Literal["treatment", "sum"]] = {}
    family: Family | None = None
    engine: Engine | None = None
    test: Test | None = None
    quadrature: bool = False
    models: Literal["fixed", "sample"] = "fixed"
    select: Literal["singly", "blocks"] | None = None
    means: Words = []
    cross_check: bool = False
    equivalence: dict[str, float | str] = {}
    robustness: Words = []

    @property
    def mean_terms(self) -> list[list[str]]:
        """Each entry of ``means`` as its factor, followed by those within which it is compared."""
        return [[name.strip() for name in term.split(":")] for term in self.means]

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        """Refuse what the other way of building the model would ignore."""
        unused = ("factors", "outcome", "models") if self.formula else ("contrasts", "quadrature")
        for name in sorted(self.model_fields_set & set(unused)):
            raise ValueError(f"{name!r} {'cannot go with' if self.formula else 'needs'} a 'formula'")
        return self


class FigureSpec(Selection):
    """Points with intervals; a heat map if ``y`` is given."""

    x: str
    y: str | None = None
    hue: str | None = None
    col: str | None = None
    outcome: str | None = None
    width: Literal["column", "page"] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.y and self.hue:
            raise ValueError("a figure takes 'hue' (series of points) or 'y' (a heat map), not both")
        return self


class TableSpec(Selection):
    """An accuracy table."""

    rows: Annotated[Words, Field(min_length=1)]
    columns: Words = []
    outcome: str | None = None


class BreakingSpec(Selection):
    """Where along ``x`` each subject falls to ``accuracy``."""

    x: str
    accuracy: Annotated[float, Field(gt=0, lt=1)] | None = None


class Counts(Settings):
    """Published cell counts, which stand in for subjects that have no raw trials."""

    file: StudyPath
    scoring: str
    note: str = ""


class OwnNotebook(Settings):
    """A notebook of the user's own, which runs as a stage."""

    file: str
    after: Literal["items", "collect", "trials", "fits", "figures"] = "figures"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, entry: Any) -> Any:
        return {"file": entry} if isinstance(entry, str) else entry


class StudySpec(SourceSettings):
    """A whole study file."""

    version: Annotated[int, Field(ge=1)] = VERSION
    title: str | None = None
    task: str | None = None
    seed: int = 1

    items: dict[str, Any] | None = None
    item_files: StudyPaths = []
    wordings: dict[str, str] | list[str] | None = None
    option_orders: Literal["rotated", "shuffled"] | dict[Literal["shuffled"], Annotated[int, Field(ge=1)]] | None = None
    models: Annotated[list[ModelSettings], BeforeValidator(_as_list)] = []
    collect: CollectSettings = CollectSettings()
    people: PeopleSettings | None = None
    grading: GradingSettings = GradingSettings()
    counts: Counts | None = None

    scoring: Words = []
    exclude: dict[Annotated[str, Field(pattern="^[^;]+$")], Where] = {}
    groups: dict[str, dict[str, Words]] = {}

    fits: dict[Name, FitSpec] | None = None
    engine: Engine = "native"
    test: Test = "t"
    n_boot: Annotated[int, Field(ge=0)] = 0
    executor: int | str | None = None
    breaking: dict[Name, BreakingSpec] = {}
    figures: dict[Name, FigureSpec] | None = None
    tables: dict[Name, TableSpec] | None = None
    comparisons: Selection | bool = True
    preset: Literal["acl", "neurips", "apa", "slides"] = "acl"
    labels: dict[str, str] = {}
    essay: Name | None = None
    notebooks: Annotated[list[OwnNotebook], BeforeValidator(_as_list)] = []
    share: ShareSettings = ShareSettings()
    archived: bool = False

    @field_validator("version")
    @classmethod
    def _is_readable(cls, version: int) -> int:
        if version > VERSION:
            raise ValueError(f"the file {too_new(version, VERSION)}")
        return version

    @field_validator("executor")
    @classmethod
    def _is_an_executor(cls, executor: int | str | None) -> int | str | None:
        check_executor(executor)
        return executor

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.items is not None and self.item_files:
            raise ValueError("give 'items' (generate them) or 'item_files' (read them), not both")
        if (self.wordings or self.option_orders) and not self.has_items:
            raise ValueError("'wordings' and 'option_orders' need items to vary: give 'models', 'people' or 'items'")
        if "seed" in (self.items or {}):
            raise ValueError("'seed' belongs at the top level, not under 'items'")
        if self.task is None and (self.has_items or self.counts):
            raise ValueError("a study with items, models, people or counts needs a 'task'")
        if not (self.has_items or self.source or self.counts or self.archived):
            raise ValueError("the study has nothing to analyse: give it 'models', 'people' or a 'source'")
        return self

    @property
    def has_items(self) -> bool:
        """Whether the study has items of its own."""
        return bool(self.items is not None or self.item_files or self.models or self.people)
