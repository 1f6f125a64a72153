"""The sentences about a fit of unordered options, which are those of each option against the reference."""

from __future__ import annotations

import pandas as pd

from reasonlab.display import shown
from reasonlab.report.documents.effects import Effects
from reasonlab.report.documents.text import Text, join
from reasonlab.stats.categorical_result import CategoricalFit
from reasonlab.stats.inference.reference_grid import Grid
from reasonlab.stats.result import Fit


class OptionEffects(Effects):
    """One `Effects` for each option."""

    def __init__(self, name: str, fit: CategoricalFit) -> None:
        self.name, self.fit, self.grid = name, fit, Grid(fit.model)
        reference = shown(fit.options[0])
        self.parts = {
            option: Effects(f"{name} {option}", part, f"the preference for {shown(option)} over {reference}")
            for option, part in fit.against_reference.items()
        }
        frames = {option: part.frame for option, part in self.parts.items()}
        self.frame = pd.concat(frames, names=["option"]).reset_index("option").reset_index(drop=True)

    def in_full(self) -> list[Text]:
        return [paragraph for part in self.parts.values() for paragraph in part.in_full()]

    def in_brief(self, most: int) -> Text:
        return join(part.in_brief(max(most // len(self.parts), 1)) for part in self.parts.values())


def effects_of(name: str, fit: Fit) -> Effects:
    """The sentences about any saved fit."""
    return OptionEffects(name, fit) if isinstance(fit, CategoricalFit) else Effects(name, fit)
