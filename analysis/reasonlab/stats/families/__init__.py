"""The families of outcomes, one file each."""

from __future__ import annotations

from reasonlab.stats.arguments import choice
from reasonlab.stats.families.base import Family
from reasonlab.stats.families.beta import Beta
from reasonlab.stats.families.binomial import BinomialFamily
from reasonlab.stats.families.categorical import Categorical
from reasonlab.stats.families.counts import NegativeBinomial, Poisson
from reasonlab.stats.families.gaussian import Gaussian
from reasonlab.stats.families.ordinal import Ordinal

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (BinomialFamily(), Gaussian(), Ordinal(), Categorical(), Poisson(), NegativeBinomial(), Beta())
}
BINOMIAL = FAMILIES["binomial"]


def family_named(name: object) -> Family:
    """The family of this name."""
    return FAMILIES[choice("family", name, FAMILIES)]
