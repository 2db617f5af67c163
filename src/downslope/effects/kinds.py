"""The kinds of effect that one column can have. A new kind is one file beside this, and one entry here."""

from typing import Annotated, get_args

from pydantic import Field

from downslope.effects.curve import Curve
from downslope.effects.levels import Levels
from downslope.effects.missing import Missing
from downslope.effects.number_levels import NumberLevels
from downslope.effects.season import Season
from downslope.effects.slope import Slope
from downslope.effects.words import Words

OneColumnEffect = Slope | Missing | Levels | Words | Curve | NumberLevels | Season

KINDS: tuple[type[OneColumnEffect], ...] = get_args(OneColumnEffect)
Side = Annotated[OneColumnEffect, Field(discriminator="kind")]  # as a side of a pair, or an effect by itself
