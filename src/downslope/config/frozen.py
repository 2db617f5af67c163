"""The base of the plain data that passes between stages and is saved in model.json."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class FrozenModel(BaseModel):
    """Immutable, strict about unknown keys, and built only when it is first used."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed, which is not validated again."""
        return self.model_copy(update=changes)
