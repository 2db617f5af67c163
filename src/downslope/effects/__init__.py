"""The effects that a model sums: those of one column, which `kinds.py` lists, and pairs of them."""

from typing import Annotated

from pydantic import Field

from downslope.effects.curve import Curve
from downslope.effects.kinds import OneColumnEffect
from downslope.effects.levels import Levels
from downslope.effects.missing import Missing
from downslope.effects.number_levels import NumberLevels
from downslope.effects.pair import Pair
from downslope.effects.season import Season
from downslope.effects.slope import Slope
from downslope.effects.words import Words

__all__ = ["Curve", "Effect", "Levels", "Missing", "NumberLevels", "Pair", "Season", "Slope", "Words"]

Effect = Annotated[OneColumnEffect | Pair, Field(discriminator="kind")]
