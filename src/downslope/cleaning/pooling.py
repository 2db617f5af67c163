"""What the search for terms needs to know of categories."""

from downslope.cleaning.rules.levels import MANY_LEVELS

__all__ = ["MANY_LEVELS"]
