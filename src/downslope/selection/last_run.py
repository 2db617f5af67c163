"""A large job's last schema and model. Starting from them lets a run take unchanged files from the cache."""

from pydantic import ValidationError

from downslope.cleaning.schema import Schema
from downslope.config.frozen import FrozenModel
from downslope.effects.spec import ModelSpec
from downslope.scanning.cache import Cache
from downslope.scanning.folds import Splitter
from downslope.selection.summary import SelectionSummary

_GREATEST_GROWTH = 1.25  # beyond this, the model is chosen again


class Remembered(FrozenModel):
    """How a scan that held was set up."""

    table_schema: Schema
    spec: ModelSpec
    splitter: Splitter
    summary: SelectionSummary
    rows: int  # of the source, when the model was chosen

    @classmethod
    def recall(cls, cache: Cache) -> "Remembered | None":
        """What `store` last put in the cache."""
        try:
            return cls.model_validate_json(cache.recall() or b"")
        except ValidationError:
            return None

    def store(self, cache: Cache) -> None:
        """Keeps it for the job's next run."""
        cache.remember(self.model_dump_json().encode())

    def suits(self, schema: Schema, rows: int) -> bool:
        """Whether it is worth trying on a source of so many rows, whose sample gave this schema."""
        same_columns = self.table_schema.read.keys() == schema.read.keys() and not schema.group
        similar_size = 1 / _GREATEST_GROWTH <= rows / max(self.rows, 1) <= _GREATEST_GROWTH
        return same_columns and (similar_size or not self.summary.steps)
